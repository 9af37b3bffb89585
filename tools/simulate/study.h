/*
 * All that a request gives the simulator, and what the site adds: its partitions, its tree of
 * accounts, and its grants. The site counts only for a trace from sacct.
 */
#ifndef SLEDGER_SIMULATE_STUDY_H
#define SLEDGER_SIMULATE_STUDY_H

#include <json.h>

#include "tools/simulate/policy_list.h"

struct study {
	struct policy_list policy_list;
	struct trace trace;
	struct machine *machine;
	struct workload *workload;
};

/*
 * Comes after policy_list_parse(). The rest of `study` starts zeroed, and it is to be freed
 * whatever the outcome. The result is told what was read, and what was assumed.
 */
bool study_read(struct study *study, const struct site *site, const struct request *request,
		json_object *result, struct fault *fault);
void study_free(struct study *study);

#endif
