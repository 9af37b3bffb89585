#include "common/allocation/coverage.h"

/*
 * A limit anywhere from the account up counts. Without one, the nearest account that has had a
 * grant decides. Lowers `changes_on` to the first day on which the answer may be another.
 */
static enum limit limit_above(const struct allocations *all, size_t unit, uint32_t account, int day,
			      int *changes_on)
{
	enum limit nearest = LIMIT_NONE;

	for (struct climb up = { .at = account, .month = month_of(day) }; up.at != NOWHERE;
	     moves_climb(&all->moves, &up)) {
		const struct budget *budget = allocations_budget(all, unit, up.at);

		if (!budget)
			continue;
		const struct window *window = &budget->windows.items[budget_window(budget, day)];
		bool is_excused = nearest == LIMIT_DORMANT && !all->policy.lapsed_is_exhausted;

		*changes_on = LESSER(*changes_on, window->limit_until);
		if (window->limit == LIMIT_SET)
			return LIMIT_SET;
		if (nearest == LIMIT_NONE || (is_excused && window->limit == LIMIT_LIFTED))
			nearest = window->limit;
	}
	return nearest;
}

static bool is_limited(const struct allocations *all, enum limit limit)
{
	return limit == LIMIT_SET || (limit == LIMIT_DORMANT && all->policy.lapsed_is_exhausted);
}

struct coverage coverage_on(const struct allocations *all, size_t unit, uint32_t account, int day)
{
	struct coverage coverage = { .changes_on = CALENDAR_DAYS };

	if (account == ROOT)
		return coverage;
	enum limit limit = limit_above(all, unit, account, day, &coverage.changes_on);

	if (limit == LIMIT_SET || limit == LIMIT_LIFTED)
		return coverage;
	coverage.is_required = all->policy.ungranted_is_exhausted;
	if (day < all->policy.strict_from) {
		coverage.changes_on = LESSER(coverage.changes_on, all->policy.strict_from);
		return coverage;
	}
	coverage.has_nothing = is_limited(all, limit);
	if (limit == LIMIT_DORMANT || all->policy.units.at[unit].is_free)
		return coverage;
	for (size_t other = 0; other < all->policy.units.count; other++)
		if (is_limited(all, limit_above(all, other, account, day, &coverage.changes_on)))
			coverage.has_nothing = true;
	return coverage;
}
