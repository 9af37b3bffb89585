/* Why a pending job's priority is as low as it is, in its owner's terms. */
#ifndef SLEDGER_REPORT_PRIORITY_CAUSES_H
#define SLEDGER_REPORT_PRIORITY_CAUSES_H

#include "tools/commands/support/access.h"

/*
 * Sets "causes", largest first, each with its "kind", the "hours" by which it puts the job back,
 * and a "text". With order = turn, "hours_gained" less all those hours is the job's standing.
 * Also sets "factor", "wallet", the counts of jobs ahead, and what the reader may see of the
 * wallet. The job is one of the snapshot's pending ones.
 */
void priority_causes_put(json_object *result, const struct snapshot *snapshot,
			 const struct access *access, const struct wallets *wallets,
			 const struct job *job);

/* Adds the few that matter to the notes, once the result has the job's "place" from squeue. */
void priority_causes_tell(json_object *result);

#endif
