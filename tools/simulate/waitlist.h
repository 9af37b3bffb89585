/*
 * The waiting jobs of each wallet, in the order of their submission. Every operation takes time
 * for the logarithm of a queue's length, and a search also for the job sizes that it holds.
 */
#ifndef SLEDGER_SIMULATE_WAITLIST_H
#define SLEDGER_SIMULATE_WAITLIST_H

#include "common/model/money.h"
#include "tools/simulate/workload.h"

/* A job fits in `cores` if it ends within `seconds`, or else if it fits in `spare_cores`. */
struct gap {
	int64_t cores, seconds, spare_cores;
};

static inline bool gap_holds(struct gap gap, const struct trace_job *job)
{
	return job->cores <= gap.cores &&
	       (job->limit_s <= gap.seconds || job->cores <= gap.spare_cores);
}

/* A simulated job costs one SU for each core-hour. */
static inline micro_su job_rate(const struct trace_job *job)
{
	return job->cores * MICRO;
}

static inline micro_su job_payment(const struct trace_job *job)
{
	return money_over(job_rate(job), job->limit_s);
}

struct waitlist *waitlist_create(const struct workload *workload);
void waitlist_destroy(struct waitlist *waitlist);

/* Jobs are added in the workload's order. */
void waitlist_add(struct waitlist *waitlist, uint32_t job);

/* A claimed job is found no more, but keeps its place and its payment until it is removed. */
void waitlist_claim(struct waitlist *waitlist, uint32_t job);
void waitlist_remove(struct waitlist *waitlist, uint32_t job);

/* The wallets that have a job, in the tree's order. */
const uint32_t *waitlist_wallets(const struct waitlist *waitlist, size_t *count);

bool waitlist_has_job_within(const struct waitlist *waitlist, int64_t cores);

/* The wallet's first job that is not claimed, and its first that fits; or NOWHERE. */
uint32_t waitlist_head(const struct waitlist *waitlist, uint32_t wallet);
uint32_t waitlist_find(const struct waitlist *waitlist, uint32_t wallet, struct gap gap);

/* The payments of the wallet's jobs ahead of `job`; of all of them for NOWHERE. */
micro_su waitlist_payments(const struct waitlist *waitlist, uint32_t wallet, uint32_t job);

/* Some jobs that follow each other in a wallet's queue. None is older than `first`. */
struct batch {
	uint32_t first;
	micro_su payments;
};

typedef VEC(struct batch) batch_vec;

/* The part of a queue that matters job by job, as the payments ahead of its two ends. */
struct waitlist_stretch {
	micro_su from, to;
};

enum { SINGLE_JOBS = 32 };

/*
 * Replaces `batches` with the wallet's jobs ahead of `job`. Those before the stretch are one batch
 * and those after it are dropped. In it, SINGLE_JOBS come one by one, and the rest in batches that
 * grow by a quarter each.
 */
void waitlist_batches(const struct waitlist *waitlist, uint32_t wallet, uint32_t job,
		      struct waitlist_stretch stretch, batch_vec *batches);

#endif
