#include "common/base/zone.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/text.h"

enum { EXPORTED_DAYS = 3653 };

/* Another thread may still be reading an earlier one, so none is freed. A zone is rarely changed.
 */
struct kept {
	struct calendar calendar;
	struct kept *earlier;
};

static _Atomic(struct kept *) all_kept;
static _Atomic(const struct calendar *) in_force;

static const struct calendar *keep(const struct calendar *calendar)
{
	for (const struct kept *kept = all_kept; kept; kept = kept->earlier)
		if (kept->calendar.count == calendar->count &&
		    !memcmp(kept->calendar.shifts, calendar->shifts,
			    (size_t)calendar->count * sizeof(struct shift)))
			return &kept->calendar;
	struct kept *kept = NEW(struct kept, 1);

	kept->calendar = *calendar;
	kept->earlier = all_kept;
	while (!atomic_compare_exchange_weak(&all_kept, &kept->earlier, kept))
		;
	return &kept->calendar;
}

void zone_use(const struct calendar *calendar)
{
	in_force = calendar ? keep(calendar) : NULL;
}

const struct calendar *zone_calendar(void)
{
	return in_force;
}

int32_t zone_offset(time_t when)
{
	const struct calendar *calendar = in_force;

	return calendar ? calendar_offset(calendar, when) : local_zone_offset(when);
}

struct moment zone_moment_by(wall_time wall, int32_t (*offset_at)(time_t when))
{
	int32_t before = offset_at(wall - DAY);
	int32_t after = offset_at(wall + DAY);
	struct moment moment = { .earlier = wall - before, .later = wall - after };

	if (before == after)
		return moment;
	/* A time that the clocks skip is read as if they had not changed yet. */
	if (offset_at(moment.later) != after)
		moment.later = moment.earlier;
	else if (offset_at(moment.earlier) != before)
		moment.earlier = moment.later;
	return moment;
}

time_t zone_moment(wall_time wall)
{
	return zone_moment_by(wall, zone_offset).earlier;
}

int zone_day(time_t when)
{
	return (int)LESSER(GREATER((when + zone_offset(when)) / DAY, 0), CALENDAR_DAYS - 1);
}

struct tm zone_fields(time_t when)
{
	wall_time wall = when < INT64_MAX - DAY ? when + zone_offset(when) : when;
	struct tm fields = { 0 };

	gmtime_r(&wall, &fields);
	return fields;
}

struct short_text zone_text(time_t when)
{
	struct short_text out = { "UTC" };
	int minutes = zone_offset(when) / 60;

	if (minutes)
		snprintf(out.text, sizeof(out.text), "UTC%c%02d:%02d", minutes < 0 ? '-' : '+',
			 abs(minutes) / 60, abs(minutes) % 60);
	return out;
}

char *zone_export(void)
{
	const struct calendar *calendar = in_force;
	int last_day = zone_day(time(NULL)) + EXPORTED_DAYS;
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);

	for (int i = 0; calendar && i < calendar->count && calendar->shifts[i].day <= last_day; i++)
		fprintf(out, "%s%d:%d:%d", i ? "," : "", calendar->shifts[i].day,
			calendar->shifts[i].offset_s, calendar->shifts[i].changed_s);
	return text_stream_close(&stream);
}

void zone_import(const char *text)
{
	struct calendar calendar = { 0 };
	char item[40];

	while (text_next_item(&text, ", \r\n", item, sizeof(item))) {
		char *end;
		long day = strtol(item, &end, 10);
		long offset_s = *end == ':' ? strtol(end + 1, &end, 10) : DAY;
		long changed_s = *end == ':' ? strtol(end + 1, &end, 10) : -1;

		if (*end || day < 0 || day > CALENDAR_DAYS || offset_s <= -DAY || offset_s >= DAY ||
		    changed_s < 0 || changed_s > 2 * DAY)
			return;
		calendar_add_shift(&calendar, (struct shift){ .day = (int32_t)day,
							      .offset_s = (int32_t)offset_s,
							      .changed_s = (int32_t)changed_s });
	}
	if (calendar.count)
		zone_use(&calendar);
}
