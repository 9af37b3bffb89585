/* Our copy of slurmctld's live jobs, read and written in short slices. */
#ifndef SLEDGER_CONTROLLER_ROSTER_H
#define SLEDGER_CONTROLLER_ROSTER_H

#include "plugins/controller/session.h"
#include "plugins/controller/slice.h"

/* Kept beside each job. */
struct watch {
	uint64_t fingerprint; /* of what its description depends on; 0 if it is due again */
	float factor;	      /* as last written, or negative */
	uint32_t priority;    /* as last seen or written */
	uint32_t scan;	      /* the last that saw it */
};

struct roster {
	struct session *session;
	job_vec jobs;
	VEC(struct watch) watches;
	struct id_index position_of_job;
	struct id_index holds; /* job id to submission time, as the ledger had them at the start */
	VEC(struct touch) unscanned; /* what hooks have done to money, and no scan has seen */
	uint32_t scans;
	bool any_demoted; /* as last written */
	bool changed;	  /* by the last scan */
	bool hooked;	  /* some job has been through a hook since that began */
	double lock_held_s, lock_longest_s;
};

/*
 * Brings the roster up to date. With `thorough`, every job is described afresh. Jobs that ended
 * after `search_from`, unless that is 0, are queued to be charged if they have not been.
 * False if the controller is stopping.
 */
bool roster_scan(struct roster *roster, const struct tree *tree, bool thorough, time_t search_from);

/* The tree has changed. A thorough scan must follow, and may not reach every job that we know. */
void roster_forget_positions(struct roster *roster);

/* The run has been charged; the scan may have seen it just before. */
void roster_strike(struct roster *roster, const struct entry *charge);

/* What one refresh has worked out. */
struct verdict {
	const struct wallet_set *wallet_set;
	const struct ranking *ranking;
	const struct allocations *booked;
	time_t now;
	time_t terms_at;
	bool all_terms; /* Slurm's own terms are due too */
};

/*
 * Slurm goes on starting jobs while we write, so money is never promised twice only in this order:
 * place the holds, give the hooks a desk that has all of `unscanned`, then lift holds and write the
 * priorities that differ. A job that started before its hold was placed joins `unscanned`.
 */
void roster_place_holds(struct roster *roster, const struct verdict *verdict);
void roster_write(struct roster *roster, const struct verdict *verdict);

/* Where arrays compete with others' jobs. The next scan finds the new records. */
void roster_split_arrays(struct roster *roster, const struct wallet_set *wallet_set);

/* Takes slurmctld's locks for one slice. False, with none held, if it is stopping. */
bool roster_lock(struct roster *roster, slurmctld_lock_t locks, double *since);
void roster_unlock(struct roster *roster, slurmctld_lock_t locks, double since);

/* The job's position; a new one if need be. */
uint32_t roster_enrol(struct roster *roster, uint32_t job_id);

/* Comes before each slice, under the session's lock, so that a hook's hold is known to be ours. */
void roster_take_touched(struct roster *roster);

void roster_free(struct roster *roster);

#endif
