/* Where the balances of allocation.h put an association on its ladder. */
#include <stdio.h>

#include "common/allocation/allocation.h"
#include "common/settings/periods.h"

/* The lack of a grant binds an account's own jobs, and not those of the accounts below. */
static bool binds(const struct balance *balances, const struct tree *tree, uint32_t at,
		  uint32_t association)
{
	const struct association *owner = tree_at(tree, association);
	uint32_t own_account = *owner->user ? owner->parent : association;

	return balances[at].limited && (!balances[at].ungranted || at == own_account);
}

static bool has_reached(const struct balance *balance, int32_t step)
{
	if (balance->ungranted)
		return balance->limited && step >= 0;
	return balance->limited && step_is_reached(step, balance->used, balance->allocation);
}

uint32_t balances_tightest(const struct balance *balances, const struct tree *tree,
			   uint32_t association)
{
	uint32_t tightest = NOWHERE;

	for (uint32_t at = tree_at(tree, association)->member; at != NOWHERE;
	     at = tree_at(tree, at)->parent) {
		if (!binds(balances, tree, at, association))
			continue;
		if (tightest == NOWHERE ||
		    balance_available(&balances[at]) < balance_available(&balances[tightest]))
			tightest = at;
	}
	return tightest;
}

uint32_t balances_exhausted(const struct balance *balances, const struct tree *tree,
			    uint32_t association)
{
	for (uint32_t at = tree_at(tree, association)->member; at != NOWHERE;
	     at = tree_at(tree, at)->parent)
		if (binds(balances, tree, at, association) && has_reached(&balances[at], MICRO))
			return at;
	return NOWHERE;
}

uint32_t balances_demoted(const struct balance *balances, const struct tree *tree,
			  uint32_t association)
{
	for (uint32_t at = tree_at(tree, association)->member; at != NOWHERE;
	     at = tree_at(tree, at)->parent)
		if (binds(balances, tree, at, association) &&
		    has_reached(&balances[at], balances[at].demote_at))
			return at;
	return NOWHERE;
}

bool allocations_find_demoted(const struct allocations *all, const struct balance *balances,
			      unit_set *demoted)
{
	bool any = false;

	for (uint32_t i = 0; i < tree_size(all->tree); i++) {
		const struct association *whose = tree_at(all->tree, i);

		demoted[i] = 0;
		if (*whose->user) {
			demoted[i] = demoted[whose->parent];
			continue;
		}
		for (size_t unit = 0; unit < all->policy.units.count; unit++)
			if (balances_demoted(&balances[allocation_at(all, unit, ROOT)], all->tree,
					     i) != NOWHERE)
				demoted[i] |= (unit_set)(1U << unit);
		any |= demoted[i] != 0;
	}
	return any;
}

struct short_text allocations_term(const struct allocations *all, const struct balance *balance)
{
	int last_day = calendar_day(&all->calendar, balance->until - 1);
	struct short_text out = { "with no last day" };

	if (balance->until == all->days.period.end)
		snprintf(out.text, sizeof(out.text), "in %.20s",
			 policy_period_text(&all->policy, all->days.period.month,
					    all->days.period.months)
				 .text);
	else if (last_day != NO_LAST_DAY)
		snprintf(out.text, sizeof(out.text), "until %.20s", day_text(last_day).text);
	return out;
}
