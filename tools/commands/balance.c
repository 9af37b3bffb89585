/* balance: each account's allocation, use and payments in one period. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tools/commands/list.h"
#include "tools/commands/report/ondemand.h"
#include "tools/commands/support/access.h"
#include "tools/commands/support/clusters.h"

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
	bool is_brief;			    /* without users */
	const struct allocations *own_part; /* one cluster's use and payments, to show in place of
					       the whole; or NULL */
	bool is_now;			    /* the balances are today's */
};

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

static void put_users(json_object *users, const struct report *report,
		      const struct balance *balances, uint32_t account)
{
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

		put_text(row, "user", member->user);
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
	put_text(row, "from", day_text(grant->first).text);
	put_text(row, "until", day_text(grant->last).text);
	put_money(row, "left", grant->amount - grant->drawn);
	if (with_forecast)
		put_money(row, "will_lapse", grant->unused);
	if (grant_is_carried(grant))
		put_flag(row, "carried", true);
}

static void put_grants(json_object *row, const struct report *report, struct budget *budget)
{
	int today = report->all->days.today;
	json_object *grants = put_list(row, "grants");
	json_object *later = NULL;
	micro_su will_lapse = 0;

	put_time(row, "runs_out",
		 budget && report->is_now ? budget_forecast(budget, &report->all->calendar, today,
							    report->snapshot->now)
					  : 0);
	for (size_t i = 0; budget && i < budget->grants.count; i++) {
		const struct grant *grant = &budget->grants.items[i];

		if (grant->last < today || grant->is_void ||
		    (grant->given < 0 && !grant->amount && !grant->drawn) ||
		    (grant->first > today && grant_is_carried(grant)))
			continue;
		if (grant->first > today && !later)
			later = put_list(row, "later_grants");
		put_grant(add_row(grant->first > today ? later : grants), grant, report->is_now);
		will_lapse = money_add(will_lapse, grant->first > today ? 0 : grant->unused);
	}
	put_null(row, "will_lapse");
	if (report->is_now && json_object_array_length(grants))
		put_money(row, "will_lapse", will_lapse);
}

static const char *step_of(const struct ladder *ladder, const struct balance *balance)
{
	if (!balance->limited)
		return balance->ungranted ? "stopped" : "";
	if (step_is_reached(ladder->stop_at, balance->used, balance->allocation))
		return "stopped";
	if (step_is_reached(ladder->demote_at, balance->used, balance->allocation))
		return "demoted";
	return ladder_warning(ladder, balance->used, balance->allocation) >= 0 ? "warned" : "";
}

