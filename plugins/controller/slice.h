/* Work on many jobs goes in slices, each a short hold of slurmctld's job lock. */
#ifndef SLEDGER_CONTROLLER_SLICE_H
#define SLEDGER_CONTROLLER_SLICE_H

#include <stdbool.h>

#include "common/base/clock.h"

/* After each, one of Slurm's schedulers may keep the lock for seconds, so they must not be many. */
static const double SLICE_S = 0.0006;
static const double SLICE_GAP_S = 0.00005;

static inline bool slice_has_time(double since)
{
	return clock_seconds() - since < SLICE_S;
}

/* Without a pause we would take the lock again before a waiting thread woke. */
static inline void slice_pause(void)
{
	clock_pause(SLICE_GAP_S);
}

#endif
