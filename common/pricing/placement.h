/*
 * What Slurm's select plugins give a job on nodes of one kind.
 *
 * Each figure is the most that Slurm can give, whatever else is running. It is exact where the
 * request leaves Slurm no choice: on one node, on whole nodes, or with the tasks of each node
 * fixed.
 */
#ifndef SLEDGER_PRICING_PLACEMENT_H
#define SLEDGER_PRICING_PLACEMENT_H

#include "common/pricing/demand.h"
#include "common/pricing/hardware.h"

/* A demand as slurmctld completes it for one partition, with that partition's defaults. */
struct placement {
	struct demand demand;
	const struct partition *partition;
	const struct selection *selection;
	int64_t unit;
	bool needs_idle_nodes;
	/* To Slurm a socket is idle if only jobs of other partitions have cores on it, and a job
	 * with one core there has all of it. So each of the job's cores may bring a socket. */
	bool gets_used_sockets;
	bool is_mixed; /* the job may get nodes of other kinds too; for the caller to set */
};

/* `largest_mib` is the most memory that a node of the partition has. */
void placement_prepare(struct placement *placement, const struct demand *demand,
		       const struct hardware *hardware, const struct partition *partition,
		       int64_t largest_mib);

/* What a node of this kind lacks for its part of the job, or NULL. */
const char *placement_shortage(const struct placement *placement, const struct node_kind *kind);

struct node_range {
	int64_t fewest, most;
};

/* The nodes that the job needs, and that it can be spread over, if there are plenty of the kind. */
struct node_range placement_nodes(const struct placement *placement, const struct node_kind *kind);

/* GPUs and other resources that are asked for with no type are left with none. */
void placement_resources(const struct placement *placement, const struct node_kind *kind,
			 int64_t nodes, struct resources *resources);

#endif
