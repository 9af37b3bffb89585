/* Dates and times as sacct, spreadsheets and people write them, in this process's time zone. */
#ifndef SLEDGER_BASE_MOMENT_H
#define SLEDGER_BASE_MOMENT_H

#include <time.h>

#include "common/base/fault.h"
#include "common/base/units.h"

/* The two differ only for a local time in the hour that repeats when clocks go back. */
struct moment {
	time_t earlier, later;
	bool has_seconds;
};

/* Returns NULL, or why the text cannot be read. */
const char *moment_parse(const char *text, struct moment *moment);

enum date_order { DATES_YEAR_FIRST, DATES_IN_DOUBT, DATES_DAY_FIRST, DATES_MONTH_FIRST };

/* What the dates with times in a piece of a file show: one such as 25/10/2026 settles it. */
enum date_order moment_find_order(const char *text);

/* Likewise for one date, which may have no time. */
enum date_order moment_order_of(const char *text);

/* How this thread reads 03/11/2026. Unless it is told day first or month first, it refuses. */
void moment_use_order(enum date_order order);

/* Makes a zone such as Europe/Berlin this process's, before any time is read. */
bool moment_use_zone(const char *zone, struct fault *fault);

/* A date alone, as the calendar numbers it. Returns NULL, or why the text cannot be read. */
const char *moment_parse_day(const char *text, int *day);

#endif
