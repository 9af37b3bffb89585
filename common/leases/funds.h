/*
 * What this cluster may spend: admission, and where a budget is shared, the leases of leases.h.
 * With one cluster, each function here only calls its namesake in common/allocation/admission.h.
 */
#ifndef SLEDGER_LEASES_FUNDS_H
#define SLEDGER_LEASES_FUNDS_H

#include "common/allocation/admission.h"

/* What else a claim must respect where the budget is shared. Each has the ones before it. */
enum lease_test {
	BY_WHOLE_BUDGET, /* other clusters' firm leases */
	BY_OWN_LEASE,
	BY_ALL_LEASES,
};

struct funds *funds_create(const struct allocations *all, const struct balance *balances);
struct funds *funds_copy(const struct funds *funds);
void funds_destroy(struct funds *funds);
void funds_bound_work(struct funds *funds);

void funds_take(struct funds *funds, struct claim claim);
void funds_give_back(struct funds *funds, struct claim claim);

/* Takes what each job under way has yet to spend. The balances have its use so far. */
void funds_take_running(struct funds *funds, const job_vec *jobs, time_t now);

struct binding_limit funds_binding_limit(struct funds *funds, struct claim claim,
					 enum lease_test test);

time_t funds_even_until(const struct funds *funds, struct claim claim);

/* By the whole budget. If that could pay the claim and a lease cannot yet, the lease is named. */
struct spendable funds_spendable(struct funds *funds, struct claim claim);

/*
 * The longest time, in whole minutes and less than the claim's, for which the whole budget could
 * pay at the claim's rate; or 0. No time costs less than `least`.
 */
int64_t funds_longest_fit(struct funds *funds, struct claim claim, micro_su least);

/* The rest are for a shared budget. */

/* The limit at which other clusters' loose leases keep the claim from fitting, if any does. */
struct binding_limit funds_lease_to_recall(struct funds *funds, struct claim claim);

micro_su funds_lease_left(const struct funds *funds, size_t unit, uint32_t holder);

/* Can this very position stop jobs? If it limits them today, sets what no cluster has yet. */
bool funds_stop(const struct funds *funds, size_t unit, uint32_t position, micro_su *free_today);

#endif
