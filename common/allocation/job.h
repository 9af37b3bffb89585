/* A job that Slurm has queued or is running, and its payment. */
#ifndef SLEDGER_ALLOCATION_JOB_H
#define SLEDGER_ALLOCATION_JOB_H

#include <time.h>

#include "common/allocation/entry.h"
#include "common/base/memory.h"
#include "common/settings/policy.h"

enum job_phase { PHASE_GONE, PHASE_PENDING, PHASE_RUNNING, PHASE_SUSPENDED };

enum job_flag {
	STUCK = 1, /* it cannot start now, so it stands ahead only of others that cannot */
	DEMOTED = 2,
	HELD_BY_US = 4,	     /* Slurm has been told to start none of it */
	HELD_BY_OTHERS = 8,  /* or stopped by Slurm until somebody changes it */
	PRIORITY_FIXED = 16, /* by an administrator */
	NOT_ADMITTED = 32,   /* it waits for its allocation, and has paid nothing */
	PROBE = 64,	     /* not a job: it finds where a user's next one would stand */
	CANNOT_RUN = 128,    /* as it is, and so it pays nothing */
	UNDERPAID = 256,     /* it has started, and may cost more than it was admitted for */
	RESUMED = 512,	     /* since it was last judged, so it will end later than was paid for */
	UNLIMITED = 1024, /* it runs with no time limit, and pays for `unlimited_time` at a time */
};

/* A part of a run that a suspension has ended, in seconds from the run's start. */
struct past_span {
	uint32_t from_s, to_s, ran_s;
};

enum { PAST_SPANS_MAX = 3 };

/* Where a run is, and what it has. The names belong to whoever made the list, and may be NULL. */
struct run_place {
	const char *partition, *qos, *reservation;
	int64_t memory_mib;
	uint32_t nodes, cpus, gpus;
};

/* What only a job that has started has. It is kept apart, since a queue may have a million jobs. */
struct run_details {
	struct run_place place;
	struct past_span past[PAST_SPANS_MAX]; /* they add up to the job's `ran_s` */
	uint32_t limit_cut_from_s; /* the time limit before its allocation cut it; or 0 */
};

struct job {
	uint32_t id;
	uint32_t array_id, array_task; /* array_id is 0 outside arrays; the task may be NOWHERE */
	uint32_t association;	       /* position in the tree */
	uint32_t tasks;		       /* over 1 only for a pending array */
	uint32_t tasks_allowed;	       /* by its throttle */
	uint32_t tasks_waiting; /* of an admitted array: those that the money does not reach */
	int32_t nice;
	uint32_t limit_s;   /* of this run: less than the job's after a resize */
	uint32_t ran_s;	    /* as of `since` */
	uint32_t fitting_s; /* a time limit with which a job that waits would fit; or 0 */
	uint32_t minimum_s; /* that a run of it is charged for */
	uint16_t flags;
	uint8_t phase;
	uint8_t part; /* of a pending heterogeneous job, from 1; the parts have consecutive ids */
	uint8_t unit; /* of its rate and payment */
	unit_set other_units; /* that its other partitions draw on */
	bool is_sibling;     /* queued on several clusters of a federation, and paying on another */
	bool is_ranked;	     /* its standing is up to date, so queue_order() passes it over */
	uint64_t partitions; /* one bit for each */
	micro_su rate;
	micro_su payment; /* for one task */
	time_t started;	  /* this run; while pending, the submission */
	time_t since; /* when it last started, stopped or resumed; while pending, its earliest start
		       */
	struct run_details *details; /* or NULL; they belong to whoever made the list */
	double standing;	     /* in hours of recovery; set by queue_order() */
};

typedef VEC(struct job) job_vec;

static inline bool job_is_under_way(const struct job *job)
{
	return job->phase == PHASE_RUNNING || job->phase == PHASE_SUSPENDED;
}

static inline const struct run_details *job_details(const struct job *job)
{
	static const struct run_details none;

	return job->details ? job->details : &none;
}

static inline int64_t job_ran(const struct job *job, time_t now)
{
	return job->ran_s +
	       (job->phase == PHASE_RUNNING && now > job->since ? now - job->since : 0);
}

/* `demoted` has the units in which its association is. It is, if it could draw on any of them. */
static inline bool job_is_demoted(const struct job *job, unit_set demoted)
{
	return demoted & (job->other_units | 1U << job->unit);
}

/* The times in which the run has really run. */
static inline struct run_spans job_spans(const struct job *job, time_t now)
{
	const struct past_span *first = job_details(job)->past;
	struct run_spans spans = { 0 };
	int64_t unplaced_s = job->ran_s;

	for (const struct past_span *past = first; past < first + PAST_SPANS_MAX && past->ran_s;
	     past++) {
		spans.at[spans.count++] = (struct run_span){ .from = job->started + past->from_s,
							     .to = job->started + past->to_s,
							     .ran_s = past->ran_s };
		unplaced_s -= past->ran_s;
	}
	if (!spans.count && unplaced_s > 0)
		spans.at[spans.count++] = (struct run_span){ .from = job->started,
							     .to = job->since,
							     .ran_s = unplaced_s };
	if (job->phase == PHASE_RUNNING)
		run_spans_add(&spans, job->since, now);
	return spans;
}

static inline uint32_t job_tasks_admitted(const struct job *job)
{
	return job->flags & NOT_ADMITTED ? 0 : job->tasks - job->tasks_waiting;
}

static inline void job_admit_tasks(struct job *job, uint32_t tasks)
{
	if (tasks || !job->tasks) {
		job->flags &= (uint16_t)~NOT_ADMITTED;
		job->tasks_waiting = job->tasks - tasks;
	} else {
		job->flags |= NOT_ADMITTED;
		job->tasks_waiting = 0;
	}
}

static inline micro_su job_payment_for(const struct job *job, uint32_t tasks)
{
	return tasks == 1 ? job->payment : money_scale(job->payment, tasks, 1);
}

/* For all its tasks, but those of an admitted array that still wait. */
static inline micro_su job_whole_payment(const struct job *job)
{
	return job_payment_for(job, job->tasks - job->tasks_waiting);
}

/* What its tasks that wait for their allocation would pay. */
static inline micro_su job_waiting_payment(const struct job *job)
{
	if (job->phase != PHASE_PENDING || (job->flags & CANNOT_RUN))
		return 0;
	return job_payment_for(job, job->tasks - job_tasks_admitted(job));
}

/* An amount of its unit, as wallets count it. */
static inline micro_su job_in_su(const struct job *job, const struct policy *policy,
				 micro_su amount)
{
	return unit_in_su(&policy->units, job->unit < policy->units.count ? job->unit : 0, amount);
}

/* What the run has cost until `now`. */
static inline micro_su job_spent(const struct job *job, time_t now)
{
	return money_over(job->rate, job_ran(job, now));
}

/* What is left of its payment at `now`; 0 past the limit, and before the payment is due. */
static inline micro_su job_unspent(const struct job *job, const struct policy *policy, time_t now)
{
	if (job->phase == PHASE_GONE)
		return 0;
	if (job->phase != PHASE_PENDING) {
		micro_su left = job->payment - job_spent(job, now);

		return GREATER(left, 0);
	}
	if (policy->payment == PAYMENT_AT_START || (job->flags & (NOT_ADMITTED | CANNOT_RUN)) ||
	    job->is_sibling)
		return 0;
	return job_whole_payment(job);
}

#endif
