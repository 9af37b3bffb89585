#include "common/base/moment.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "common/base/memory.h"
#include "common/base/text.h"

static const char not_a_time[] = "it is not a time such as 2026-12-25T09:30:00";
static const char not_a_date[] = "it is not a date such as 2026-12-25";
static const char not_typed[] =
	"it is not a date or time such as 2026-12-25, 2026-12-25T09:30, today or now-30days";
static const char either_order[] =
	"the date could be day first or month first; write dates as 2026-12-25";
static const char short_year[] = "its year needs four digits; write dates as 2026-12-25";
static const char outside_calendar[] = "dates go from 1970 to 2149";

static _Thread_local enum date_order date_order;
static int32_t (*offset_of_readings)(time_t when) = zone_offset;

struct date {
	int year, month, day; /* January is 1 */
};

/* A date and time as they were written. */
struct written {
	int day;
	int32_t seconds; /* into the day */
	int32_t offset_s;
	bool has_seconds, has_offset;
};

/* Returns the number of digits. */
static int take_digits(const char **text, int *number)
{
	int digits = 0;

	for (*number = 0; digits < 9 && **text >= '0' && **text <= '9'; digits++)
		*number = *number * 10 + *(*text)++ - '0';
	return digits;
}

static bool take(const char **text, char wanted)
{
	if (**text != wanted)
		return false;
	++*text;
	return true;
}

static bool take_any(const char **text, const char *marks)
{
	size_t length = strspn(*text, marks);

	*text += length;
	return length;
}

static bool take_word(const char **text, const char *word)
{
	if (strncasecmp(*text, word, strlen(word)) != 0)
		return false;
	*text += strlen(word);
	return true;
}

/* Takes the start of `word`, if that has at least so many letters and no other letter follows. */
static bool take_short_for(const char **text, const char *word, size_t least)
{
	size_t length = 0;

	while (isalpha((unsigned char)(*text)[length]))
		length++;
	if (length < least || strncasecmp(*text, word, length) != 0)
		return false;
	*text += length;
	return true;
}

void moment_use_order(enum date_order order)
{
	date_order = order;
}

enum date_order moment_find_order(const char *text)
{
	enum date_order found = DATES_YEAR_FIRST;

	while (*(text += strcspn(text, "0123456789"))) {
		int part[4];
		bool is_short = take_digits(&text, &part[0]) <= 2;
		char separator = *text;

		if (!is_short || (!take(&text, '/') && !take(&text, '-')) ||
		    take_digits(&text, &part[1]) > 2 || !take(&text, separator) ||
		    take_digits(&text, &part[2]) != 4 || !take(&text, ' ') ||
		    !take_digits(&text, &part[3]) || *text != ':')
			continue;
		if (part[0] > 12)
			return DATES_DAY_FIRST;
		if (part[1] > 12)
			return DATES_MONTH_FIRST;
		found = DATES_IN_DOUBT;
	}
	return found;
}

enum date_order moment_order_of(const char *text)
{
	char timed[48];

	snprintf(timed, sizeof(timed), "%.*s 0:00", (int)LESSER(strcspn(text, " T"), 16U), text);
	return moment_find_order(timed);
}

/* As POSIX has it. */
static int full_year(int two_digits)
{
	return two_digits + (two_digits < 69 ? 2000 : 1900);
}

static bool take_month_name(const char **text, int *month)
{
	static const char *const names[] = { "january",	  "february", "march",	  "april",
					     "may",	  "june",     "july",	  "august",
					     "september", "october",  "november", "december" };

	for (*month = 1; isalpha((unsigned char)**text) && *month <= 12; ++*month)
		if (take_short_for(text, names[*month - 1], 3))
			return true;
	return false;
}

/* "25 Dec 2026", "25-Dec-26", "2026-Dec-25" or "December 25, 2026". Takes nothing if it fails. */
static bool take_worded_date(const char **text, struct date *date)
{
	static const char marks[] = " -./,";
	const char *at = *text;
	int first_digits = take_digits(&at, &date->day);

	if (first_digits)
		take_any(&at, marks);
	if (!take_month_name(&at, &date->month))
		return false;
	take_any(&at, marks);
	if (!first_digits && (!take_digits(&at, &date->day) || !take_any(&at, marks)))
		return false;
	int last_digits = take_digits(&at, &date->year);

	if (first_digits == 4)
		*date = (struct date){ .year = date->day, .month = date->month, .day = date->year };
	else if (last_digits == 2 && *at != ':')
		date->year = full_year(date->year);
	else if (last_digits != 4)
		return false;
	*text = at;
	return true;
}

