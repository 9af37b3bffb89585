/* The policies that a request asks to compare. */
#ifndef SLEDGER_SIMULATE_LINEUP_H
#define SLEDGER_SIMULATE_LINEUP_H

#include "tools/cli/request.h"
#include "tools/simulate/pass.h"
#include "tools/site/site.h"

enum { POLICIES_MAX = 8, RESERVATIONS_MAX = 10000 };

enum contender_kind { SLEDGER, FAIRTREE, FIFO };

struct contender {
	enum contender_kind kind;
	char *name;		       /* fit to be a file's */
	struct policy policy;	       /* for SLEDGER */
	int64_t half_life_s, period_s; /* for FAIRTREE */
};

struct lineup {
	struct contender contenders[POLICIES_MAX];
	size_t count;
	struct scheduling scheduling;
	bool has_tariffs; /* some settings do, and a replay does not apply them */
};

/* `lineup` starts zeroed, and is to be freed whatever the outcome. */
bool lineup_parse(struct lineup *lineup, const struct site *site, const struct request *request,
		  struct fault *fault);
void lineup_free(struct lineup *lineup);

struct ranker *contender_ranker(const struct lineup *lineup, const struct contender *contender,
				const struct workload *workload);

#endif
