/* What the submit hooks know, as of the last refresh and the jobs that have come since. */
#ifndef SLEDGER_CONTROLLER_DESK_H
#define SLEDGER_CONTROLLER_DESK_H

#include "common/model/outlook.h"

/* Arrays run parallel to the tree, which is NULL until the first refresh. */
struct desk {
	const struct tree *tree;
	struct balance *balances;
	micro_su *room;
	micro_su *admitted; /* by the hooks since; `room` is after that */
	struct tail *tails;
	struct period period;
	uint64_t submissions; /* placed so far, at this desk and all before it */
};

/* `submissions` is the count of the desk in use when the outlook's scan began. */
struct desk desk_create(const struct tree *tree, const struct outlook *outlook,
			struct period period, uint64_t submissions);

/* Takes over the jobs that came to the old desk during the refresh. */
void desk_succeed(struct desk *desk, const struct desk *old);

void desk_free(struct desk *desk);

/* The position of Slurm's association, or NOWHERE. */
uint32_t desk_find(const struct desk *desk, uint32_t association_id);

/* Returns the factor of a job at the tail of its wallets. The next goes behind it. */
double desk_place(struct desk *desk, const struct policy *policy, uint32_t association,
		  micro_su payment);

void desk_pay(struct desk *desk, uint32_t association, micro_su payment);

/* Takes the payment from the room at every level, if it fits. */
bool desk_admit(struct desk *desk, uint32_t association, micro_su payment);

#endif
