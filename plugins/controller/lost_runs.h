/*
 * Closes the charge queue's gap from slurmdbd's record of runs. The ledger ignores a run that it
 * has, so it does no harm to ask too often, and a search that fails is simply made again.
 */
#ifndef SLEDGER_CONTROLLER_LOST_RUNS_H
#define SLEDGER_CONTROLLER_LOST_RUNS_H

#include "plugins/controller/session.h"

/* The writer's own. */
struct lost_runs {
	struct session *session;
	struct ledger *ledger; /* the writer's, once it has been claimed */
	time_t first_served;   /* nothing before it is ours to charge */
	struct search *search;
	time_t to; /* where that search ends */
	bool is_last, is_answered;
	double retry_at, asked_at;
	double answered_at; /* or when there was nothing to ask */
};

/* Queues the next piece of the answer, and shortens the pause. The queue must just have been
 * emptied. */
void lost_runs_search(struct lost_runs *lost, struct pause *pause);
void lost_runs_abandon(struct lost_runs *lost);

#endif
