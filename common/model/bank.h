/*
 * The wallets of a whole tree, kept in step with the runs that draw on them.
 *
 * News of starts and ends comes late and out of order. So each piece becomes a dated movement,
 * and bank_apply() makes the movements in the order of their dates: the wallets then do not
 * depend on when the news was collected.
 */
#ifndef SLEDGER_MODEL_BANK_H
#define SLEDGER_MODEL_BANK_H

#include "common/model/allocation.h"
#include "common/model/purse.h"

struct movement {
	time_t when;
	uint32_t association;
	micro_su burn, credit;
};

struct bank {
	const struct tree *tree;
	struct policy policy;
	struct wallet *wallets;	  /* parallel to the tree */
	micro_su *fixed_recovery; /* as set by an administrator, or UNSET */
	struct lags lags;	  /* from bank_share_out() on */

	VEC(struct movement) movements;
	VEC(struct draw) draws;
	struct id_index draw_of_job;
};

/* Every wallet is full as of `now`, and has no recovery until bank_share_out(). */
struct bank *bank_create(const struct tree *tree, const struct policy *policy, time_t now);
void bank_destroy(struct bank *bank);

/* Divides the cluster's SU per hour among the wallets. `granted` is as allocations have it, or
 * NULL. */
void bank_share_out(struct bank *bank, micro_su cluster_rate, const micro_su *granted, time_t now);

/* Moves the payer's wallet and all above it at once. */
void bank_move(struct bank *bank, struct movement movement);

/* Takes on the live jobs of a bank whose wallets already count all use before `counted_until`. */
void bank_adopt(struct bank *bank, const job_vec *jobs, time_t counted_until);

/* Replaces what a run has drawn so far with its charge. Comes before bank_follow(). */
void bank_settle(struct bank *bank, const struct entry *charge);

/* Notes which jobs have started, stopped, resumed or vanished. */
void bank_follow(struct bank *bank, const job_vec *jobs, time_t now);

void bank_apply(struct bank *bank);

/* Moves every time that it holds, for a clock that has been stepped. */
void bank_shift(struct bank *bank, time_t step);

/* For order = turn: notes what each wallet runs and wants from now on. */
void bank_follow_demand(struct bank *bank, const job_vec *jobs, time_t now);
void bank_take_lags(struct bank *bank, const struct bank *old);

/* Adds to the sums, which run parallel to the tree, of the association's wallet and all above it.
 */
void wallets_add(const struct tree *tree, micro_su *sums, uint32_t association, micro_su amount);

#endif
