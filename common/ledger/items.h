/*
 * Items: all that a centre charges apart from jobs, as a quantity, a rate and a span of days.
 *
 * An item draws on grants as a run does, in even parts on its days, and leaves wallets alone. For
 * example, 2 TB from 1 to 30 November at 1 SU for each TB and day are 60 SU, 2 on each day.
 *
 * A feed may be sent twice. A row is known by its key, and a row of a file that has no key by all
 * that it says, with its days filled in.
 */
#ifndef SLEDGER_LEDGER_ITEMS_H
#define SLEDGER_LEDGER_ITEMS_H

#include "common/ledger/change.h"

enum { ITEM_DAYS_MAX = 3660 };

struct item_order {
	const char *account, *item;
	const char *user, *key, *reason; /* may be NULL */
	const char *period;		 /* may be NULL; it stands in for the days */
	int64_t quantity;		 /* in millionths; a negative one is a credit */
	int first_day;			 /* 0 for today */
	int last_day;			 /* 0 for the first */
	int64_t line;			 /* of its file */
};

struct item_orders {
	const struct item_order *items;
	size_t count;
	const char *file; /* its name, or NULL */
};

bool ledger_charge_items(struct change *change, struct item_orders orders, struct fault *fault);

#endif
