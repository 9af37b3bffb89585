/*
 * A slow and obvious model of the books, written from the manual. It shares no code with the
 * product, keeps every day's use in a table, and walks through the days one by one.
 *
 * Day 0 is 1 January 2025, and amounts are in millionths.
 */
#ifndef SLEDGER_BOOKS_MODEL_H
#define SLEDGER_BOOKS_MODEL_H

#include <stdbool.h>
#include <stdint.h>

enum { ACCOUNTS = 4, MEMBERS = 2, UNITS = 2, MONTHS = 18, DAYS = 546, EVENTS_MAX = 64 };
enum { TOP = -1, ENDLESS = 99999, NO_CAP = -1, NEVER = -1, INHERIT = -2, ONCE = -1 };

/* `order` counts the changes from 1. `open_day` was the first that was not closed at the time. */
struct model_grant {
	int account, unit, first, last, made_on, open_day, order, revoked_order;
	int64_t amount;
	bool is_periodic;
};

struct model_amendment {
	int grant, last, open_day;
	int64_t amount;
	bool keeps_dates;
};

struct model_lift {
	int account, unit, first, last, open_day, order;
};

struct model_cap {
	int64_t value;
	bool is_percent;
};

struct model {
	int period_months, carry_percent;
	bool lapsed_is_exhausted, unit_is_free[UNITS];
	int site_stop, stop[ACCOUNTS]; /* in percent */
	int parent[MONTHS][ACCOUNTS];
	struct model_cap cap[ACCOUNTS][UNITS][MEMBERS + 1]; /* the last is for all */

	struct model_grant grants[EVENTS_MAX];
	struct model_amendment amendments[EVENTS_MAX];
	struct model_lift lifts[EVENTS_MAX];
	int grant_count, amendment_count, lift_count;

	int today, open_day;
	int64_t use[ACCOUNTS][UNITS][MEMBERS][DAYS];   /* running jobs so far included */
	int64_t needs[ACCOUNTS][UNITS][MEMBERS][DAYS]; /* what live jobs will yet spend */
};

int model_month_start(int month);
int model_month(int day);
int model_period_start(const struct model *model, int day);
int model_period_end(const struct model *model, int day); /* the day after */

struct model_balance {
	bool is_limited;
	int64_t allocation, used;
	int last_day;
	double member_used[MEMBERS];
};

struct model_balance model_balance(const struct model *model, int account, int unit, int day);

struct model_statement {
	int64_t opening, lapsed, carried, overdraft_lapsed, grants, use, closing;
};

struct model_statement model_statement(const struct model *model, int account, int unit, int month);

/* A job of that member's, by what it would spend on each day. */
struct model_job {
	int account, unit, member;
	int64_t cost[DAYS];
};

bool model_admits(struct model *model, const struct model_job *job);

#endif