static void put_figures(json_object *row, const struct report *report, size_t unit,
			uint32_t account)
{
	const struct balance *balances = balances_in(report, unit);
	const struct balance *balance = &balances[account];

	put_null(row, "allocation");
	put_use(row, report, balance, balance);
	put_null(row, "available");
	if (balance->limited) {
		put_money(row, "allocation", balance->allocation);
		put_money(row, "available", balance_available(balance));
	}
	put_money(row, "carried", balance->carried);
	put_flag(row, "exhausted",
		 balance->ungranted ||
			 balances_exhausted(balances, report->snapshot->tree, account) != NOWHERE);
	put_name(row, "step", step_of(allocations_ladder(report->all, account), balance));
	put_text(row, "unit", unit_name(report->all->policy.units.at[unit].name));
	put_grants(row, report, allocations_budget(report->all, unit, account));
	if (!report->is_brief)
		put_users(put_list(row, "users"), report, balances, account);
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
		if (is_idle(&balances_in(report, unit)[account]))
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

static void add_notes(json_object *result, const struct report *report, uint32_t account)
{
	const struct tree *tree = report->snapshot->tree;
	const struct balance *balances = balances_in(report, report->unit);
	const char *name = tree_at(tree, account)->account;
	uint32_t exhausted = balances_exhausted(balances, tree, account);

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

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct extent extent = { .period = request_text(request, "period"),
				 .account = request_text(request, "account") };
	struct snapshot snapshot;

	if (extent.period && request_text(request, "at"))
		return FAIL(fault, "give --period or --at, not both");
	if (!request_day(request, "at", &extent.day, fault) ||
	    !snapshot_open(&snapshot, site, extent, fault))
		return false;
	struct access access = access_for(&snapshot, site, request);
	struct report report = {
		&snapshot,
		&access,
		NULL,
		snapshot_unit(&snapshot, request, fault),
		NULL,
		!request_text(request, "unit"),
		request_text(request, "brief"),
		NULL,
		snapshot.days.today == calendar_day(ledger_calendar(snapshot.ledger), snapshot.now)
	};
	uint32_t top = report.unit == UNITS_MAX
			       ? NOWHERE
			       : choose_account(&snapshot, &access, request, fault);

	if (top == NOWHERE && report.unit < UNITS_MAX &&
	    (report.user = user_named_instead(&access, request)))
		top = ROOT;

	put_text(result, "period",
		 period_text(snapshot.days.period.month, snapshot.days.period.months).text);
	put_time(result, "start", snapshot.days.period.start);
	put_time(result, "end", snapshot.days.period.end);
	put_text(result, "at", day_text(snapshot.days.today).text);
	struct one_cluster only = cluster_asked(site, request);
	struct allocations *own_part =
		top != NOWHERE && only.name
			? snapshot_cluster_allocations(&snapshot, ROOT, snapshot.days, only)
			: NULL;

	if (own_part)
		add_note(result,
			 "What is used and paid is on %s alone. What is available is for all "
			 "clusters.",
			 only.name);
	if (top != NOWHERE) {
		report.own_part = own_part;
		report.all = snapshot_allocations(&snapshot, ROOT, snapshot.days);
		put_accounts(result, &report, top,
			     extent.account || request_text(request, "default"));
	}
	if (snapshot.days.period.months != snapshot.settings->policy.period_months)
		add_note(result, "This site's periods have another length, so grants are cut or "
				 "joined to fit this one. For the balance on a day, use --at.");
	snapshot_describe(&snapshot, result);
	allocations_destroy(report.all);
	allocations_destroy(own_part);
	access_free(&access);
	return snapshot_close(&snapshot, top != NOWHERE, fault);
}

/* "#" for used and "+" for held. */
static void put_bar(json_object *row)
{
	enum { WIDTH = 20 };
	double allocation = (double)get_money(row, "allocation");
	double used = (double)get_money(row, "used");
	double taken = used + (double)get_money(row, "held");
	char bar[WIDTH + 3] = "[";

	for (int i = 0; i < WIDTH; i++) {
		double middle = allocation * (i + 0.5) / WIDTH;

		bar[i + 1] = *(middle <= used ? "#" : middle <= taken ? "+" : ".");
	}
	bar[WIDTH + 1] = ']';
	put_name(row, "use", get_item(row, "allocation") ? bar : "");
}

static void add_rows(json_object *rows, json_object *figures, const char *account,
		     const struct request *request)
{
	json_object *grants = get_item(figures, "grants");
	size_t count = grants ? json_object_array_length(grants) : 0;

	put_bar(figures);
	put_name(figures, "until",
		 count ? get_text(json_object_array_get_idx(grants, count - 1), "until") : "");
	json_object_array_add(rows, json_object_get(figures));
	JSON_EACH (user, request_text(request, "users") ? get_item(figures, "users") : NULL) {
		json_object *row = add_row(rows);

		json_object_object_foreach (user, key, value)
			if (strcmp(key, "available") != 0 || !table_is_parsable(request))
				json_object_object_add(row, key, json_object_get(value));
		put_name(row, "account", table_is_parsable(request) ? account : "");
	}
}

static void print_grants(json_object *account, const struct request *request)
{
	json_object *rows = json_object_new_array();

	JSON_EACH (grant, get_item(account, "grants"))
		json_object_array_add(rows, json_object_get(grant));
	JSON_EACH (grant, get_item(account, "later_grants"))
		json_object_array_add(rows, json_object_get(grant));
	if (json_object_array_length(rows)) {
		printf("\nGrants of %s\n", get_text(account, "account"));
		table_print(rows,
			    COLUMNS({ "id", CELL_NUMBER }, { "from", CELL_TEXT },
				    { "until", CELL_TEXT }, { "amount", CELL_MONEY },
				    { "left", CELL_MONEY },
				    { "will_lapse", CELL_MONEY | CELL_OPTIONAL }),
			    request);
	}
	json_object_put(rows);
}

static void print(json_object *result, const struct request *request)
{
	if (request_text(request, "ondemand")) {
		ondemand_print(result, request_text(request, "unit") ? request_text(request, "unit")
								     : "SU");
		json_object_object_del(result, "notes");
		return;
	}
	bool parsable = table_is_parsable(request);
	json_object *rows = json_object_new_array();
	struct column columns[16] = { { "account", CELL_TEXT }, { "user", CELL_TEXT } };
	const struct column figures[] = { { "allocation", CELL_MONEY },
					  { "used", CELL_MONEY },
					  { "held=paid", CELL_MONEY },
					  { "available", CELL_MONEY },
					  { "percent", CELL_NUMBER | CELL_SPARE },
					  { "runs_out", CELL_TIME | CELL_OPTIONAL | CELL_SPARE },
					  { "unit", CELL_UNIT },
					  { "until", CELL_TEXT | CELL_OPTIONAL | CELL_SPARE },
					  { "cap", CELL_MONEY | CELL_OPTIONAL },
					  { "step", CELL_TEXT | CELL_OPTIONAL },
					  { "will_lapse",
					    CELL_MONEY | CELL_OPTIONAL | CELL_SPARE } };
	struct column *last =
		mempcpy(&columns[request_text(request, "users") ? 2 : 1], figures, sizeof(figures));

	if (!parsable && isatty(STDOUT_FILENO))
		*last = (struct column){ "use", CELL_TEXT | CELL_SPARE };
	JSON_EACH (account, get_item(result, "accounts")) {
		add_rows(rows, account, get_text(account, "account"), request);
		JSON_EACH (other, request_text(request, "parsable2")
					  ? NULL
					  : get_item(account, "other_units")) {
			put_name(other, "account", parsable ? get_text(account, "account") : "");
			add_rows(rows, other, get_text(account, "account"), request);
		}
	}
	if (!parsable)
		printf(request_text(request, "at") ? "Allocations at the end of %s\n"
						   : "Service Units in %s\n",
		       get_text(result, request_text(request, "at") ? "at" : "period"));
	table_print(rows, columns, request);
	if (!parsable && (request_text(request, "account") || request_text(request, "default")))
		print_grants(json_object_array_get_idx(get_item(result, "accounts"), 0), request);
	json_object_put(rows);
}

const struct command balance_command = {
	.name = "balance",
	.operands = "[ACCOUNT]",
	.summary = "Show allocations: granted, used, paid and available",
	.details = "USED includes running jobs so far. PAID is what queued and running "
		   "jobs have paid and not yet used.\nAn account with no allocation is not "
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
	.print = print,
};
