/* Allocations and wallets, worked out from the ledger inside the caller's transaction. */
#ifndef SLEDGER_LEDGER_LOAD_H
#define SLEDGER_LEDGER_LOAD_H

#include "common/allocation/allocation.h"
#include "common/fairshare/wallet_set.h"
#include "common/ledger/ledger.h"

/* What the ledger does not have yet. */
struct live_use {
	const entry_vec *unsaved;
	const job_vec *jobs;
	time_t now;
};

/* Adds the units that entries have, and that the settings may have lost. */
void ledger_load_units(struct ledger *ledger, struct unit_list *units);

/*
 * Adds whoever has use, a grant or a cap, and is not in the tree. If the tree
 * `is_part` of the site's, only users of its accounts are added.
 */
void ledger_extend_tree(struct ledger *ledger, struct tree *tree, bool is_part);

/* When it was brought to the present format, or 0 if it was made in that. */
time_t ledger_upgraded_at(struct ledger *ledger);

/* The parents that accounts had in closed months. */
struct moves ledger_load_moves(struct ledger *ledger, const struct tree *tree);

/* Adds the entries that grant and limit, as allocations_add_entry() takes them. To be released. */
void ledger_load_terms(struct ledger *ledger, entry_vec *terms);

struct ledger_part {
	uint32_t top;
	bool tree_is_part;
	const char *cluster; /* the only one whose use and payments count; NULL for all */
};

/*
 * Reads the grants and use of `top` and all under it into new allocations, and leaves them to be
 * finished. The others' balances mean nothing.
 */
struct allocations *ledger_load_allocations(struct ledger *ledger, const struct tree *tree,
					    struct ledger_part part, const struct policy *policy,
					    struct budget_days days);

/* How much of the journal the wallets have taken in, besides the runs that ended before their time.
 */
struct bookmark {
	int64_t admin_id, imports;
};

/*
 * Starts from the checkpoint and replays what has happened since. After an import, or with no
 * checkpoint, it starts from full wallets, long enough ago for that not to matter.
 */
struct wallet_set *ledger_load_wallets(struct ledger *ledger, const struct allocations *all,
				       micro_su cluster_rate, struct live_use live,
				       struct bookmark *bookmark);

void ledger_save_wallets(struct ledger *ledger, const struct wallet_set *wallet_set,
			 struct bookmark bookmark, time_t now);

#endif
