/*
 * Months and allocation periods. A ledger stores the moment at which each month starts, so that
 * every program cuts periods alike, whatever its own time zone.
 */
#ifndef SLEDGER_MODEL_CALENDAR_H
#define SLEDGER_MODEL_CALENDAR_H

#include <stdbool.h>
#include <time.h>

#include "common/base/fault.h"
#include "common/base/units.h"

/* Month 0 is January 1970. */
enum { CALENDAR_MONTHS = 12 * 180 };

struct calendar {
	time_t starts[CALENDAR_MONTHS + 1];
};

struct period {
	int month, months;
	time_t start, end;
};

/* From this process's time zone. */
void calendar_from_local_zone(struct calendar *calendar);

/* A moment outside the calendar is in its first or last month. */
int calendar_month(const struct calendar *calendar, time_t when);

/* The period of `months` months (1, 3, 6 or 12) that holds `month`. */
struct period period_of_month(const struct calendar *calendar, int month, int months);
struct period period_at(const struct calendar *calendar, time_t when, int months);

/* 2026, 2026H2, 2026Q4 or 2026-12. */
bool period_parse(const struct calendar *calendar, const char *text, struct period *period,
		  struct fault *fault);
struct short_text period_text(int month, int months);

#endif
