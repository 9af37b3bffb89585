/*
 * Days, months and allocation periods. A ledger stores the moment at which each day starts, so
 * that every program cuts them alike, whatever its own time zone.
 */
#ifndef SLEDGER_BASE_CALENDAR_H
#define SLEDGER_BASE_CALENDAR_H

#include <stdbool.h>
#include <time.h>

#include "common/base/fault.h"
#include "common/base/units.h"

/* Day 0 is 1 January 1970, and month 0 is that January. The calendar ends with 2149. */
enum { CALENDAR_MONTHS = 12 * 180, CALENDAR_DAYS = 65744 };

/* The last day of a grant that does not end. */
enum { NO_LAST_DAY = CALENDAR_DAYS - 1 };

struct calendar {
	int count;
	struct shift {
		int32_t day;
		int32_t offset_s;  /* from `day` on, a day starts so long before it does in UTC */
		int32_t changed_s; /* the clocks were changed so long before `day` started */
	} shifts[CALENDAR_MONTHS + 1];
};

struct period {
	int month, months;
	time_t start, end;
};

/* These two go by TZ. Once there is a ledger, zone.h has the zone that counts. */
void calendar_from_local_zone(struct calendar *calendar);
int32_t local_zone_offset(time_t when);

/* Days must come in order. One that needs no new shift adds none. */
void calendar_add_shift(struct calendar *calendar, struct shift shift);

/* Likewise, where the hour at which the clocks changed is not known. It is taken to be 02:00. */
void calendar_add_start(struct calendar *calendar, int day, time_t start);

/* How far clocks are ahead of UTC at that moment. */
int32_t calendar_offset(const struct calendar *calendar, time_t when);

/* A moment outside the calendar is in its first or last day. */
int calendar_day(const struct calendar *calendar, time_t when);
time_t calendar_start(const struct calendar *calendar, int day);

int first_day_of(int month);
int month_of(int day);

/* The same day of the month so many months on, or that month's last. */
int day_months_later(int day, int months);

/* 2026-12-25 */
struct short_text day_text(int day);

/* Likewise, or "none" for NO_LAST_DAY. */
struct short_text last_day_text(int day);

/* 2026, 2026H2, 2026Q4 or 2026-12. */
bool period_parse(const struct calendar *calendar, const char *text, struct period *period,
		  struct fault *fault);
struct short_text period_text(int month, int months);

#endif
