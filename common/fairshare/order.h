/*
 * The order of the queue: each pending job's standing, in hours. The highest goes first. It is how
 * long ago the job's turn was or, with order = wallet, its wallet's value in hours of recovery.
 *
 * A user's jobs go by nice and then by submission. Their wallet gives each a standing. The account
 * above merges its members' queues by those, and gives each job a new standing from its own wallet,
 * and so on up to the top-level account, whose standing is the job's. So whatever members do, they
 * only reorder their own account's jobs. doc/policy.md has the rules, and turn.h the terms.
 */
#ifndef SLEDGER_FAIRSHARE_ORDER_H
#define SLEDGER_FAIRSHARE_ORDER_H

#include "common/allocation/job.h"
#include "common/fairshare/turn.h"

/* Working memory, kept between calls. Starts zeroed. */
struct queue {
	VEC(struct place) places, spare;
	struct lanes *lanes;
	VEC(int32_t) ages;
	VEC(uint32_t) counts;
	VEC(size_t) run_ends;
};

/*
 * Sets `standing` in every pending job. `inputs` runs parallel to the tree, and is read only for
 * wallets at or above those jobs. Takes O(n log n), and no time for the size of the tree if the
 * jobs come in the order of their wallets.
 */
void queue_order(struct queue *queue, const struct tree *tree, const struct policy *policy,
		 const struct wallet_input *inputs, struct job *jobs, size_t count, time_t now);

/* How one wallet placed a job, with order = turn. */
struct turn_step {
	uint32_t wallet;
	struct turn_terms terms;
	uint32_t places_ahead; /* in this wallet's queue; an array may take several */
	double rate_ahead;     /* of the jobs ahead, in micro-SU an hour */
	micro_su paid_ahead;
	int64_t waited_s; /* the wait that it is credited with, which may be another job's */
};

typedef VEC(struct turn_step) turn_step_vec;

/*
 * Why a pending job stands where it does: a step for each wallet from its own up to the top-level
 * one, whose terms add up to its standing. `explained` is one of `jobs`, which has at least all the
 * pending jobs under that wallet. There are no steps with order = wallet, nor from a wallet that
 * has no recovery on. Free the items.
 */
turn_step_vec queue_explain(const struct tree *tree, const struct policy *policy,
			    const struct wallet_input *inputs, const struct job *jobs, size_t count,
			    const struct job *explained, time_t now);

/* For qsort(): which of two pending jobs that have their standings goes first. */
int job_compare(const struct job *a, const struct job *b);

void queue_free(struct queue *queue);

double standing_of(micro_su value, micro_su recovery);

/* What a demoted job's factor is divided by. */
enum { DEMOTION = 100 };

/* From 0 to 1. It is 0.5 for a turn that is now, or with order = wallet for a wallet at zero. */
double standing_factor(const struct policy *policy, double standing, bool demoted);

#endif
