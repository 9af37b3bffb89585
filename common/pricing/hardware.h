/* What Slurm says about the cluster's nodes and partitions, as far as prices depend on it. */
#ifndef SLEDGER_PRICING_HARDWARE_H
#define SLEDGER_PRICING_HARDWARE_H

#include "common/base/index.h"
#include "common/pricing/resources.h"

/* What one node has for jobs, or several together. */
struct capacity {
	int64_t cores, cpus, memory_mib;
	int64_t cards; /* of GPUs, in units of CARD */
	int64_t shards, mps;
	const char *model; /* of the cards, or "" if they have none or several */
};

/* Nodes that are alike in all that changes a price. */
struct node_kind {
	int64_t sockets, cores_per_socket; /* with the specialised cores */
	int64_t cpus_per_core;
	struct resources whole; /* what an exclusive job gets of one */

	/* Filled in by hardware_add_node(). */
	struct capacity capacity;
	struct names features; /* that any of them has */
};

/* What Slurm hands out at least. */
enum { UNIT_CORE, UNIT_CPU, UNIT_SOCKET, UNIT_NODE };

/* Whose jobs a partition takes. Each is a list between commas; "" sets no rule. */
struct admittance {
	const char *allow_accounts, *deny_accounts, *allow_qos, *deny_qos;
};

/* EnforcePartLimits. Under the first, Slurm takes a job that is over them, and it waits for ever.
 */
enum { LIMITS_NOT_ENFORCED, LIMITS_OF_ANY_PARTITION, LIMITS_OF_ALL_PARTITIONS };

/* The numbers are all int64_t, so that one table can store them. 0 means that none is set. */
struct partition {
	const char *name;
	struct admittance admits;
	int64_t is_default, takes_no_jobs;
	int64_t unit, counts_memory;
	int64_t default_time_s, max_time_s;
	int64_t wall_s; /* the MaxWall of its QOS, where limits are enforced */
	int64_t default_mib_per_cpu, default_mib_per_node, default_mib_per_gpu;
	int64_t max_mib_per_cpu, max_mib_per_node;
	int64_t default_cpus_per_gpu;
	int64_t min_nodes, max_nodes, max_cpus_per_node;
	int64_t knows_grace;
	int64_t grace_s; /* OverTimeLimit + KillWait; negative if a job may run on for ever */

	/* Filled in by hardware_add_member(). */
	VEC(uint64_t) members; /* a bit for each node */
	VEC(struct node_group {
		uint32_t kind;
		int64_t nodes;
	}) groups;
};

/* Settings of the whole cluster. They are all int64_t too. */
struct selection {
	int64_t release; /* of Slurm, as in 2205; 0 if unknown */
	int64_t one_task_per_core, packs_cores, binds_gpus, lends_special_cores;
	int64_t is_linear, unknown_plugin; /* so every partition's unit is a node */
	int64_t knows_tracked;		   /* the hardware has AccountingStorageTRES */
	int64_t limits_enforced;
	int64_t array_size_max; /* MaxArraySize; 0 if unknown, negative for no arrays */
};

struct hardware {
	struct selection selection;
	struct names node_names, partition_names;
	VEC(uint32_t) kind_of_node;
	VEC(struct node_kind *) kinds;
	VEC(struct partition) partitions;
	bool memory_goes_uncounted; /* in some partition */
	struct names tracked;	    /* AccountingStorageTRES, in lower case */
	struct names texts;	    /* that the partitions point to */
};

struct hardware *hardware_create(void);
void hardware_destroy(struct hardware *hardware);

/* Returns the node's number. `features` are between commas, and may be NULL. */
uint32_t hardware_add_node(struct hardware *hardware, const char *name,
			   const struct node_kind *kind, const char *features);

/* Copies the texts. The result is valid until the next partition is added; NULL for a repeat. */
struct partition *hardware_add_partition(struct hardware *hardware, struct partition partition);

/* These pass over a node that is unknown, or a member already. */
void hardware_add_member(const struct hardware *hardware, struct partition *partition,
			 uint32_t node);
void hardware_add_members(const struct hardware *hardware, struct partition *partition,
			  const char *node_list);

bool partition_has_node(const struct partition *partition, uint32_t node);

/* Does a partition that hands out single cores have any of this one's nodes? */
bool hardware_splits_sockets_of(const struct hardware *hardware, const struct partition *partition);

/* NULL when unknown. A NULL name asks for the default partition. */
const struct partition *hardware_partition(const struct hardware *hardware, const char *name);

/* The one partition that has all these nodes; NULL if none has, or several have. */
const struct partition *hardware_only_partition_of(const struct hardware *hardware,
						   const char *node_list);

/* The kind of which the partition has most; NULL if it has no nodes. */
const struct node_kind *hardware_usual_kind(const struct hardware *hardware,
					    const struct partition *partition);

/* NULL for a node that is unknown. */
const struct node_kind *hardware_kind_of(const struct hardware *hardware, const char *node);

/* Takes AccountingStorageTRES, which may be NULL. */
void hardware_add_tracked(struct hardware *hardware, const char *list);

/* Of all that is in it, to tell whether it has changed. */
uint64_t hardware_hash(const struct hardware *hardware);

/* Do the two give a job the same? How their cores lie on sockets may differ. */
bool kinds_have_same_size(const struct node_kind *a, const struct node_kind *b);

/* What so many nodes of a kind come to; nothing if it is NULL. */
struct capacity capacity_of(const struct node_kind *kind, int64_t nodes);
void capacity_add(struct capacity *sum, struct capacity more);

/* Adds the GPUs, shards and other generic resources of so many nodes of a kind to `sum`. */
void kind_add_gres(const struct node_kind *kind, int64_t nodes, struct resources *sum);

/* The sum over a node list; no cores if any node is unknown. */
struct capacity hardware_sum(const struct hardware *hardware, const char *node_list);

/* Gives a run that has no GPUs all those of the nodes in its list. */
void hardware_add_gpus(const struct hardware *hardware, struct resources *resources);

/* The numbers of a partition or a selection, by the names of their columns in the ledger. */
struct hardware_field {
	const char *name; /* NULL after the last */
	size_t offset;
};

extern const struct hardware_field partition_fields[], selection_fields[];

static inline int64_t *hardware_number(const void *record, const struct hardware_field *field)
{
	return (int64_t *)((const char *)record + field->offset);
}

#endif
