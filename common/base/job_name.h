/* Jobs as users name them: 123, an array's task 123_4, or a heterogeneous job's part 123+1. */
#ifndef SLEDGER_BASE_JOB_NAME_H
#define SLEDGER_BASE_JOB_NAME_H

#include "common/base/fault.h"
#include "common/base/units.h"

struct job_name {
	int64_t id;
	int64_t task; /* -1 for the whole job or array */
};

bool job_name_parse(const char *text, struct job_name *name, struct fault *fault);
bool job_name_matches(struct job_name name, int64_t job_id, int64_t array_id, int64_t array_task);
struct short_text job_name_text(int64_t job_id, int64_t array_id, int64_t array_task);

#endif
