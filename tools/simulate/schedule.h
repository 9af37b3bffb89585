/* Writes when each job ran under a policy, as CSV. */
#ifndef SLEDGER_SIMULATE_SCHEDULE_H
#define SLEDGER_SIMULATE_SCHEDULE_H

#include "tools/simulate/outcome.h"

/* Writes NAME.csv in the folder, which is made if it is not there. */
bool schedule_write(const char *folder, const struct workload *workload,
		    const struct outcome *outcome, struct fault *fault);

#endif
