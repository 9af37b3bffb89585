#include "common/model/calendar.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_YEAR = 1970 };

void calendar_from_local_zone(struct calendar *calendar)
{
	for (int month = 0; month <= CALENDAR_MONTHS; month++) {
		struct tm first = { .tm_year = FIRST_YEAR - 1900 + month / 12,
				    .tm_mon = month % 12,
				    .tm_mday = 1,
				    .tm_isdst = -1 };

		calendar->starts[month] = mktime(&first);
	}
}

int calendar_month(const struct calendar *calendar, time_t when)
{
	int low = 0;
	int high = CALENDAR_MONTHS;

	while (high - low > 1) {
		int middle = (low + high) / 2;

		if (calendar->starts[middle] <= when)
			low = middle;
		else
			high = middle;
	}
	return low;
}

struct period period_of_month(const struct calendar *calendar, int month, int months)
{
	month -= month % months;
	return (struct period){ month, months, calendar->starts[month],
				calendar->starts[month + months] };
}

struct period period_at(const struct calendar *calendar, time_t when, int months)
{
	return period_of_month(calendar, calendar_month(calendar, when), months);
}

bool period_parse(const struct calendar *calendar, const char *text, struct period *period,
		  struct fault *fault)
{
	long year = 0;
	long number = 0;
	int months = 1;
	const char *at = text;
	char *end;

	/* The year may come first or, as in "Q4 2026", last. */
	while (*at) {
		int letter = toupper((unsigned char)*at);

		if (strchr(" -/", letter)) {
			at++;
			continue;
		}
		if (letter == 'Q' || letter == 'H') {
			months = letter == 'Q' ? 3 : 6;
			at++;
		}
		long value = isdigit((unsigned char)*at) ? strtol(at, &end, 10) : 0;
		long *part = value > 12 ? &year : &number;

		if (!value || *part) {
			year = 0;
			break;
		}
		*part = value;
		at = end;
	}
	if (!number && months == 1) {
		months = 12;
		number = 1;
	}
	if (year < FIRST_YEAR || year >= FIRST_YEAR + CALENDAR_MONTHS / 12 || !number ||
	    number * months > 12)
		return FAIL(fault, "\"%s\" is not a period; write 2026Q4, 2026H2, 2026-12 or 2026",
			    text);
	*period = period_of_month(calendar, (int)((year - FIRST_YEAR) * 12 + (number - 1) * months),
				  months);
	return true;
}

struct short_text period_text(int month, int months)
{
	struct short_text out;
	int year = FIRST_YEAR + month / 12;
	int number = month % 12 / months + 1;

	if (months == 12)
		snprintf(out.text, sizeof(out.text), "%d", year);
	else if (months == 1)
		snprintf(out.text, sizeof(out.text), "%d-%02d", year, number);
	else
		snprintf(out.text, sizeof(out.text), "%d%c%d", year, months == 3 ? 'Q' : 'H',
			 number);
	return out;
}
