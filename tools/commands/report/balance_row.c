#include "tools/commands/report/balance_row.h"

#include <string.h>

#include "tools/output/result.h"

static int most_used_first(const void *left, const void *right)
{
	json_object *a = *(json_object *const *)left;
	json_object *b = *(json_object *const *)right;
	int order = COMPARE(json_object_get_double(get_item(b, "used")),
			    json_object_get_double(get_item(a, "used")));

	return order ? order : strcmp(get_text(a, "user"), get_text(b, "user"));
}

static void put_use(json_object *row, const struct balance_report *report,
		    const struct balance *own, const struct balance *account)
{
	if (report->own_part)
		own = &report->own_part->balances[own - report->all->balances];
	put_money(row, "used", own->used);
	put_money(row, "held", own->paid);
	put_money(row, "waiting", own->waiting);
	put_number(row, "percent", balance_percent(account, own->used), 1);
}

static bool needs_a_grant(const struct balance_report *report, const struct balance *balance)
{
	const struct policy *policy = &report->all->policy;

	return balance->ungranted && policy->ungranted_is_exhausted &&
	       !policy_ignores_limits(policy);
}

/* What becomes of its jobs at 100%. */
static const char *when_used_up(const struct balance_report *report, const struct balance *balance)
{
	if (needs_a_grant(report, balance) || (balance->stop_at >= 0 && balance->stop_at <= MICRO))
		return "stop";
	if (balance->demote_at >= 0 && balance->demote_at <= MICRO)
		return "demote";
	return "nothing";
}

/* Where no limit stops jobs, the least that is available from here up still says when they suffer.
 */
static void put_tightest(json_object *row, const struct balance_report *report, size_t unit,
			 uint32_t position)
{
	const struct balance *balances = balances_in(report, unit);
	const struct tree *tree = report->snapshot->tree;
	uint32_t at = balances_tightest(balances, tree, position);

	/* A limit that is hidden from the caller gives way to their own account's. */
	if (at != NOWHERE && !access_sees(report->access, at))
		at = *tree_at(tree, position)->user ? tree_at(tree, position)->parent : position;
	if (at == NOWHERE || !balances[at].limited || get_item(row, "limited_by") ||
	    report->is_brief)
		return;
	json_object *tightest = put_object(row, "tightest");

	put_text(tightest, "account", tree_at(tree, at)->account);
	put_name(tightest, "user", tree_at(tree, at)->user);
	put_money(tightest, "available", balance_available(&balances[at]));
	put_text(tightest, "when_used_up", when_used_up(report, &balances[at]));
}

static void put_users(json_object *users, const struct balance_report *report, size_t unit,
		      uint32_t account)
{
	const struct balance *balances = balances_in(report, unit);
	const struct tree *tree = report->snapshot->tree;

	for (uint32_t i = account + 1; i < tree_at(tree, account)->end && *tree_at(tree, i)->user;
	     i++) {
		const struct association *member = tree_at(tree, i);
		bool has_gone = member->retired && !balances[i].used && !balances[i].paid &&
				!balances[i].limited &&
				(i + 1 == tree_size(tree) || tree_at(tree, i + 1)->member != i);

		if (member->member != i || has_gone ||
		    (report->user && strcmp(report->user, member->user) != 0) ||
		    !access_sees(report->access, i))
			continue;
		json_object *row = add_row(users);
		struct limit_answer answer = balance_spendable(report, unit, i);

		put_text(row, "user", member->user);
		put_spendable(row, &answer);
		put_tightest(row, report, unit, i);
		put_use(row, report, &balances[i], &balances[account]);
		if (balances[i].limited) {
			put_money(row, "cap", balances[i].allocation);
			put_money(row, "available", balance_available(&balances[i]));
		}
	}
	json_object_array_sort(users, most_used_first);
}

