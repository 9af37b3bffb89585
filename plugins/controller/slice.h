/* Work on many jobs goes in slices, each a short hold of slurmctld's job lock. */
#ifndef SLEDGER_CONTROLLER_SLICE_H
#define SLEDGER_CONTROLLER_SLICE_H

#include "common/base/clock.h"
#include "plugins/controller/slurm.h"

static const double SLICE_S = 0.00025;
static const double SLICE_GAP_S = 0.00005;

/* What stock's code needs to change a job's priority or usage. */
static const slurmctld_lock_t PRIORITY_LOCKS = { .job = WRITE_LOCK,
						 .node = READ_LOCK,
						 .part = READ_LOCK };

/* Records are fetched this many at a time, so that their cache misses overlap. */
enum { HANDFUL = 32 };

/* Returns how many it took: fewer than a handful only at the list's end. */
static inline size_t slice_take(list_cursor *cursor, const job_record_t *records[HANDFUL],
				void (*prefetch)(const job_record_t *record))
{
	size_t count;

	for (count = 0; count < HANDFUL && (records[count] = list_next(cursor)); count++)
		prefetch(records[count]);
	return count;
}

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
