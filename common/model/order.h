/* Queue order: where each pending job stands, in hours of recovery. doc/policy.md has the rules. */
#ifndef SLEDGER_MODEL_ORDER_H
#define SLEDGER_MODEL_ORDER_H

#include "common/model/job.h"
#include "common/model/tree.h"

/* What a wallet has for the first job in its queue. */
struct purse {
	micro_su value;
	micro_su recovery;
};

/* `running` and `queued` are the unspent payments of the wallet's jobs. */
micro_su purse_value(const struct policy *policy, micro_su settled, micro_su running,
		     micro_su queued);

/* Working memory, kept between calls. Starts zeroed. */
struct queue {
	VEC(struct place) places, spare;
	VEC(struct lane) lanes;
	VEC(uint32_t) counts;
	VEC(size_t) run_ends;
};

/*
 * Sets `standing` in every pending job. `purses` runs parallel to the tree, and is read only for
 * wallets at or above those jobs. Takes O(n log n), and no time for the size of the tree if the
 * jobs come in the order of their wallets.
 */
void queue_order(struct queue *queue, const struct tree *tree, const struct policy *policy,
		 const struct purse *purses, struct job *jobs, size_t count);

/* After queue_order(): visits the pending jobs' positions, from the front of the queue. */
void queue_each(struct queue *queue, void (*visit)(uint32_t position, void *context),
		void *context);

void queue_free(struct queue *queue);

double standing_of(micro_su value, micro_su recovery);

/* What a demoted job's factor is divided by. */
enum { DEMOTION = 100 };

/* 1 for a full wallet, 0.5 at zero, and toward 0 in debt. */
double standing_factor(const struct policy *policy, double standing, bool demoted);

#endif
