/* balance: each account's allocation, use and payments in one period. */
#include <string.h>

#include "common/allocation/forecast.h"
#include "common/settings/periods.h"
#include "tools/commands/list.h"
#include "tools/commands/report/balance_table.h"
#include "tools/commands/report/ondemand.h"
#include "tools/commands/support/clusters.h"
#include "tools/commands/support/spendable.h"

static int most_used_first(const void *left, const void *right)
{
	json_object *a = *(json_object *const *)left;
	json_object *b = *(json_object *const *)right;
	int order = COMPARE(json_object_get_double(get_item(b, "used")),
			    json_object_get_double(get_item(a, "used")));

	return order ? order : strcmp(get_text(a, "user"), get_text(b, "user"));
}

struct report {
	const struct snapshot *snapshot;
	const struct access *access;
	struct allocations *all;
	size_t unit;
	const char *user; /* the only one to show, with their accounts; or NULL */
	bool with_other_units;
	bool is_brief; /* without users */
	bool is_now;   /* the balances are today's */
	/* One cluster's use and payments, to show in place of the whole; or NULL. */
	struct allocations *own_part;
	struct funds *funds; /* NULL unless the balances are today's, and something can stop jobs */
};

/* For a job that starts now, and ends before any grant does. */
static struct limit_answer spendable_now(const struct report *report, size_t unit,
					 uint32_t position)
{
	struct claim claim = { .association = position,
			       .unit = (uint8_t)unit,
			       .start = report->snapshot->now };

	if (!report->funds)
		return (struct limit_answer){ .spendable.limit = NOTHING_BINDS };
	return spendable_answer(report->all, report->funds, report->access, claim);
}

static const struct balance *balances_in(const struct report *report, size_t unit)
{
	return &report->all->balances[allocation_at(report->all, unit, ROOT)];
}

static void put_use(json_object *row, const struct report *report, const struct balance *own,
		    const struct balance *account)
{
	if (report->own_part)
		own = &report->own_part->balances[own - report->all->balances];
	put_money(row, "used", own->used);
	put_money(row, "held", own->paid);
	put_money(row, "waiting", own->waiting);
	if (account->limited && account->allocation > 0)
		put_number(row, "percent", 100 * (double)own->used / (double)account->allocation,
			   1);
	else
		put_null(row, "percent");
}

static bool needs_a_grant(const struct report *report, const struct balance *balance)
{
	const struct policy *policy = &report->all->policy;

	return balance->ungranted && policy->ungranted_is_exhausted &&
	       !policy_ignores_limits(policy);
}

/* What becomes of its jobs at 100%. */
static const char *when_used_up(const struct report *report, const struct balance *balance)
{
	if (needs_a_grant(report, balance) || (balance->stop_at >= 0 && balance->stop_at <= MICRO))
		return "stop";
	if (balance->demote_at >= 0 && balance->demote_at <= MICRO)
		return "demote";
	return "nothing";
}

/* Where no limit stops jobs, the least that is available from here up still says when they suffer.
 */
