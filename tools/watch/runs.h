/*
 * Charges the runs that slurmdbd has and the ledger lacks, and lists those that are under way.
 *
 * No run is missed, because the ledger's `whole_until` moves on only over a span that slurmdbd has
 * shown in full: slurmctld had nothing left to send it, and sacct's answer was not empty, as it is
 * when a query fails. No run is charged twice, because the journal ignores one that it has. So
 * whatever goes wrong, the next round simply asks again from the same place.
 *
 * For example, slurmdbd is down from 10:00 to 10:30, and a job runs from 10:05 to 10:10. At 10:31
 * sacct answers, but slurmctld is still sending what it has kept, so `whole_until` stays at 09:59.
 * At 10:32 it has sent all, the job is charged, and `whole_until` becomes 10:32.
 */
#ifndef SLEDGER_WATCH_RUNS_H
#define SLEDGER_WATCH_RUNS_H

#include "common/allocation/job.h"
#include "common/base/tree.h"
#include "common/ledger/ledger.h"
#include "common/pricing/past.h"

struct run_watch {
	/* For the caller to set. */
	struct ledger *ledger;
	struct ledger_state state;
	const char *cluster;
	const struct tree *tree;
	const struct prices *prices;
	struct past *past;
	time_t seen_at; /* when slurmdbd was last up to date; 0 for a new ledger */

	/* The outcome, to be freed. */
	job_vec running;
	struct names place_names; /* that those point to */
	struct id_index started;  /* the ids of all jobs that sacct has listed */
	time_t asked_at;
	bool is_behind; /* slurmctld has records that slurmdbd lacks, or did not say */
};

bool run_watch_catch_up(struct run_watch *watch, struct fault *fault);
void run_watch_free(struct run_watch *watch);

#endif
