/* The allocation view: what each association was granted, has used and holds in one period. */
#ifndef SLEDGER_MODEL_ALLOCATION_H
#define SLEDGER_MODEL_ALLOCATION_H

#include "common/model/entry.h"
#include "common/model/job.h"
#include "common/model/tree.h"

struct balance {
	micro_su allocation; /* `carried` included */
	micro_su carried;
	micro_su used, held;
	micro_su held_running; /* the part of `held` that is for jobs under way */
	micro_su waiting; /* what jobs that wait for an allocation would pay; no part of `held` */
	bool limited;
};

/* Arrays of balances run parallel to the tree. These add to the payer alone. */
void allocation_add_charge(struct balance *balances, const struct tree *tree, struct period period,
			   const struct entry *charge);
void allocation_add_jobs(struct balance *balances, const struct policy *policy,
			 struct period period, const job_vec *jobs, time_t now);

/* Counts each association's use and payments toward all above it. Call it once. */
void allocation_roll_up(struct balance *balances, const struct tree *tree);

/* Brings what is left of the rolled-up `previous` period into `next`. */
void allocation_carry(struct balance *next, const struct balance *previous, const struct tree *tree,
		      const struct policy *policy);

static inline micro_su balance_available(const struct balance *balance)
{
	return money_add(balance->allocation - balance->used, -balance->held);
}

/* The limited account at or above `association` with the least available, or NOWHERE. */
uint32_t allocation_tightest(const struct balance *balances, const struct tree *tree,
			     uint32_t association);

/* The nearest account at or above `association` that has used its allocation, or NOWHERE. */
uint32_t allocation_exhausted(const struct balance *balances, const struct tree *tree,
			      uint32_t association);

/* Sets `room`, what each account has left for jobs that have yet to start. */
void allocation_room(micro_su *room, const struct balance *balances, const struct tree *tree);

/* Takes `payment`, which may be negative, from the room at every level. */
void allocation_take(micro_su *room, const struct tree *tree, uint32_t association,
		     micro_su payment);

/* Would that leave no limited account at or above `association` below zero? */
bool allocation_fits(const micro_su *room, const struct balance *balances, const struct tree *tree,
		     uint32_t association, micro_su payment);

/* Takes it only if it fits. A job that costs nothing always does. */
bool allocation_admit(micro_su *room, const struct balance *balances, const struct tree *tree,
		      uint32_t association, micro_su payment);

#endif
