#include "common/settings/periods.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/base/memory.h"

/* By how many months a fiscal year starts before the calendar year of its name. */
static int months_ahead(const struct policy *policy)
{
	return (12 - (int)policy->year_start) % 12;
}

static struct period period_from(const struct calendar *calendar, int month, int months)
{
	return (struct period){ .month = month,
				.months = months,
				.start = calendar_start(calendar, first_day_of(month)),
				.end = calendar_start(calendar, first_day_of(month + months)) };
}

int policy_first_month(const struct policy *policy, int month, int months)
{
	int first = month - (month + months_ahead(policy)) % months;

	return GREATER(first, 0);
}

struct period policy_period(const struct policy *policy, const struct calendar *calendar, int month)
{
	int months = (int)policy->period_months;

	return period_from(calendar, policy_first_month(policy, month, months), months);
}

bool policy_parse_period(const struct policy *policy, const struct calendar *calendar,
			 const char *text, struct period *period, struct fault *fault)
{
	const char *mark = strcasestr(text, "FY");
	char plain[64];

	if (!mark)
		return period_parse(calendar, text, period, fault);
	snprintf(plain, sizeof(plain), "%.*s %s", (int)(mark - text), text, mark + strlen("FY"));
	if (strlen(text) >= sizeof(plain) || !period_parse(calendar, plain, period, fault) ||
	    period->months == 1 || period->month < months_ahead(policy))
		return FAIL(fault,
			    "\"%s\" is not a period; write FY2027 for the fiscal year that ends in "
			    "2027, or FY2027H2 or FY2027Q1 for a part of it",
			    text);
	*period = period_from(calendar, period->month - months_ahead(policy), period->months);
	return true;
}

struct short_text policy_period_text(const struct policy *policy, int month, int months)
{
	struct short_text out;

	if (!policy->year_start || months == 1 ||
	    policy_first_month(policy, month, months) != month)
		return period_text(month, months);
	snprintf(out.text, sizeof(out.text), "FY%.20s",
		 period_text(month + months_ahead(policy), months).text);
	return out;
}
