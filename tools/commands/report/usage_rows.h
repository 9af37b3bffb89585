/* Use, summed by whichever names and dates were asked for. */
#ifndef SLEDGER_REPORT_USAGE_ROWS_H
#define SLEDGER_REPORT_USAGE_ROWS_H

#include "tools/commands/report/usage_query.h"

/* Sets "rows", "totals" and "total". Only a second currency splits a row, or a unit's total. */
bool usage_put_rows(json_object *result, const struct snapshot *snapshot,
		    const struct access *access, const struct usage_query *query,
		    struct fault *fault);

#endif
