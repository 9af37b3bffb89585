/*
 * The hardware as the ledger stores it. Each line is a word and then fields, between tabs:
 *
 *   selection  key=number...
 *   kind       sockets  cores-per-socket  cpus-per-core  TRES  features  nodes
 *   partition  name  members  key=number...
 *
 * Nodes are numbered in the order of the kinds' lines, and members are ranges of those numbers.
 * Keys that are absent are 0, and unknown ones are passed over, so a release may add some.
 */
#include <stdio.h>
#include <string.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/pricing/hardware.h"

struct key {
	const char *name;
	size_t offset;
};

/* clang-format off */
#define SELECTION(member) { #member, offsetof(struct selection, member) }
#define PARTITION(member) { #member, offsetof(struct partition, member) }

static const struct key selection_keys[] = {
	SELECTION(release), SELECTION(one_task_per_core), SELECTION(packs_cores),
	SELECTION(binds_gpus), SELECTION(lends_special_cores), SELECTION(unknown_plugin), SELECTION(is_linear), { 0 },
};
static const struct key partition_keys[] = {
	PARTITION(is_default), PARTITION(unit), PARTITION(counts_memory),
	PARTITION(default_time_s), PARTITION(max_time_s), PARTITION(wall_s),
	PARTITION(default_mib_per_cpu), PARTITION(default_mib_per_node),
	PARTITION(default_mib_per_gpu), PARTITION(max_mib_per_cpu), PARTITION(max_mib_per_node),
	PARTITION(default_cpus_per_gpu), PARTITION(min_nodes), PARTITION(max_nodes),
	PARTITION(max_cpus_per_node), { 0 },
};
/* clang-format on */

static void write_keys(FILE *out, const struct key *keys, const void *base)
{
	for (; keys->name; keys++) {
		int64_t value = *(const int64_t *)((const char *)base + keys->offset);

		if (value)
			fprintf(out, "\t%s=%ld", keys->name, (long)value);
	}
	fputc('\n', out);
}

static void read_keys(char *fields, const struct key *keys, void *base)
{
	for (char *value; (value = strsep(&fields, "\t"));) {
		const char *name = strsep(&value, "=");

		for (const struct key *key = keys; key->name && value; key++)
			if (!strcmp(key->name, name))
				parse_count(value, (int64_t *)((char *)base + key->offset));
	}
}

/* Appends its nodes to `order`. */
static void write_kind(FILE *out, const struct hardware *hardware, uint32_t index, uint32_t **order)
{
	const struct node_kind *kind = hardware->kinds.items[index];
	const struct resources *whole = &kind->whole;

	fprintf(out, "kind\t%ld\t%ld\t%ld\tcpu=%ld,mem=%ld," TRES_GPU "=%ld", (long)kind->sockets,
		(long)kind->cores_per_socket, (long)kind->cpus_per_core, (long)whole->cpus,
		(long)whole->memory_mib, (long)whole->gpus);
	for (size_t i = 0; i < whole->others; i++)
		fprintf(out, ",%s=%ld", whole->other[i].name, (long)whole->other[i].count);
	fputc('\t', out);
	VEC_EACH (feature, kind->features.list)
		fprintf(out, "%s,", *feature);
	fputc('\t', out);
	for (uint32_t node = 0; node < hardware->kind_of_node.count; node++) {
		if (hardware->kind_of_node.items[node] == index) {
			fprintf(out, "%s,", hardware->node_names.list.items[node]);
			*(*order)++ = node;
		}
	}
	fputc('\n', out);
}

char *hardware_text(const struct hardware *hardware)
{
	size_t nodes = hardware->kind_of_node.count;
	uint32_t *order = NEW(uint32_t, nodes);
	uint32_t *next = order;
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);

	fputs("selection", out);
	write_keys(out, selection_keys, &hardware->selection);
	for (uint32_t kind = 0; kind < hardware->kinds.count; kind++)
		write_kind(out, hardware, kind, &next);
	VEC_EACH (partition, hardware->partitions) {
		fprintf(out, "partition\t%s\t", partition->name);
		for (size_t first = 0, end; first < nodes; first = end + 1) {
			for (end = first; end < nodes && partition_has_node(partition, order[end]);)
				end++;
			if (end > first)
				fprintf(out, "%zu-%zu,", first, end - 1);
		}
		write_keys(out, partition_keys, partition);
	}
	free(order);
	return text_stream_close(&stream);
}

static void read_kind(struct hardware *hardware, char *fields)
{
	struct node_kind kind = { 0 };
	int64_t *numbers[] = { &kind.sockets, &kind.cores_per_socket, &kind.cpus_per_core };
	char name[256];

	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		if (!fields || !parse_count(strsep(&fields, "\t"), numbers[i]) || !*numbers[i] ||
		    *numbers[i] > UINT16_MAX)
			return;
	if (!fields || !resources_parse(strsep(&fields, "\t"), &kind.whole))
		return;
	const char *features = strsep(&fields, "\t");

	for (const char *nodes = fields; text_next_item(&nodes, ",", name, sizeof(name));
	     features = NULL)
		hardware_add_node(hardware, name, &kind, features);
}

static void read_partition(struct hardware *hardware, char *fields)
{
	struct partition described = { .name = strsep(&fields, "\t") };
	char *members = strsep(&fields, "\t");

	read_keys(fields, partition_keys, &described);
	struct partition *partition = members ? hardware_add_partition(hardware, described) : NULL;

	for (char *range; partition && (range = strsep(&members, ","));) {
		int64_t node;
		int64_t last;

		if (!parse_count(strsep(&range, "-"), &node) || !range ||
		    !parse_count(range, &last))
			continue;
		for (; node <= last && node < (int64_t)hardware->kind_of_node.count; node++)
			hardware_add_member(hardware, partition, (uint32_t)node);
	}
}

struct hardware *hardware_from_text(const char *text)
{
	struct hardware *hardware = hardware_create();
	char *copy = text_copy(text);
	char *rest = copy;

	for (char *fields; (fields = strsep(&rest, "\n"));) {
		const char *word = strsep(&fields, "\t");

		if (!strcmp(word, "selection"))
			read_keys(fields, selection_keys, &hardware->selection);
		else if (!strcmp(word, "kind"))
			read_kind(hardware, fields);
		else if (!strcmp(word, "partition"))
			read_partition(hardware, fields);
	}
	free(copy);
	return hardware;
}
