/* Adds the journal up again, apart from the stored totals. */
#ifndef SLEDGER_SITE_AUDIT_H
#define SLEDGER_SITE_AUDIT_H

#include "common/ledger/store.h"

/*
 * Compares each account's, user's and month's sum with its total. Begins inside a transaction,
 * and starts new ones as it goes, so that a long journal holds up no writer. Returns how many
 * differ; `first` describes one.
 */
size_t audit_totals(struct store *store, int64_t *entries, struct fault *first);

/* Replaces the totals, under the store's calendar, inside a write transaction. */
void audit_rebuild_totals(struct store *store);

#endif
