/*
 * What Slurm forgets about a job that has started, and above all whether its run has been charged.
 * Slurm can report one end twice; the ledger would ignore the repeat, but the wallets would not.
 */
#ifndef SLEDGER_CONTROLLER_RUN_TABLE_H
#define SLEDGER_CONTROLLER_RUN_TABLE_H

#include "plugins/controller/ctld.h"

struct run_state {
	uint32_t job_id;
	time_t job_started;
	time_t run_started;   /* later than that after a resize */
	int64_t ran_before_s; /* in the runs before a resize */
	int64_t most_limit_s; /* the highest that it has had; INT64_MAX for none */
	micro_su rate_before; /* of the piece before a resize; 0 for the first */
	int64_t nodes_before;
	struct run_spans *past; /* that suspensions have ended, or NULL; it belongs to the table */
	time_t resumed;		/* the latest that has been seen, or 0 */
	bool is_charged, is_booting, is_seen;
};

struct run_table *run_table_create(void);
void run_table_destroy(struct run_table *table);

/* These two need Slurm's job write lock, so that nothing comes between them. */
struct run_state run_table_note(struct run_table *table, const struct job_facts *job);
void run_table_put(struct run_table *table, struct run_state run);

/* The job's first start, or 0. */
time_t run_table_job_started(struct run_table *table, uint32_t job_id);

/* Takes what the ledger knows of a run that we thought began at `started`. */
void run_table_correct(struct run_table *table, time_t started, struct run_state known);

/* How many starts it has learnt of since the last call. */
uint32_t run_table_take_starts(struct run_table *table);

/* Forgets the jobs that have not been noted since the last call. */
void run_table_prune(struct run_table *table);

/* The times in which a run that has just been noted has really run. */
struct run_spans run_spans_until(const struct run_state *run, const struct job_facts *job,
				 time_t when);

/* Seconds that the job has run until `when`, over all its sizes. */
static inline int64_t seconds_run(const struct job_facts *job, time_t when)
{
	if (job->phase == PHASE_SUSPENDED)
		return job->ran_until_suspended_s;
	return job->suspended ? job->ran_until_suspended_s + when - job->suspended
			      : when - job->started;
}

#endif
