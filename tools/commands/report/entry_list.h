/* The entries of a statement: the latest so many, or all of them a page at a time. */
#ifndef SLEDGER_REPORT_ENTRY_LIST_H
#define SLEDGER_REPORT_ENTRY_LIST_H

#include "common/base/job_name.h"
#include "tools/commands/report/entry_kinds.h"
#include "tools/commands/support/access.h"

struct entry_query {
	uint32_t top;
	const char *user, *cluster, *author; /* NULL for any */
	kind_set kinds;
	struct job_name job; /* id 0 for any */
	time_t start, end;
	/* Unless it is empty, use and grants are listed by the days on which they count, not by
	 * their time. */
	struct day_range days;
	int64_t limit;	  /* 0 for all */
	const char *page; /* NULL for the latest; "" for the first page; or a result's "next" */
	bool only_caps;
	bool is_remote;
};

enum { SERVED_ENTRIES_MAX = 10000 };

/* Sets "entries" and "truncated", and "next" if there is another page. */
bool entry_list_put(json_object *result, const struct snapshot *snapshot,
		    const struct access *access, const struct entry_query *query,
		    struct fault *fault);

#endif
