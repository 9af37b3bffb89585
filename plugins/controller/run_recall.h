/* Squares the runs that Slurm has under way at our start with those that have been charged. */
#ifndef SLEDGER_CONTROLLER_RUN_RECALL_H
#define SLEDGER_CONTROLLER_RUN_RECALL_H

#include "plugins/controller/job_table.h"

/* In a transaction. `unsaved` has the charges that are still on their way to the ledger. */
void runs_recall(struct ledger *ledger, struct job_table *table, const entry_vec *unsaved);

#endif
