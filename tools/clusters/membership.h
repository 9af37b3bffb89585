/* Joining a shared budget, leaving it, and releasing a cluster that has gone. Each takes the
 * exchange's lock. */
#ifndef SLEDGER_CLUSTERS_MEMBERSHIP_H
#define SLEDGER_CLUSTERS_MEMBERSHIP_H

#include "tools/clusters/exchange.h"

struct joining {
	/* For the caller to set. */
	const char *author;
	bool dry_run;
	bool adds;  /* a grant that both sides have counts twice */
	bool force; /* although some setting differs */

	/* The outcome. */
	entry_vec grants;    /* ours that the shared budget has not had; to be released */
	VEC(bool) are_alike; /* parallel to those: the shared budget has one just like it; to be
				freed */
	int64_t shared_grants, shared_entries, own_entries;
	struct names clusters, differences; /* to be freed */
};

bool membership_join(struct exchange *exchange, struct ledger *ledger, struct joining *joining,
		     struct fault *fault);

/* With `force` it leaves although the database cannot be reached. Sets `has_told` if it could. */
bool membership_leave(struct exchange *exchange, struct ledger *ledger, bool force, bool *has_told,
		      struct fault *fault);

/* With `force`, also one that has been heard from lately. Sets the leases that it had, to be freed.
 */
bool membership_release(struct exchange *exchange, const char *cluster, bool force,
			lease_vec *leases, struct fault *fault);

#endif
