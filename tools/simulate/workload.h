/* A trace with its machine and its tree of accounts and shares: all that a replay starts from. */
#ifndef SLEDGER_SIMULATE_WORKLOAD_H
#define SLEDGER_SIMULATE_WORKLOAD_H

#include "common/base/tree.h"
#include "tools/simulate/machine.h"
#include "tools/simulate/shares.h"

struct workload {
	const struct trace_job *jobs; /* by submission; a job is known by its place here */
	uint32_t count;
	const struct trace *trace;
	const struct machine *machine;

	struct tree *tree;
	uint32_t *association; /* of each owner */
	double *use;	       /* core-seconds at or below each association */
	int64_t unlisted;      /* associations that a file of shares lacks */
};

struct sharing {
	bool flat; /* a wallet for each user, and no accounts */
	bool by_use;
	const struct shares *listed; /* or NULL */
	const struct tree *sites;    /* that of the site, for want of a list; or NULL */
	bool is_equal;		     /* of `sites`, only the parents count */
};

/* The trace is finished and has a job. It and the machine outlive the workload. */
struct workload *workload_create(const struct trace *trace, const struct machine *machine,
				 struct sharing sharing);
void workload_destroy(struct workload *workload);

static inline uint32_t workload_payer(const struct workload *workload, uint32_t job)
{
	return workload->association[workload->jobs[job].owner];
}

static inline uint32_t workload_wallet(const struct workload *workload, uint32_t job)
{
	return tree_at(workload->tree, workload_payer(workload, job))->wallet;
}

/* A position among the machine's needs. */
static inline uint32_t workload_need(const struct workload *workload, uint32_t job)
{
	return workload->machine->need_of_shape[workload->jobs[job].shape];
}

static inline uint32_t workload_partition(const struct workload *workload, uint32_t job)
{
	return workload->machine->needs.items[workload_need(workload, job)].partition;
}

static inline uint32_t workload_island(const struct workload *workload, uint32_t job)
{
	return workload->machine->partitions.items[workload_partition(workload, job)].island;
}

#endif
