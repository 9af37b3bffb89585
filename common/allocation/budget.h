/*
 * One account's grants in one unit, and what its use has drawn from each.
 *
 * A day's use is taken from the grants that are valid on that day: earliest last day first, then
 * oldest. What they cannot cover overdraws the last of them, and lapses with it. Nothing of this is
 * stored, so the result does not depend on the order in which entries arrived.
 *
 * Between two days on which a grant starts or ends, the order of use makes no difference. So use
 * is kept only as a sum for each such stretch.
 */
#ifndef SLEDGER_ALLOCATION_BUDGET_H
#define SLEDGER_ALLOCATION_BUDGET_H

#include "common/allocation/entry.h"
#include "common/settings/policy.h"

struct grant {
	int64_t id;	 /* of its entry; 0 for what is carried over */
	micro_su given;	 /* as entered; a negative one comes off the others that end with it */
	micro_su amount; /* after that */
	micro_su drawn;
	micro_su unused; /* at its end, by budget_forecast() */
	int first, last;
	uint32_t rank;	  /* of its entry among the account's, from 1 */
	bool is_periodic; /* its dates are those of an allocation period */
	bool is_void;	  /* there was nothing to carry over */
};

enum limit { LIMIT_NONE, LIMIT_LIFTED /* by an administrator */, LIMIT_SET };

struct stretch {
	int first; /* it ends where the next begins */
	enum limit limit;
	micro_su use;
	micro_su counted; /* the part that is drawn from today's grants */
};

/* Starts zeroed. */
struct budget {
	VEC(struct grant_entry) entries; /* until it is planned */
	VEC(struct grant) grants;	 /* in the order in which they are drawn on */
	VEC(struct stretch) stretches;	 /* the last has no end */
	size_t today;			 /* the stretch */
	bool has_dates;			 /* some grant is not periodic */
};

/* The days that are asked about. */
struct budget_days {
	struct period period; /* periodic grants are cut and joined to periods of this length */
	int today;	      /* in the period */
	int first;	      /* grants that ended before this may be left out; 0 for today */
	int last;	      /* later use is left out */
};

/* Takes those that change an allocation, oldest first, but none that has been revoked. */
void budget_add_entry(struct budget *budget, const struct entry *entry);

/* Makes the grants and stretches. Use before the first stretch has no effect on the rest. */
void budget_plan(struct budget *budget, const struct policy *policy,
		 const struct budget_days *days);

/* The stretch that has the day, or the first. */
size_t budget_stretch(const struct budget *budget, int day);

/* Once every stretch has its use. */
void budget_draw(struct budget *budget, const struct policy *policy,
		 const struct budget_days *days);

static inline bool grant_is_valid(const struct grant *grant, int day)
{
	return grant->first <= day && day <= grant->last && !grant->is_void;
}

static inline bool grant_is_carried(const struct grant *grant)
{
	return !grant->id;
}

/*
 * Goes on at the pace of use since the oldest of today's grants began, and sets each grant's
 * `unused`. Returns when nothing will be left, if that is before today's grants end; otherwise 0.
 */
time_t budget_forecast(struct budget *budget, const struct calendar *calendar, int today,
		       time_t now);

void budget_free(struct budget *budget);

#endif
