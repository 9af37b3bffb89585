/*
 * All that this folder knows of slurmctld. plugins/slurm has these functions for the real one, and
 * test/standin for a seeded stand-in. They translate, and decide nothing about money.
 */
#ifndef SLEDGER_CONTROLLER_CTLD_H
#define SLEDGER_CONTROLLER_CTLD_H

#include "common/allocation/entry.h"
#include "common/allocation/job.h"
#include "common/base/fault.h"
#include "common/base/tree.h"
#include "common/pricing/estimate.h"
#include "common/settings/site_facts.h"
#include "plugins/controller/sledger.h"

/* The process. These need no lock. */

enum log_level { LOG_AS_INFO, LOG_AS_ERROR };
__attribute__((format(printf, 2, 3))) void ctld_log(enum log_level level, const char *format, ...);

/* It is CTLD_NOT_READY while it reads its state, and in standby. */
enum ctld_state { CTLD_NOT_READY, CTLD_IN_CONTROL, CTLD_STOPPING };
enum ctld_state ctld_state(void);

/* What Slurm moves on without telling a plugin. The times count whole seconds. */
struct ctld_counters {
	time_t configured, partitions_changed, jobs_changed;
	uint32_t starts;
};

struct ctld_counters ctld_counters(void);

/* The texts last only while Slurm is loading us, or one of its locks is held. */
struct ctld_config {
	const char *cluster, *state_folder;
	bool has_backup, has_slurmdbd, reconfigures_in_place, usage_is_private;
	uint32_t calc_period_s, array_size_max;
};

struct ctld_config ctld_config(void);
char *ctld_settings_path(void);

/* Its locks. A hook has the job lock already. ctld_lock() is false, with none held, at a stop. */
enum ctld_locks { LOCKS_TO_READ_SITE, LOCKS_TO_WRITE_JOBS, LOCKS_TO_REVIEW_JOBS };
bool ctld_lock(enum ctld_locks locks);
void ctld_unlock(enum ctld_locks locks);
void ctld_lock_associations(void);
void ctld_unlock_associations(void);

/* The site. These need any set of locks, and the associations'. */
struct hardware *ctld_hardware(void);
struct billing *ctld_billing(void);
struct site_facts ctld_site_facts(void);

/* These take the association locks. The tree is left to be finished. */
uint64_t ctld_tree_hash(void);
struct tree *ctld_tree(void);

/* For sshare. `tell` returns false for an association that it does not know. */
struct shown_share {
	double value, factor;
};

void ctld_show_shares(bool (*tell)(uint32_t id, struct shown_share *share, void *context),
		      void *context);

/* Jobs. All of these need the job write lock, and a record lasts only as long as that is held. */

/* Records are fetched this many at a time, so that their cache misses overlap. */
enum { HANDFUL = 32 };
enum job_use { TO_SEE_STATE, TO_SUM_PRIORITY, TO_SUM_ALL_TERMS };

/* A record is NULL if Slurm has no such job. */
void ctld_find_jobs(const uint32_t *ids, size_t count, enum job_use use,
		    struct job_record **records);

/*
 * Goes through every record, also across gaps in the lock. `walk` starts as NULL, and is NULL
 * again after the last record. Slurm frees one that is left unfinished at a stop.
 */
struct job_walk;
size_t ctld_walk_jobs(struct job_walk **walk, struct job_record *records[HANDFUL]);

bool ctld_job_is_pending(const struct job_record *record);
uint32_t ctld_job_priority(const struct job_record *record);
uint32_t ctld_job_id(const struct job_record *record);

/* Of what a job's price and place depend on and can change with no hook; 0 if it has ended. */
uint64_t ctld_job_fingerprint(const struct job_record *record);

/* What we have done to keep a queued job from starting. */
enum restraint {
	UNRESTRAINED,
	STOPPED_FOR_NOW, /* a new job, until the refresher has judged it */
	KEPT_WAITING,
	THROTTLED, /* an array, of which only some tasks may start */
};

/* The reason of a job that waits for the refresher's word. */
#define LABEL_UNDECIDED "checking the allocation"

