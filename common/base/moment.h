/*
 * The one reader of dates and times, for options, settings and files. They are in the zone that
 * zone.h has in force, unless they name an offset.
 *
 * A date is 2026-12-25, 25.12.2026, 25 Dec 2026, 25-Dec-26, Dec 25, 2026, or 12/25/2026 and
 * 25/12/2026 where the order is certain. A time such as 09:30, 09:30:00.5 or 9:30 PM may follow,
 * and then Z or an offset. Each function returns NULL, or why the text cannot be read.
 */
#ifndef SLEDGER_BASE_MOMENT_H
#define SLEDGER_BASE_MOMENT_H

#include "common/base/zone.h"

/* A file's time, which may also be seconds since 1970. */
const char *moment_parse(const char *text, struct moment *moment);

/* A file's date, as the calendar numbers it. */
const char *moment_parse_day(const char *text, int *day);

/* A setting's date, which stays the same on the clock if the ledger's zone is changed. */
const char *moment_parse_wall(const char *text, wall_time *wall);

struct typed_moment {
	time_t when;
	int day;
	bool is_relative; /* to now, as now-30days is */
};

/* sacct reads 03/04 as the last 4 March, and sbatch as the next. A grant's dates take no guess. */
enum short_dates { SHORT_DATES_REFUSED, SHORT_DATES_PAST, SHORT_DATES_COMING };

/*
 * An option's value: all of the above, and Slurm's forms. Those are now, now-30days, now+2hours,
 * today, tomorrow, midnight, noon, fika, teatime, 14:30, 12/25, 12/25/26-14:30, 1225 and 122526.
 */
const char *moment_parse_typed(const char *text, time_t now, enum short_dates short_dates,
			       struct typed_moment *typed);

enum date_order { DATES_YEAR_FIRST, DATES_IN_DOUBT, DATES_DAY_FIRST, DATES_MONTH_FIRST };

/* What the dates with times in a piece of a file show: one such as 25/10/2026 settles it. */
enum date_order moment_find_order(const char *text);

/* Likewise for one date, which may have no time. */
enum date_order moment_order_of(const char *text);

/* How this thread reads 03/11/2026. Unless it is told day first or month first, it refuses. */
void moment_use_order(enum date_order order);

/*
 * Makes a zone such as Europe/Berlin TZ, and the one in which times are read from now on, whatever
 * the ledger's. It is for a command that has one thread.
 */
bool moment_use_zone(const char *zone, struct fault *fault);

#endif
