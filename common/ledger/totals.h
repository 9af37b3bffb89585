/* The journal's use, summed by month and day, so that no report need read every entry. */
#ifndef SLEDGER_LEDGER_TOTALS_H
#define SLEDGER_LEDGER_TOTALS_H

#include "common/allocation/entry.h"
#include "common/ledger/ledger.h"

enum { MONTH_DAYS_MAX = 31 };

/* Several may have the same names, month and kind. */
struct total {
	const char *names[ENTRY_NAMES]; /* CLUSTER to QOS, and UNIT */
	int month;
	int64_t kind; /* charge, refund or adjustment */
	micro_su used[MONTH_DAYS_MAX];
	int32_t runs[MONTH_DAYS_MAX];
};

typedef void total_visitor(const struct total *total, void *context);

/* These are for the inside of a transaction. Visits one account's own, from `first` to before
 * `end`. */
void totals_each(struct ledger *ledger, const char *account, int first, int end,
		 total_visitor *visit, void *context);

/*
 * Adds the journal up again, and compares each account's, user's and month's sum with its totals.
 * It starts new transactions as it goes, so that a long journal holds up no writer. Returns how
 * many differ; `first` describes one.
 */
size_t totals_audit(struct ledger *ledger, int64_t *entries, struct fault *first);

#endif
