/* What the running jobs take of the machine, and what one pass has reserved for waiting ones. */
#ifndef SLEDGER_SIMULATE_OCCUPANCY_H
#define SLEDGER_SIMULATE_OCCUPANCY_H

#include "tools/simulate/workload.h"

struct occupancy *occupancy_create(const struct workload *workload);
void occupancy_destroy(struct occupancy *occupancy);

/* Begins a pass, and forgets the reservations. */
void occupancy_begin(struct occupancy *occupancy, int64_t now);

/* No job of more CPUs than this can start in the partition now. */
int64_t occupancy_free_cpus(const struct occupancy *occupancy, uint32_t partition);

/*
 * How long a job with that need can run from now without delaying a reservation. It is 0 if not
 * even for `least_s`.
 */
int64_t occupancy_longest(struct occupancy *occupancy, uint32_t need, int64_t least_s);

/* Is there room for it now, if the reservations are left aside? */
bool occupancy_has_room(struct occupancy *occupancy, uint32_t need);

void occupancy_start(struct occupancy *occupancy, uint32_t job);
void occupancy_end(struct occupancy *occupancy, uint32_t job, int64_t started);

/* At the earliest time that delays no other reservation. */
void occupancy_reserve(struct occupancy *occupancy, uint32_t job);

#endif
