/* What Slurm says about the cluster's nodes and partitions, as far as prices depend on it. */
#ifndef SLEDGER_MODEL_HARDWARE_H
#define SLEDGER_MODEL_HARDWARE_H

#include "common/base/index.h"

/* One node, or the sum of several. `cpus` counts as Slurm does: threads, usually. */
struct shape {
	int64_t cores, cpus, memory_mib, gpus;
};

/* One term of TRESBillingWeights; memory's is per MiB. */
struct weight {
	char *tres;
	double su_per_hour;
};

struct partition {
	const char *name;
	const char *weights_text;
	bool is_default, exclusive;
	int64_t default_time_s; /* DefaultTime, else MaxTime; 0 for no limit */
	int64_t default_mib_per_cpu, default_mib_per_node;

	/* Filled in by hardware_add_partition() and hardware_add_member(). */
	VEC(struct weight) weights;
	VEC(uint32_t) nodes;
	struct shape node; /* the commonest */
	bool mixed;
	size_t lead;
};

struct hardware {
	bool weights_take_max; /* PriorityFlags=MAX_TRES */
	bool weights_sum_gres; /* PriorityFlags=MAX_TRES_GRES */
	struct names node_names;
	VEC(struct shape) nodes;
	VEC(struct partition) partitions;
};

struct hardware *hardware_create(void);
struct hardware *hardware_copy(const struct hardware *hardware);
void hardware_destroy(struct hardware *hardware);

void hardware_add_node(struct hardware *hardware, const char *name, struct shape shape);

/* Copies the strings. The result is valid until the next partition is added. */
struct partition *hardware_add_partition(struct hardware *hardware, struct partition partition);
void hardware_add_member(struct hardware *hardware, struct partition *partition, const char *node);
void hardware_add_members(struct hardware *hardware, struct partition *partition,
			  const char *node_list);

/* NULL when unknown. A NULL name asks for the default partition. */
const struct partition *hardware_partition(const struct hardware *hardware, const char *name);

/* The sum over a node list; all zero if any node is unknown. */
struct shape hardware_sum(const struct hardware *hardware, const char *node_list);

uint64_t hardware_hash(const struct hardware *hardware);

#endif
