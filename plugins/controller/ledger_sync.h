/*
 * The refresher's wallets and balances, and its dealings with the ledger.
 *
 * Our own charges are taken in from the queue as they come. Whatever anybody else writes, and every
 * start, comes down to one thing: load it all again, from one snapshot of the ledger and the queue.
 * While the ledger cannot be read, the last figures stay in use.
 */
#ifndef SLEDGER_CONTROLLER_LEDGER_SYNC_H
#define SLEDGER_CONTROLLER_LEDGER_SYNC_H

#include "common/ledger/load.h"
#include "plugins/controller/job_table.h"

struct ledger_sync {
	struct session *session;
	struct ledger *ledger;
	struct tree *tree;
	struct wallet_set *wallet_set;
	struct allocations *booked; /* without live jobs */
	struct calendar calendar;
	micro_su cluster_rate;

	bool is_loaded;	      /* from the ledger, at least once */
	bool knows_balances;  /* from the ledger, or else from the last controller's view */
	bool awaits_exchange; /* so the ledger lacks the shared grants, and no balance is known */
	time_t recalled_at;   /* its time, until the runs since then have been added */
	bool has_own_limits;
	struct view last_view;	    /* until it has been used */
	bool is_stale;		    /* it is to be loaded again */
	bool is_complete;	    /* with every lost run that was found at the start */
	bool peers_have_news;	    /* so only the balances are to be loaded again */
	struct tree *peer_accounts; /* those of other clusters, or NULL */
	bool needs_rebase;	    /* the tree lacks some of those */
	int64_t peer_revision, accounts_revision;
	double next_peer_load;
	struct bookmark bookmark;
	int64_t ledger_id, revision, stored_epoch; /* as last read */
	int64_t epoch;				   /* our own, at that time */
	time_t checkpoint_at, started_at;
	double retry_at;

	bool catalog_is_due;
};

/* Reads the last known tree. Returns the time from which runs may have ended unseen, or
 * 0. */
time_t ledger_sync_start(struct ledger_sync *sync, struct session *session);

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

void ledger_sync_free(struct ledger_sync *sync);

#endif
