/* What `usage` is asked, and which totals belong in the answer. */
#ifndef SLEDGER_REPORT_USAGE_QUERY_H
#define SLEDGER_REPORT_USAGE_QUERY_H

#include "tools/commands/support/access.h"

/* Names come first, and then spans of days from the longest. */
enum usage_key {
	BY_ACCOUNT,
	BY_USER,
	BY_PARTITION,
	BY_QOS,
	BY_CLUSTER,
	BY_ITEM,
	BY_RESERVATION,
	BY_YEAR,
	BY_QUARTER,
	BY_MONTH,
	BY_WEEK,
	BY_DAY,
	USAGE_KEYS
};

extern const char *const usage_key_names[USAGE_KEYS];

static inline bool usage_key_is_name(enum usage_key key)
{
	return key < BY_YEAR;
}

struct usage_query {
	uint32_t top;	 /* the account, if one alone is named; otherwise ROOT */
	id_vec accounts; /* if several are */
	struct moves moves;
	struct day_range days;
	size_t unit;			       /* UNITS_MAX for all */
	struct names users, partitions, qoses; /* empty for all */
	const char *cluster;		       /* NULL for all */
	enum usage_key by[USAGE_KEYS];
	size_t keys;
	int64_t most; /* rows of each unit, the largest first; 0 for all, in their keys' order */
	size_t limit; /* past so many rows it fails */
	bool with_hours;
};

/* The query is to be freed whatever the outcome. */
bool usage_query_read(struct usage_query *query, const struct snapshot *snapshot,
		      const struct access *access, const struct request *request,
		      struct fault *fault);
void usage_query_free(struct usage_query *query);

/* May the caller know whose use the total is? */
bool usage_shows_user(const struct access *access, const struct total *total, uint32_t account);

/*
 * The account under which the caller sees a total: its own, or the nearest above that they may see.
 * NOWHERE if it is hidden, or is not what the query asks for.
 */
uint32_t usage_shown_under(const struct snapshot *snapshot, const struct access *access,
			   const struct usage_query *query, const struct total *total,
			   uint32_t account);

#endif
