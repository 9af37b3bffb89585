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

struct calendar {
	int count;
	/* From `day` on, a day starts this many seconds before it does in UTC. */
	struct shift {
		int32_t day, offset_s;
	} shifts[CALENDAR_MONTHS + 1];
};

struct period {
	int month, months;
	time_t start, end;
};

/* From this process's time zone. */
void calendar_from_local_zone(struct calendar *calendar);

/* Days must come in order. One that needs no new shift adds none. */
void calendar_add_start(struct calendar *calendar, int day, time_t start);

/* A moment outside the calendar is in its first or last day. */
int calendar_day(const struct calendar *calendar, time_t when);
time_t calendar_start(const struct calendar *calendar, int day);

int first_day_of(int month);
int month_of(int day);

/* The same day of the month so many months on, or that month's last. */
int day_months_later(int day, int months);

/* 2026-12-25 */
struct short_text day_text(int day);

/* The period of `months` months (1, 3, 6 or 12) that holds `month`. */
struct period period_of_month(const struct calendar *calendar, int month, int months);
struct period period_at(const struct calendar *calendar, time_t when, int months);

/* 2026, 2026H2, 2026Q4 or 2026-12. */
bool period_parse(const struct calendar *calendar, const char *text, struct period *period,
		  struct fault *fault);
struct short_text period_text(int month, int months);

#endif
