/*
 * Leases: how clusters share one budget without waiting for each other.
 *
 * A cluster admits a job only if it fits in its own lease, and also in the whole budget with every
 * other cluster's lease taken out. It raises a lease by publishing it first and reading the others'
 * after, and lowers one by ceasing to use it first and publishing after. So whichever cluster read
 * last has allowed for all that the others can spend, and together they never overdraw, however
 * old any one's knowledge is. How much each asks for matters only to how soon a job starts.
 */
#ifndef SLEDGER_LEASES_LEASES_H
#define SLEDGER_LEASES_LEASES_H

#include "common/allocation/admission.h"

/* What this cluster's jobs make of one holder's lease. */
struct lease_use {
	micro_su spare; /* what is left of it; below zero if running jobs have outgrown it */
	micro_su committed,
		paid;	 /* the whole payments of admitted and running jobs, and those made here */
	micro_su wanted; /* by jobs that the whole budget could pay for */
	micro_su share;	 /* this holder's part of what no job on any cluster has or wants */
	bool is_needed;	 /* some limit above it can stop jobs */
	bool recalls;	 /* other clusters' loose leases from here down keep a job waiting */
};

/* `uses` runs parallel to the balances. `room` has the admitted jobs, and `wanted_room` those that
 * want a lease too. */
void leases_find_uses(struct lease_use *uses, const struct allocations *all, const job_vec *jobs,
		      const struct admission *admission, const struct admission *wanted_admission);

/*
 * What to add to a lease, which is negative to give some back. Beyond what its jobs want, each of
 * the clusters keeps about half of an even part, to go on with when it is cut off.
 */
micro_su lease_change(const struct lease_use *use, int64_t clusters);

#endif
