/*
 * A small Slurm, a clock and a disk, for the controller's real code to run against.
 *
 * The world is in memory that outlives each controller's process, so a controller can be killed at
 * any point. With one thread, every choice comes from the seed, and other work is let in wherever a
 * real thread could be overtaken: before each hold of the job lock, and during each sync of the
 * disk.
 */
#ifndef SLEDGER_STANDIN_WORLD_H
#define SLEDGER_STANDIN_WORLD_H

#include <stdatomic.h>

#include "plugins/controller/ctld.h"

enum { RECORDS_MAX = 8192, CORES = 64, WEIGHT = 10000000 };

/* Accounts a and b are in p. Associations have their positions plus one as ids. */
enum payer { THE_ROOT, P, A, B, C, ANN, BOB, CAT, DAN, PAYERS };

extern const struct payer_facts {
	const char *account, *user;
	enum payer parent;
} payers[PAYERS];

struct job_record {
	struct job_facts facts; /* but for the label, and what follows from the restraint */
	enum payer owner;
	int64_t cpus;
	uint32_t places, running; /* an array's, under our throttle */
	char label[256];
	bool is_held_by_user, is_purged;
};

struct job_descriptor {
	enum payer owner;
	int64_t cpus, limit_s, tasks;
};

/* As it should be charged. */
struct true_run {
	uint32_t job_id;
	enum payer owner;
	time_t started, ended;
	int64_t cpus, elapsed_s, limit_s;
	micro_su su;
	bool is_in_ledger;
};

enum disk { DISK_SOUND, DISK_SLOW, DISK_FULL, DISK_SHORT_OF_MEMORY };

struct world {
	uint64_t seed, random, digest;
	bool is_slow; /* minutes pass within a refresh, and the hook of an end is slow to finish */
	bool has_threads, has_backup, refuses, has_start_hook, steps_clock;
	char folder[64];
	int steps_left;

	_Atomic int64_t uptime_us, wall_offset_s;
	_Atomic time_t frozen_at;
	time_t latest; /* that the clock had come to before a step */
	_Atomic enum disk disk;
	_Atomic enum ctld_state state;
	atomic_bool slurmdbd_is_down;
	atomic_int stalls_logged;
	int host;
	int allocations_left; /* until one of ours fails; 0 for no end */
	bool lets_others_in;
	bool may_purge; /* the controller has had its first look at the jobs */

	/* Slurm's. */
	_Atomic time_t configured, jobs_changed;
	atomic_uint starts;
	int64_t miscounted_until_us; /* a start may be missed until the next walk */
	uint32_t last_id, count;
	uint32_t position_of[RECORDS_MAX]; /* plus one */
	struct job_record records[RECORDS_MAX];
	struct job_record unsaved_before; /* of a change that a kill makes Slurm forget */

	/* The truth. */
	micro_su limits[PAYERS]; /* 0 for none */
	micro_su excused;	 /* runs that a new controller could not yet know of */
	uint32_t runs_count;
	struct true_run runs[RECORDS_MAX];
	int64_t checked_id;
};

extern struct world *world;

static inline int64_t choose(int64_t bound)
{
	world->random = world->random * 6364136223846793005U + 1442695040888963407U;
	return (int64_t)(world->random >> 24) % bound;
}

/* How many of a queued job's tasks Slurm could start. */
static inline uint32_t tasks_free(const struct job_record *record)
{
	if (record->is_held_by_user)
		return 0;
	if (record->facts.restraint == THROTTLED)
		return LESSER(record->facts.tasks,
			      record->places - LESSER(record->running, record->places));
	return record->facts.restraint == UNRESTRAINED ? record->facts.tasks : 0;
}

#define EACH_RECORD(record)                                                                        \
	for (struct job_record *record = world->records; record < world->records + world->count;   \
	     record++)                                                                             \
		if (!record->is_purged)

/* slurm.c. The first two are for the world's own events. */
void slurm_lock(void);
void slurm_unlock(void);
struct job_record *slurm_find(uint32_t id);
bool slurm_rewrite(struct job_record *record, struct rank rank, time_t terms_at, bool all_terms);

/* events.c: one thing that a user or Slurm does. */
void slurm_event(void);
bool slurm_end_a_run(void);
void slurm_end_overdue_runs(time_t by);
void slurm_forget_unsaved(void);

/* host.c */
extern _Thread_local bool is_bystander; /* to whom the disk and memory are always kind */
void host_start(void);
void host_pass(double seconds);

/* life.c */
enum { LIFE_ENDED, LIFE_KILLED = 50 };
__attribute__((noreturn)) void live(void);
void let_others_in(bool is_in_ledger);
void finish_slow_hook(void);

/* What happens to a job, for VERBOSE. */
#define TRACE(what, record)                                                                        \
	ctld_log(LOG_AS_INFO, "job %u of %s %s: %s SU", (record)->facts.id,                        \
		 payers[(record)->owner].user, what, money_text(payment_of(record)).text)

/* checks.c. Those that do not end the test return what is not yet so, or NULL. */
__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);
micro_su payment_of(const struct job_record *record);
void check_no_overdraft(void);
void excuse_unknown_runs(bool is_segment_lost);
void check_new_charges(void);
const char *find_uncharged_run(void);
const char *find_needless_wait(void);
const char *find_difference_from_view(bool is_exact);
bool view_has_issue(void);

#endif
