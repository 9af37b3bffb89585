/*
 * What will become of an account's grants if use goes on at its pace since the oldest of today's
 * grants began. For example, 900 is granted for 90 days, and 450 is used in the first 30. It runs
 * out after 60 days. Had 150 been used, 450 would lapse, or 225 with `carry_over = 50%`.
 */
#ifndef SLEDGER_ALLOCATION_FORECAST_H
#define SLEDGER_ALLOCATION_FORECAST_H

#include "common/allocation/budget.h"

struct forecast {
	time_t runs_out;     /* if that is before today's grants end; otherwise 0 */
	micro_su per_day;    /* the pace */
	micro_su will_lapse; /* of today's grants */
};

/* Sets each grant's `will_lapse` too. */
struct forecast budget_forecast(struct budget *budget, const struct calendar *calendar, time_t now);

#endif
