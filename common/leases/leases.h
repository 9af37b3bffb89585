/*
 * Leases: how clusters share one budget without waiting for each other.
 *
 * A cluster admits a job only if it fits in its own lease, and also in the whole budget with every
 * other cluster's lease taken out. It raises a lease by publishing it first and reading the others'
 * after, and lowers one by ceasing to use it first and publishing after. So whichever cluster read
 * last has allowed for all that the others can spend, and together they never overdraw, however
 * old any one's knowledge is. How much each asks for matters only to how soon a job starts.
 *
 * A lease has no date, so it is set aside on the days on which this cluster's jobs run. That covers
 * later days too, unless money changes its worth on the way there: with a stop above 100%, or with
 * a carry-over.
 *
 * For example, astro has 1,000, east has a lease of 300 and west one of 500. East admits a job of
 * 250, whether or not it can reach west. For a job of 400 it first raises its lease to 400. A job
 * of 600 waits until west has given back 100.
 */
#ifndef SLEDGER_LEASES_LEASES_H
#define SLEDGER_LEASES_LEASES_H

#include "common/leases/funds.h"

/* The parts of a shared budget that the clusters may spend, at one position of the balances. */
struct lease {
	micro_su own, spent; /* this cluster's, and what it has been charged since */

	/* Other clusters'. */
	micro_su firm;	  /* that their jobs have, or that cannot be had back */
	micro_su loose;	  /* the rest */
	micro_su paid;	  /* by their jobs */
	bool is_recalled; /* one of them needs the loose leases from here down */
};

/* Whose lease a job draws on: its member's if that has a cap, and otherwise its account's. */
uint32_t lease_holder(const struct allocations *all, size_t unit, uint32_t association);

/*
 * A copy of the leases, to be freed, in which other clusters' are summed over all at or below each
 * position, and what has been spent is at its holder.
 */
struct lease *leases_sum(const struct allocations *all);

/* These two do nothing unless the budget is shared. */
void leases_add_charge(struct allocations *all, const struct entry *charge);
void balances_add_paid_elsewhere(const struct allocations *all, struct balance *balances);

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

/* `uses` runs parallel to the balances. `funds` has the admitted jobs, and `wanted_funds` those
 * that want a lease too. */
void leases_find_uses(struct lease_use *uses, const struct allocations *all, const job_vec *jobs,
		      const struct funds *funds, const struct funds *wanted_funds);

/*
 * What to add to a lease, which is negative to give some back. Beyond what its jobs want, each of
 * the clusters keeps about half of an even part, to go on with when it is cut off.
 */
micro_su lease_change(const struct lease_use *use, int64_t clusters);

#endif
