/* One resource of one pool in a pass: what is free now and later, less the reservations. */
#ifndef SLEDGER_SIMULATE_PLAN_H
#define SLEDGER_SIMULATE_PLAN_H

#include "tools/simulate/timeline.h"

/* Now, and each start or end of a reservation. Between two of them, more only comes free. */
struct plan_step {
	int64_t when;
	int64_t reserved; /* from then on */
	int64_t free;	  /* at that moment */
};

/* Starts zeroed, but for `free`. */
struct plan {
	int64_t now, free;
	struct timeline limits; /* when the running jobs are expected to end */
	VEC(struct plan_step) steps;
};

/* Forgets the reservations. */
void plan_begin(struct plan *plan, int64_t now);

/* How long a job can have so much from now without delaying a reservation; 0 if not at all. */
int64_t plan_longest(const struct plan *plan, int64_t amount);

void plan_start(struct plan *plan, uint32_t job, int64_t amount, int64_t limit_s);
void plan_end(struct plan *plan, uint32_t job, int64_t amount, int64_t limit_end);

/* The first start, at `from` or later, that delays no reservation. */
int64_t plan_earliest(const struct plan *plan, int64_t amount, int64_t from, int64_t limit_s);
void plan_reserve(struct plan *plan, int64_t amount, int64_t start, int64_t limit_s);

void plan_free(struct plan *plan);

#endif
