/*
 * The waiting jobs of each wallet, in the order of their submission. Every operation takes time
 * for the logarithm of a queue's length, and a search also for the job sizes that it holds.
 */
#ifndef SLEDGER_SIMULATE_WAITLIST_H
#define SLEDGER_SIMULATE_WAITLIST_H

#include "common/base/money.h"
#include "tools/simulate/plan.h"
#include "tools/simulate/workload.h"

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

/* A job's rank is how many of its wallet's waiting jobs are ahead of it, claimed ones included. */
uint32_t waitlist_count(const struct waitlist *waitlist, uint32_t wallet);
uint32_t waitlist_rank(const struct waitlist *waitlist, uint32_t job);
uint32_t waitlist_job(const struct waitlist *waitlist, uint32_t wallet, uint32_t rank);

struct waiting {
	micro_su payment, rate;
};

/* Of the ranks from `from` to before `to`, which may be NOWHERE for the end. */
struct waiting waitlist_sum(const struct waitlist *waitlist, uint32_t wallet, uint32_t from,
			    uint32_t to);

/* Adds, for each size, the first `most` unclaimed jobs that could start now. */
void waitlist_find(const struct waitlist *waitlist, uint32_t wallet, const struct plan *plan,
		   uint32_t most, id_vec *found);

#endif
