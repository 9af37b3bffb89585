#include "common/model/hardware.h"

#include <string.h>

#include "common/base/hostlist.h"
#include "common/base/text.h"
#include "common/base/units.h"

struct hardware *hardware_create(void)
{
	return NEW(struct hardware, 1);
}

void hardware_destroy(struct hardware *hardware)
{
	if (!hardware)
		return;
	VEC_EACH (partition, hardware->partitions) {
		VEC_EACH (weight, partition->weights)
			free(weight->tres);
		free(partition->weights.items);
		free(partition->nodes.items);
		free((char *)partition->name);
		free((char *)partition->weights_text);
	}
	free(hardware->partitions.items);
	free(hardware->nodes.items);
	names_free(&hardware->node_names);
	free(hardware);
}

void hardware_add_node(struct hardware *hardware, const char *name, struct shape shape)
{
	if (names_add(&hardware->node_names, name) == hardware->nodes.count)
		VEC_PUSH(hardware->nodes, shape);
}

/* Slurm has accepted the text already. A unit divides: "Mem=1G" is 1 per GiB. */
static void read_weights(struct partition *partition)
{
	char *copy = text_lower(text_copy(partition->weights_text));
	char *rest = copy;

	for (char *term; (term = strsep(&rest, ","));) {
		char *name = text_trim(strsep(&term, "="));
		char *unit;

		if (!term)
			continue;
		double weight = strtod(term, &unit);
		double mib = unit_in_mib(*unit);
		bool in_mib = !strcmp(name, "mem") || text_starts(name, "bb/");

		if (mib > 0)
			weight /= in_mib ? mib : mib * 1024 * 1024;
		VEC_PUSH(partition->weights, (struct weight){ text_copy(name), weight });
	}
	free(copy);
}

struct partition *hardware_add_partition(struct hardware *hardware, struct partition partition)
{
	partition.weights = (__typeof__(partition.weights)){ 0 };
	partition.nodes = (__typeof__(partition.nodes)){ 0 };
	partition.mixed = false;
	partition.lead = 0;
	partition.name = text_copy(partition.name);
	partition.weights_text = text_copy(partition.weights_text);
	read_weights(&partition);
	VEC_PUSH(hardware->partitions, partition);
	return &hardware->partitions.items[hardware->partitions.count - 1];
}

void hardware_add_member(struct hardware *hardware, struct partition *partition, const char *node)
{
	uint32_t index = names_find(&hardware->node_names, node);

	if (index == NOWHERE)
		return;
	const struct shape *shape = &hardware->nodes.items[index];
	bool same = !memcmp(shape, &partition->node, sizeof(*shape));

	partition->mixed |= partition->nodes.count && !same;
	VEC_PUSH(partition->nodes, index);
	/* Majority vote: exact when one shape has over half the nodes. */
	if (!partition->lead)
		partition->node = *shape;
	if (same || !partition->lead)
		partition->lead++;
	else
		partition->lead--;
}

struct joining {
	struct hardware *hardware;
	struct partition *partition;
};

static void join(const char *name, void *context)
{
	const struct joining *joining = context;

	hardware_add_member(joining->hardware, joining->partition, name);
}

void hardware_add_members(struct hardware *hardware, struct partition *partition,
			  const char *node_list)
{
	hostlist_each(node_list, join, &(struct joining){ hardware, partition });
}

struct hardware *hardware_copy(const struct hardware *hardware)
{
	struct hardware *copy = hardware_create();

	copy->weights_take_max = hardware->weights_take_max;
	copy->weights_sum_gres = hardware->weights_sum_gres;
	for (size_t i = 0; i < hardware->nodes.count; i++)
		hardware_add_node(copy, hardware->node_names.list.items[i],
				  hardware->nodes.items[i]);
	VEC_EACH (original, hardware->partitions) {
		struct partition *partition = hardware_add_partition(copy, *original);

		VEC_EACH (node, original->nodes)
			hardware_add_member(copy, partition,
					    hardware->node_names.list.items[*node]);
	}
	return copy;
}

const struct partition *hardware_partition(const struct hardware *hardware, const char *name)
{
	VEC_EACH (partition, hardware->partitions)
		if (name ? !strcmp(partition->name, name) : partition->is_default)
			return partition;
	return NULL;
}

struct summing {
	const struct hardware *hardware;
	struct shape sum;
	bool unknown;
};

static void add_to_sum(const char *name, void *context)
{
	struct summing *summing = context;
	uint32_t index = names_find(&summing->hardware->node_names, name);

	if (index == NOWHERE) {
		summing->unknown = true;
		return;
	}
	const struct shape *node = &summing->hardware->nodes.items[index];

	summing->sum.cores += node->cores;
	summing->sum.cpus += node->cpus;
	summing->sum.memory_mib += node->memory_mib;
	summing->sum.gpus += node->gpus;
}

struct shape hardware_sum(const struct hardware *hardware, const char *node_list)
{
	struct summing summing = { .hardware = hardware };

	if (!hostlist_each(node_list, add_to_sum, &summing) || summing.unknown)
		return (struct shape){ 0 };
	return summing.sum;
}

uint64_t hardware_hash(const struct hardware *hardware)
{
	uint64_t hash = hardware->weights_take_max + 2U * hardware->weights_sum_gres;

	hash = hash_bytes(hash, hardware->nodes.items,
			  hardware->nodes.count * sizeof(struct shape));
	VEC_EACH (name, hardware->node_names.list)
		hash = hash_text(hash, *name);
	VEC_EACH (partition, hardware->partitions) {
		int64_t numbers[] = { partition->is_default, partition->exclusive,
				      partition->default_time_s, partition->default_mib_per_cpu,
				      partition->default_mib_per_node };

		hash = hash_text(hash_text(hash, partition->name), partition->weights_text);
		hash = hash_bytes(hash, numbers, sizeof(numbers));
		hash = hash_bytes(hash, partition->nodes.items,
				  partition->nodes.count * sizeof(uint32_t));
	}
	return hash;
}
