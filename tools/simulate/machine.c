#include "tools/simulate/machine.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct numbered_node {
	struct amounts size;
	uint32_t number; /* Slurm's */
};

static int plainest_first(const void *left, const void *right)
{
	const struct numbered_node *a = left;
	const struct numbered_node *b = right;

	for (int resource = RESOURCES; resource--;)
		if (a->size.of[resource] != b->size.of[resource])
			return COMPARE(a->size.of[resource], b->size.of[resource]);
	return COMPARE(a->number, b->number);
}

/* Returns them in the machine's order, to be freed. */
static struct numbered_node *add_nodes(struct machine *machine, const struct hardware *hardware)
{
	size_t count = hardware->kind_of_node.count;
	struct numbered_node *nodes = NEW(struct numbered_node, count);

	for (uint32_t i = 0; i < count; i++) {
		const struct node_kind *kind =
			hardware->kinds.items[hardware->kind_of_node.items[i]];

		nodes[i] = (struct numbered_node){ .size = amounts_of(&kind->whole), .number = i };
	}
	memory_sort(nodes, count, sizeof(*nodes), plainest_first);
	for (size_t i = 0; i < count; i++)
		VEC_PUSH(machine->nodes, nodes[i].size);
	machine->node_words = count / 64 + 1;
	return nodes;
}

static struct amounts size_of(const struct machine *machine, const uint64_t *nodes)
{
	struct amounts size = { 0 };

	for (uint32_t node = 0; node < machine->nodes.count; node++)
		if (node_set_has(nodes, node))
			amounts_add(&size, &machine->nodes.items[node], 1);
	return size;
}

static bool overlap(const struct machine *machine, const uint64_t *a, const uint64_t *b)
{
	for (size_t i = 0; i < machine->node_words; i++)
		if (a[i] & b[i])
			return true;
	return false;
}

static bool contains(const struct machine *machine, const uint64_t *whole, const uint64_t *part)
{
	for (size_t i = 0; i < machine->node_words; i++)
		if (part[i] & ~whole[i])
			return false;
	return true;
}

static void add_pool(struct machine *machine, const uint64_t *nodes)
{
	VEC_EACH (partition, machine->partitions)
		if (partition->nodes && contains(machine, nodes, partition->nodes))
			VEC_PUSH(partition->pools, (uint32_t)machine->pools.count);
	VEC_PUSH(machine->pools, size_of(machine, nodes));
}

/* Does a partition before `end` have exactly these nodes? */
static bool is_a_partition(const struct machine *machine, const uint64_t *nodes,
			   const struct machine_partition *end)
{
	for (const struct machine_partition *other = machine->partitions.items; other < end;
	     other++)
		if (other->nodes &&
		    !memcmp(other->nodes, nodes, machine->node_words * sizeof(*nodes)))
			return true;
	return false;
}

/* Of the partition and all that it overlaps, directly or through others. */
static void add_island(struct machine *machine, const struct machine_partition *first)
{
	uint64_t *nodes = memory_copy(first->nodes, machine->node_words, sizeof(*nodes));

	for (bool has_grown = true; has_grown;) {
		has_grown = false;
		VEC_EACH (other, machine->partitions) {
			if (!other->nodes || other->island != NOWHERE ||
			    !overlap(machine, nodes, other->nodes))
				continue;
			other->island = machine->islands;
			for (size_t i = 0; i < machine->node_words; i++)
				nodes[i] |= other->nodes[i];
			has_grown = true;
		}
	}
	if (!is_a_partition(machine, nodes, machine->partitions.items + machine->partitions.count))
		add_pool(machine, nodes);
	machine->cpus += size_of(machine, nodes).of[CPUS];
	machine->islands++;
	free(nodes);
}

/* Such partitions may overlap, so together they have no more than they ever used together. */
static void add_unknown_partitions(struct machine *machine, const struct trace *trace)
{
	bool *is_unknown = NEW(bool, machine->partitions.count);
	uint32_t common_pool = (uint32_t)machine->pools.count;
	size_t count = 0;

	for (size_t i = 0; i < machine->partitions.count; i++) {
		is_unknown[i] = !machine->partitions.items[i].nodes;
		count += is_unknown[i];
	}
	if (count) {
		VEC_PUSH(machine->pools, trace_peak(trace, is_unknown));
		machine->cpus += machine->pools.items[common_pool].of[CPUS];
		machine->islands++;
	}
	VEC_EACH (partition, machine->partitions) {
		if (partition->nodes)
			continue;
		partition->island = machine->islands - 1;
		VEC_PUSH(partition->pools, common_pool);
		if (count > 1) {
			VEC_PUSH(partition->pools, (uint32_t)machine->pools.count);
			VEC_PUSH(machine->pools, partition->size);
		}
	}
	free(is_unknown);
}

static uint32_t nodes_that_could_hold(const struct machine *machine, const struct need *need)
{
	const uint64_t *nodes = machine->partitions.items[need->partition].nodes;
	uint32_t count = 0;

	for (size_t node = machine->nodes.count; node-- && count < need->nodes;)
		count += node_set_has(nodes, (uint32_t)node) &&
			 amounts_fit(&need->on_each_node, &machine->nodes.items[node]);
	return count;
}

