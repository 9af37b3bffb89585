#include "tools/commands/report/balance_report.h"

#include <math.h>

#include "common/settings/periods.h"
#include "tools/output/result.h"

static void put_period(json_object *result, const struct snapshot *snapshot)
{
	const struct policy *policy = &snapshot->settings->policy;
	struct period period = snapshot->days.period;

	put_text(result, "period", policy_period_text(policy, period.month, period.months).text);
	put_time(result, "start", period.start);
	put_time(result, "end", period.end);
	put_text(result, "at", day_text(snapshot->days.today).text);
	if (period.months != policy->period_months)
		add_note(result, "This site's periods have another length, so grants are cut or "
				 "joined to fit this one. For the balance on a day, use --at.");
}

void balance_report_load(struct balance_report *report, struct one_cluster only,
			 json_object *result)
{
	const struct snapshot *snapshot = report->snapshot;
	int today = calendar_day(ledger_calendar(snapshot->ledger), snapshot->now);

	put_period(result, snapshot);
	report->is_now = snapshot->days.today == today;
	if (only.name) {
		report->own_part =
			snapshot_cluster_allocations(snapshot, ROOT, snapshot->days, only);
		add_note(result,
			 "What is used and paid is on %s alone. What is available is for all "
			 "clusters.",
			 only.name);
	}
	report->all = snapshot_allocations(snapshot, ROOT, snapshot->days);
	if (report->is_now && report->all->stops_jobs)
		report->funds = snapshot_funds(snapshot, report->all, 0);
}

void balance_report_free(struct balance_report *report)
{
	funds_destroy(report->funds);
	allocations_destroy(report->all);
	allocations_destroy(report->own_part);
}

struct limit_answer balance_spendable(const struct balance_report *report, size_t unit,
				      uint32_t position)
{
	struct claim claim = { .association = position,
			       .unit = (uint8_t)unit,
			       .start = report->snapshot->now };

	if (!report->funds)
		return (struct limit_answer){ .spendable.limit = NOTHING_BINDS };
	return spendable_answer(report->all, report->funds, report->access, claim);
}

bool account_only_groups_others(const struct tree *tree, uint32_t account)
{
	return account + 1 < tree_at(tree, account)->end && !*tree_at(tree, account + 1)->user;
}

bool balance_is_exhausted(const struct balance_report *report, size_t unit, uint32_t account)
{
	const struct balance *balances = balances_in(report, unit);

	if (balances[account].ungranted)
		return !account_only_groups_others(report->snapshot->tree, account);
	return balances_exhausted(balances, report->snapshot->tree, account) != NOWHERE;
}

double balance_percent(const struct balance *account, micro_su used)
{
	if (!account->limited || account->allocation <= 0)
		return NAN;
	return 100 * (double)used / (double)account->allocation;
}

bool grant_is_worth_listing(const struct grant *grant, int today)
{
	bool is_taken_back = grant->given < 0 && !grant->amount && !grant->drawn;
	bool is_yet_to_be_carried = grant->first > today && grant_is_carried(grant);

	return grant_last_valid_day(grant) >= today && !grant->is_void && !is_taken_back &&
	       !is_yet_to_be_carried;
}

struct outlook balance_outlook(const struct balance_report *report, size_t unit, uint32_t account)
{
	struct budget *budget = allocations_budget(report->all, unit, account);
	int today = report->all->days.today;
	struct outlook outlook = { 0 };

	if (!budget || !report->is_now)
		return outlook;
	outlook.forecast = budget_forecast(budget, &report->all->calendar, report->snapshot->now);
	VEC_EACH (grant, budget->grants) {
		if (grant->first > today || !grant_is_worth_listing(grant, today))
			continue;
		outlook.knows_lapse = true;
		if (grant->will_lapse && !outlook.lapses_on)
			outlook.lapses_on = grant->last;
	}
	return outlook;
}

static bool is_idle(const struct balance *balance)
{
	return !balance->used && !balance->paid && !balance->waiting && !balance->limited;
}

bool balance_lists_other_unit(const struct balance_report *report, size_t unit, uint32_t account)
{
	return !is_idle(&balances_in(report, unit)[account]) ||
	       balance_spendable(report, unit, account).spendable.limit.position != NOWHERE;
}

static void add_limit_note(json_object *result, const struct limit_answer *answer)
{
	char *text = limit_text(answer);

	add_note(result, "For a new job in %s, %s.",
		 tree_at(answer->all->tree, answer->claim.association)->account, text);
	free(text);
}

static void add_notes(json_object *result, const struct balance_report *report, uint32_t account)
{
	const struct tree *tree = report->snapshot->tree;
	const struct balance *balances = balances_in(report, report->unit);
	const char *name = tree_at(tree, account)->account;
	uint32_t exhausted = balances_exhausted(balances, tree, account);
	struct limit_answer answer = balance_spendable(report, report->unit, account);

	if (balances[account].waiting)
		add_note(result,
			 "Jobs under %s wait for %s %s of allocation. They have paid nothing.",
			 name, money_brief(balances[account].waiting).text,
			 unit_label(report->all->policy.units.at[report->unit].name));
	if (exhausted != NOWHERE && exhausted != account && !access_sees(report->access, exhausted))
		add_note(result, "An account above %s has no allocation left for it.", name);
	else if (exhausted != NOWHERE && exhausted != account)
		add_note(result, "Account %s, above %s, has used its allocation.",
			 tree_at(tree, exhausted)->account, name);
	else if (answer.spendable.limit.position != NOWHERE &&
		 answer.spendable.limit.position != account)
		add_limit_note(result, &answer);
}

static bool is_listed(const struct balance_report *report, uint32_t account)
{
	bool is_limited = false;
	bool is_busy = false;

	for (size_t unit = 0; unit < report->all->policy.units.count; unit++) {
		const struct budget *budget = allocations_budget(report->all, unit, account);

		is_limited |= balances_in(report, unit)[account].limited;
		is_busy |= !is_idle(&balances_in(report, unit)[account]) ||
			   (budget && budget->has_dates);
	}
	if (report->user)
		return tree_member(report->snapshot->tree, account, report->user) != account;
	if (account == ROOT && !report->is_named)
		return is_limited;
	return account == report->top || is_busy ||
	       !tree_at(report->snapshot->tree, account)->retired;
}

listed_account_vec balance_report_list(const struct balance_report *report, json_object *result)
{
	const struct tree *tree = report->snapshot->tree;
	int64_t *depth_below = NEW(int64_t, tree_size(tree));
	listed_account_vec listed = { 0 };

	for (uint32_t i = report->top; i < tree_at(tree, report->top)->end; i++) {
		int64_t depth = i == report->top ? 0 : depth_below[tree_at(tree, i)->parent];

		depth_below[i] = depth;
		if (*tree_at(tree, i)->user || !access_sees(report->access, i) ||
		    !is_listed(report, i))
			continue;
		VEC_PUSH(listed, (struct listed_account){ .position = i, .depth = depth });
		depth_below[i]++;
		if (!depth)
			add_notes(result, report, i);
	}
	free(depth_below);
	return listed;
}
