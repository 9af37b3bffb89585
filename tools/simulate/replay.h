/* Runs a workload on one pool of cores with backfill, in the order that a policy gives. */
#ifndef SLEDGER_SIMULATE_REPLAY_H
#define SLEDGER_SIMULATE_REPLAY_H

#include "tools/simulate/pass.h"

enum { WATCHED_MAX = 6, SAMPLES = 240 };

/* The values of some wallets, at even steps from the first submission to the last. */
struct watch {
	uint32_t wallets[WATCHED_MAX];
	size_t count;
	double values[WATCHED_MAX][SAMPLES];
};

int64_t sample_time(const struct workload *workload, size_t sample);

/* Returns each job's start, to free. `watch` may be NULL; it is filled if the policy has values. */
int64_t *replay(const struct workload *workload, struct scheduling scheduling,
		struct ranker *ranker, struct watch *watch);

#endif
