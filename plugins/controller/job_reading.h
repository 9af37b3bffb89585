/* Turns what Slurm says of a live job into the table's entry for it. */
#ifndef SLEDGER_CONTROLLER_JOB_READING_H
#define SLEDGER_CONTROLLER_JOB_READING_H

#include "plugins/controller/job_table.h"
#include "plugins/controller/pricing.h"

/* A run with no time limit is to be read again this long before its payment is used up. */
enum { RENEWAL_NOTICE_S = 30 };

/* Needs Slurm's job and association locks. */
void job_read(struct job_table *table, uint32_t position, const struct tree *tree,
	      const struct prices *prices, const struct seen_job *seen, time_t now);

#endif
