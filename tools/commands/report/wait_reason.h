/* Slurm's reason for a job's wait in plain words, and what its owner can do about it. */
#ifndef SLEDGER_REPORT_WAIT_REASON_H
#define SLEDGER_REPORT_WAIT_REASON_H

#include <json.h>

#include "tools/slurm/squeue.h"

/*
 * Sets "reason", "reason_kind", "slurm_reason", "place" and "expected_start". It also sets
 * "remedy", a sentence; "command", which can be run as it stands, or null; and "advice", which is
 * both. `result` has what explain found in the ledger.
 */
void wait_reason_put(json_object *result, const struct waiting_job *job);

/* Puts all that into a sentence before the other notes. */
void wait_reason_tell(json_object *result, const struct waiting_job *job);

/* Would a higher priority make the job start sooner? */
bool wait_reason_is_priority(json_object *result);

#endif
