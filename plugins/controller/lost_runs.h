/*
 * Closes the charge queue's gap from slurmdbd's record of runs. The ledger ignores a run that it
 * has, so it does no harm to ask too often, and a search that fails is simply made again.
 *
 * Absence is no evidence. sacct prints nothing, and succeeds, when slurmdbd's query has failed or
 * its records have been purged. So a part of the gap closes only on an answer that has some run in
 * it. After a quiet night, for example, the question about the last ten minutes has an empty
 * answer, and is asked again from ever further back, until it takes in yesterday's last job.
 */
#ifndef SLEDGER_CONTROLLER_LOST_RUNS_H
#define SLEDGER_CONTROLLER_LOST_RUNS_H

#include "common/pricing/past.h"
#include "plugins/controller/session.h"

/* The writer's own. */
struct lost_runs {
	struct session *session;
	time_t first_served; /* nothing before it is ours to charge */

	/* The search under way, which charges the runs that ended from `from` to `to`. */
	struct run_search *search;
	time_t from, to;
	time_t gap_from; /* `from` has a margin before this */
	bool is_last, is_answered;
	int64_t rows;
	struct past past;
	entry_vec unpriced; /* each with the reason */

	time_t look_back_s; /* before `from`, for a run that shows that sacct has answered */
	int silences;	    /* searches in a row that found none, however far back */
	double retry_at, asked_at;
	double answered_at; /* or when there was nothing to ask */
};

/* Queues the next piece of the answer, and shortens the pause. The queue must just have been
 * emptied. */
void lost_runs_search(struct lost_runs *lost, struct ledger *ledger, struct pause *pause);
void lost_runs_abandon(struct lost_runs *lost);

#endif
