#include "common/base/moment.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "common/base/memory.h"
#include "common/base/text.h"

static const char not_a_time[] = "it is not a time such as 2026-12-25T09:30:00";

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
	return **text == wanted && ++*text;
}

static _Thread_local enum date_order date_order;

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
		if (part[0] > 12 || part[1] > 12)
			return part[0] > 12 ? DATES_DAY_FIRST : DATES_MONTH_FIRST;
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

static const char *take_date(const char **text, struct tm *fields)
{
	int part[3];
	int first_digits = take_digits(text, &part[0]);
	char separator = **text;

	if (!first_digits || !separator || !strchr("-/.", separator) || !take(text, separator) ||
	    !take_digits(text, &part[1]) || !take(text, separator))
		return not_a_time;

	int last_digits = take_digits(text, &part[2]);
	bool is_told = date_order == DATES_DAY_FIRST || date_order == DATES_MONTH_FIRST;
	bool month_first =
		separator != '.' && (is_told ? date_order == DATES_MONTH_FIRST : part[1] > 12);

	if (first_digits == 4 && last_digits)
		*fields = (struct tm){ .tm_year = part[0], .tm_mon = part[1], .tm_mday = part[2] };
	else if (last_digits != 4)
		return "its year needs four digits; write dates as 2026-12-25";
	else if (is_told && part[!month_first] > 12)
		return "other dates in the file have the day and month the other way round; write "
		       "dates as 2026-12-25";
	else if (!is_told && separator != '.' && part[0] <= 12 && part[1] <= 12 &&
		 part[0] != part[1])
		return "the date could be day first or month first; write dates as 2026-12-25";
	else
		*fields = (struct tm){ .tm_year = part[2],
				       .tm_mon = part[!month_first],
				       .tm_mday = part[month_first] };
	fields->tm_year -= 1900;
	fields->tm_mon--;
	return NULL;
}

static bool take_time(const char **text, struct tm *fields, bool *has_seconds)
{
	int fraction;

	if (!take_digits(text, &fields->tm_hour) || !take(text, ':') ||
	    !take_digits(text, &fields->tm_min))
		return false;
	*has_seconds = take(text, ':');
	if (*has_seconds && (!take_digits(text, &fields->tm_sec) ||
			     (take(text, '.') && !take_digits(text, &fraction))))
		return false;
	take(text, ' ');
	if (**text && (!strcasecmp(*text, "AM") || !strcasecmp(*text, "PM"))) {
		fields->tm_hour =
			fields->tm_hour % 12 + (toupper((unsigned char)**text) == 'P' ? 12 : 0);
		*text += 2;
	}
	return fields->tm_hour < 24 && fields->tm_min < 60 && fields->tm_sec <= 60;
}

static bool parse_offset(const char *text, time_t *offset)
{
	int sign = *text == '-' ? -1 : 1;
	int hours;
	int minutes = 0;

	*offset = 0;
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
	*offset = sign * (hours * HOUR + minutes * MINUTE);
	return digits && hours < 24 && minutes < 60 && !*text;
}

static long offset_at(time_t when)
{
	struct tm local;

	return localtime_r(&when, &local) ? local.tm_gmtoff : 0;
}

/*
 * The C library is slow to convert, and a file's dates repeat. NULL for a date that there is not.
 */
static const struct day {
	int key;
	time_t midnight_utc;
	long offset_before, offset_after;
} * find_day(const struct tm *fields)
{
	static _Thread_local struct day days[256];

	if (fields->tm_year < 70 || fields->tm_year > 249 || fields->tm_mon < 0 ||
	    fields->tm_mon > 11 || fields->tm_mday > 31)
		return NULL;

	int key = (fields->tm_year * 12 + fields->tm_mon) * 32 + fields->tm_mday;
	struct day *day = &days[(size_t)key % COUNT_OF(days)];

	if (day->key != key) {
		struct tm date = { .tm_year = fields->tm_year,
				   .tm_mon = fields->tm_mon,
				   .tm_mday = fields->tm_mday };
		time_t midnight = timegm(&date);

		if (date.tm_mon != fields->tm_mon)
			return NULL;
		*day = (struct day){ key, midnight, offset_at(midnight - DAY),
				     offset_at(midnight + 2 * DAY) };
	}
	return day;
}

const char *moment_parse(const char *text, struct moment *moment)
{
	struct tm fields;
	int64_t seconds;
	time_t offset = 0;

	if (parse_count(text, &seconds)) {
		*moment = (struct moment){ seconds, seconds, true };
		return seconds >= 100000000 && seconds < 5000000000 ? NULL : not_a_time;
	}
	const char *why = take_date(&text, &fields);

	if (why)
		return why;
	moment->has_seconds = false;
	if ((take(&text, 'T') || take(&text, 't') || take(&text, ' ')) &&
	    !take_time(&text, &fields, &moment->has_seconds))
		return not_a_time;

	const struct day *day = find_day(&fields);

	if (!day || (*text && !parse_offset(text, &offset)))
		return not_a_time;

	time_t as_utc =
		day->midnight_utc + fields.tm_hour * HOUR + fields.tm_min * MINUTE + fields.tm_sec;

	moment->earlier = as_utc - (*text ? offset : day->offset_before);
	moment->later = as_utc - (*text ? offset : day->offset_after);
	if (moment->earlier != moment->later && offset_at(moment->earlier) != day->offset_before)
		moment->earlier = moment->later;
	else if (moment->earlier != moment->later && offset_at(moment->later) != day->offset_after)
		moment->later = moment->earlier;
	return NULL;
}

/* Spreadsheets also write "15 Feb 2027" and "Feb 15, 2027", and add a time of 00:00. */
const char *moment_parse_day(const char *text, int *day)
{
	static const char *const worded[] = { "%d %b %Y", "%d-%b-%Y", "%d. %b %Y", "%b %d, %Y",
					      "%b %d %Y" };
	struct tm fields = { 0 };
	const char *rest = NULL;
	bool has_seconds;

	for (size_t i = 0; i < COUNT_OF(worded) && !rest; i++)
		rest = strptime(text, worded[i], &fields);
	const char *why = rest ? NULL : take_date(&text, &fields);

	text = rest ? rest : text;
	if (why && why != not_a_time)
		return why;
	const struct day *found = why ? NULL : find_day(&fields);

	if (!found || !found->midnight_utc ||
	    ((take(&text, 'T') || take(&text, ' ')) && !take_time(&text, &fields, &has_seconds)) ||
	    *text)
		return "it is not a date such as 2026-12-25";
	*day = (int)(found->midnight_utc / DAY);
	return NULL;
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
	return true;
}
