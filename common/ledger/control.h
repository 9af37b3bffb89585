/*
 * What only slurmctld does to a ledger.
 *
 * Each controller that takes charge claims the ledger by raising its epoch, and each of its writes
 * checks that the epoch is still its own. So one that has been replaced can commit nothing.
 */
#ifndef SLEDGER_LEDGER_CONTROL_H
#define SLEDGER_LEDGER_CONTROL_H

#include "common/allocation/entry.h"
#include "common/allocation/job.h"
#include "common/ledger/ledger.h"

/* In a transaction of its own. The epoch goes above `epoch` too, in case an old copy was put back.
 */
bool ledger_claim(struct ledger *ledger, int64_t epoch, time_t now, struct ledger_state *state,
		  struct fault *fault);

/* Begins a write that fails unless the epoch is this one. False if another has claimed it since. */
bool ledger_begin_claimed(struct ledger *ledger, int64_t epoch);

/* Returns how many of them were new, and had been recovered. `whole_until` may be 0. */
size_t ledger_add_charges(struct ledger *ledger, const struct entry *charges, size_t count,
			  time_t whole_until);

/* Has any cap or account's ladder ever been set? */
bool ledger_may_stop_jobs(struct ledger *ledger);

/* Runs that began earlier have been held against their payments. 0 before the first claim. */
time_t ledger_runs_judged_until(struct ledger *ledger);
void ledger_note_runs_judged(struct ledger *ledger, time_t until);

#endif
