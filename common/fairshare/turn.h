/*
 * The terms of a job's turn: how many hours each puts it back or brings it forward.
 *
 * Every term is a day times ln(1 + x), where x is a plain ratio. So each is zero when its cause is
 * absent, none has a bound that a user could hide behind, and each doubling of a large cause is
 * worth the same 17 hours. doc/policy.md explains them to project leaders.
 *
 * For example, a wallet runs exactly its part of the machine, and needs 12 hours to fill again. Its
 * first job is a quarter of that part and has waited a day. Load puts it back by 24 ln 6 = 43 hours
 * and debt by 24 ln 4 = 33. Age brings it forward by 24 ln 2 = 17 and width by 24 ln 1.25 = 5. Its
 * turn is 54 hours from now.
 */
#ifndef SLEDGER_FAIRSHARE_TURN_H
#define SLEDGER_FAIRSHARE_TURN_H

#include <math.h>

#include "common/fairshare/wallet_input.h"

/* In hours, and none is negative. The first three put a turn back, and the others forward. */
struct turn_terms {
	double load, debt, lag;
	double age, width;
};

/* How many hours ago the turn was. The highest goes first. */
static inline double turn_standing(struct turn_terms terms)
{
	return terms.age + terms.width - terms.load - terms.debt - terms.lag;
}

static inline double turn_hours(double ratio)
{
	return 24 * log1p(ratio);
}

/* For what the wallet runs, with the jobs ahead started. */
static inline double turn_for_load(const struct wallet_input *input, double rate_ahead)
{
	return turn_hours(5 * (input->running + rate_ahead) / input->part);
}

/* For the hours that the wallet needs to fill again, with the jobs ahead paid. */
static inline double turn_for_debt(const struct wallet_input *input, micro_su paid_ahead)
{
	double debt = fmax((double)(input->cap - input->value) + (double)paid_ahead, 0);
	double hours_to_refill = debt / (double)input->recovery;

	return turn_hours(hours_to_refill / 4);
}

/*
 * For what the wallet lately ran beyond its due. A fifth of what its running jobs may yet take
 * beyond its part counts already, or long jobs would overshoot. A wallet that ran less than its due
 * gains nothing, or it would pass every newcomer.
 */
static inline double turn_for_lag(const struct wallet_input *input)
{
	return turn_hours(fmax(input->lag_s + input->excess_to_come_s / 5, 0) / 600);
}

/* A wait counts in full at first, and then less and less. */
static inline double turn_for_age(double waited_s)
{
	return turn_hours(waited_s / (double)DAY);
}

/* A wide job starts only if it gets a reservation, so a wallet's first job gets one sooner. */
static inline double turn_for_width(const struct wallet_input *input, micro_su rate)
{
	return turn_hours((double)rate / input->part);
}

/* The factor falls evenly by this much an hour, for turns within that many hours of now. */
#define TURN_FACTOR_PER_HOUR (1.0 / 480)
enum { TURN_EVEN_HOURS = 192 };

#endif
