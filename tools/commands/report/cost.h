/*
 * Rounding money, once.
 *
 * What one account's use of one unit costs in one month is worked out exactly, and rounded to a
 * hundredth, with halves away from zero. That is an invoice. Where a report splits it into lines,
 * each is rounded down, and the hundredths that are left go to the lines that lost most. So lines
 * add up to their invoice however it is split, and a year is the sum of its months.
 *
 * For example, three users' 0.334, 0.333 and 0.333 EUR become 0.34, 0.33 and 0.33.
 */
#ifndef SLEDGER_REPORT_COST_H
#define SLEDGER_REPORT_COST_H

#include "common/base/memory.h"
#include "common/base/money.h"

struct cost_part {
	/* These name its invoice. */
	uint32_t account, month, unit, currency;

	uint32_t line;	 /* of two that lose as much, the earlier line gains */
	__int128 exact;	 /* millionths of the unit, times millionths of the currency for one */
	int64_t rounded; /* in millionths of the currency; set by costs_round() */
};

typedef VEC(struct cost_part) cost_vec;

void costs_add(cost_vec *parts, struct cost_part part);

/* Leaves one part for each line of each invoice. */
void costs_round(cost_vec *parts);

#endif
