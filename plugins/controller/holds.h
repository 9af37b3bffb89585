/* The holds that we place when an allocation runs out, and how we tell them from others'. */
#ifndef SLEDGER_CONTROLLER_HOLDS_H
#define SLEDGER_CONTROLLER_HOLDS_H

#include "plugins/controller/session.h"

/* Sets the reason that squeue prints. The priority is the caller's to set. */
void holds_label(job_record_t *job, const char *why);

/* The label of a new job that waits for the refresher's word. */
#define HOLD_UNDECIDED "checking the allocation"

bool holds_has_label(const job_record_t *job, const char *why);

/*
 * Slurm drops our label in several places, so we also remember the jobs. An administrator's or
 * owner's hold shows by its flag or its reason.
 */
bool holds_is_ours(const job_record_t *job, bool remembered);

/* Under the job write lock. Each returns whether it changed the job. */
bool holds_place(job_record_t *job, const char *why);
void holds_lift(job_record_t *job);

#endif
