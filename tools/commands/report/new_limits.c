#include "tools/commands/report/new_limits.h"

#include "tools/commands/support/advice.h"

/* Long enough for every site to have looked. After that, such accounts are nothing special. */
enum { WARNS_FOR_DAYS = 30 };

static const char *effect_on(const struct balance *balance)
{
	if (balance->stop_at >= 0)
		return "so its jobs are stopped";
	if (balance->demote_at >= 0)
		return "so its jobs are demoted";
	return "though its jobs still run";
}

static void check_account(json_object *result, const struct allocations *before,
			  const struct allocations *all, size_t unit, uint32_t account)
{
	const struct balance *old = &before->balances[allocation_at(all, unit, account)];
	const struct balance *balance = &all->balances[allocation_at(all, unit, account)];
	const char *name = tree_at(all->tree, account)->account;
	const char *stored = all->policy.units.at[unit].name;

	if (old->limited)
		return;
	if (balance->limited)
		advice_report(
			result, WARNING, "upgrade",
			"%s has no valid grant in %s. It was unlimited before the upgrade and "
			"now has nothing, %s. Give it a grant, or run: sledger set %s "
			"--allocation none%s%s",
			name, unit_label(stored), effect_on(balance), name, unit ? " --unit " : "",
			stored);
	else if (!unit && !balance->stop_at && account != ROOT)
		advice_report(
			result, WARNING, "upgrade",
			"%s has no grant and a stop at 0%%, which since the upgrade stops its "
			"jobs. To let them run: sledger set %s --stop-at none",
			name, name);
}

bool new_limits_are_checked(const struct snapshot *snapshot)
{
	time_t upgraded_at = ledger_upgraded_at(snapshot->ledger);

	return upgraded_at && snapshot->now - upgraded_at <= WARNS_FOR_DAYS * DAY;
}

void check_new_limits(json_object *result, const struct snapshot *snapshot)
{
	struct policy old_rules = snapshot->settings->policy;
	const struct tree *tree = snapshot->tree;

	if (!new_limits_are_checked(snapshot))
		return;
	old_rules.strict_from = CALENDAR_DAYS;
	struct allocations *all = snapshot_allocations(snapshot, ROOT, snapshot->days);
	struct allocations *before =
		ledger_load_allocations(snapshot->ledger, tree, (struct ledger_part){ .top = ROOT },
					&old_rules, snapshot->days);

	allocations_finish(before);
	for (uint32_t i = 0; i < tree_size(tree); i++) {
		if (*tree_at(tree, i)->user || tree_at(tree, i)->retired)
			continue;
		for (size_t unit = 0; unit < all->policy.units.count; unit++)
			check_account(result, before, all, unit, i);
	}
	allocations_destroy(before);
	allocations_destroy(all);
}
