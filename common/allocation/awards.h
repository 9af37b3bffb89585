/*
 * From the journal's entries for one account and unit to the grants that are in force: revoked
 * ones go, amended ones get their new terms, and those for a period are cut to the site's periods.
 *
 * No entry changes a day that was closed when it was made. For example, 10,000 is granted for
 * October to December, and October is closed. An amendment to end in March makes two grants: the
 * old one until 31 October, and from 1 November a new one that starts with the old one's use.
 */
#ifndef SLEDGER_ALLOCATION_AWARDS_H
#define SLEDGER_ALLOCATION_AWARDS_H

#include "common/allocation/entry.h"
#include "common/allocation/grants.h"
#include "common/settings/policy.h"

typedef VEC(struct award) award_vec;
typedef VEC(struct grant) grant_list;

/* From the first day to before the end. */
struct day_range {
	int first, end;
};

/* Each day is CALENDAR_DAYS if there is none such. */
struct granted {
	grant_list grants; /* in the order in which they are drawn on */
	VEC(struct day_range)
	lifted;		   /* an administrator took the limit away, until the next grant */
	int first_granted; /* the first day of any grant in force */
	int first_awarded; /* when any was entered or began, be it revoked or yet to begin */
};

/* Takes those that change an allocation, oldest first. */
void awards_add(award_vec *awards, const struct entry *entry, const struct calendar *calendar);

/*
 * Periods are as long as `period`, and in step with it. With `carry_over`, each up to the one
 * after it gets an empty grant for that. What takes effect only after `last_day` is left out.
 */
struct granted awards_resolve(award_vec *awards, const struct policy *policy, struct period period,
			      int last_day);

/* The first month of the period that has `month`, in step with `period`. */
int period_start_like(struct period period, int month);

#endif
