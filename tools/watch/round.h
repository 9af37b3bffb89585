/*
 * One round of watching a Slurm that has none of our plugins. It does from outside what
 * jobcomp/sledger does from inside: it records the accounts and the prices, charges the runs that
 * have ended, and publishes a view of the live jobs. It changes nothing in Slurm.
 *
 * A round keeps nothing in memory for the next, so it may be ended at any moment.
 */
#ifndef SLEDGER_WATCH_ROUND_H
#define SLEDGER_WATCH_ROUND_H

#include "tools/commands/support/site.h"

/*
 * Succeeds, and does nothing, where slurmctld keeps the ledger itself. If Slurm does not answer, it
 * fails, and the view keeps the jobs that it had and has the cause for `check`.
 */
bool watch_round(const struct site *site, struct fault *fault);

#endif
