/* The policies that a request asks to compare. */
#ifndef SLEDGER_SIMULATE_POLICY_LIST_H
#define SLEDGER_SIMULATE_POLICY_LIST_H

#include "tools/commands/support/request.h"
#include "tools/commands/support/site.h"
#include "tools/simulate/replay.h"

enum { POLICIES_MAX = 8, RESERVATIONS_MAX = 10000 };

enum contender_kind { SLEDGER, FAIRTREE, FIFO };

struct contender {
	enum contender_kind kind;
	char *name; /* fit to be a file's */
	struct settings *settings;
	char *settings_path, *grants_path; /* NULL for the site's */

	/* For the caller to set, where the trace is sacct's. */
	struct prices prices;
	struct terms *terms; /* NULL without allocations */
};

struct policy_list {
	struct contender contenders[POLICIES_MAX];
	size_t count;
	struct scheduling scheduling;
	int64_t half_life_s, period_s; /* for FAIRTREE */
};

/* `policy_list` starts zeroed, and is to be freed whatever the outcome. */
bool policy_list_parse(struct policy_list *policy_list, const struct site *site,
		       const struct request *request, struct fault *fault);
void policy_list_free(struct policy_list *policy_list);

struct trial contender_trial(const struct policy_list *policy_list,
			     const struct contender *contender, const struct workload *workload);

#endif
