/* Brings the job table up to date, at a cost that follows what has changed. */
#ifndef SLEDGER_CONTROLLER_JOB_SYNC_H
#define SLEDGER_CONTROLLER_JOB_SYNC_H

#include "plugins/controller/job_table.h"

enum sync_depth {
	SYNC_CHANGES,
	SYNC_WALK,     /* also look at every record, for what Slurm changes without a trace */
	SYNC_THOROUGH, /* and price every job afresh */
};

enum { SEARCH_NEVER = 0, SEARCH_LATER = -1 };

/*
 * A thorough sync also charges the jobs that ended after `search_from` and have not been. With
 * SEARCH_LATER it leaves them to another. False if the controller is stopping.
 */
bool job_sync(struct job_table *table, const struct tree *tree, enum sync_depth depth,
	      time_t search_from);

#endif
