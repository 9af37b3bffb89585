/*
 * Writes a ranking's verdicts and priorities into slurmctld's jobs.
 *
 * Slurm goes on starting jobs meanwhile, so money is never promised twice only in this order: stop
 * the jobs that no longer fit, replace the submit cache, then let others start and write
 * priorities. A job that started before it could be stopped joins the table's unread events, and so
 * counts in that cache. For example, the money moves from job 7 to job 9, but Slurm has just
 * started job 7. The cache then has no room for job 9, which goes on waiting.
 *
 * All words and sums are worked out before Slurm's lock is taken.
 */
#ifndef SLEDGER_CONTROLLER_JOB_WRITE_H
#define SLEDGER_CONTROLLER_JOB_WRITE_H

#include "plugins/controller/job_table.h"

/* What one refresh has worked out. */
struct verdict {
	const struct allocations *booked;
	const struct ranking *ranking;
	time_t now;
	time_t terms_at;
	bool reasons_are_stale; /* the money or the jobs have changed */
	bool all_terms;		/* Slurm's own terms are due too */
	bool awaits_exchange, usage_is_private;
};

void job_write_stops(struct job_table *table, const struct verdict *verdict);
void job_write_priorities(struct job_table *table, const struct verdict *verdict);

/* Cuts the time limits of runs that cannot be paid for, and has Slurm look at waiting jobs. */
void job_write_reviews(struct job_table *table, const struct verdict *verdict);

#endif
