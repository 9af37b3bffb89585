#include "common/pricing/hardware.h"

#include <string.h>

#include "common/base/hostlist.h"
#include "common/base/text.h"
#include "common/pricing/gpus.h"

struct hardware *hardware_create(void)
{
	return NEW(struct hardware, 1);
}

void hardware_destroy(struct hardware *hardware)
{
	if (!hardware)
		return;
	VEC_EACH (partition, hardware->partitions) {
		free(partition->members.items);
		free(partition->groups.items);
	}
	VEC_EACH (kind, hardware->kinds) {
		names_free(&(*kind)->features);
		free(*kind);
	}
	free(hardware->partitions.items);
	free(hardware->kinds.items);
	free(hardware->kind_of_node.items);
	names_free(&hardware->node_names);
	names_free(&hardware->partition_names);
	free(hardware);
}

static bool are_alike(const struct node_kind *a, const struct node_kind *b)
{
	if (a->sockets != b->sockets || a->cores_per_socket != b->cores_per_socket ||
	    a->cpus_per_core != b->cpus_per_core || a->whole.cpus != b->whole.cpus ||
	    a->whole.memory_mib != b->whole.memory_mib || a->whole.gpus != b->whole.gpus ||
	    a->whole.others != b->whole.others)
		return false;
	for (size_t i = 0; i < a->whole.others; i++)
		if (a->whole.other[i].count != b->whole.other[i].count ||
		    strcmp(a->whole.other[i].name, b->whole.other[i].name) != 0)
			return false;
	return true;
}

static uint32_t find_kind(struct hardware *hardware, const struct node_kind *wanted)
{
	for (size_t i = hardware->kinds.count; i-- > 0;)
		if (are_alike(hardware->kinds.items[i], wanted))
			return (uint32_t)i;
	struct node_kind *kind = memory_copy(wanted, 1, sizeof(*kind));

	kind->features = (struct names){ 0 };
	kind->whole.nodes = 1;
	kind->capacity = (struct capacity){
		.cores = GREATER(kind->whole.cpus / kind->cpus_per_core, 1),
		.cpus = kind->whole.cpus,
		.memory_mib = kind->whole.memory_mib,
		.cards = gpus_cards(&kind->whole),
		.shards = resources_count(&kind->whole, TRES_SHARD),
		.mps = resources_count(&kind->whole, TRES_MPS),
		.model = gpus_model(&kind->whole),
	};
	VEC_PUSH(hardware->kinds, kind);
	return (uint32_t)hardware->kinds.count - 1;
}

uint32_t hardware_add_node(struct hardware *hardware, const char *name,
			   const struct node_kind *kind, const char *features)
{
	uint32_t node = names_add(&hardware->node_names, name);
	char feature[256];

	if (node < hardware->kind_of_node.count)
		return node;
	uint32_t index = find_kind(hardware, kind);

	VEC_PUSH(hardware->kind_of_node, index);
	while (text_next_item(&features, ",", feature, sizeof(feature)))
		names_add(&hardware->kinds.items[index]->features, feature);
	return node;
}

struct partition *hardware_add_partition(struct hardware *hardware, struct partition partition)
{
	uint32_t index = names_add(&hardware->partition_names, partition.name);

	if (index < hardware->partitions.count)
		return NULL;
	partition.name = hardware->partition_names.list.items[index];
	hardware->memory_goes_uncounted |= !partition.counts_memory;
	VEC_PUSH(hardware->partitions, partition);
	return &hardware->partitions.items[index];
}

bool partition_has_node(const struct partition *partition, uint32_t node)
{
	return node / 64 < partition->members.count &&
	       (partition->members.items[node / 64] >> node % 64 & 1);
}

