#include "common/base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/base/zone.h"

static bool take_number(const char **text, int64_t *number)
{
	const char *at = *text;

	for (*number = 0; *at >= '0' && *at <= '9'; at++) {
		*number = *number * 10 + (*at - '0');
		if (*number > COUNT_MAX)
			return false;
	}
	bool any = at != *text;

	*text = at;
	return any;
}

static bool take(const char **text, char wanted)
{
	return **text == wanted && ++*text;
}

bool parse_count(const char *text, int64_t *count)
{
	return take_number(&text, count) && !*text;
}

bool parse_duration(const char *text, int64_t *seconds)
{
	int64_t part[3] = { 0 };
	int64_t days = 0;
	int parts = 1;

	if (!take_number(&text, &part[0]))
		return false;
	bool has_days = take(&text, '-');

	if (has_days) {
		days = part[0];
		if (!take_number(&text, &part[0]))
			return false;
	}
	while (parts < 3 && take(&text, ':'))
		if (!take_number(&text, &part[parts++]))
			return false;
	if (*text || days > DURATION_MAX / DAY)
		return false;
	if (has_days || parts == 3)
		*seconds = days * DAY + part[0] * HOUR + part[1] * MINUTE + part[2];
	else
		*seconds = part[0] * MINUTE + part[1];
	return *seconds <= DURATION_MAX;
}

double unit_in_mib(char letter)
{
	static const char letters[] = "KMGTP";
	const char *found = letter ? strchr(letters, toupper((unsigned char)letter)) : NULL;

	return found ? ldexp(1, 10 * (int)(found - letters - 1)) : 0;
}

bool parse_size(const char *text, int64_t *mib)
{
	int64_t whole;

	if (!take_number(&text, &whole))
		return false;
	double size = (double)whole;

	if (take(&text, '.')) {
		double place = 1;

		while (isdigit((unsigned char)*text))
			size += (*text++ - '0') * (place /= 10);
	}
	take(&text, ' ');
	if (*text) {
		double unit = unit_in_mib(*text++);

		if (unit == 0 ||
		    (*text && strcasecmp(text, "B") != 0 && strcasecmp(text, "iB") != 0))
			return false;
		size *= unit;
	}
	if (size > (double)COUNT_MAX)
		return false;
	*mib = llround(size);
	return true;
}

/* One of "7", "1-9" or "1-9:2". Each may have brackets, and a throttle that Slurm does not read
 * here. */
static bool take_task_range(const char **text, int64_t *first, int64_t *last, int64_t *step)
{
	*step = 1;
	take(text, '[');
	if (!take_number(text, first))
		return false;
	*last = *first;
	take(text, ']');
	if (take(text, '-') && (!take_number(text, last) ||
				(take(text, ']'), take(text, ':') && !take_number(text, step))))
		return false;
	take(text, ']');
	if (**text == '%')
		*text += strcspn(*text, ",");
	return *first <= *last && *last < ARRAY_SIZE_MAX && *step && (!**text || **text == ',');
}

bool parse_task_count(const char *text, int64_t *tasks)
{
	/* A task that is listed twice is one task. A single range needs no record of those seen. */
	uint8_t *seen = NULL;
	int64_t budget = 2 * (int64_t)ARRAY_SIZE_MAX;
	int64_t highest = 0;
	int64_t first;
	int64_t last;
	int64_t step;

	for (const char *at = text; *(at += strspn(at, ",")); highest = GREATER(highest, last))
		if (!take_task_range(&at, &first, &last, &step) ||
		    (budget -= (last - first) / step + 1) < 0)
			return false;
	if (strchr(text, ','))
		seen = NEW(uint8_t, (size_t)highest / 8 + 1);
	for (*tasks = 0;
	     *(text += strspn(text, ",")) && take_task_range(&text, &first, &last, &step);) {
		*tasks += seen ? 0 : (last - first) / step + 1;
		for (int64_t task = first; seen && task <= last; task += step) {
			*tasks += !(seen[task / 8] >> task % 8 & 1);
			seen[task / 8] |= (uint8_t)(1 << task % 8);
		}
	}
	free(seen);
	return *tasks;
}

struct short_text duration_text(int64_t seconds)
{
	struct short_text out;
	int used = 0;

	if (seconds >= DAY)
		used = snprintf(out.text, sizeof(out.text), "%" PRId64 "-", seconds / DAY);
	snprintf(out.text + used, sizeof(out.text) - (size_t)used, "%02d:%02d:%02d",
		 (int)(seconds % DAY / HOUR), (int)(seconds % HOUR / MINUTE),
		 (int)(seconds % MINUTE));
	return out;
}

bool parse_scaled(const char *text, int64_t *count)
{
	char scaled[64];
	size_t length = strlen(text);

	if (parse_count(text, count))
		return true;

	char *end;
	double number = strtod(text, &end);

	/* A spreadsheet may write 128 as 128.0 or 1.28E+02. */
	if (isdigit((unsigned char)*text) && !*end && number <= UINT32_MAX &&
	    number == (double)(*count = (int64_t)number))
		return true;

	const char *unit = length ? strchr("KMGT", toupper((unsigned char)text[length - 1])) : NULL;

	if (!unit || !text_copy_part(scaled, sizeof(scaled), text, length))
		return false;
	/* parse_size() answers in MiB, so as G a figure comes back times 1024. */
	scaled[length - 1] = 'G';
	if (!parse_size(scaled, count))
		return false;
	for (const char *step = "KMGT"; *step != *unit && *count <= COUNT_MAX; step++)
		*count *= 1024;
	return *count <= COUNT_MAX;
}

struct short_text date_text(time_t when)
{
	struct short_text out = { "" };
	struct tm local = zone_fields(when);
	bool is_midnight = !local.tm_hour && !local.tm_min && !local.tm_sec;

	strftime(out.text, sizeof(out.text), is_midnight ? "%F" : "%FT%T", &local);
	return out;
}

struct short_text moment_text(time_t when)
{
	struct short_text out = { "" };
	struct tm local = zone_fields(when);

	strftime(out.text, sizeof(out.text), "%FT%T", &local);
	return out;
}
