/*
 * The site's allocation periods, in a year that may start in any month.
 *
 * A fiscal year is named after the calendar year in which it ends. With year_starts = july, FY2027
 * runs from July 2026 to June 2027, and FY2027Q1 is July to September 2026. Names without FY are
 * the calendar's at every site.
 */
#ifndef SLEDGER_SETTINGS_PERIODS_H
#define SLEDGER_SETTINGS_PERIODS_H

#include "common/base/calendar.h"
#include "common/settings/policy.h"

/* The first month of the site's year, half, quarter or month that holds `month`. */
int policy_first_month(const struct policy *policy, int month, int months);

/* The allocation period that holds the month. */
struct period policy_period(const struct policy *policy, const struct calendar *calendar,
			    int month);

/* What period_parse() takes, and FY2027, FY2027H2 or FY2027Q1. */
bool policy_parse_period(const struct policy *policy, const struct calendar *calendar,
			 const char *text, struct period *period, struct fault *fault);

/* With FY if the site's year is not the calendar's, and the period is a part of that year. */
struct short_text policy_period_text(const struct policy *policy, int month, int months);

#endif
