/*
 * The wallets of a whole tree, kept in step with the runs that draw on them.
 *
 * News of starts and ends comes late and out of order. So each piece becomes a dated movement,
 * and wallet_set_apply() makes the movements in the order of their dates: the wallets then do not
 * depend on when the news was collected.
 *
 * For example, at 12:05 we hear that a job of 60 SU an hour started at 12:00 and ended at 12:02.
 * The wallet burns from the one time to the other, just as if we had heard of each at once.
 */
#ifndef SLEDGER_FAIRSHARE_WALLET_SET_H
#define SLEDGER_FAIRSHARE_WALLET_SET_H

#include "common/allocation/allocation.h"
#include "common/fairshare/wallet_input.h"

struct movement {
	time_t when;
	uint32_t association;
	micro_su burn, credit;
};

struct wallet_set {
	const struct tree *tree;
	struct policy policy;
	struct wallet *wallets;	  /* parallel to the tree */
	micro_su *fixed_recovery; /* as set by an administrator, or UNSET */
	struct lags lags;	  /* from wallet_set_share_out() on */

	VEC(struct movement) movements;
	VEC(struct draw) draws;
	struct id_index draw_of_job;
};

/* Every wallet is full as of `now`, and has no recovery until wallet_set_share_out(). */
struct wallet_set *wallet_set_create(const struct tree *tree, const struct policy *policy,
				     time_t now);
void wallet_set_destroy(struct wallet_set *wallet_set);

/* Takes a recovery that an administrator has set, and passes over other entries. Oldest first. */
void wallet_set_take_term(struct wallet_set *wallet_set, const struct entry *entry);

/* Divides the cluster's SU per hour among the wallets. `granted` is as allocations have it, or
 * NULL. */
void wallet_set_share_out(struct wallet_set *wallet_set, micro_su cluster_rate,
			  const micro_su *granted, time_t now);

/* Moves the payer's wallet and all above it at once. */
void wallet_set_move(struct wallet_set *wallet_set, struct movement movement);

/* Takes on the live jobs, for wallets that already count all use before `counted_until`. */
void wallet_set_adopt(struct wallet_set *wallet_set, const job_vec *jobs, time_t counted_until);

/* Replaces what a run has drawn so far with its charge. Comes before wallet_set_follow(). */
void wallet_set_settle(struct wallet_set *wallet_set, const struct entry *charge, time_t now);

/* Notes which jobs have started, stopped, resumed or vanished. */
void wallet_set_follow(struct wallet_set *wallet_set, const job_vec *jobs, time_t now);

void wallet_set_apply(struct wallet_set *wallet_set);

/* Moves every time that it holds, for a clock that has been stepped. */
void wallet_set_shift(struct wallet_set *wallet_set, time_t step);

/* For order = turn: notes what each wallet runs and wants from now on. */
void wallet_set_follow_demand(struct wallet_set *wallet_set, const job_vec *jobs, time_t now);

/*
 * The old set's lags replace this one's. After a reboot the old set knows only what has happened
 * since, so its lags are added to those that this one has from the ledger.
 */
void wallet_set_take_lags(struct wallet_set *wallet_set, const struct wallet_set *old);

/* Adds to the sums, which run parallel to the tree, of the association's wallet and all above it.
 */
void wallets_add(const struct tree *tree, micro_su *sums, uint32_t association, micro_su amount);

#endif
