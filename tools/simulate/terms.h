/* The grants, caps and ladders that a replay runs under: a ledger's, or those of a file. */
#ifndef SLEDGER_SIMULATE_TERMS_H
#define SLEDGER_SIMULATE_TERMS_H

#include "common/ledger/totals.h"
#include "common/settings/settings.h"
#include "tools/input/sheet.h"
#include "tools/simulate/workload.h"

struct earlier_use {
	char *account, *user, *unit;
	int month;
	micro_su used[MONTH_DAYS_MAX];
};

struct terms {
	struct calendar calendar;
	entry_vec entries;		     /* as allocations_add_entry() takes them */
	VEC(struct earlier_use) earlier_use; /* before the day of the first submission */
};

/* Inside a transaction. */
struct terms *terms_of_ledger(struct ledger *ledger, const struct workload *workload);

/*
 * What "sledger grant --file" would make of the file under these settings. A row with no dates is
 * for all of the replay. NULL on a fault.
 */
struct terms *terms_of_file(struct sheet_source source, const struct settings *settings,
			    const struct workload *workload, struct fault *fault);

void terms_destroy(struct terms *terms);

#endif