struct job_facts {
	uint32_t id, array_id, array_task; /* as struct job has them */
	uint32_t association_id;
	const char *account;  /* as it was typed; may be NULL */
	enum job_phase phase; /* PHASE_GONE once it has ended or has gone to another cluster */
	bool has_request, has_association, is_new, is_batch;
	bool may_be_a_trial; /* a new one, of --test-only */
	bool has_foreign_id; /* another cluster of the federation gave it */
	bool is_sibling;     /* it is queued on another cluster too, and pays there */

	/* In the queue. */
	time_t submitted, begins; /* the second is 0 until it is eligible */
	uint32_t tasks, priority;
	uint32_t tasks_allowed; /* by the owner's throttle */
	uint32_t tasks_free;	/* by our restraint */
	enum restraint restraint;
	int32_t nice;
	uint8_t part;
	double factor;	   /* as last summed */
	const char *label; /* the reason that we gave it, or NULL */
	bool has_fixed_priority;
	bool is_stuck;	     /* it waits for more than the jobs ahead of it */
	bool is_held;	     /* by a person or by Slurm */
	bool is_blocked;     /* by a reason of Slurm's that stays until somebody changes the job */
	bool cannot_run;     /* for that, or for a limit of Slurm's that no wait will meet */
	bool has_conditions; /* a dependency or a deadline, or it is not yet eligible */

	/* Its latest run. Times that have not come are 0. */
	time_t started, resized, suspended, ended; /* the third is also the last resumption */
	int64_t ran_until_suspended_s;
	int64_t limit_s;	  /* 0 for none */
	int64_t limit_cut_from_s; /* 0 unless we have cut it */
	int64_t over_time_s;	  /* that it may run past that; negative for any */
	const char *state, *reservation;
	bool has_run, is_booting, is_resizing, has_lost_node;
};

void ctld_job_facts(const struct job_record *record, time_t now, struct job_facts *facts);

/* In the hook of a job that is being submitted. False if its priority must be 0 as well. */
bool ctld_stop_new_job(struct job_record *record);

/* For a queued job that is neither held nor blocked. squeue shows `why`. */
void ctld_keep_waiting(struct job_record *record, const char *why);

/* Lets so many more of its tasks start. With all of them, nothing of ours is left on the job. */
void ctld_let_start(struct job_record *record, uint32_t tasks);

/* Has the site's own priority plugin work it out. */
void ctld_restore_priority(struct job_record *record);

/* In the end hook. An array's task takes its place under our throttle with it. */
void ctld_note_job_ended(struct job_record *record);

/*
 * These three need LOCKS_TO_REVIEW_JOBS, and none of ours. The first has Slurm look at a waiting
 * job's dependencies and deadline, which may end the job. The second queues the job's record for
 * slurmdbd, and is false if Slurm has not sent it a first time yet. The third never raises a limit.
 */
void ctld_review_waiting_job(struct job_record *record);
bool ctld_report_job(struct job_record *record);
void ctld_cut_time_limit(struct job_record *record, int64_t limit_s);

void ctld_set_nice(struct job_record *record, int32_t nice);

/* Tells the schedulers and squeue. Only the second needs no lock. */
void ctld_note_jobs_changed(void);
void ctld_wake_scheduler(void);

/* The rest need the association locks too, and borrow Slurm's texts. */

/* What Slurm says today of a job's first partition and QOS. */
struct job_billing {
	const char *partition, *qos; /* "" for none */
	const char *weights;	     /* NULL without a partition */
	int64_t usage_factor;
	bool has_nodes;
};

struct job_billing ctld_job_billing(const struct job_record *record);
void ctld_job_request(const struct job_record *record, struct job_request *request);
void ctld_job_resources(const struct job_record *record, struct resources *given);

/* `number` is room for the name of a user whom Slurm does not know. */
const char *ctld_job_user(const struct job_record *record, char number[16]);

/* A job as sbatch asks for it, before Slurm has filled in any default. */
struct submission {
	uint32_t association_id; /* 0 if it has none */
	const char *account;
	struct job_billing billing;
	struct job_request request;
	int64_t tasks;
	int64_t tasks_at_once; /* by an array's throttle; 0 for all */
	time_t begins;
	bool is_later_part; /* of a heterogeneous job */
};

/* False for one that Slurm will refuse. */
bool ctld_submission(const struct job_descriptor *message, time_t now,
		     struct submission *submission);

#endif
