/*
 * slurmdbd's record of runs, as the controller asks for it. As with ctld.h, plugins/slurm has these
 * functions for the real one, and test/standin for the stand-in. They take what locks they need.
 */
#ifndef SLEDGER_CONTROLLER_RUN_SEARCH_H
#define SLEDGER_CONTROLLER_RUN_SEARCH_H

#include "common/base/fault.h"
#include "common/pricing/sacct_job.h"

/* False while Slurm has records queued for slurmdbd, since a question would overtake them. */
bool run_search_may_start(void);

/* Asks for the jobs that ran from `from` to `to`. NULL, with a fault, if that cannot start. */
struct run_search *run_search_start(const char *cluster, time_t from, time_t to,
				    struct fault *fault);

/* Readable when there is more of the answer; or -1. */
int run_search_descriptor(const struct run_search *search);

enum answer_state { ANSWER_AWAITED, ANSWER_ARRIVING, ANSWER_COMPLETE, ANSWER_FAILED };

/* Visits the rows in the next piece of the answer, if there is one. It never waits. */
enum answer_state run_search_continue(struct run_search *search,
				      void (*visit)(const struct sacct_job *job, void *context),
				      void *context);

/* Accepts NULL, and one that is still under way. */
void run_search_destroy(struct run_search *search);

#endif
