/*
 * Writes a ranking's holds and priorities into slurmctld's jobs.
 *
 * Slurm goes on starting jobs meanwhile, so money is never promised twice only in this order: place
 * the holds, replace the submit cache, then lift holds and write priorities. A job that started
 * before its hold was placed joins the table's unread events, and so counts in that cache.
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
	bool has_new_balances; /* so a hold may have another reason */
	bool all_terms;	       /* Slurm's own terms are due too */
	bool awaits_exchange;
};

void job_write_holds(struct job_table *table, const struct verdict *verdict);
void job_write_priorities(struct job_table *table, const struct verdict *verdict);

#endif