void hardware_add_member(const struct hardware *hardware, struct partition *partition,
			 uint32_t node)
{
	if (node >= hardware->kind_of_node.count || partition_has_node(partition, node))
		return;
	while (partition->members.count <= node / 64)
		VEC_PUSH(partition->members, 0);
	partition->members.items[node / 64] |= UINT64_C(1) << node % 64;
	for (size_t i = partition->groups.count; i-- > 0;) {
		if (partition->groups.items[i].kind == hardware->kind_of_node.items[node]) {
			partition->groups.items[i].nodes++;
			return;
		}
	}
	VEC_PUSH(partition->groups, (struct node_group){ hardware->kind_of_node.items[node], 1 });
}

struct joining {
	const struct hardware *hardware;
	struct partition *partition;
};

static void join(const char *name, void *context)
{
	const struct joining *joining = context;

	hardware_add_member(joining->hardware, joining->partition,
			    names_find(&joining->hardware->node_names, name));
}

void hardware_add_members(const struct hardware *hardware, struct partition *partition,
			  const char *node_list)
{
	hostlist_each(node_list, join, &(struct joining){ hardware, partition });
}

const struct partition *hardware_partition(const struct hardware *hardware, const char *name)
{
	uint32_t index = name ? names_find(&hardware->partition_names, name) : NOWHERE;

	/* Of several defaults, Slurm takes the last. */
	for (uint32_t i = 0; !name && i < hardware->partitions.count; i++)
		index = hardware->partitions.items[i].is_default ? i : index;
	return index == NOWHERE ? NULL : &hardware->partitions.items[index];
}

const struct node_kind *hardware_usual_kind(const struct hardware *hardware,
					    const struct partition *partition)
{
	const struct node_group *usual = NULL;

	VEC_EACH (group, partition->groups)
		if (!usual || group->nodes > usual->nodes)
			usual = group;
	return usual ? hardware->kinds.items[usual->kind] : NULL;
}

struct summing {
	const struct hardware *hardware;
	struct capacity sum;
	bool unknown;
};

static void add_to_sum(const char *name, void *context)
{
	struct summing *summing = context;
	const struct hardware *hardware = summing->hardware;
	uint32_t index = names_find(&hardware->node_names, name);
	struct capacity *sum = &summing->sum;

	if (index == NOWHERE) {
		summing->unknown = true;
		return;
	}
	const struct capacity *node =
		&hardware->kinds.items[hardware->kind_of_node.items[index]]->capacity;

	if (node->cards)
		sum->model = !sum->cards || !strcmp(sum->model, node->model) ? node->model : "";
	sum->cores += node->cores;
	sum->cpus += node->cpus;
	sum->memory_mib += node->memory_mib;
	sum->cards = money_add(sum->cards, node->cards);
	sum->shards += node->shards;
	sum->mps += node->mps;
}

struct capacity hardware_sum(const struct hardware *hardware, const char *node_list)
{
	struct summing summing = { .hardware = hardware, .sum.model = "" };

	if (!hostlist_each(node_list, add_to_sum, &summing) || summing.unknown)
		return (struct capacity){ .model = "" };
	return summing.sum;
}

struct counting {
	const struct hardware *hardware;
	struct resources sum;
};

static void count_gpus(const char *name, void *context)
{
	struct counting *counting = context;
	const struct hardware *hardware = counting->hardware;
	uint32_t index = names_find(&hardware->node_names, name);
	const struct resources *node =
		index == NOWHERE
			? NULL
			: &hardware->kinds.items[hardware->kind_of_node.items[index]]->whole;
	int64_t gpus = counting->sum.gpus + (node ? node->gpus : 0);

	for (size_t i = 0; node && i < node->others; i++)
		if (tres_type(node->other[i].name, TRES_GPU))
			resources_add(&counting->sum, node->other[i].name,
				      resources_count(&counting->sum, node->other[i].name) +
					      node->other[i].count);
	counting->sum.gpus = gpus;
}

void hardware_add_gpus(const struct hardware *hardware, struct resources *held)
{
	struct counting counting = { hardware, *held };

	hostlist_each(held->node_list, count_gpus, &counting);
	*held = counting.sum;
}
