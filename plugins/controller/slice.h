/* Work on many jobs goes in slices, each a short hold of slurmctld's job lock. */
#ifndef SLEDGER_CONTROLLER_SLICE_H
#define SLEDGER_CONTROLLER_SLICE_H

#include <stdbool.h>

#include "common/base/clock.h"

/* Records are fetched this many at a time, so that their cache misses overlap. */
enum { HANDFUL = 32 };

static inline bool slice_has_time(double since)
{
	return clock_seconds() - since < 0.00025;
}

/* Without a pause we would take the lock again before a waiting thread woke. */
static inline void slice_pause(void)
{
	clock_pause(0.00005);
}

#endif
