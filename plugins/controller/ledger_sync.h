/*
 * The refresher's wallets and balances, and its dealings with the ledger.
 *
 * Our own charges are taken in from the queue as they come. Whatever anybody else writes, and every
 * start, comes down to one thing: load it all again, from one snapshot of the ledger and the queue.
 * While the ledger cannot be read, the last figures stay in use.
 */
#ifndef SLEDGER_CONTROLLER_LEDGER_SYNC_H
#define SLEDGER_CONTROLLER_LEDGER_SYNC_H

#include "plugins/controller/books.h"
#include "plugins/controller/job_sync.h"

/* Reads the last known tree. */
struct ledger_sync *ledger_sync_create(struct session *session);

/*
 * The time from which runs may have ended unseen, for job_sync(). It is SEARCH_LATER until the
 * ledger or the last view has told it, and the books are not known before that search.
 */
time_t ledger_sync_unseen_from(const struct ledger_sync *sync);

/* They have only a tree until the first rebase. */
const struct books *ledger_sync_books(const struct ledger_sync *sync);

/* The last controller may have stopped before it judged what runs did from this time on. */
time_t ledger_sync_judged_until(const struct ledger_sync *sync);

bool ledger_sync_needs_rebase(const struct ledger_sync *sync);

/* No time passes for the wallets when somebody sets the clock. Returns whether somebody has. */
bool ledger_sync_follow_clock(struct ledger_sync *sync);

/* The wallets' time: the clock's, without any step since it was last followed. */
time_t ledger_sync_now(const struct ledger_sync *sync);

/*
 * Moves to another policy, and to Slurm's tree with the accounts that it has lost. Returns the old
 * tree, for the caller to destroy.
 */
struct tree *ledger_sync_rebase(struct ledger_sync *sync, struct tree *tree,
				const struct policy *policy, micro_su cluster_rate, time_t now);

/* Has anyone else written to the ledger, or has a day ended? */
bool ledger_sync_is_behind(struct ledger_sync *sync, time_t now);

/* Takes in the runs that have ended and started, and whatever else the ledger has gained. */
void ledger_sync_update(struct ledger_sync *sync, struct job_table *table, bool is_rebased,
			time_t now);

/* Writes the checkpoint, catalog and settings, where they are due. */
void ledger_sync_save(struct ledger_sync *sync, time_t now);

/* Accepts NULL. */
void ledger_sync_destroy(struct ledger_sync *sync);

#endif
