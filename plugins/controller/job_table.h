/* The refresher's own copy of slurmctld's live jobs. No other thread touches it. */
#ifndef SLEDGER_CONTROLLER_JOB_TABLE_H
#define SLEDGER_CONTROLLER_JOB_TABLE_H

#include "plugins/controller/session.h"
#include "plugins/controller/slice.h"

/* Kept beside each job. */
struct tracking {
	uint64_t fingerprint; /* as last read; 0 while the job is named */
	micro_su paid;	      /* the worth of one task's payment, as last estimated or checked */
	time_t run_started;   /* of the run that was last read; 0 while it is queued */
	time_t reviewed_at;
	float factor;	   /* as last written, or negative */
	uint32_t priority; /* as last seen or written */
	uint32_t walk;	   /* the last that it is known to have been there for */
	uint32_t association_id;

	/* As last seen or written. */
	enum restraint restraint;
	uint32_t tasks_free, label_hash;

	bool is_label_due;   /* the job has changed, so its reason may have too */
	bool is_report_due;  /* slurmdbd may have been told of our restraint */
	bool has_conditions; /* which Slurm does not test while we keep it waiting */
	bool is_named;
	bool is_absent; /* its place is empty until the table is next closed up */
	bool is_low;	/* its priority depends on whether any account is demoted */
};

struct job_table {
	struct session *session;
	job_vec jobs;
	VEC(struct tracking) tracking;
	struct id_index position_of_job;
	struct names place_names; /* that running jobs point to */
	size_t absent;

	id_vec named;	      /* jobs that are to be read again */
	struct unread unread; /* what has been done to the money of those */
	time_t begun_at;      /* a job that started by then may never have been seen in the queue */
	time_t judged_until;  /* by earlier controllers: starts, resumptions and renewals */
	uint32_t next_id;     /* the first that may be of a record that we have not seen */
	uint32_t newest_id;   /* that a hook has seen */
	uint32_t walks, starts_counted;
	uint32_t reword_from;
	bool has_synced;
	bool has_changed; /* for the refresher to clear */
	bool any_demoted; /* as last written */

	double locked_at, lock_held_s, lock_longest_s;
};

/* The job's position; a new one if need be. */
uint32_t job_table_enrol(struct job_table *table, uint32_t job_id);

/* Has the next sync read the job. Until then nothing is written to it. */
void job_table_name(struct job_table *table, uint32_t position);

/* Comes first in each slice, so that nothing is written to a job that a hook has changed. */
void job_table_take_events(struct job_table *table);

void job_table_drop(struct job_table *table, uint32_t position);

/* Removes the absent, if they are many. Positions change. */
void job_table_close_up(struct job_table *table);

/* The tree has changed. A thorough sync must follow. */
void job_table_forget_associations(struct job_table *table);

/* The run has been charged; the last sync may have seen it just before. */
void job_table_strike(struct job_table *table, const struct entry *charge);

/* Takes slurmctld's locks for one slice, and times it. False, with none held, at a stop. */
bool job_table_lock(struct job_table *table, enum ctld_locks locks);
void job_table_unlock(struct job_table *table, enum ctld_locks locks);

void job_table_free(struct job_table *table);

#endif
