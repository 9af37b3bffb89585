/* The refresher's wallets and balances, and its dealings with the store. */
#ifndef SLEDGER_CONTROLLER_KEEPER_H
#define SLEDGER_CONTROLLER_KEEPER_H

#include "common/ledger/load.h"
#include "plugins/controller/roster.h"

struct keeper {
	struct session *session;
	struct ledger *ledger;
	struct tree *tree;
	struct wallet_set *wallet_set;
	struct allocations *booked; /* without live jobs */
	struct calendar calendar;
	micro_su cluster_rate;

	bool loaded;	       /* the books have been read from the store at least once */
	bool knows_balances;   /* from the ledger, or else from the last controller's view */
	struct view last_view; /* until it has been used */
	bool stale;	       /* and are due to be read again */
	bool complete;	       /* with every run that was recovered at the start */
	struct bookmark bookmark;
	int64_t ledger_id, revision, stored_epoch; /* as last read */
	int64_t epoch;				   /* the session's, at that time */
	time_t checkpoint_at, started_at;
	double retry_at;

	char *hardware_text;
	bool catalog_due;
	uint64_t saved_holds;
};

/* Reads the last known tree and holds. Returns when the ledger was last sure to be whole, or 0. */
time_t keeper_start(struct keeper *keeper, struct session *session, struct roster *roster);

/* Moves to another tree or policy in memory. Returns the old tree, for the caller to destroy. */
struct tree *keeper_rebase(struct keeper *keeper, struct tree *tree, const struct policy *policy,
			   micro_su cluster_rate, time_t now);

/* Has anyone else written to the store, or has a period ended? */
bool keeper_is_behind(struct keeper *keeper, time_t now);

/* Takes in the runs that have ended and started, and whatever else the store has gained. */
void keeper_update(struct keeper *keeper, struct roster *roster, bool rebased, time_t now);

/* Writes the checkpoint, catalog, settings and holds, where they are due. */
void keeper_save(struct keeper *keeper, const struct roster *roster, time_t now);

void keeper_free(struct keeper *keeper);

#endif
