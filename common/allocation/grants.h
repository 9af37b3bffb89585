/*
 * How use is drawn from one account's grants in one unit, and what carries over. Balances,
 * statements, forecasts and admission all come here, so they cannot disagree.
 *
 * A day's use is taken from the grants that are valid on that day: the one that ends first, then
 * the oldest. What they cannot cover overdraws the last of them, and lapses with it. All use on a
 * day with a grant is drawn from some grant. Nothing of this is stored, so the result does not
 * depend on the order in which entries arrived.
 *
 * For example, an account has 1,000 until March and 5,000 until December. If it uses 1,500 in
 * March, the first is empty and 4,500 of the second is left. If it uses 400, the other 600 of the
 * first lapses on 1 April.
 */
#ifndef SLEDGER_ALLOCATION_GRANTS_H
#define SLEDGER_ALLOCATION_GRANTS_H

#include "common/base/money.h"

struct grant {
	int64_t id;	 /* of its entry; 0 for what is carried over */
	micro_su given;	 /* as entered; a negative one comes off the others that end with it */
	micro_su amount; /* after that */
	micro_su drawn;
	micro_su will_lapse; /* set by budget_forecast() */
	int first, last;
	uint32_t rank; /* of its entry among the account's, from 1 */

	/*
	 * A grant that was valid in a closed month keeps those terms there. If it is amended or
	 * lifted, it is `replaced_on` the first open day, and an amended one goes on as another.
	 */
	int replaced_on;    /* or 0 */
	int began;	    /* `first`, or the first day of the grant that it continues */
	micro_su inherited; /* what had been drawn from that one, or taken back */

	bool is_periodic;  /* its dates are those of an allocation period */
	bool is_void;	   /* there was nothing to carry over */
	bool counts_today; /* it is valid today, or is continued by one that is */
};

/* Some of an account's grants, in the order in which they are drawn on. */
struct grant_slice {
	struct grant *start, *end;
};

/* Of the grants that are valid on one day. */
struct grant_sums {
	micro_su amount, drawn;
	bool has_any;
};

static inline int grant_last_valid_day(const struct grant *grant)
{
	if (grant->replaced_on && grant->replaced_on <= grant->last)
		return grant->replaced_on - 1;
	return grant->last;
}

static inline bool grant_is_valid(const struct grant *grant, int day)
{
	return grant->first <= day && day <= grant_last_valid_day(grant) && !grant->is_void;
}

static inline bool grant_is_carried(const struct grant *grant)
{
	return !grant->id;
}

/* In millionths, the part of what it leaves that goes on to the next period. */
int64_t grant_carried_part(const struct grant *grant, int64_t carry_over);

/* Fills in what is carried over to the day, and applies the negative grants that begin on it. */
void grants_begin_day(struct grant_slice grants, int day, int64_t carry_over);

/* Negative use is a credit. Returns how much was drawn from grants that count today. */
micro_su grants_draw(struct grant_slice grants, int day, micro_su use);

struct grant_sums grants_sum(struct grant_slice grants, int day);

#endif
