/* What a policy must do for a replay: give waiting jobs their fair-share factors. */
#ifndef SLEDGER_SIMULATE_RANKER_H
#define SLEDGER_SIMULATE_RANKER_H

#include "common/allocation/entry.h"
#include "common/allocation/job.h"
#include "tools/simulate/costs.h"

/* A job leaves the queue before it starts, and when it is held again. */
enum event { JOB_QUEUED, JOB_LEFT_QUEUE, JOB_STARTED, JOB_ENDED };

/* Time never goes back between calls. Only `destroy` is always there. */
struct ranker {
	/*
	 * Sets each job's `standing` to its factor. The jobs are in the order of the tree, and then
	 * of submission. With none, jobs go by submission alone.
	 */
	void (*rank)(struct ranker *ranker, job_vec *jobs, int64_t now);
	bool ranks_by_queue; /* so it is shown a wallet's other jobs too, some of them added up */

	void (*note)(struct ranker *ranker, enum event event, uint32_t job, int64_t now);

	/* A day has begun. `granted` is the recovery that allocations give, or NULL. */
	void (*new_day)(struct ranker *ranker, const micro_su *granted, int64_t now);

	/* A wallet's value, in SU. */
	double (*value)(struct ranker *ranker, uint32_t wallet, int64_t now);

	/* Sets each user's fair-share factor, in an array that runs parallel to the tree. */
	void (*factors)(struct ranker *ranker, double *factors, int64_t now);

	void (*destroy)(struct ranker *ranker);
};

struct ranker *fifo_create(void);

/*
 * Slurm's PriorityDecayHalfLife, which is 0 for no decay, and its PriorityCalcPeriod. If it
 * `stands_alone`, with no other term beside it, its factors need only be in the right order.
 */
struct ranker *fairtree_create(const struct costs *costs, int64_t half_life_s, int64_t period_s,
			       bool stands_alone);

/* `terms` may set recoveries, and may be NULL. */
struct ranker *wallets_create(const struct costs *costs, const struct policy *policy,
			      const entry_vec *terms);

#endif
