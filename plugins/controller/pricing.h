/*
 * From Slurm's facts about a job to what it pays and what its run is charged. A queued job pays
 * for the dearest way in which it could run. A run is priced from what it holds, by the price list
 * of the job's start. These need the association locks.
 */
#ifndef SLEDGER_CONTROLLER_PRICING_H
#define SLEDGER_CONTROLLER_PRICING_H

#include "plugins/controller/price_store.h"
#include "plugins/controller/run_table.h"

/* A record with what has been read of it. */
struct seen_job {
	struct job_record *record;
	struct job_facts facts;
};

static inline struct seen_job see_job(struct job_record *record, time_t now)
{
	struct seen_job seen = { .record = record };

	ctld_job_facts(record, now, &seen.facts);
	return seen;
}

/* These leave the association and the flags to the caller. */
struct job price_queued_job(const struct prices *prices, const struct seen_job *seen, time_t now);
struct job price_started_job(const struct prices *prices, const struct seen_job *seen,
			     const struct run_state *run);

/* In SU, what a job that has started had to pay in the queue, by its request. */
micro_su price_paid_before_start(const struct prices *prices, const struct seen_job *seen,
				 const struct run_state *run);

/* The charge for the run that has just ended; false if it took no time. It is to be released. */
bool price_ended_run(const struct prices *prices, const struct seen_job *seen,
		     const struct run_state *run, struct entry *charge);

#endif
