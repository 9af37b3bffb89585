#include "common/leases/leases.h"

uint32_t lease_holder(const struct allocations *all, size_t unit, uint32_t association)
{
	uint32_t member = tree_at(all->tree, association)->member;
	const struct association *whose = tree_at(all->tree, member);

	if (*whose->user && all->balances[allocation_at(all, unit, member)].stop_at < 0)
		return whose->parent;
	return member;
}

struct lease *leases_sum(const struct allocations *all)
{
	struct lease *sums = memory_copy(all->leases, allocations_size(all), sizeof(*sums));

	for (size_t unit = 0; unit < all->policy.units.count; unit++) {
		struct lease *leases = &sums[allocation_at(all, unit, ROOT)];

		for (uint32_t i = tree_size(all->tree) - 1; i != ROOT; i--) {
			struct lease *above = &leases[tree_at(all->tree, i)->parent];

			above->firm = money_add(above->firm, leases[i].firm);
			above->loose = money_add(above->loose, leases[i].loose);
			above->paid = money_add(above->paid, leases[i].paid);
			if (lease_holder(all, unit, i) != i)
				above->spent = money_add(above->spent, leases[i].spent);
		}
	}
	return sums;
}

void leases_add_charge(struct allocations *all, const struct entry *charge)
{
	uint32_t payer = allocations_payer(all, charge->names[ACCOUNT], charge->names[USER]);
	size_t unit = unit_find(&all->policy.units, charge->names[UNIT]);

	if (!all->leases || unit == UNITS_MAX)
		return;
	struct lease *lease = &all->leases[allocation_at(all, unit, payer)];

	lease->spent = money_add(lease->spent, charge->su);
}

void balances_add_paid_elsewhere(const struct allocations *all, struct balance *balances)
{
	if (!all->leases)
		return;
	struct lease *sums = leases_sum(all);

	for (size_t i = 0; i < allocations_size(all); i++)
		balances[i].paid = money_add(balances[i].paid, sums[i].paid);
	free(sums);
}

static void add_payments(struct lease_use *uses, const struct allocations *all, const job_vec *jobs)
{
	VEC_EACH (job, *jobs) {
		if (job->phase == PHASE_GONE || (job->flags & NOT_ADMITTED) ||
		    job->unit >= all->policy.units.count)
			continue;
		struct lease_use *use = &uses[allocation_at(
			all, job->unit, lease_holder(all, job->unit, job->association))];

		use->committed = money_add(use->committed, job_whole_payment(job));
		use->paid = money_add(use->paid, job_is_under_way(job)
							 ? job->payment
							 : job_unspent(job, &all->policy, 0));
	}
}

struct place {
	uint32_t holders; /* at or below it */
	micro_su share;	  /* of each of those, or INT64_MAX where no limit above has a figure */
	bool is_holder, stops;
};

static struct place *count_holders(const struct allocations *all, size_t unit)
{
	const struct tree *tree = all->tree;
	struct place *places = NEW(struct place, tree_size(tree));

	for (uint32_t i = tree_size(tree); i--;) {
		if (*tree_at(tree, i)->user)
			places[lease_holder(all, unit, i)].is_holder = true;
		places[i].holders += places[i].is_holder;
		if (i != ROOT)
			places[tree_at(tree, i)->parent].holders += places[i].holders;
	}
	return places;
}

static void share_out(struct lease_use *uses, const struct allocations *all, size_t unit,
		      const struct funds *funds, const struct funds *wanted_funds)
{
	struct place *places = count_holders(all, unit);

	for (uint32_t i = 0; i < tree_size(all->tree); i++) {
		struct lease_use *use = &uses[allocation_at(all, unit, i)];
		struct place *place = &places[i];
		struct place above = { .share = INT64_MAX };
		micro_su free_today = INT64_MAX;

		if (i != ROOT)
			above = places[tree_at(all->tree, i)->parent];
		place->stops = funds_stop(wanted_funds, unit, i, &free_today) || above.stops;
		place->share = above.share;
		if (use->recalls || all->leases[allocation_at(all, unit, i)].is_recalled)
			place->share = 0;
		if (free_today < INT64_MAX)
			place->share =
				LESSER(place->share, free_today / GREATER(place->holders, 1));
		if (!place->stops || lease_holder(all, unit, i) != i)
			continue;
		use->spare = funds_lease_left(funds, unit, i);
		use->wanted = use->spare - funds_lease_left(wanted_funds, unit, i);
		if (place->is_holder && place->share < INT64_MAX)
			use->share = place->share;
		use->is_needed = place->is_holder || use->committed || use->wanted;
	}
	free(places);
}

void leases_find_uses(struct lease_use *uses, const struct allocations *all, const job_vec *jobs,
		      const struct funds *funds, const struct funds *wanted_funds)
{
	add_payments(uses, all, jobs);
	for (size_t unit = 0; funds && unit < all->policy.units.count; unit++)
		share_out(uses, all, unit, funds, wanted_funds);
}

micro_su lease_change(const struct lease_use *use, int64_t clusters)
{
	micro_su standing = use->share / (2 * clusters);
	micro_su over = use->spare - use->wanted;

	if (over >= standing / 2 && over <= standing + standing / 2)
		return 0;
	return standing - over;
}
