/* Use, summed by whichever names and dates were asked for. */
#ifndef SLEDGER_REPORT_USAGE_ROWS_H
#define SLEDGER_REPORT_USAGE_ROWS_H

#include "tools/commands/support/access.h"

enum usage_key {
	BY_ACCOUNT,
	BY_USER,
	BY_PARTITION,
	BY_QOS,
	BY_CLUSTER,
	BY_MONTH,
	BY_WEEK,
	BY_DAY,
	USAGE_KEYS
};

/* Ends with NULL. */
extern const char *const usage_key_names[USAGE_KEYS + 1];

struct usage_query {
	uint32_t top;
	struct day_range days;
	size_t unit;		    /* UNITS_MAX for all */
	const char *user, *cluster; /* NULL for all */
	enum usage_key by[USAGE_KEYS];
	size_t keys;
	int64_t most; /* rows of each unit, the largest first; 0 for all, in the order of their keys
		       */
	size_t limit; /* past so many rows it fails */
};

/* Takes a list such as "account,month". */
bool usage_parse_keys(const char *text, struct usage_query *query, struct fault *fault);

/* Sets "rows", "totals" and "total". */
bool usage_put_rows(json_object *result, const struct snapshot *snapshot,
		    const struct access *access, const struct usage_query *query,
		    struct fault *fault);

/*
 * The account under which the caller sees a total: its own, or the nearest above that they may see.
 * NOWHERE if it is hidden, or is not of the query's user, cluster or unit.
 */
uint32_t usage_shown_under(const struct snapshot *snapshot, const struct access *access,
			   const struct usage_query *query, const struct total *total,
			   uint32_t account);

#endif
