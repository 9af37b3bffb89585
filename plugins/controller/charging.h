/*
 * Charges a job's latest run, once, whether the end hook tells of it or a search finds it. A repeat
 * still goes to the ledger, which only takes note of it.
 */
#ifndef SLEDGER_CONTROLLER_CHARGING_H
#define SLEDGER_CONTROLLER_CHARGING_H

#include "plugins/controller/pricing.h"
#include "plugins/controller/session.h"

/* Needs Slurm's locks and the borrowed prices. Returns what that does to the job's money. */
struct money_change charge_run(struct session *session, const struct prices *prices,
			       const struct seen_job *seen, bool has_just_ended);

#endif
