/* Use so far on each day, beside the straight line on which the grants would be spent evenly. */
#ifndef SLEDGER_REPORT_USAGE_CURVES_H
#define SLEDGER_REPORT_USAGE_CURVES_H

#include "tools/commands/report/usage_rows.h"

/*
 * Sets "curves", each with account, unit, days[], used[] and even[]. They are for the query's
 * account, or for the twelve highest accounts that use most. `even` is absent without a grant.
 */
void usage_put_curves(json_object *result, const struct snapshot *snapshot,
		      const struct access *access, const struct usage_query *query);

#endif
