/*
 * The spare: a second file that has every change that a person has made to a ledger.
 *
 * Runs come back from slurmdbd after a restore, but grants, caps and refunds exist nowhere else. So
 * each is copied to the spare before its command returns, with the runs that it names. The spare of
 * sledger.db is sledger.changes. It has the tables of a ledger, and entries keep their ids in it.
 *
 * Whenever a ledger is opened, a sum of its changes is compared with the spare's, and each gets
 * what it lacks. Say that entry 900 grants 500 at noon, and last night's backup is restored in the
 * evening. The first program to open it finds entry 900 in the spare, and adds it as 900 again.
 * An empty ledger takes the spare's identity and all its changes. The spare of some other ledger is
 * set aside under that ledger's id.
 */
#ifndef SLEDGER_LEDGER_SPARE_H
#define SLEDGER_LEDGER_SPARE_H

#include "common/allocation/entry.h"
#include "common/ledger/ledger.h"

/* Fails if the spare is behind, or if a restore has lost an import. Inside a transaction. */
bool spare_check(struct ledger *ledger, struct fault *fault);

/* The rest are for this folder. */
bool spare_is_at(const char *path);

/* Outside a transaction. Unless it `may_create` a spare, it does nothing where there is none. */
void spare_keep_in_step(struct ledger *ledger, bool may_create);

/* Both are inside transactions, and the ledger's is one that writes. */
void spare_restore(struct ledger *ledger, struct ledger *spare);

/* Those from the last that `to` has on, so that runs that come back cost what they did. */
void spare_copy_price_lists(struct ledger *from, struct ledger *to);

/*
 * A close may come back before the runs that it covered. For such a run, sets the first open day
 * and the date as they were when it was first charged.
 */
void spare_days_as_first_entered(struct ledger *ledger, const struct entry *entry,
				 int *first_open_day, int *today);
void spare_forget_restored_closes(struct ledger *ledger);

#endif
