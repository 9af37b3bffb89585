/* One pass of the scheduler: it goes down the queue, and starts jobs or reserves cores for them. */
#ifndef SLEDGER_SIMULATE_PASS_H
#define SLEDGER_SIMULATE_PASS_H

#include "tools/simulate/ranker.h"

/* What slurm.conf says beside fair share. Weights are as parts of fair share's. */
struct scheduling {
	double age_weight, size_weight;
	int64_t reservations;
};

#define PLAIN_EASY ((struct scheduling){ .reservations = 1 })

/* The caller sets the first five, and the rest start zeroed. */
struct scheduler {
	const struct workload *workload;
	struct scheduling scheduling;
	struct ranker *ranker;
	struct waitlist *waitlist;
	struct plan plan;

	id_vec started; /* in the last pass */
	id_vec found;
	job_vec shown;
	VEC(struct candidate) candidates;
	VEC(struct reach) reaches;
};

/* Priorities hold still meanwhile, as in slurmctld, so the started jobs are left on the waitlist.
 */
void scheduler_pass(struct scheduler *scheduler, int64_t now);

void scheduler_free(struct scheduler *scheduler);

#endif