static void put_tightest(json_object *row, const struct report *report, size_t unit,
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

static void put_users(json_object *users, const struct report *report, size_t unit,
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
		struct limit_answer answer = spendable_now(report, unit, i);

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

static bool is_worth_listing(const struct grant *grant, int today)
{
	bool is_taken_back = grant->given < 0 && !grant->amount && !grant->drawn;
	bool is_yet_to_be_carried = grant->first > today && grant_is_carried(grant);

	return grant_last_valid_day(grant) >= today && !grant->is_void && !is_taken_back &&
	       !is_yet_to_be_carried;
}

static void put_grants(json_object *row, const struct report *report, struct budget *budget)
{
	int today = report->all->days.today;
	json_object *grants = put_list(row, "grants");
	struct forecast forecast = { 0 };

	if (budget && report->is_now)
		forecast = budget_forecast(budget, &report->all->calendar, report->snapshot->now);
	put_time(row, "runs_out", forecast.runs_out);
	put_null(row, "will_lapse");
	put_null(row, "lapses_on");
	for (size_t i = 0; budget && i < budget->grants.count; i++) {
		const struct grant *grant = &budget->grants.items[i];

		if (!is_worth_listing(grant, today))
			continue;
		if (grant->first > today && !get_item(row, "later_grants"))
			put_list(row, "later_grants");
		put_grant(add_row(get_item(row, grant->first > today ? "later_grants" : "grants")),
			  grant, report->is_now);
		if (grant->first <= today && grant->will_lapse && !get_item(row, "lapses_on"))
			put_text(row, "lapses_on", day_text(grant->last).text);
	}
	if (report->is_now && json_object_array_length(grants))
		put_money(row, "will_lapse", forecast.will_lapse);
}

/* An account with sub-accounts and no members has no jobs of its own that could lack a grant. */
static bool only_groups_others(const struct tree *tree, uint32_t account)
{
	return account + 1 < tree_at(tree, account)->end && !*tree_at(tree, account + 1)->user;
}

static const char *step_of(const struct report *report, const struct balance *balance,
			   uint32_t account)
{
	if (balance->ungranted && only_groups_others(report->snapshot->tree, account))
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

static bool is_exhausted(const struct report *report, size_t unit, uint32_t account)
{
	const struct balance *balances = balances_in(report, unit);

	if (balances[account].ungranted)
		return !only_groups_others(report->snapshot->tree, account);
	return balances_exhausted(balances, report->snapshot->tree, account) != NOWHERE;
}

static void put_figures(json_object *row, const struct report *report, size_t unit,
			uint32_t account)
{
	const struct balance *balance = &balances_in(report, unit)[account];
	struct limit_answer answer = spendable_now(report, unit, account);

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
	put_flag(row, "exhausted", is_exhausted(report, unit, account));
	put_name(row, "step", step_of(report, balance, account));
	put_text(row, "when_used_up", when_used_up(report, balance));
	put_text(row, "unit", unit_name(report->all->policy.units.at[unit].name));
	put_grants(row, report, allocations_budget(report->all, unit, account));
	if (!report->is_brief)
		put_users(put_list(row, "users"), report, unit, account);
}

static bool is_idle(const struct balance *balance)
{
	return !balance->used && !balance->paid && !balance->waiting && !balance->limited;
}

static void put_account(json_object *row, const struct report *report, uint32_t account)
{
	const struct association *whose = tree_at(report->snapshot->tree, account);
	json_object *others = NULL;

	put_text(row, "account", whose->account);
	put_name(row, "parent",
		 account == ROOT ? "" : tree_at(report->snapshot->tree, whose->parent)->account);
	put_figures(row, report, report->unit, account);
	for (size_t unit = 1; report->with_other_units && unit < report->all->policy.units.count;
	     unit++) {
		if (is_idle(&balances_in(report, unit)[account]) &&
		    spendable_now(report, unit, account).spendable.limit.position == NOWHERE)
			continue;
		others = others ? others : put_list(row, "other_units");
		put_figures(add_row(others), report, unit, account);
	}
}

static uint32_t choose_account(const struct snapshot *snapshot, const struct access *access,
			       const struct request *request, struct fault *fault)
{
	if (!request_text(request, "default"))
		return access_account(access, snapshot, request, fault);
	if (*access->default_account)
		return snapshot_account(snapshot, access->default_account, fault);
	fault_set(fault, "you have no default account; name one");
	return NOWHERE;
}

/* Elsewhere -u takes a name, so here a user's name may follow it in place of an account's. */
static const char *user_named_instead(const struct access *access, const struct request *request)
{
	struct request as_user = { .values = json_object_new_object() };
	const char *user = NULL;
	struct fault ignored;

	if (request_text(request, "users") && request_text(request, "account")) {
		put_text(as_user.values, "user", request_text(request, "account"));
		access_user(access, &as_user, &user, &ignored);
	}
	json_object_put(as_user.values);
	return user;
}

static void add_limit_note(json_object *result, const struct limit_answer *answer)
{
	char *text = limit_text(answer);

	add_note(result, "For a new job in %s, %s.",
		 tree_at(answer->all->tree, answer->claim.association)->account, text);
	free(text);
}

static void add_notes(json_object *result, const struct report *report, uint32_t account)
{
	const struct tree *tree = report->snapshot->tree;
	const struct balance *balances = balances_in(report, report->unit);
	const char *name = tree_at(tree, account)->account;
	uint32_t exhausted = balances_exhausted(balances, tree, account);
	struct limit_answer answer = spendable_now(report, report->unit, account);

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

static bool is_listed(const struct report *report, uint32_t account, uint32_t top, bool named)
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
	if (account == ROOT && !named)
		return is_limited;
	return account == top || is_busy || !tree_at(report->snapshot->tree, account)->retired;
}

static void put_accounts(json_object *result, const struct report *report, uint32_t top, bool named)
{
	const struct tree *tree = report->snapshot->tree;
	json_object *accounts = put_list(result, "accounts");
	int64_t *depth_below = NEW(int64_t, tree_size(tree));

	for (uint32_t i = top; i < tree_at(tree, top)->end; i++) {
		int64_t depth = i == top ? 0 : depth_below[tree_at(tree, i)->parent];

		depth_below[i] = depth;
		if (*tree_at(tree, i)->user || !access_sees(report->access, i) ||
		    !is_listed(report, i, top, named))
			continue;
		json_object *row = add_row(accounts);

		put_account(row, report, i);
		put_count(row, "depth", depth_below[i]++);
		if (!depth)
			add_notes(result, report, i);
	}
	free(depth_below);
}

static void put_balances(json_object *result, struct report *report, struct one_cluster only,
			 uint32_t top, bool named)
{
	const struct snapshot *snapshot = report->snapshot;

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
	put_accounts(result, report, top, named);
	funds_destroy(report->funds);
	allocations_destroy(report->all);
	allocations_destroy(report->own_part);
}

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

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct extent extent = { .period = request_text(request, "period"),
				 .account = request_text(request, "account"),
				 .with_pending = true };
	struct snapshot snapshot;
	uint32_t top = NOWHERE;

	if (extent.period && request_text(request, "at"))
		return FAIL_IN(fault, "at", "give --period or --at, not both");
	if (!request_day(request, "at", &extent.day, fault) ||
	    !snapshot_open(&snapshot, site, extent, fault))
		return false;
	struct access access = access_for(&snapshot, site, request);
	int today = calendar_day(ledger_calendar(snapshot.ledger), snapshot.now);
	struct report report = { .snapshot = &snapshot,
				 .access = &access,
				 .unit = snapshot_unit(&snapshot, request, fault),
				 .with_other_units = !request_text(request, "unit"),
				 .is_brief = request_text(request, "brief"),
				 .is_now = snapshot.days.today == today };

	if (report.unit < UNITS_MAX)
		top = choose_account(&snapshot, &access, request, fault);
	if (report.unit < UNITS_MAX && top == NOWHERE)
		report.user = user_named_instead(&access, request);
	if (report.user)
		top = ROOT;
	if (top != NOWHERE && !ondemand_choose_user(&access, request, site, &report.user, fault))
		top = NOWHERE;
	put_period(result, &snapshot);
	if (top != NOWHERE)
		put_balances(result, &report, cluster_asked(site, request), top,
			     extent.account || request_text(request, "default"));
	snapshot_describe(&snapshot, result);
	access_free(&access);
	return snapshot_close(&snapshot, top != NOWHERE, fault);
}

const struct command balance_command = {
	.name = "balance",
	.operands = "[ACCOUNT]",
	.summary = "Show allocations: granted, used, paid and available",
	.details = "USED includes running jobs so far. PAID is what queued and running "
		   "jobs have paid and not yet used.\nAn account that never had a grant is not "
		   "limited. RUNS_OUT and "
		   "WILL_LAPSE are at the pace so far.",
	.flags = FLAGS(
		{ "account", 'A', "ACCOUNT", "this account and those under it" },
		{ "default", 0, NULL, "your default account" },
		{ "users", 'u', NULL, "add a row for each user, or for the one named after it" },
		{ "period", 0, "PERIOD",
		  "such as 2026Q4, 2026-12 or 2026; the current one otherwise" },
		{ "at", 0, "DATE", "as at the end of this day" },
		{ "unit", 0, "UNIT", "this unit, instead of SU" }, CLUSTER_FLAG, CSV_FLAG,
		{ "ondemand", 0, NULL, "print Open OnDemand's balance file" },
		{ "brief", 0, NULL, NULL }),
	.served = true,
	.run = run,
	.print = balance_print,
};