static const char *take_numeric_date(const char **text, struct date *date)
{
	int part[3];
	int first_digits = take_digits(text, &part[0]);
	char separator = **text;

	if (!first_digits || !separator || !strchr("-/.", separator) || !take(text, separator) ||
	    !take_digits(text, &part[1]) || !take(text, separator))
		return not_a_time;
	int last_digits = take_digits(text, &part[2]);

	if (first_digits == 4 && last_digits) {
		*date = (struct date){ .year = part[0], .month = part[1], .day = part[2] };
		return NULL;
	}
	if (last_digits != 4)
		return short_year;
	bool is_told = date_order == DATES_DAY_FIRST || date_order == DATES_MONTH_FIRST;
	bool month_first = is_told ? date_order == DATES_MONTH_FIRST : part[1] > 12;

	if (month_first && separator != '.')
		*date = (struct date){ .year = part[2], .month = part[0], .day = part[1] };
	else
		*date = (struct date){ .year = part[2], .month = part[1], .day = part[0] };
	if (is_told && date->month > 12)
		return "other dates in the file have the day and month the other way round; write "
		       "dates as 2026-12-25";
	if (!is_told && separator != '.' && date->day <= 12 && date->month <= 12 &&
	    date->day != date->month)
		return either_order;
	return NULL;
}

static const char *number_day(struct date date, int *day)
{
	if (date.year < 1970 || date.year > 9999)
		return outside_calendar;
	if (date.month < 1 || date.month > 12 || date.day < 1)
		return not_a_time;
	int month = (date.year - 1970) * 12 + date.month - 1;

	*day = first_day_of(month) + date.day - 1;
	return *day < first_day_of(month + 1) ? NULL : not_a_time;
}

static const char *take_date(const char **text, int *day)
{
	struct date date;
	const char *why = take_worded_date(text, &date) ? NULL : take_numeric_date(text, &date);

	return why ? why : number_day(date, day);
}

static bool take_clock(const char **text, struct written *written)
{
	int hour;
	int minute;
	int second = 0;
	int fraction;

	if (!take_digits(text, &hour) || !take(text, ':') || !take_digits(text, &minute))
		return false;
	written->has_seconds = take(text, ':');
	if (written->has_seconds &&
	    (!take_digits(text, &second) || (take(text, '.') && !take_digits(text, &fraction))))
		return false;
	take(text, ' ');
	if (hour <= 12 && take_word(text, "AM"))
		hour %= 12;
	else if (hour <= 12 && take_word(text, "PM"))
		hour = hour % 12 + 12;
	if (hour >= 24 || minute >= 60 || second > 60)
		return false;
	written->seconds = (int32_t)(hour * HOUR + minute * MINUTE + second);
	return true;
}

static bool parse_offset(const char *text, int32_t *offset_s)
{
	int sign = *text == '-' ? -1 : 1;
	int hours;
	int minutes = 0;

	*offset_s = 0;
	if (!strcasecmp(text, "Z") || !strcasecmp(text, "UTC"))
		return true;
	if (!take(&text, '+') && !take(&text, '-'))
		return false;
	int digits = take_digits(&text, &hours);

	if (digits == 4) {
		minutes = hours % 100;
		hours /= 100;
	} else if (take(&text, ':')) {
		take_digits(&text, &minutes);
	}
	if (!digits || hours >= 24 || minutes >= 60 || *text)
		return false;
	*offset_s = (int32_t)(sign * (hours * HOUR + minutes * MINUTE));
	return true;
}

/* What follows a date. Slurm also writes a dash before the time. */
static bool parse_time_of_day(const char *text, struct written *written)
{
	if (take_any(&text, "Tt ,-") && !take_clock(&text, written))
		return false;
	written->has_offset = *text;
	return !*text || parse_offset(text, &written->offset_s);
}

static const char *parse_written(const char *text, struct written *written)
{
	*written = (struct written){ 0 };
	const char *why = take_date(&text, &written->day);

	if (why)
		return why;
	return parse_time_of_day(text, written) ? NULL : not_a_time;
}

