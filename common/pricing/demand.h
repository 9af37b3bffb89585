/* What a job asks for, as sbatch sends it to slurmctld. */
#ifndef SLEDGER_PRICING_DEMAND_H
#define SLEDGER_PRICING_DEMAND_H

#include "common/pricing/resources.h"

enum scope { PER_JOB, PER_NODE, PER_SOCKET, PER_TASK, SCOPES };
enum { WANTS_MAX = 8 };

/* A generic resource or a licence that is asked for. */
struct want {
	char name[TRES_NAME_MAX]; /* as a TRES: "gres/gpu:a100" */
	int64_t per[SCOPES];
};

/* Zero and NULL mean "not given". No count is over DEMAND_MAX, and no size over COUNT_MAX. */
struct demand {
	int64_t min_nodes, max_nodes;
	int64_t tasks, tasks_per_node, tasks_per_socket, tasks_per_core, tasks_per_gpu;
	int64_t cpus, cpus_per_task, cpus_per_node, cpus_per_gpu;
	int64_t sockets, cores_per_socket, threads_per_core;
	int64_t mib_per_node, mib_per_cpu, mib_per_gpu;
	bool all_memory; /* --mem=0 */
	bool exclusive, overcommit, special_cores;
	bool spreads, uses_min_nodes;
	bool packs_cores, cycles_cores; /* over sockets, by --distribution */
	bool is_uneven;			/* by a plane or arbitrary distribution */
	bool binds_gpus;
	bool is_retried; /* Slurm tries it in several partitions, and changes it on the way */
	const char *constraint, *preference, *named_nodes, *excluded_nodes;
	const char *unpriced; /* what it asks for that we have no rule for */

	size_t wants;
	struct want want[WANTS_MAX];
};

#define DEMAND_MAX INT64_C(999999999999)

/*
 * Takes a list such as "gpu:a100:2,gres/shard=4", in the spelling of any release; it may be NULL.
 * Names with no family get `family`, such as "gres/". As in Slurm, a count of 0 is passed over,
 * licences add up, and any other count replaces an earlier one.
 */
void demand_add_wants(struct demand *demand, enum scope scope, const char *family,
		      const char *list);

/* Finds or adds the want for a TRES. NULL if there are too many, and the job is then unpriced. */
struct want *demand_want(struct demand *demand, const char *name);

bool want_is_gpu(const struct want *want);

#endif
