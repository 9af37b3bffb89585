/*
 * Use so far on each day, beside what is granted and the line on which that would be spent evenly.
 *
 * All three count from the beginning of the grants, wherever the plot begins. For example, 900 is
 * granted for a quarter, and 600 is used in its first month. A plot of the second month starts with
 * use at 600 and the even line at 300. When a grant ends, the lines drop by what lapses, so the gap
 * between them always says how the grants of that day stand.
 */
#ifndef SLEDGER_REPORT_USAGE_CURVES_H
#define SLEDGER_REPORT_USAGE_CURVES_H

#include "tools/commands/report/usage_rows.h"

/*
 * Sets "curves", for the query's account, or for the twelve highest accounts that use most. Each
 * has account, unit, days[] and used[]. With a grant it has granted[] and even[] too, and
 * forecast[] if today is among its days. A value is for the beginning of its day, and may be null.
 */
void usage_put_curves(json_object *result, const struct snapshot *snapshot,
		      const struct access *access, const struct usage_query *query);

#endif
