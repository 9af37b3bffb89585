/* The holds that we place when an allocation runs out, and how we tell them from others'. */
#ifndef SLEDGER_CONTROLLER_HOLDS_H
#define SLEDGER_CONTROLLER_HOLDS_H

#include "plugins/controller/ctld.h"

/* The label of a new job that waits for the refresher's word. */
#define HOLD_UNDECIDED "checking the allocation"

/* Slurm drops our label in several places, so we also remember the jobs. */
static inline bool hold_is_ours(const struct job_facts *facts, bool is_remembered)
{
	return facts->is_held_for_none && (is_remembered || facts->label);
}

#endif
