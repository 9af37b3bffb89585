/*
 * What is due for reservations. Each moment of each is charged exactly once.
 *
 * A reservation is charged in parts, which end at midnight, at its own end, or where its rule was
 * changed. Nothing is remembered but the journal: a part is due once it is over and no item covers
 * it. So a restart, a restored backup or a week without sledgerd changes only when it is charged.
 * If slurmdbd learns late that a reservation was cut short, the item that reaches past its end is
 * taken back, and what is left of its time falls due again.
 *
 * For example, 4 nodes of 1 SU an hour are reserved for 6 hours, and jobs use 10 node-hours. By
 * the idle rule the payer is charged 14, and the jobs pay as always. By the whole rule the payer is
 * charged 24, and the jobs were free.
 */
#ifndef SLEDGER_FINANCE_RESERVATION_BILL_H
#define SLEDGER_FINANCE_RESERVATION_BILL_H

#include "common/ledger/reservation_items.h"
#include "tools/finance/reservation.h"

struct billing_run {
	const struct snapshot *snapshot;
	const struct prices *prices;	     /* nothing is charged from before the first list */
	const reservation_vec *reservations; /* all that last beyond `since` */
	time_t since;			     /* a midnight */
	time_t until;			     /* later parts are not over yet */
};

/* Its entries are to be released. */
struct reservation_bill reservations_bill(const struct billing_run *run);

#endif
