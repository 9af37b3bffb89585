/* Slurm's reason for a job's wait in plain words, and what its owner can do about it. */
#ifndef SLEDGER_REPORT_WAIT_REASON_H
#define SLEDGER_REPORT_WAIT_REASON_H

#include <json.h>

#include "tools/slurm/squeue.h"

/*
 * Sets "reason", "reason_kind", "slurm_reason", "advice", "place" and "expected_start", and puts
 * them in a sentence before the other notes. `result` has what explain found in the ledger.
 */
void wait_reason_put(json_object *result, const struct waiting_job *job);

#endif
