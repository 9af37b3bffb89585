#include "tools/watch/watch_check.h"

#include <string.h>

#include "tools/commands/support/advice.h"
#include "tools/watch/budgets.h"

bool watch_check(json_object *result, const struct site *site, const struct snapshot *snapshot)
{
	const struct view_header *header = &snapshot->view.header;
	const char *trouble = header->health.issues[ISSUE_LOST_RUNS].text;

	if (snapshot->controller || (!header->facts.is_watched && !site->server->watches) ||
	    snapshot->settings->policy.mode != MODE_WATCH)
		return false;
	if (!site->server->watches)
		advice_report(result, WARNING, "watch",
			      "nothing charges new runs; set watch = yes under [server], and start "
			      "sledgerd");
	else if (header->facts.is_watched && *trouble)
		advice_report(result, WARNING, "watch", "%s It will be asked again.", trouble);
	else if (!header->facts.is_watched || snapshot->now - header->at > WATCH_STALE_S)
		advice_report(result, WARNING, "watch",
			      "sledgerd has not looked at Slurm lately; start it, or see its log");
	else if (!snapshot_watch_is_fresh(snapshot))
		advice_report(result, WARNING, "watch",
			      "slurmctld is down, or has jobs that it has yet to send to slurmdbd; "
			      "see sdiag");
	else
		advice_report(result, FINE, "watch",
			      "sledgerd saw %lu running and %lu pending jobs, %ld s ago",
			      (unsigned long)header->running, (unsigned long)header->pending,
			      (long)(snapshot->now - header->facts.runs_seen_at));
	return true;
}

static bool is_limited_by_us(const struct allocations *all, const struct association *whose)
{
	uint32_t payer = allocations_payer(all, whose->account, whose->user);

	for (uint32_t at = payer; at != NOWHERE; at = tree_at(all->tree, at)->parent)
		for (size_t unit = 0; unit < all->policy.units.count; unit++)
			if (all->balances[allocation_at(all, unit, at)].limited)
				return true;
	return false;
}

static void report_both(json_object *result, const struct slurm_budgets *slurm,
			const struct snapshot *snapshot)
{
	struct allocations *all = snapshot_allocations(snapshot, ROOT, snapshot->days);
	const struct slurm_limit *first = NULL;
	size_t count = 0;

	VEC_EACH (limit, slurm->limits.list) {
		struct budget_home home = slurm_budget_home(slurm, limit);

		if (home.position == NOWHERE ||
		    !is_limited_by_us(all, tree_at(slurm->accounts.tree, home.position)))
			continue;
		if (!count++)
			first = limit;
	}
	allocations_destroy(all);
	if (!first)
		return;
	char *owner = slurm_limit_owner(first);
	char *setting = slurm_limit_setting(first);

	advice_report(
		result, WARNING, "budgets",
		"both kinds of limit are in force: %zu of Slurm's, such as %s of %s, stop jobs "
		"that a grant would let run; sledger adopt prints the commands that lift them",
		count, setting, owner);
	free(owner);
	free(setting);
}

static void report_slurms_alone(json_object *result, const struct slurm_budgets *slurm)
{
	size_t count = 0;

	VEC_EACH (limit, slurm->limits.list)
		count += strcmp(limit->tres, LIMIT_OF_WALL) != 0;
	if (count)
		advice_report(
			result, FINE, "budgets",
			"Slurm's own GrpTRESMins limits, of which it has %zu, are the only ones in "
			"force; sledger adopt carries them over",
			count);
}

void watch_check_budgets(json_object *result, const struct site *site,
			 const struct snapshot *snapshot)
{
	struct slurm_budgets slurm = { 0 };
	struct fault fault;

	if (!site->knows_slurm || (!snapshot->live && !snapshot_watch_is_fresh(snapshot)))
		return;
	/* Most sites have none, and slurmdbd is then not asked. */
	bool has_some = slurm_limits_read(&slurm.limits, &fault) && slurm.limits.list.count;

	if (has_some && !policy_enforces(&snapshot->settings->policy))
		report_slurms_alone(result, &slurm);
	else if (has_some && slurm_budgets_read_owners(&slurm, &site->slurm, &fault))
		report_both(result, &slurm, snapshot);
	slurm_budgets_free(&slurm);
}
