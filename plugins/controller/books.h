/* The refresher's wallets and balances, and what stands in for them until they have been loaded. */
#ifndef SLEDGER_CONTROLLER_BOOKS_H
#define SLEDGER_CONTROLLER_BOOKS_H

#include "common/segment/view.h"

/*
 * Where the balances come from. A start leads to one of the first two, and each load of the ledger
 * to one of the last two. A new tree or policy leads from BOOKS_LOADED to BOOKS_LACK_LEASES if the
 * budget is shared, and otherwise changes nothing.
 */
enum books_state {
	BOOKS_UNKNOWN,	   /* the ledger has not been read, and no view is good for today */
	BOOKS_RECALLED,	   /* the ledger has not been read; they are the last controller's */
	BOOKS_LACK_LEASES, /* until they are loaded again, in the same refresh if all goes well */
	BOOKS_AWAIT_EXCHANGE, /* the ledger does not have the shared grants yet */
	BOOKS_LOADED,
};

struct books {
	enum books_state state;
	struct tree *tree;
	struct wallet_set *wallet_set;
	struct allocations *booked;		   /* without live jobs */
	int64_t ledger_id, revision, stored_epoch; /* as last read */
};

/* While they are not, no more jobs are admitted. */
static inline bool books_are_known(const struct books *books)
{
	return books->state == BOOKS_RECALLED || books->state == BOOKS_LOADED;
}

/* With no use and no grants. One of the next two must follow. */
struct books books_blank(struct tree *tree, const struct policy *policy,
			 const struct calendar *calendar, time_t now);

/* From those for another tree or policy. */
void books_carry_over(struct books *books, const struct books *old, micro_su cluster_rate,
		      time_t now);

/* From what the last controller published, which may be nothing. */
void books_recall(struct books *books, const struct view *view, micro_su cluster_rate, time_t now);

#endif
