/*
 * What the order of the queue needs to know of each wallet. The plugin and the simulator both keep
 * it through these functions, and pass it to queue_order().
 */
#ifndef SLEDGER_FAIRSHARE_WALLET_INPUT_H
#define SLEDGER_FAIRSHARE_WALLET_INPUT_H

#include "common/fairshare/max_min_share.h"
#include "common/fairshare/wallet.h"

struct wallet_input {
	micro_su value; /* `settled`; with order = wallet, less all unspent payments */
	micro_su recovery, cap;

	/* For order = turn. */
	double running, part; /* the rate of its running jobs, and its fair part of all that runs */
	double lag_s;	      /* what it has lately had beyond its due, as time at that part */
	double excess_to_come_s; /* what its running jobs may yet take beyond that part, likewise */
};

/* The recent past of a tree's wallets. */
struct lags {
	struct max_min_share *share; /* tell it of each change, after lags_advance() */
	time_t epoch, at; /* `owed` is weighed as of the first, and summed until the second */
	bool has_past;	  /* lags_set() has given it what came before it was created */
};

/* `wallets` have their recovery, which stands for their shares. */
struct lags lags_create(const struct tree *tree, const struct wallet *wallets, time_t now);

/* Recoveries have changed. The lags and what runs and waits stay as they are. */
void lags_reweigh(struct lags *lags, const struct tree *tree, const struct wallet *wallets);

void lags_advance(struct lags *lags, time_t now);

/* In SU an hour times seconds, for keeping it across a restart or a new tree. */
double lags_get(const struct lags *lags, uint32_t position);
double lags_as_of(const struct lags *lags, uint32_t position, time_t later); /* faded until then */
void lags_set(struct lags *lags, uint32_t position, double lag);

/* The unspent payments of a wallet's jobs. */
struct unspent {
	micro_su running, queued;
};

/* `above` is the input of the wallet over it, or NULL for the root's. `lags` is read only for turn.
 */
struct wallet_input wallet_input_fill(const struct policy *policy, const struct wallet *wallet,
				      time_t when, struct unspent unspent, const struct lags *lags,
				      uint32_t position, const struct wallet_input *above);

#endif
