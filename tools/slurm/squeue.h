/* What Slurm itself says of a waiting job. squeue is asked, so that slurmctld need keep none of it
 * for us. */
#ifndef SLEDGER_SLURM_SQUEUE_H
#define SLEDGER_SLURM_SQUEUE_H

#include <sys/types.h>
#include <time.h>

#include "common/base/job_name.h"

struct waiting_job {
	bool is_waiting;
	char name[64], account[160];
	char reason[160], partitions[160], qos[80], reservation[80], dependency[160];
	time_t start;  /* expected, or 0 */
	int64_t place; /* from 1, among the jobs of its partitions that could start; 0 while it is
			  held */
};

/* `name` is a record's id, or an array's task. False if squeue gives no answer within seconds. */
bool squeue_ask(struct job_name name, struct waiting_job *job);

/* Fills in the first of a user's, without their places. Returns how many wait, or -1. */
int64_t squeue_list(uid_t uid, struct waiting_job *jobs, size_t room);

/* Does a job with this reason wait only for its turn and for free nodes? */
bool squeue_reason_is_turn(const char *reason);

#endif
