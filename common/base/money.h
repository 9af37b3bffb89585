/* Amounts of Service Units, as integers of a millionth. */
#ifndef SLEDGER_BASE_MONEY_H
#define SLEDGER_BASE_MONEY_H

#include <stdbool.h>
#include <stdint.h>

#include "common/base/units.h"

typedef int64_t micro_su;

/* One SU, and also 1.0 for factors, which are kept in millionths too. */
#define MICRO INT64_C(1000000)

/*
 * Arithmetic sticks at plus or minus this (10^12 SU) instead of wrapping. An estimate may stay
 * there; whatever enters the journal must pass money_valid().
 */
#define MONEY_LIMIT (MICRO * MICRO * MICRO)

static inline bool money_valid(micro_su amount)
{
	return amount > -MONEY_LIMIT && amount < MONEY_LIMIT;
}

static inline micro_su money_add(micro_su a, micro_su b)
{
	micro_su sum = a + b;

	if (money_valid(sum))
		return sum;
	return sum > 0 ? MONEY_LIMIT : -MONEY_LIMIT;
}

/* amount x numerator / denominator, with halves rounded away from zero. */
micro_su money_scale(micro_su amount, int64_t numerator, int64_t denominator);
micro_su money_round(double amount);

static inline micro_su money_over(micro_su per_hour, int64_t seconds)
{
	return money_scale(per_hour, seconds, HOUR);
}

static inline double money_in_su(micro_su amount)
{
	return (double)amount / (double)MICRO;
}

/* A plain decimal of at most six places, with an optional sign. */
bool money_parse(const char *text, micro_su *amount);

/* Likewise, or as money_grouped() prints it. A comma anywhere else is refused, as in 1,5. */
bool money_parse_grouped(const char *text, micro_su *amount);

/* What to write instead, for a message. */
#define MONEY_HINT "an amount such as 250000, 250,000 or 0.5: under 10^12, and to six places"

/* Exact, with no trailing zeros. */
struct short_text money_text(micro_su amount);

/* For sentences: at most two places, or four for an amount under ten. */
struct short_text money_brief(micro_su amount);

/* For tables: to so many places, from 0 to 6, with commas between thousands. */
struct short_text money_grouped(micro_su amount, int places);

/* As money_brief(), but rounded up, for an amount that is not negative and follows "at most". */
struct short_text money_ceiling(micro_su amount);

#endif
