/*
 * order = turn: how many hours before or after now a job's turn is. doc/policy.md explains each
 * term, and doc/simulator.md how the constants were found.
 */
#ifndef SLEDGER_FAIRSHARE_TURN_H
#define SLEDGER_FAIRSHARE_TURN_H

#include <math.h>

#include "common/fairshare/wallet_input.h"

/* A lead or a lag against the wallet's due is half forgotten in two days. */
#define TURN_LAG_HALF_LIFE_S (48.0 * HOUR)

/* Half of what running jobs paid counts as debt, in millionths: they count as load already. */
enum { TURN_RUNNING_WEIGHT = 500000 };

/* Three terms put a turn back. This is for what the wallet runs, with the jobs ahead started. */
static inline double turn_for_load(const struct wallet_input *input, double rate_ahead)
{
	return 40 * log1p(5 * (input->running + rate_ahead) / input->part);
}

/* For the hours that the wallet needs to fill again, with the jobs ahead paid. */
static inline double turn_for_debt(const struct wallet_input *input, micro_su paid_ahead)
{
	double debt = fmax((double)(input->cap - input->value) + (double)paid_ahead, 0);

	return 24 * log1p(debt / (double)input->recovery / 96);
}

/*
 * For what the wallet lately ran beyond its due; a wallet that ran less gains by it. A fifth of
 * what its running jobs may yet take beyond its part counts already, or long jobs would overshoot.
 */
static inline double turn_for_lag(const struct wallet_input *input)
{
	return 12 * asinh((input->lag_s + input->excess_to_come_s / 5) / 100);
}

/* Two terms bring it forward. An age counts in full at first, and then less and less. */
static inline double turn_for_age(double age_s)
{
	return 44 * log1p(age_s / (44.0 * HOUR));
}

/* A wide job needs a reservation, so the first in its wallet gets one sooner. */
static inline double turn_for_width(const struct wallet_input *input, micro_su rate,
				    const struct wallet_input *root)
{
	return 24 * log1p((double)rate / input->part) + 54 * fmin((double)rate / root->part, 1);
}

/* The factor falls evenly by this much an hour, for turns within that many hours of now. */
#define TURN_FACTOR_PER_HOUR (1.0 / 480)
enum { TURN_EVEN_HOURS = 192 };

#endif
