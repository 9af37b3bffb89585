/*
 * Runs a workload on its machine with backfill, in the order that a policy gives, and as far as
 * allocations admit its jobs. Each submission and each end is followed by a pass: at once, or soon
 * if many users wait.
 */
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

/* The start of a job that was refused, or held for good. */
#define NEVER INT64_C(-1)

/* For each job. Both are to be freed. */
struct schedule {
	int64_t *admissions; /* when it last joined the queue */
	int64_t *starts;
};

/* One policy, ready to be replayed. */
struct trial {
	struct costs *costs;
	struct scheduling scheduling;
	struct ranker *ranker;
	struct gate *gate; /* NULL without allocations */
};

/* `watch` is filled if the policy has values. */
struct schedule replay(const struct trial *trial, struct watch *watch);

#endif
