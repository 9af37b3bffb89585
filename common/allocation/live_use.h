/*
 * What the ledger does not have yet: running jobs' use so far, charges on their way to it, and
 * payments. A running job counts exactly as the charge would that ended it now, so no figure jumps
 * when it does end. For example, a job of 10 SU an hour that began at 22:00 has, at 03:00, used 20
 * yesterday and 30 today.
 *
 * The controller cannot read the ledger at each refresh. When it does, it books only what running
 * jobs used before each balance's `since_day`. All later use is a plain addition to `used`, which
 * it makes afresh on a copy. That is the only cache of the books.
 */
#ifndef SLEDGER_ALLOCATION_LIVE_USE_H
#define SLEDGER_ALLOCATION_LIVE_USE_H

#include "common/allocation/allocation.h"

/* The entry borrows its names from the tree, the units and `spans`. */
struct run_so_far {
	struct entry entry;
	struct spans_text spans;
};

/* The charge that would end a job under way now. False if it is not, or its unit is unknown. */
bool job_as_charge(struct run_so_far *run, const struct job *job, const struct tree *tree,
		   const struct unit_list *units, time_t now);

/* These two are for allocations that have been planned, and are yet to be finished. */
void allocations_add_charge(struct allocations *all, const struct entry *charge);

/* Unless `wholly`, only what balances_add_running() will not count. */
void allocations_add_running(struct allocations *all, const job_vec *jobs, time_t now, bool wholly);

/* The rest are for finished allocations. `balances` is theirs, or a copy. */
void balances_add_charge(const struct allocations *all, struct balance *balances,
			 const struct entry *charge);
void balances_add_running(const struct allocations *all, struct balance *balances,
			  const job_vec *jobs, time_t now);

/* What a job will spend, evenly over its time. */
struct claim {
	uint32_t association;
	uint8_t unit;
	unit_set other_units; /* of its other partitions; it needs the same worth in each */
	micro_su amount;
	time_t start;
	int64_t seconds;
};

/* A pending job's whole payment, or what one under way has not spent. */
struct claim claim_of_job(const struct job *job, time_t now);

/* Adds the claim's amount to `paid`, wherever it begins before today's grants end. */
void balances_add_paid(const struct allocations *all, struct balance *balances, struct claim claim);

/* Adds what the job has paid and not spent, or waits to pay. */
void balances_add_payment(const struct allocations *all, struct balance *balances,
			  const struct job *job, time_t now);

/* The same for each of the jobs that is pending. */
void balances_add_queue(const struct allocations *all, struct balance *balances,
			const job_vec *jobs, time_t now);

#endif
