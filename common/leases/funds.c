#include "common/leases/funds.h"

#include "common/leases/leases.h"

struct funds {
	const struct allocations *all; /* which the admission keeps */
	struct admission *admission;

	/* Parallel to the balances, and NULL unless the budget is shared. */
	micro_su *left;		     /* of this cluster's leases */
	micro_su *firm, *all_leased; /* by other clusters, at or below each position */
};

static void take_leases(struct funds *funds)
{
	size_t size = allocations_size(funds->all);
	struct lease *sums = leases_sum(funds->all);

	funds->left = NEW(micro_su, size);
	funds->firm = NEW(micro_su, size);
	funds->all_leased = NEW(micro_su, size);
	for (size_t i = 0; i < size; i++) {
		funds->left[i] = sums[i].own - sums[i].spent;
		funds->firm[i] = sums[i].firm;
		funds->all_leased[i] = money_add(sums[i].firm, sums[i].loose);
	}
	free(sums);
}

struct funds *funds_create(const struct allocations *all, const struct balance *balances)
{
	struct funds *funds = NEW(struct funds, 1);

	funds->all = all;
	funds->admission = admission_create(all, balances);
	if (all->leases)
		take_leases(funds);
	return funds;
}

struct funds *funds_copy(const struct funds *funds)
{
	struct funds *copy = NEW(struct funds, 1);
	size_t size = allocations_size(funds->all);

	copy->all = funds->all;
	copy->admission = admission_copy(funds->admission);
	if (funds->left) {
		copy->left = memory_copy(funds->left, size, sizeof(micro_su));
		copy->firm = memory_copy(funds->firm, size, sizeof(micro_su));
		copy->all_leased = memory_copy(funds->all_leased, size, sizeof(micro_su));
	}
	return copy;
}

void funds_destroy(struct funds *funds)
{
	if (!funds)
		return;
	admission_destroy(funds->admission);
	free(funds->left);
	free(funds->firm);
	free(funds->all_leased);
	free(funds);
}

void funds_bound_work(struct funds *funds)
{
	admission_bound_work(funds->admission);
}

micro_su funds_lease_left(const struct funds *funds, size_t unit, uint32_t holder)
{
	return funds->left[allocation_at(funds->all, unit, holder)];
}

static void spend_lease(struct funds *funds, struct claim claim)
{
	const struct unit_list *units = &funds->all->policy.units;

	for (size_t unit = 0; funds->left && unit < units->count; unit++) {
		uint32_t holder = lease_holder(funds->all, unit, claim.association);
		micro_su *left = &funds->left[allocation_at(funds->all, unit, holder)];

		*left = money_add(*left, -claim_amount_in(units, &claim, unit));
	}
}

void funds_take(struct funds *funds, struct claim claim)
{
	admission_take(funds->admission, claim);
	spend_lease(funds, claim);
}

void funds_give_back(struct funds *funds, struct claim claim)
{
	claim.amount = -claim.amount;
	funds_take(funds, claim);
}

void funds_take_running(struct funds *funds, const job_vec *jobs, time_t now)
{
	VEC_EACH (job, *jobs) {
		if (!job_is_under_way(job))
			continue;
		funds_take(funds, claim_of_job(job, now));
		spend_lease(funds, (struct claim){ .association = job->association,
						   .unit = job->unit,
						   .amount = job_spent(job, now) });
	}
}

static struct binding_limit find_short_lease(const struct funds *funds, struct claim claim)
{
	const struct unit_list *units = &funds->all->policy.units;

	for (size_t unit = 0; unit < units->count; unit++) {
		uint32_t holder = lease_holder(funds->all, unit, claim.association);
		micro_su amount = claim_amount_in(units, &claim, unit);

		if (amount && amount > funds_lease_left(funds, unit, holder) &&
		    admission_meets_limit(funds->admission, claim, unit))
			return (struct binding_limit){ .position = holder,
						       .unit = unit,
						       .kind = LIMIT_OF_LEASE };
	}
	return NOTHING_BINDS;
}

struct binding_limit funds_lease_to_recall(struct funds *funds, struct claim claim)
{
	struct binding_limit limit =
		admission_binding_limit(funds->admission, claim, funds->all_leased);

	if (limit.position != NOWHERE && limit.kind != LIMIT_UNDECIDED)
		limit.kind = LIMIT_OF_LEASE;
	return limit;
}

struct binding_limit funds_binding_limit(struct funds *funds, struct claim claim,
					 enum lease_test test)
{
	struct binding_limit limit = admission_binding_limit(funds->admission, claim, funds->firm);

	if (limit.position == NOWHERE && funds->left && test >= BY_OWN_LEASE)
		limit = find_short_lease(funds, claim);
	if (limit.position == NOWHERE && funds->left && test == BY_ALL_LEASES)
		limit = funds_lease_to_recall(funds, claim);
	return limit;
}

time_t funds_even_until(const struct funds *funds, struct claim claim)
{
	return admission_even_until(funds->admission, claim);
}

struct spendable funds_spendable(struct funds *funds, struct claim claim)
{
	struct spendable spendable = admission_spendable(funds->admission, claim, funds->firm);

	if (funds->left && claim.amount && claim.amount <= spendable.amount) {
		struct binding_limit limit = funds_binding_limit(funds, claim, BY_ALL_LEASES);

		if (limit.position != NOWHERE)
			spendable.limit = limit;
	}
	return spendable;
}

/* A limit that ends with a grant must still fit when its owner has read the advice and typed it. */
static bool fits_now_and_soon(struct funds *funds, struct claim claim)
{
	if (funds_binding_limit(funds, claim, BY_WHOLE_BUDGET).position != NOWHERE)
		return false;
	claim.start += 10 * MINUTE;
	return funds_binding_limit(funds, claim, BY_WHOLE_BUDGET).position == NOWHERE;
}

int64_t funds_longest_fit(struct funds *funds, struct claim claim, micro_su least)
{
	int64_t fits = 0;
	int64_t fails = (claim.seconds + MINUTE - 1) / MINUTE;

	while (fails - fits > 1) {
		int64_t minutes = fits + (fails - fits) / 2;
		struct claim shorter = claim;

		shorter.seconds = minutes * MINUTE;
		shorter.amount = money_scale(claim.amount, shorter.seconds, claim.seconds);
		shorter.amount = GREATER(shorter.amount, least);
		if (fits_now_and_soon(funds, shorter))
			fits = minutes;
		else
			fails = minutes;
	}
	return fits * MINUTE;
}

bool funds_stop(const struct funds *funds, size_t unit, uint32_t position, micro_su *free_today)
{
	micro_su free_here = INT64_MAX;
	bool stops = admission_stops(funds->admission, unit, position, &free_here);

	if (free_here < INT64_MAX)
		*free_today = GREATER(
			free_here - funds->firm[allocation_at(funds->all, unit, position)], 0);
	return stops;
}
