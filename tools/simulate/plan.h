/* The scheduler's plan in one pass: the cores that are free now and later, less its reservations.
 */
#ifndef SLEDGER_SIMULATE_PLAN_H
#define SLEDGER_SIMULATE_PLAN_H

#include "tools/simulate/timeline.h"

/* Starts zeroed, but for `free_cores`. */
struct plan {
	int64_t now, free_cores;
	struct timeline limits; /* when the running jobs are expected to end */

	/* Now, and each start or end of a reservation. Between two of them, cores only come free.
	 */
	VEC(struct plan_step {
		int64_t when;
		int64_t reserved;   /* from then on */
		int64_t free_cores; /* at that moment */
	}) steps;
};

/* Forgets the reservations. */
void plan_begin(struct plan *plan, int64_t now);

/* How long a job of that size can run from now without delaying a reservation; 0 if not at all. */
int64_t plan_longest(const struct plan *plan, int64_t cores);

void plan_start(struct plan *plan, uint32_t job, uint32_t cores, int64_t limit_s);

/* At the earliest time that delays no other. */
void plan_reserve(struct plan *plan, int64_t cores, int64_t limit_s);

void plan_free(struct plan *plan);

#endif