/*
 * sacct has only a job's totals, so it is spread evenly. Where that fits no nodes, as when they are
 * unlike or their number is unknown, it is spread over more of them.
 */
static bool spread_over_nodes(const struct machine *machine, struct need *need, int64_t nodes)
{
	for (nodes = GREATER(nodes, 1); nodes <= (int64_t)machine->nodes.count; nodes++) {
		need->nodes = (uint32_t)nodes;
		for (int resource = 0; resource < RESOURCES; resource++)
			need->on_each_node.of[resource] = need->whole.of[resource] / nodes;
		if (!need->on_each_node.of[CPUS])
			return false;
		if (nodes_that_could_hold(machine, need) == need->nodes)
			return true;
	}
	return false;
}

/* Returns its position, or NOWHERE if the partition cannot hold the job. */
static uint32_t add_need(struct machine *machine, struct need need, int64_t nodes)
{
	const struct machine_partition *partition = &machine->partitions.items[need.partition];

	if (!partition->size.of[CPUS] || !amounts_fit(&need.whole, &partition->size) ||
	    (partition->nodes && !spread_over_nodes(machine, &need, nodes)))
		return NOWHERE;
	VEC_PUSH(machine->needs, need);
	return (uint32_t)machine->needs.count - 1;
}

static void add_needs(struct machine *machine, const struct trace *trace)
{
	struct names keys = { 0 };
	uint32_t *need_of_key = NEW(uint32_t, trace->shapes.count);

	machine->need_of_shape = NEW(uint32_t, trace->shapes.count);
	for (size_t i = 0; i < trace->shapes.count; i++) {
		const struct shape *shape = &trace->shapes.items[i];
		struct need need = { .whole = shape->amounts };
		char key[128];

		if (machine->partitions.count > 1)
			need.partition = shape->partition;
		const struct machine_partition *partition =
			&machine->partitions.items[need.partition];
		int64_t nodes = partition->nodes ? shape->nodes : 0;

		for (int resource = MEMORY_MIB; resource < RESOURCES; resource++)
			if (!partition->size.of[resource])
				need.whole.of[resource] = 0;
		snprintf(key, sizeof(key),
			 "%" PRIu32 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64, need.partition,
			 nodes, need.whole.of[CPUS], need.whole.of[MEMORY_MIB],
			 need.whole.of[GPUS]);
		size_t known = keys.list.count;
		uint32_t position = names_add(&keys, key);

		if (position == known)
			need_of_key[position] = add_need(machine, need, nodes);
		machine->need_of_shape[i] = need_of_key[position];
	}
	names_free(&keys);
	free(need_of_key);
}

struct machine *machine_of_cores(const struct trace *trace, int64_t cores)
{
	struct machine *machine = NEW(struct machine, 1);
	struct machine_partition partition = { .name = "", .size.of[CPUS] = cores };

	VEC_PUSH(partition.pools, 0);
	VEC_PUSH(machine->partitions, partition);
	VEC_PUSH(machine->pools, partition.size);
	machine->islands = 1;
	machine->cpus = cores;
	add_needs(machine, trace);
	return machine;
}

static void add_partition(struct machine *machine, const struct trace *trace,
			  const struct hardware *hardware, const struct numbered_node *nodes)
{
	size_t position = machine->partitions.count;
	struct machine_partition partition = { .name = trace->partitions.list.items[position],
					       .island = NOWHERE };
	const struct partition *slurms = hardware_partition(hardware, partition.name);
	bool *is_this = NEW(bool, trace->partitions.list.count);

	is_this[position] = true;
	partition.size = trace_peak(trace, is_this);
	partition.size.of[MEMORY_MIB] = 0;
	partition.peak_cpus = partition.size.of[CPUS];
	free(is_this);
	if (slurms && slurms->groups.count) {
		partition.nodes = NEW(uint64_t, machine->node_words);
		for (uint32_t i = 0; i < machine->nodes.count; i++)
			node_set_put(partition.nodes, i,
				     partition_has_node(slurms, nodes[i].number));
		partition.size = size_of(machine, partition.nodes);
		if (!slurms->counts_memory)
			partition.size.of[MEMORY_MIB] = 0;
	}
	VEC_PUSH(machine->partitions, partition);
}

struct machine *machine_of_site(const struct trace *trace, const struct hardware *hardware)
{
	struct machine *machine = NEW(struct machine, 1);
	struct numbered_node *nodes = add_nodes(machine, hardware);

	while (machine->partitions.count < trace->partitions.list.count)
		add_partition(machine, trace, hardware, nodes);
	free(nodes);
	VEC_EACH (partition, machine->partitions) {
		if (!partition->nodes)
			continue;
		if (!is_a_partition(machine, partition->nodes, partition))
			add_pool(machine, partition->nodes);
		if (partition->island == NOWHERE)
			add_island(machine, partition);
	}
	add_unknown_partitions(machine, trace);
	add_needs(machine, trace);
	return machine;
}

void machine_destroy(struct machine *machine)
{
	if (!machine)
		return;
	VEC_EACH (partition, machine->partitions) {
		free(partition->pools.items);
		free(partition->nodes);
	}
	free(machine->partitions.items);
	free(machine->nodes.items);
	free(machine->pools.items);
	free(machine->needs.items);
	free(machine->need_of_shape);
	free(machine);
}
