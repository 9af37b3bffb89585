/*
 * One account's grants in one unit, and what its use has drawn from each.
 *
 * Between two days on which a grant starts or ends, the order of use makes no difference. So time
 * is cut into windows there, and use is kept only as a sum for each. For example, grants for
 * January to March and for February to December make the windows January, February to March, and
 * April to December. That gives what going day by day would, if a credit is first set off against
 * the use of its own window.
 *
 * A projection goes through the windows from today on once more, with use added. The forecast adds
 * use at the pace so far, and admission adds what jobs will spend. So both see the figures that
 * `balance` would show on that day.
 */
#ifndef SLEDGER_ALLOCATION_BUDGET_H
#define SLEDGER_ALLOCATION_BUDGET_H

#include "common/allocation/awards.h"
#include "common/settings/policy.h"

enum limit {
	LIMIT_NONE,    /* the account has never had a grant */
	LIMIT_DORMANT, /* it has, but none limits it: they are revoked, to come, or excused */
	LIMIT_LIFTED,  /* by an administrator */
	LIMIT_SET,     /* to its grants, or to nothing once they have ended */
};

struct window {
	int first; /* it ends where the next begins */
	time_t start;
	enum limit limit;
	int limit_until;   /* the first day with another */
	uint32_t from, to; /* the grants among which are all that are valid, or ended just now */
	micro_su use;
	micro_su counted_today; /* the part that is drawn from today's grants */

	/* Of the grants that are valid in it. These are set from today's window on. */
	bool has_grant;
	micro_su granted; /* without what is yet to be carried over */
	int counts_from;  /* the first day whose use can be part of the balance */
	int last_day;	  /* of the grants; without any, of the window */
};

/* Starts zeroed. */
struct budget {
	award_vec awards;	    /* until it is planned */
	grant_list grants;	    /* in the order in which they are drawn on */
	struct grant *before_today; /* the same, as they stood when today's window began */
	VEC(struct window) windows; /* the last has no end */
	size_t today;		    /* the window */
	int64_t carry_over;
	bool has_dates;		   /* some grant or window is not a whole period */
	micro_su allocation, used; /* as today's balance shows them, if the limit is set */
};

/* The days that are asked about. */
struct budget_days {
	struct period period; /* periodic grants are cut and joined to periods of this length */
	int today;	      /* in the period */
	int first;	      /* grants that ended before this may be left out; 0 for today */
	int last;	      /* later use is left out */
};

/* Makes the grants and windows. Use before the first window has no effect on the rest. */
void budget_plan(struct budget *budget, const struct policy *policy,
		 const struct calendar *calendar, const struct budget_days *days);

/* The window that has the day, or the first. */
size_t budget_window(const struct budget *budget, int day);

/* The first day after the window. */
int budget_window_end(const struct budget *budget, size_t window);

/* Once every window has its use. */
void budget_draw(struct budget *budget, const struct budget_days *days);

void budget_free(struct budget *budget);

/* Starts zeroed, and may be started again and again. Its grants are to be freed. */
struct projection {
	const struct budget *budget;
	grant_list grants; /* parallel to the budget's */
	size_t window;	   /* the next */
};

/* For so many windows, from today's. */
void projection_start(struct projection *projection, const struct budget *budget, size_t windows);

/* Draws the next window's use and `more_use`. Returns the balance at its end. */
struct grant_sums projection_next(struct projection *projection, micro_su more_use);

#endif
