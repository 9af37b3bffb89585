/*
 * The ledger's list of our holds, by which the next controller knows them. Slurm saves its jobs
 * only every few seconds, so a crash can bring back a hold that we had lifted. Such a hold stays on
 * the list for a minute, or it would be taken for an administrator's.
 */
#ifndef SLEDGER_CONTROLLER_SAVED_HOLDS_H
#define SLEDGER_CONTROLLER_SAVED_HOLDS_H

#include "common/ledger/control.h"
#include "plugins/controller/job_table.h"

struct saved_holds {
	hold_vec list;
	uint64_t hash; /* of the holds that were in force at the last commit */
};

void saved_holds_load(struct saved_holds *saved, struct ledger *ledger, struct job_table *table);
uint64_t saved_holds_hash(const struct job_table *table);

/* The caller sets `hash` once this is committed. */
void saved_holds_save(struct saved_holds *saved, struct ledger *ledger,
		      const struct job_table *table);

#endif