static void put_grant(json_object *row, const struct grant *grant, bool with_forecast)
{
	json_object_object_add(row, "id",
			       grant_is_carried(grant) ? NULL : json_object_new_int64(grant->id));
	put_money(row, "amount", grant->amount);
	put_text(row, "from", day_text(grant->began).text);
	put_null(row, "until");
	if (grant->last != NO_LAST_DAY)
		put_text(row, "until", day_text(grant->last).text);
	put_money(row, "left", grant->amount - grant->drawn);
	if (with_forecast)
		put_money(row, "will_lapse", grant->will_lapse);
	if (grant_is_carried(grant))
		put_flag(row, "carried", true);
}

static void put_grants(json_object *row, const struct balance_report *report, size_t unit,
		       uint32_t account)
{
	const struct budget *budget = allocations_budget(report->all, unit, account);
	struct outlook outlook = balance_outlook(report, unit, account);
	int today = report->all->days.today;
	json_object *grants = put_list(row, "grants");
	json_object *later_grants = NULL;

	put_time(row, "runs_out", outlook.forecast.runs_out);
	if (outlook.knows_lapse)
		put_money(row, "will_lapse", outlook.forecast.will_lapse);
	else
		put_null(row, "will_lapse");
	put_name(row, "lapses_on", outlook.lapses_on ? day_text(outlook.lapses_on).text : "");
	for (size_t i = 0; budget && i < budget->grants.count; i++) {
		const struct grant *grant = &budget->grants.items[i];

		if (!grant_is_worth_listing(grant, today))
			continue;
		if (grant->first > today && !later_grants)
			later_grants = put_list(row, "later_grants");
		put_grant(add_row(grant->first > today ? later_grants : grants), grant,
			  report->is_now);
	}
}

static const char *step_of(const struct balance_report *report, const struct balance *balance,
			   uint32_t account)
{
	if (balance->ungranted && account_only_groups_others(report->snapshot->tree, account))
		return "";
	if (needs_a_grant(report, balance) || !balance->stop_at)
		return "stopped";
	if (!balance->limited)
		return "";
	if (step_is_reached(balance->stop_at, balance->used, balance->allocation))
		return "stopped";
	if (step_is_reached(balance->demote_at, balance->used, balance->allocation))
		return "demoted";
	if (ladder_warning(allocations_ladder(report->all, account), balance->used,
			   balance->allocation) >= 0)
		return "warned";
	return "";
}

void balance_put_figures(json_object *row, const struct balance_report *report, size_t unit,
			 uint32_t account)
{
	const struct balance *balance = &balances_in(report, unit)[account];
	struct limit_answer answer = balance_spendable(report, unit, account);

	put_null(row, "allocation");
	put_use(row, report, balance, balance);
	put_null(row, "available");
	if (balance->limited) {
		put_money(row, "allocation", balance->allocation);
		put_money(row, "available", balance_available(balance));
	}
	put_spendable(row, &answer);
	put_tightest(row, report, unit, account);
	put_money(row, "carried", balance->carried);
	put_flag(row, "exhausted", balance_is_exhausted(report, unit, account));
	put_name(row, "step", step_of(report, balance, account));
	put_text(row, "when_used_up", when_used_up(report, balance));
	put_text(row, "unit", unit_name(report->all->policy.units.at[unit].name));
	put_grants(row, report, unit, account);
	if (!report->is_brief)
		put_users(put_list(row, "users"), report, unit, account);
}

void balance_put_account(json_object *row, const struct balance_report *report, uint32_t account)
{
	const struct association *whose = tree_at(report->snapshot->tree, account);
	json_object *others = NULL;

	put_text(row, "account", whose->account);
	put_name(row, "parent",
		 account == ROOT ? "" : tree_at(report->snapshot->tree, whose->parent)->account);
	balance_put_figures(row, report, report->unit, account);
	for (size_t unit = 1; report->with_other_units && unit < report->all->policy.units.count;
	     unit++) {
		if (!balance_lists_other_unit(report, unit, account))
			continue;
		others = others ? others : put_list(row, "other_units");
		balance_put_figures(add_row(others), report, unit, account);
	}
}
