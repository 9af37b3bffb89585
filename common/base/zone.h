/*
 * The time zone in which this process reads and prints dates: that of its ledger.
 *
 * A date must mean the same to slurmctld, to sledgerd and to a command, whoever runs them and
 * wherever. So a ledger puts its calendar in force when it is read, and TZ counts only until then.
 * Nothing here changes the environment, which belongs to Slurm in slurmctld. Any thread may call.
 *
 * A wall time is what a clock in the zone shows, counted in seconds as if it were UTC. In Tokyo,
 * midnight on 1 November has the wall time of 1 November 00:00 UTC, and its moment is nine hours
 * less.
 */
#ifndef SLEDGER_BASE_ZONE_H
#define SLEDGER_BASE_ZONE_H

#include "common/base/calendar.h"

typedef time_t wall_time;

/* Keeps a copy. NULL goes back to TZ. */
void zone_use(const struct calendar *calendar);

/* The one in force, which lasts as long as the process; or NULL. */
const struct calendar *zone_calendar(void);

/* How far the zone's clocks are ahead of UTC. */
int32_t zone_offset(time_t when);

/* The two differ only in the hour that repeats when clocks go back. */
struct moment {
	time_t earlier, later;
	bool has_seconds;
};

/* `offset_at` is zone_offset(), or that of another zone. */
struct moment zone_moment_by(wall_time wall, int32_t (*offset_at)(time_t when));
time_t zone_moment(wall_time wall);

/* The day as the calendar numbers it. */
int zone_day(time_t when);

/* In place of localtime_r(), for strftime(). */
struct tm zone_fields(time_t when);

/* "UTC" or "UTC+05:30". */
struct short_text zone_text(time_t when);

/*
 * For a client that prints what sledgerd has sent. The text has the changes of the clocks up to ten
 * years from now, and is to be freed. One that cannot be read is ignored.
 */
#define ZONE_HEADER "Sledger-Zone"
char *zone_export(void);
void zone_import(const char *text);

#endif
