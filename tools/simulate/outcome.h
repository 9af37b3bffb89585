/* One policy's replay, and the figures that follow from it. doc/simulator.md defines them. */
#ifndef SLEDGER_SIMULATE_OUTCOME_H
#define SLEDGER_SIMULATE_OUTCOME_H

#include "tools/simulate/deficit.h"

/* Of the jobs that ran. */
struct waits {
	int64_t jobs;
	double seconds;
};

/* Of the jobs at or below an association, or in a partition. */
struct job_totals {
	struct waits waits;
	int64_t not_run;
	micro_su charged; /* the worth in SU */
	micro_su charged_in[UNITS_MAX];
	double used[RESOURCES]; /* times seconds */
};

struct outcome {
	char *name;
	int64_t *starts; /* NEVER for a job that did not run */
	int64_t last_end, in_service_s;

	double utilization, mean_wait_s, first_job_wait_s, light_user_wait_s, bounded_slowdown;
	int64_t p99_wait_s, longest_wait_s;
	double daily_deficit, weekly_deficit, top_level_deficit;

	/* Parallel to the tree. */
	struct fairness *fairness;
	struct job_totals *totals;
	double *factors; /* after the last job; NULL if the policy has none */

	struct job_totals *partitions; /* parallel to the machine's */
	struct unit_list units;
	run_out_vec run_outs;

	bool has_values;
	struct watch watch; /* the top-level wallets that use most */
};

/* Replays the trial, and destroys its costs, ranker and gate. */
struct outcome outcome_of(const char *name, struct trial trial);
void outcome_free(struct outcome *outcome);

/* Fills `wallets` with the top-level ones that use most, in that order. Returns how many. */
size_t busiest_wallets(const struct workload *workload, uint32_t *wallets, size_t most);

static inline double mean_wait(struct waits waits)
{
	return waits.jobs ? waits.seconds / (double)waits.jobs : 0;
}

/* Counts the job, unless it never ran. */
static inline void waits_add(struct waits *waits, const struct trace_job *job, int64_t start)
{
	if (start == NEVER)
		return;
	waits->jobs++;
	waits->seconds += (double)(start - job->submit);
}

#endif
