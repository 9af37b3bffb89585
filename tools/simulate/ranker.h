/* What a policy must do for a replay: say which of some waiting jobs goes first. */
#ifndef SLEDGER_SIMULATE_RANKER_H
#define SLEDGER_SIMULATE_RANKER_H

#include "common/model/policy.h"
#include "tools/simulate/waitlist.h"

/* A wallet with waiting jobs, and the one that it puts forward, or NOWHERE. */
struct offer {
	uint32_t wallet, job;
};

/* Time never goes back between calls. Only `choose` and `destroy` are always there. */
struct ranker {
	/*
	 * The position of the offer that goes first. At least two have a job; all are in tree
	 * order.
	 */
	size_t (*choose)(struct ranker *ranker, const struct waitlist *waitlist,
			 const struct offer *offers, size_t count, int64_t now);

	void (*start)(struct ranker *ranker, uint32_t job, int64_t now);
	void (*end)(struct ranker *ranker, uint32_t job, int64_t now);

	/* A wallet's value, in SU. */
	double (*value)(struct ranker *ranker, const struct waitlist *waitlist, uint32_t wallet,
			int64_t now);

	/* Sets each user's fair-share factor, in an array that runs parallel to the tree. */
	void (*factors)(struct ranker *ranker, double *factors, int64_t now);

	void (*destroy)(struct ranker *ranker);
};

struct ranker *fifo_create(void);

/* Slurm's PriorityDecayHalfLife, which is 0 for no decay, and its PriorityCalcPeriod. */
struct ranker *fairtree_create(const struct workload *workload, int64_t half_life_s,
			       int64_t period_s);

struct ranker *wallets_create(const struct workload *workload, const struct policy *policy);

#endif
