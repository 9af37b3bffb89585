/* The items by which reservations are charged. tools/finance/reservation_bill.h works them out. */
#ifndef SLEDGER_LEDGER_RESERVATION_ITEMS_H
#define SLEDGER_LEDGER_RESERVATION_ITEMS_H

#include "common/ledger/change.h"

/* The TERM_NAME of an item that takes another back, so that its time can be charged anew. */
#define RESERVATION_SUPERSEDED "superseded"

/* Entries to append, and how many items of reservations the ledger had when they were made up. */
struct reservation_bill {
	entry_vec entries;
	int64_t items_before;
};

/* All but the last are for the inside of a transaction. The entries are to be released. */
int64_t reservation_items_count(struct ledger *ledger);

/*
 * The cluster's items whose time ends after `since`, by name and start. One that an administrator
 * has revoked is among them, since its time is not to be charged again. One that was superseded is
 * not. TERM_VALUE has Slurm's id for the reservation.
 */
entry_vec reservation_items_load(struct ledger *ledger, const char *cluster, time_t since);

bool reservation_item_is_revoked(struct ledger *ledger, const struct entry *item);

/* The charges for this cluster's runs in reservations that ended after `since`. */
entry_vec reservation_runs_load(struct ledger *ledger, time_t since);

/* Fails with FAULT_CONFLICT if reservations have been charged since the bill was made up. */
bool ledger_charge_reservations(struct change *change, const struct reservation_bill *bill,
				struct fault *fault);

#endif
