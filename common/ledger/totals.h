/*
 * The journal's use, summed by month and day, so that no report need read every entry.
 *
 * The totals hold nothing that the journal does not. They are written in the same transaction as
 * the entries that they sum, by entry_each_day(), and totals_audit() proves that they still agree.
 * A run of 48 SU on 2 cores from noon on 31 May to noon on 1 June adds to two totals: 24 SU and
 * 86,400 core-seconds on the last day of May's, and the same and one run on the first of June's.
 */
#ifndef SLEDGER_LEDGER_TOTALS_H
#define SLEDGER_LEDGER_TOTALS_H

#include "common/allocation/entry.h"
#include "common/ledger/ledger.h"

enum { MONTH_DAYS_MAX = 31 };

/* Several may have the same names, month and kind. */
struct total {
	const char *names[ENTRY_NAMES]; /* CLUSTER to QOS, UNIT, ITEM_NAME and RESERVATION_NAME */
	int month;
	int64_t kind; /* of the entries, which change use */
	micro_su used[MONTH_DAYS_MAX];
	int32_t runs[MONTH_DAYS_MAX];
	int64_t cpu_s[MONTH_DAYS_MAX], gpu_s[MONTH_DAYS_MAX], node_s[MONTH_DAYS_MAX];
};

typedef void total_visitor(const struct total *total, void *context);

/* These are for the inside of a transaction. Visits one account's own, from `first` to before
 * `end`. */
void totals_each(struct ledger *ledger, const char *account, int first, int end,
		 total_visitor *visit, void *context);

/* The part of a total that a balance needs. */
struct total_use {
	const char *unit, *user, *cluster;
	int month;
	micro_su used[MONTH_DAYS_MAX];
};

/* Likewise, and faster. */
void totals_each_use(struct ledger *ledger, const char *account, int first, int end,
		     void (*visit)(const struct total_use *use, void *context), void *context);

/*
 * Adds the journal up again, and compares each account's, user's and month's sum with its totals.
 * It starts new transactions as it goes, so that a long journal holds up no writer. Returns how
 * many differ; `first` describes one. It counts as one more if the entries are not those that
 * sledger wrote, or if the journal has lost a guard against changes.
 */
size_t totals_audit(struct ledger *ledger, int64_t *entries, struct fault *first);

#endif
