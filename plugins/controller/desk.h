/* What the submit hooks know, as of the last refresh and the jobs that have come since. */
#ifndef SLEDGER_CONTROLLER_DESK_H
#define SLEDGER_CONTROLLER_DESK_H

#include "common/model/ranking.h"

/* Arrays run parallel to the tree, which is NULL until the first refresh. */
struct desk {
	const struct tree *tree;
	struct allocations *allocations;
	struct room *room, *unpaid_room; /* as the ranking has them */
	struct tail *tails;
	uint64_t submissions; /* placed so far, at this desk and all before it */
	bool any_demoted, admits_none;
};

/* What a hook has done to an association's money. Either amount may be negative. */
struct desk_change {
	uint32_t association_id;
	struct claim claim; /* for its unit and time */
	micro_su paid, admitted;
};

/* `submissions` is the count of the desk in use when the ranking's scan began. */
struct desk desk_create(const struct allocations *booked, const struct ranking *ranking,
			uint64_t submissions);

/* Takes over the places of the jobs that came to the old desk during the refresh. */
void desk_succeed(struct desk *desk, const struct desk *old);

void desk_free(struct desk *desk);

/* The position of Slurm's association, or else of the account, which may be NULL; or NOWHERE. */
uint32_t desk_find(const struct desk *desk, uint32_t association_id, const char *account);

/* Returns the factor of a job at the tail of its wallets. The next goes behind it. */
double desk_place(struct desk *desk, const struct policy *policy, const struct job *job);

bool desk_is_demoted(const struct desk *desk, const struct job *job);
bool desk_has_room(const struct desk *desk, struct claim claim);
void desk_apply(struct desk *desk, struct desk_change change);

#endif