static struct moment moment_of(const struct written *written)
{
	wall_time wall = written->day * DAY + written->seconds;
	struct moment moment = { .earlier = wall - written->offset_s,
				 .later = wall - written->offset_s };

	if (!written->has_offset)
		moment = zone_moment_by(wall, offset_of_readings);
	moment.has_seconds = written->has_seconds;
	return moment;
}

/*
 * A portal writes a grant's days as 00:00:00Z and 23:59:59Z, wherever it is, and means the dates
 * that it wrote. Any other time with an offset is a real moment.
 */
static int day_of(const struct written *written)
{
	if (!written->has_offset || !written->seconds || written->seconds >= DAY - MINUTE)
		return written->day;
	return zone_day(moment_of(written).earlier);
}

static bool parse_seconds_since_1970(const char *text, time_t *when)
{
	int64_t seconds;

	if (!parse_count(text, &seconds) || seconds < 100000000 || seconds >= 5000000000)
		return false;
	*when = seconds;
	return true;
}

const char *moment_parse(const char *text, struct moment *moment)
{
	struct written written;
	time_t when;

	if (parse_seconds_since_1970(text, &when)) {
		*moment = (struct moment){ .earlier = when, .later = when, .has_seconds = true };
		return NULL;
	}
	const char *why = parse_written(text, &written);

	if (why)
		return why;
	*moment = moment_of(&written);
	return written.day < CALENDAR_DAYS ? NULL : outside_calendar;
}

const char *moment_parse_day(const char *text, int *day)
{
	struct written written;
	const char *why = parse_written(text, &written);

	if (why)
		return why == not_a_time ? not_a_date : why;
	/* Day 0 stands for no date, and an export writes it for an empty one. */
	if (!day_of(&written) || written.day >= CALENDAR_DAYS)
		return outside_calendar;
	*day = day_of(&written);
	return NULL;
}

const char *moment_parse_wall(const char *text, wall_time *wall)
{
	struct written written;
	const char *why = parse_written(text, &written);

	if (why)
		return why == not_a_time ? not_a_date : why;
	*wall = written.day * DAY + written.seconds;
	return written.has_offset ? "it is in the ledger's time zone, so leave out the offset"
				  : NULL;
}

/* What follows "now". */
static bool parse_distance(const char *text, int64_t *seconds)
{
	static const struct {
		const char *name;
		int64_t seconds;
	} units[] = { { "seconds", 1 },
		      { "minutes", MINUTE },
		      { "hours", HOUR },
		      { "days", DAY },
		      { "weeks", 7 * DAY } };
	int count;

	*seconds = 0;
	take_any(&text, " ");
	if (!*text)
		return true;
	int sign = *text == '-' ? -1 : 1;

	if (!take(&text, '+') && !take(&text, '-'))
		return false;
	take_any(&text, " ");
	if (!take_digits(&text, &count))
		return false;
	take_any(&text, " ");
	*seconds = (int64_t)sign * count;
	for (size_t i = 0; i < COUNT_OF(units); i++) {
		if (take_short_for(&text, units[i].name, 1)) {
			*seconds *= units[i].seconds;
			break;
		}
	}
	return !*text;
}

static bool take_named_day(const char **text, int today, int *day)
{
	static const char *const names[] = { "yesterday", "today", "tomorrow" };

	for (int i = 0; i < (int)COUNT_OF(names); i++) {
		if (take_word(text, names[i])) {
			*day = today + i - 1;
			return true;
		}
	}
	return false;
}

static bool parse_named_hour_or_clock(const char *text, struct written *written)
{
	static const struct {
		const char *name;
		int hour;
	} hours[] = { { "midnight", 0 },
		      { "elevenses", 11 },
		      { "noon", 12 },
		      { "fika", 15 },
		      { "teatime", 16 } };

	for (size_t i = 0; i < COUNT_OF(hours); i++) {
		if (!strcasecmp(text, hours[i].name)) {
			written->seconds = (int32_t)(hours[i].hour * HOUR);
			return true;
		}
	}
	return take_clock(&text, written) && !*text;
}

