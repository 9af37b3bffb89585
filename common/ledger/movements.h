/*
 * How an account got from one day's balance to another's. Each line is worked out by itself, and
 * the opening balance and all the others add up to the closing one.
 */
#ifndef SLEDGER_LEDGER_MOVEMENTS_H
#define SLEDGER_LEDGER_MOVEMENTS_H

#include "common/ledger/use.h"

/* Each has the sign with which it counts. */
enum movement_line {
	LINE_OPENING, /* the allocation less its use, at the end of the day before */
	LINE_LAPSED,  /* what was left of grants that ended, on that day or since */
	LINE_CARRIED,
	LINE_OVERDRAFT_LAPSED,
	LINE_GRANTS, /* with what amendments added or took */
	LINE_CHARGES,
	LINE_RUNNING, /* with what a close took in of running jobs */
	LINE_ITEMS,
	LINE_REFUNDS,
	LINE_ADJUSTMENTS,
	LINE_UNCOVERED, /* use on days without a grant, which no balance bears */
	LINE_CLOSING,
	LINES
};

struct movements {
	micro_su of[UNITS_MAX][LINES];
};

void snapshot_movements(const struct snapshot *snapshot, uint32_t account, struct day_range days,
			struct movements *movements);

/* As at the end of the range's last day, and with every grant that was valid in it or the day
 * before. */
struct allocations *snapshot_allocations_over(const struct snapshot *snapshot, uint32_t top,
					      struct day_range days);

#endif
