#include "common/base/calendar.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"

enum { FIRST_YEAR = 1970 };

static time_t local_start(int day)
{
	return mktime(
		&(struct tm){ .tm_year = FIRST_YEAR - 1900, .tm_mday = day + 1, .tm_isdst = -1 });
}

int32_t local_zone_offset(time_t when)
{
	struct tm local;

	return localtime_r(&when, &local) ? (int32_t)local.tm_gmtoff : 0;
}

void calendar_add_shift(struct calendar *calendar, struct shift shift)
{
	bool is_new = !calendar->count ||
		      calendar->shifts[calendar->count - 1].offset_s != shift.offset_s;

	if (is_new && calendar->count < (int)COUNT_OF(calendar->shifts))
		calendar->shifts[calendar->count++] = shift;
}

void calendar_add_start(struct calendar *calendar, int day, time_t start)
{
	struct shift shift = { .day = day, .offset_s = (int32_t)(day * DAY - start) };

	if (calendar->count)
		shift.changed_s =
			(int32_t)GREATER(start - calendar_start(calendar, day - 1) - 2 * HOUR, 0);
	calendar_add_shift(calendar, shift);
}

/* How long the clocks have had the offset that they have at this moment, up to two days. */
static int32_t local_offset_age(time_t when)
{
	int32_t offset = local_zone_offset(when);
	int32_t same = 0;

	for (int32_t other = 2 * DAY; other - same > 1;) {
		int32_t middle = (same + other) / 2;

		if (local_zone_offset(when - middle) == offset)
			same = middle;
		else
			other = middle;
	}
	return same;
}

static void add_local_day(struct calendar *calendar, int day)
{
	time_t start = local_start(day);

	if (!day || start != calendar_start(calendar, day))
		calendar_add_shift(
			calendar, (struct shift){ .day = day,
						  .offset_s = (int32_t)(day * DAY - start),
						  .changed_s = day ? local_offset_age(start) : 0 });
}

/* No zone has changed its clocks there and back within a week. */
void calendar_from_local_zone(struct calendar *calendar)
{
	calendar->count = 0;
	add_local_day(calendar, 0);
	for (int week = 7; week <= CALENDAR_DAYS; week += 7)
		if (local_start(week) != calendar_start(calendar, week))
			for (int day = week - 6; day <= week; day++)
				add_local_day(calendar, day);
}

/* The last that is in force on that day, or the first. */
static const struct shift *shift_on(const struct calendar *calendar, int day)
{
	int low = 0;

	for (int high = calendar->count; high - low > 1;) {
		int middle = (low + high) / 2;

		if (calendar->shifts[middle].day <= day)
			low = middle;
		else
			high = middle;
	}
	return &calendar->shifts[low];
}

time_t calendar_start(const struct calendar *calendar, int day)
{
	return day * DAY - shift_on(calendar, day)->offset_s;
}

int32_t calendar_offset(const struct calendar *calendar, time_t when)
{
	const struct shift *shift =
		shift_on(calendar, (int)LESSER(GREATER(when / DAY, 0), CALENDAR_DAYS) + 3);

	while (shift > calendar->shifts &&
	       when < shift->day * DAY - shift->offset_s - shift->changed_s)
		shift--;
	return shift->offset_s;
}

int calendar_day(const struct calendar *calendar, time_t when)
{
	int day = (int)LESSER(GREATER(when / DAY, 0), CALENDAR_DAYS - 1);

	if (day && when < calendar_start(calendar, day))
		return day - 1;
	if (day < CALENDAR_DAYS - 1 && when >= calendar_start(calendar, day + 1))
		return day + 1;
	return day;
}

int first_day_of(int month)
{
	static const int before[] = { 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334 };
	int years = month / 12;
	int last_february = FIRST_YEAR + years - (month % 12 < 2);
	int leap_days = last_february / 4 - last_february / 100 + last_february / 400 - 477;

	return 365 * years + before[month % 12] + leap_days;
}

int month_of(int day)
{
	int month = day / 31 + day / 1700;

	while (first_day_of(month + 1) <= day)
		month++;
	return month;
}

int day_months_later(int day, int months)
{
	int month = GREATER(month_of(day) + months, 0);
	int same = first_day_of(month) + day - first_day_of(month_of(day));

	return LESSER(same, first_day_of(month + 1) - 1);
}

struct short_text day_text(int day)
{
	struct short_text out;
	int month = month_of(day);

	snprintf(out.text, sizeof(out.text), "%d-%02d-%02d", FIRST_YEAR + month / 12,
		 month % 12 + 1, day - first_day_of(month) + 1);
	return out;
}

struct short_text last_day_text(int day)
{
	return day == NO_LAST_DAY ? (struct short_text){ "none" } : day_text(day);
}

struct period_name {
	long year, number; /* 0 if there is none */
	int months;
};

/* The year may come first or, as in "Q4 2026", last. */
static bool split_period_name(const char *text, struct period_name *name)
{
	*name = (struct period_name){ .months = 1 };
	for (text += strspn(text, " -/"); *text; text += strspn(text, " -/")) {
		int letter = toupper((unsigned char)*text);
		char *end;

		if (letter == 'Q' || letter == 'H') {
			name->months = letter == 'Q' ? 3 : 6;
			text++;
		}
		if (!isdigit((unsigned char)*text))
			return false;
		long value = strtol(text, &end, 10);

		if (value > 12 && !name->year)
			name->year = value;
		else if (value >= 1 && value <= 12 && !name->number)
			name->number = value;
		else
			return false;
		text = end;
	}
	if (!name->number && name->months == 1) {
		name->months = 12;
		name->number = 1;
	}
	return name->year >= FIRST_YEAR && name->year < FIRST_YEAR + CALENDAR_MONTHS / 12 &&
	       name->number && name->number * name->months <= 12;
}

bool period_parse(const struct calendar *calendar, const char *text, struct period *period,
		  struct fault *fault)
{
	struct period_name name;

	if (!split_period_name(text, &name))
		return FAIL_IN(fault, "period",
			       "\"%s\" is not a period; write 2026Q4, 2026H2, 2026-12 or 2026",
			       text);
	int month = (int)((name.year - FIRST_YEAR) * 12 + (name.number - 1) * name.months);

	*period = (struct period){ .month = month,
				   .months = name.months,
				   .start = calendar_start(calendar, first_day_of(month)),
				   .end = calendar_start(calendar,
							 first_day_of(month + name.months)) };
	return true;
}

struct short_text period_text(int month, int months)
{
	struct short_text out;
	int year = FIRST_YEAR + month / 12;
	int number = month % 12 / months + 1;

	/* Only a site whose year is not the calendar's has such periods. */
	if (month % months)
		snprintf(out.text, sizeof(out.text), "%.7s to %.7s",
			 day_text(first_day_of(month)).text,
			 day_text(first_day_of(month + months - 1)).text);
	else if (months == 12)
		snprintf(out.text, sizeof(out.text), "%d", year);
	else if (months == 1)
		snprintf(out.text, sizeof(out.text), "%d-%02d", year, number);
	else
		snprintf(out.text, sizeof(out.text), "%d%c%d", year, months == 3 ? 'Q' : 'H',
			 number);
	return out;
}