/* MMDD[YY], MM/DD[/YY] or MM.DD[.YY]. The year is left 0 if there is none. */
static const char *take_short_date(const char **text, struct date *date)
{
	int number;
	int digits = take_digits(text, &number);
	char separator = **text;

	*date = (struct date){ .month = number };
	if (digits == 4 || digits == 6) {
		if (digits == 6) {
			date->year = full_year(number % 100);
			number /= 100;
		}
		date->month = number / 100;
		date->day = number % 100;
		return NULL;
	}
	if (!digits || digits > 2 || (!take(text, '/') && !take(text, '.')) ||
	    !take_digits(text, &date->day))
		return not_a_time;
	if (!take(text, separator))
		return NULL;
	if (take_digits(text, &number) != 2)
		return not_a_time;
	date->year = full_year(number);
	/* Slurm reads 03.04.26 month first, and most who write points mean the day first. */
	if (separator == '.' && date->day <= 12 && date->day != date->month)
		return either_order;
	return NULL;
}

/* Without a year, sacct goes back to the last such month, and sbatch on to the next such day. */
static const char *take_short_day(const char **text, int today, enum short_dates short_dates,
				  int *day)
{
	int this_month = month_of(today) % 12 + 1;
	int this_day = today - first_day_of(month_of(today)) + 1;
	struct date date;
	const char *why = take_short_date(text, &date);

	if (why)
		return why;
	if (!date.year) {
		bool is_past = date.month < this_month ||
			       (date.month == this_month && date.day < this_day);

		date.year = 1970 + month_of(today) / 12;
		if (short_dates == SHORT_DATES_PAST && date.month > this_month)
			date.year--;
		if (short_dates == SHORT_DATES_COMING && is_past)
			date.year++;
	}
	return number_day(date, day);
}

static const char *parse_slurms_form(const char *text, time_t now, enum short_dates short_dates,
				     struct written *written)
{
	int today = zone_day(now);

	*written = (struct written){ .day = today };
	if (parse_named_hour_or_clock(text, written)) {
		if (short_dates == SHORT_DATES_COMING && moment_of(written).earlier <= now)
			written->day++;
		return NULL;
	}
	*written = (struct written){ .day = today };
	if (!take_named_day(&text, today, &written->day)) {
		if (short_dates == SHORT_DATES_REFUSED)
			return not_a_time;
		const char *why = take_short_day(&text, today, short_dates, &written->day);

		if (why)
			return why;
	}
	if (!take(&text, 'T'))
		take_any(&text, " -");
	return !*text || parse_named_hour_or_clock(text, written) ? NULL : not_a_time;
}

const char *moment_parse_typed(const char *text, time_t now, enum short_dates short_dates,
			       struct typed_moment *typed)
{
	struct written written;
	int64_t distance;

	*typed = (struct typed_moment){ .is_relative = take_word(&text, "now") };
	if (typed->is_relative) {
		if (!parse_distance(text, &distance))
			return "write now, or now and a number of seconds, minutes, hours, days or "
			       "weeks, as in now-30days";
		typed->when = now + distance;
		typed->day = zone_day(typed->when);
		return typed->when > 0 && typed->when < CALENDAR_DAYS * DAY ? NULL
									    : outside_calendar;
	}
	if (parse_seconds_since_1970(text + (text_starts(text, "uts") ? 3 : 0), &typed->when)) {
		typed->day = zone_day(typed->when);
		return NULL;
	}
	const char *why = parse_written(text, &written);

	if (why == not_a_time || why == short_year) {
		const char *why_not = parse_slurms_form(text, now, short_dates, &written);

		if (why_not != not_a_time)
			why = why_not;
	}
	if (why)
		return why == not_a_time ? not_typed : why;
	typed->when = moment_of(&written).earlier;
	typed->day = day_of(&written);
	return written.day < CALENDAR_DAYS ? NULL : outside_calendar;
}

/* The C library takes any name that it does not know for UTC. */
bool moment_use_zone(const char *zone, struct fault *fault)
{
	char *path = text_format("/usr/share/zoneinfo/%s", zone);
	struct stat status;
	bool known = !strcmp(zone, "UTC") || (!stat(path, &status) && S_ISREG(status.st_mode));

	free(path);
	if (!known)
		return FAIL(fault, "there is no time zone \"%s\"; write one such as Europe/Berlin",
			    zone);
	setenv("TZ", zone, 1);
	tzset();
	offset_of_readings = local_zone_offset;
	return true;
}
