/* One policy's replay, and the figures that follow from it. doc/simulator.md defines them. */
#ifndef SLEDGER_SIMULATE_OUTCOME_H
#define SLEDGER_SIMULATE_OUTCOME_H

#include "tools/simulate/deficit.h"
#include "tools/simulate/replay.h"

struct waits {
	int64_t jobs;
	double seconds;
};

struct outcome {
	char *name;
	int64_t *starts;
	int64_t last_end;

	double utilization, mean_wait_s, first_job_wait_s, light_user_wait_s, bounded_slowdown;
	int64_t p99_wait_s, longest_wait_s;
	double daily_deficit, weekly_deficit, top_level_deficit;

	/* Parallel to the tree. */
	struct fairness *fairness;
	struct waits *waits;
	double *factors; /* after the last job; NULL if the policy has none */

	bool has_values;
	struct watch watch; /* the top-level wallets that use most */
};

/* Replays the workload, and destroys the ranker. */
struct outcome outcome_of(const struct workload *workload, struct scheduling scheduling,
			  const char *name, struct ranker *ranker);
void outcome_free(struct outcome *outcome);

/* Fills `wallets` with the top-level ones that use most, in that order. Returns how many. */
size_t busiest_wallets(const struct workload *workload, uint32_t *wallets, size_t most);

static inline double mean_wait(struct waits waits)
{
	return waits.jobs ? waits.seconds / (double)waits.jobs : 0;
}

#endif
