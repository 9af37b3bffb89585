/* A trace with its tree of accounts and shares: all that a replay starts from. */
#ifndef SLEDGER_SIMULATE_WORKLOAD_H
#define SLEDGER_SIMULATE_WORKLOAD_H

#include "common/base/tree.h"
#include "tools/simulate/shares.h"
#include "tools/simulate/trace.h"

struct workload {
	const struct trace_job *jobs; /* by submission; a job is known by its place here */
	uint32_t count;
	int64_t cores;
	const struct trace *trace;

	struct tree *tree;
	uint32_t *association; /* of each owner */
	double *use;	       /* core-seconds at or below each association */
	int64_t unlisted;      /* associations that a file of shares lacks */
};

struct sharing {
	bool flat; /* a wallet for each user, and no accounts */
	bool by_use;
	const struct shares *listed; /* or NULL */
};

/* The trace is finished, has a job, and outlives the workload. */
struct workload *workload_create(const struct trace *trace, struct sharing sharing);
void workload_destroy(struct workload *workload);

static inline uint32_t workload_payer(const struct workload *workload, uint32_t job)
{
	return workload->association[workload->jobs[job].owner];
}

static inline uint32_t workload_wallet(const struct workload *workload, uint32_t job)
{
	return tree_at(workload->tree, workload_payer(workload, job))->wallet;
}

#endif
