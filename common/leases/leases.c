#include "common/leases/leases.h"

static void add_payments(struct lease_use *uses, const struct allocations *all, const job_vec *jobs)
{
	VEC_EACH (job, *jobs) {
		if (job->phase == PHASE_GONE || (job->flags & NOT_ADMITTED) ||
		    job->unit >= all->policy.units.count)
			continue;
		struct lease_use *use = &uses[allocation_at(
			all, job->unit,
			allocations_lease_holder(all, job->unit, job->association))];

		use->committed = money_add(use->committed, job_whole_payment(job));
		use->paid = money_add(use->paid, job_is_under_way(job)
							 ? job->payment
							 : job_unspent(job, &all->policy, 0));
	}
}

static void share_out(struct lease_use *uses, const struct allocations *all, size_t unit,
		      const struct admission *admission, const struct admission *wanted_admission)
{
	const struct tree *tree = all->tree;
	struct place {
		uint32_t holders; /* at or below it */
		micro_su share;
		bool is_holder, stops;
	} *places = NEW(struct place, tree_size(tree));

	for (uint32_t i = tree_size(tree); i--;) {
		if (*tree_at(tree, i)->user)
			places[allocations_lease_holder(all, unit, i)].is_holder = true;
		places[i].holders += places[i].is_holder;
		if (i != ROOT)
			places[tree_at(tree, i)->parent].holders += places[i].holders;
	}
	for (uint32_t i = 0; i < tree_size(tree); i++) {
		const struct place *above = i == ROOT ? &(struct place){ .share = INT64_MAX }
						      : &places[tree_at(tree, i)->parent];
		struct lease_use *use = &uses[allocation_at(all, unit, i)];
		micro_su free_today = INT64_MAX;

		places[i].stops =
			admission_stops(wanted_admission, unit, i, &free_today) || above->stops;
		places[i].share =
			use->recalls || all->leases[allocation_at(all, unit, i)].is_recalled
				? 0
				: above->share;
		if (free_today < INT64_MAX)
			places[i].share =
				LESSER(places[i].share, free_today / GREATER(places[i].holders, 1));
		if (!places[i].stops || allocations_lease_holder(all, unit, i) != i)
			continue;
		use->spare = admission_lease_left(admission, unit, i);
		use->wanted = use->spare - admission_lease_left(wanted_admission, unit, i);
		use->share =
			places[i].is_holder && places[i].share < INT64_MAX ? places[i].share : 0;
		use->is_needed = places[i].is_holder || use->committed || use->wanted;
	}
	free(places);
}

void leases_find_uses(struct lease_use *uses, const struct allocations *all, const job_vec *jobs,
		      const struct admission *admission, const struct admission *wanted_admission)
{
	add_payments(uses, all, jobs);
	for (size_t unit = 0; admission && unit < all->policy.units.count; unit++)
		share_out(uses, all, unit, admission, wanted_admission);
}

micro_su lease_change(const struct lease_use *use, int64_t clusters)
{
	micro_su standing = use->share / (2 * clusters);
	micro_su over = use->spare - use->wanted;

	return over >= standing / 2 && over <= standing + standing / 2 ? 0 : standing - over;
}
