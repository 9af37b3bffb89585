/*
 * Room: what is left for jobs, from now on, before each limit is reached.
 *
 * A job is judged as if it ran from its earliest start to its time limit. So it can be paid for by
 * a grant that has yet to begin, and not by one that will have ended. It fits if, with it, no
 * account or cap above it is any further short than without it.
 */
#ifndef SLEDGER_ALLOCATION_ADMISSION_H
#define SLEDGER_ALLOCATION_ADMISSION_H

#include "common/allocation/allocation.h"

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

/* `balances` are those of the allocations, with any use since they were finished. */
struct admission *admission_create(const struct allocations *all, const struct balance *balances);
struct admission *admission_copy(const struct admission *admission);
void admission_destroy(struct admission *admission);

void admission_take(struct admission *admission, struct claim claim);

static inline void admission_give_back(struct admission *admission, struct claim claim)
{
	claim.amount = -claim.amount;
	admission_take(admission, claim);
}

struct binding_limit {
	uint32_t position; /* of the account or member that cannot pay; NOWHERE if the claim fits */
	size_t unit;
	bool is_later;	   /* it would reach past today's stretch */
	bool awaits_lease; /* the whole budget could pay, and this is where a lease is short */
	bool is_ungranted; /* for some of the job's time, nobody from there up has a grant */
};

/* What else a claim must respect where the budget is shared. Each has the ones before it. */
enum lease_test {
	BY_WHOLE_BUDGET, /* other clusters' firm leases */
	BY_OWN_LEASE,
	BY_ALL_LEASES,
};

/* A claim of nothing always fits. The room is as it was afterwards. */
struct binding_limit admission_binding_limit(struct admission *admission, struct claim claim,
					     enum lease_test test);

/* The ceiling at which other clusters' loose leases keep the claim from fitting, or NOWHERE. */
struct binding_limit admission_lease_to_recall(struct admission *admission, struct claim claim);

/* For what a running job has used so far, which the balances have already. */
void admission_spend_lease(struct admission *admission, size_t unit, uint32_t association,
			   micro_su amount);
micro_su admission_lease_left(const struct admission *admission, size_t unit, uint32_t holder);

/* Can this very position stop jobs? If it limits them today, sets what no cluster's jobs have yet.
 */
bool admission_stops(const struct admission *admission, size_t unit, uint32_t position,
		     micro_su *free_today);

/* Such as "more than astro has left in 2026Q4". To be freed. */
char *binding_limit_text(const struct allocations *all, struct binding_limit lack);

#endif
