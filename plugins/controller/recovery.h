/*
 * Finds, in slurmdbd, runs that may not have reached the ledger.
 *
 * The question is put by sacct, in a process of its own. It shares no connection, mutex or plugin
 * with slurmctld, so a slow answer cannot hold up Slurm's own records, and a stop just ends it.
 */
#ifndef SLEDGER_CONTROLLER_RECOVERY_H
#define SLEDGER_CONTROLLER_RECOVERY_H

#include "common/model/entry.h"

/* False while Slurm has records queued for slurmdbd, since a question would overtake them. */
bool recovery_may_search(void);

/* A run as slurmdbd has it, not yet priced. Its texts last until the visit returns. */
struct recovered_run {
	struct entry charge;
	struct resources held;
	struct entry_detail detail;
	int64_t limit_s; /* 0 for none */
	bool node_failed;
};

/* Asks for the runs that ended from `from` to `to`. NULL, with a fault, if sacct cannot start. */
struct search *search_start(const char *cluster, time_t from, time_t to, struct fault *fault);

enum search_state { SEARCH_WAITING, SEARCH_READING, SEARCH_DONE, SEARCH_FAILED };

/* Visits the runs in the next piece of the answer, if there is one. It never waits. */
enum search_state search_continue(struct search *search,
				  void (*visit)(struct recovered_run *run, void *context),
				  void *context);

/* Ends sacct if it still runs. Accepts NULL. */
void search_destroy(struct search *search);

#endif
