/* Balances and wallets, worked out from the store inside the caller's transaction. */
#ifndef SLEDGER_LEDGER_BOOKS_H
#define SLEDGER_LEDGER_BOOKS_H

#include "common/ledger/store.h"
#include "common/model/bank.h"

/* Adds whoever has entries in the period, or a grant in any, and is not in the tree. */
void books_extend_tree(struct store *store, struct tree *tree, struct period period);

/*
 * The period's balances, not rolled up, counting `unsaved` charges too. `jobs` matter only for
 * what earlier periods carry over. The caller frees the result.
 */
struct balance *books_balances(struct store *store, const struct tree *tree,
			       const struct policy *policy, struct period period,
			       const entry_vec *unsaved, const job_vec *jobs, time_t now);

/* How much of the journal a bank has taken in, besides the runs that ended before its time. */
struct bookmark {
	int64_t admin_id, imports;
};

/*
 * Starts from the checkpoint and replays what has happened since. After an import, or with no
 * checkpoint, it starts from full wallets, long enough ago for that not to matter.
 */
struct bank *books_bank(struct store *store, const struct tree *tree, const struct policy *policy,
			micro_su cluster_rate, const struct balance *balances,
			const entry_vec *unsaved, const job_vec *jobs, time_t now,
			struct bookmark *bookmark);

void books_checkpoint(struct store *store, const struct bank *bank, struct bookmark bookmark,
		      time_t now);

#endif
