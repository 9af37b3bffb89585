/*
 * Closing a month: from then on nothing changes its use, its balances or its cost.
 *
 * A closing keeps the month's prices and rules, and books what running jobs have used in it. It
 * does that as accountants do, with an accrual and its reversal. Say that a job of 10 SU an hour
 * starts at 22:00 on 31 December. Closing December books 20 on that day, and -20 on 1 January. The
 * job ends at 03:00 and is charged 50, of which December's 20 now count on 1 January too. December
 * has 20 and January 30, and the charge needed to know nothing of the accrual.
 */
#ifndef SLEDGER_LEDGER_CLOSING_H
#define SLEDGER_LEDGER_CLOSING_H

#include "common/ledger/change.h"
#include "common/ledger/seals.h"

struct closing_order {
	const char *period; /* its last month is closed, and all before */
	/*
	 * May be NULL. It makes the month's last charges, outside any transaction, once the closing
	 * is known to be permitted and due. A dry run does not call it.
	 */
	bool (*prepare)(const void *context, struct fault *fault);
	const void *context;
};

/* A dry run makes no seal. */
bool ledger_close_and_seal(struct change *change, struct closing_order order, struct seal *seal,
			   struct fault *fault);

#endif
