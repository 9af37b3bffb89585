/* balance: each account's allocation, use and payments in one period. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tools/commands/command.h"
#include "tools/site/access.h"

static int most_used_first(const void *left, const void *right)
{
	json_object *a = *(json_object *const *)left;
	json_object *b = *(json_object *const *)right;
	int order = COMPARE(json_object_get_double(get_item(b, "used")),
			    json_object_get_double(get_item(a, "used")));

	return order ? order : strcmp(get_text(a, "user"), get_text(b, "user"));
}

static void put_use(json_object *row, const struct balance *own, const struct balance *account)
{
	put_money(row, "used", own->used);
	put_money(row, "held", own->held);
	put_money(row, "waiting", own->waiting);
	if (account->limited && account->allocation > 0)
		put_number(row, "percent", 100 * (double)own->used / (double)account->allocation,
			   1);
	else
		put_null(row, "percent");
}

/* A user's associations for single partitions stand together, and make one row. */
static void put_users(json_object *users, const struct access *access,
		      const struct balance *balances, uint32_t account)
{
	const struct tree *tree = access->tree;
	uint32_t end = tree_at(tree, account)->end;

	for (uint32_t i = account + 1; i < end && *tree_at(tree, i)->user;) {
		const char *user = tree_at(tree, i)->user;
		bool seen = access_sees(access, i);
		struct balance sum = { 0 };

		for (; i < end && !strcmp(tree_at(tree, i)->user, user); i++) {
			sum.used = money_add(sum.used, balances[i].used);
			sum.waiting = money_add(sum.waiting, balances[i].waiting);
			sum.held = money_add(sum.held, balances[i].held);
		}
		if (seen) {
			json_object *row = add_row(users);

			put_text(row, "user", user);
			put_use(row, &sum, &balances[account]);
		}
	}
	json_object_array_sort(users, most_used_first);
}

/* At the pace of the period so far; 0 if that is not before the period ends. */
static time_t runs_out(const struct balance *balance, struct period period, time_t now)
{
	if (!balance->limited || now <= period.start || now >= period.end || balance->used <= 0 ||
	    balance->used >= balance->allocation)
		return 0;

	double seconds =
		(double)(now - period.start) * (double)balance->allocation / (double)balance->used;

	return seconds < (double)(period.end - period.start) ? period.start + (time_t)seconds : 0;
}

static void put_account(json_object *row, const struct snapshot *snapshot,
			const struct access *access, const struct balance *balances,
			uint32_t account)
{
	const struct balance *balance = &balances[account];
	const struct association *whose = tree_at(snapshot->tree, account);

	put_text(row, "account", whose->account);
	put_name(row, "parent",
		 account == ROOT ? "" : tree_at(snapshot->tree, whose->parent)->account);
	put_null(row, "allocation");
	put_use(row, balance, balance);
	put_null(row, "available");
	if (balance->limited) {
		put_money(row, "allocation", balance->allocation);
		put_money(row, "available", balance_available(balance));
	}
	put_money(row, "carried", balance->carried);
	put_flag(row, "exhausted",
		 allocation_exhausted(balances, snapshot->tree, account) != NOWHERE);
	put_time(row, "runs_out", runs_out(balance, snapshot->period, snapshot->now));
	put_users(put_list(row, "users"), access, balances, account);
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

static void put_accounts(json_object *result, const struct snapshot *snapshot,
			 const struct access *access, uint32_t top, bool named)
{
	const struct tree *tree = snapshot->tree;
	struct balance *balances = snapshot_balances(snapshot, snapshot->period);
	json_object *accounts = put_list(result, "accounts");
	int64_t *depth_below = NEW(int64_t, tree_size(tree));

	for (uint32_t i = top; i < tree_at(tree, top)->end; i++) {
		int64_t depth = i == top ? 0 : depth_below[tree_at(tree, i)->parent];
		bool idle = !balances[i].used && !balances[i].held && !balances[i].limited;

		depth_below[i] = depth;
		if (*tree_at(tree, i)->user || !access_sees(access, i) ||
		    (i == ROOT && !named && !balances[i].limited) ||
		    (i != top && tree_at(tree, i)->retired && idle))
			continue;

		json_object *row = add_row(accounts);

		put_account(row, snapshot, access, balances, i);
		put_count(row, "depth", depth_below[i]++);

		uint32_t exhausted = allocation_exhausted(balances, tree, i);

		if (!depth && balances[i].waiting)
			add_note(result,
				 "Jobs under %s wait for %s SU of allocation. They have paid "
				 "nothing.",
				 tree_at(tree, i)->account, money_brief(balances[i].waiting).text);
		if (!depth && exhausted != NOWHERE && exhausted != i)
			add_note(result, "Account %s, above %s, has used its allocation.",
				 tree_at(tree, exhausted)->account, tree_at(tree, i)->account);
	}
	free(depth_below);
	free(balances);
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct snapshot snapshot;

	if (!snapshot_open(&snapshot, site, request_text(request, "period"), false, fault))
		return false;

	struct access access = access_for(&snapshot, site, request);
	uint32_t top = choose_account(&snapshot, &access, request, fault);

	put_text(result, "period", period_text(snapshot.period.month, snapshot.period.months).text);
	put_time(result, "start", snapshot.period.start);
	put_time(result, "end", snapshot.period.end);
	if (top != NOWHERE)
		put_accounts(result, &snapshot, &access, top,
			     request_text(request, "account") || request_text(request, "default"));
	snapshot_describe(&snapshot, result);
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

static void print(json_object *result, const struct request *request)
{
	bool parsable = table_is_parsable(request);
	bool with_users = request_text(request, "users");
	json_object *rows = json_object_new_array();
	struct column columns[10] = { { "account", CELL_TEXT }, { "user", CELL_TEXT } };
	const struct column figures[] = { { "allocation", CELL_MONEY }, { "used", CELL_MONEY },
					  { "held", CELL_MONEY },	{ "available", CELL_MONEY },
					  { "percent", CELL_NUMBER },	{ "runs_out", CELL_TIME } };
	struct column *last = mempcpy(&columns[with_users ? 2 : 1], figures, sizeof(figures));

	if (!parsable && isatty(STDOUT_FILENO))
		*last = (struct column){ "use", CELL_TEXT };
	JSON_EACH (account, get_item(result, "accounts")) {
		put_bar(account);
		json_object_array_add(rows, json_object_get(account));
		JSON_EACH (user, with_users ? get_item(account, "users") : NULL) {
			put_name(user, "account", parsable ? get_text(account, "account") : "");
			json_object_array_add(rows, json_object_get(user));
		}
	}
	if (!parsable)
		printf("Service Units in %s\n", get_text(result, "period"));
	table_print(rows, columns, request);
	json_object_put(rows);
}

const struct command balance_command = {
	.name = "balance",
	.summary = "Show allocations: granted, used, held and available",
	.details = "Used includes running jobs so far. Held is the rest of what queued and running "
		   "jobs have paid.\nAn account with no allocation is not limited. RUNS_OUT is at "
		   "the period's pace so far.",
	.flags = FLAGS({ "account", 'A', "ACCOUNT", "this account and those under it" },
		       { "default", 0, NULL, "your default account" },
		       { "users", 'u', NULL, "add a row for each user" },
		       { "period", 0, "PERIOD",
			 "such as 2026Q4, 2026-12 or 2026; the current one otherwise" }),
	.served = true,
	.run = run,
	.print = print,
};
