/* One pass of the scheduler: it goes down the queue, and starts jobs or reserves room for them. */
#ifndef SLEDGER_SIMULATE_PASS_H
#define SLEDGER_SIMULATE_PASS_H

#include "tools/simulate/gate.h"
#include "tools/simulate/ranker.h"
#include "tools/simulate/waitlist.h"

/* What slurm.conf says beside fair share. Weights are as parts of fair share's. */
struct scheduling {
	double age_weight, size_weight;
	int64_t reservations; /* in each partition */
};

#define PLAIN_EASY ((struct scheduling){ .reservations = 1 })

struct scheduler {
	/* Set by the caller. The rest start zeroed. */
	const struct costs *costs;
	struct scheduling scheduling;
	struct ranker *ranker;
	struct gate *gate; /* NULL without allocations */
	struct waitlist *waitlist;
	struct occupancy *occupancy;

	/* What passes have done, for the caller to take off the waitlist and to empty. */
	id_vec started;
	id_vec held; /* their allocations no longer admit them */

	int64_t now;
	VEC(int64_t) reservations_left; /* in each partition */
	id_vec found;
	job_vec shown;
	VEC(struct candidate) candidates;
	VEC(struct reach) reaches;
};

/*
 * Follows occupancy_begin(). Priorities hold still meanwhile, as in slurmctld, so the started jobs
 * are left on the waitlist.
 */
void scheduler_pass(struct scheduler *scheduler, uint32_t island, int64_t now);

void scheduler_free(struct scheduler *scheduler);

#endif
