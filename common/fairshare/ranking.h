/* All that follows from the wallets, the balances and the live jobs at one moment. */
#ifndef SLEDGER_FAIRSHARE_RANKING_H
#define SLEDGER_FAIRSHARE_RANKING_H

#include "common/fairshare/order.h"
#include "common/fairshare/queue_admission.h"
#include "common/fairshare/wallet_set.h"

/* The arrays run parallel to the tree. Starts zeroed; may be updated again and again. */
struct ranking {
	struct balance *balances;   /* with live jobs; for each unit */
	micro_su *paid;		    /* the worth of all unspent payments at or below each */
	struct funds *funds;	    /* after running and admitted jobs; NULL if nothing stops any */
	struct funds *unpaid_funds; /* after the payments that have been made */
	struct lease_use *lease_uses; /* for each unit; NULL unless the budget is shared */
	limit_cut_vec cuts;
	struct wallet_input *inputs;
	double *next_standing; /* of a job submitted now; for an account, the best under it */
	unit_set *demoted;
	bool any_demoted;
	struct queue queue;

	/* As each top-level account was last put in order. */
	struct ordered *ordered;
	time_t tick;

	/* Set by the caller. */
	bool keeps_order; /* it clears `is_ranked` in each job that it changes, and frees this with
			     the tree or the policy */
	bool admits_all;  /* jobs cannot be stopped, whatever the policy */
	bool admits_none; /* but those admitted already: the balances are unknown */
};

/*
 * Sets each pending job's standing, its DEMOTED flag, and how many of its tasks are admitted.
 * `booked` has no use of live jobs since each balance's `since`.
 *
 * A wallet is read as of `tick` or its own last movement, whichever is later. A tick that lags
 * `now` spares a long queue from being rewritten each second for recovery alone. With
 * `keeps_order`, a top-level account whose jobs and wallets are as they were keeps its standings
 * until the next tick.
 */
void ranking_update(struct ranking *ranking, struct wallet_set *wallet_set,
		    const struct allocations *booked, job_vec *jobs, time_t now, time_t tick);

void ranking_free(struct ranking *ranking);

#endif
