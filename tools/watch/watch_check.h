/* What `check` says of watching, and of Slurm's own budgets beside ours. */
#ifndef SLEDGER_WATCH_WATCH_CHECK_H
#define SLEDGER_WATCH_WATCH_CHECK_H

#include "tools/commands/support/reading.h"

/* In place of the controller's health. Returns false, and says nothing, unless we only watch. */
bool watch_check(json_object *result, const struct site *site, const struct snapshot *snapshot);

/* It asks slurmctld for all its associations, so it is no part of a quick check. */
void watch_check_budgets(json_object *result, const struct site *site,
			 const struct snapshot *snapshot);

#endif
