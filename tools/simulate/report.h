/* One HTML page, needing no other file, that compares the policies. */
#ifndef SLEDGER_SIMULATE_REPORT_H
#define SLEDGER_SIMULATE_REPORT_H

#include <json.h>

#include "tools/simulate/outcome.h"
#include "tools/simulate/policy_list.h"

/* `result` is the command's, for the trace's name and the notes. */
bool report_write(const char *path, const struct workload *workload, const struct outcome *outcomes,
		  size_t count, json_object *result, struct fault *fault);

#endif
