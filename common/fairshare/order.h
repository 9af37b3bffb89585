/*
 * The order of the queue: each pending job's standing, in hours. The highest goes first. For turn
 * it is how long ago the job's turn was; otherwise it is in hours of recovery. doc/policy.md has
 * the rules.
 */
#ifndef SLEDGER_FAIRSHARE_ORDER_H
#define SLEDGER_FAIRSHARE_ORDER_H

#include "common/allocation/job.h"
#include "common/fairshare/wallet_input.h"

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

/* For qsort(): which of two pending jobs that have their standings goes first. */
int job_compare(const struct job *a, const struct job *b);

void queue_free(struct queue *queue);

double standing_of(micro_su value, micro_su recovery);

/* What a demoted job's factor is divided by. */
enum { DEMOTION = 100 };

/* From 0 to 1. It is 0.5 for a turn that is now, and otherwise for a wallet at zero. */
double standing_factor(const struct policy *policy, double standing, bool demoted);

#endif
