/* The first page: what the visitor can spend in each account, and why their jobs wait. */
#include <string.h>

#include "common/ledger/catalog.h"
#include "tools/commands/report/wait_reason.h"
#include "tools/sledgerd/web/visit.h"

enum { ACCOUNTS_SHOWN = 24, JOBS_SHOWN = 50 };

static bool load_accounts(struct visit *visit, struct names *accounts)
{
	struct ledger *ledger = site_open_ledger(visit->site, LEDGER_READ, &visit->fault);

	if (!ledger)
		return false;
	ledger_begin(ledger, LEDGER_READ);
	catalog_load_accounts_of(ledger, visit->user, accounts);
	bool done = ledger_end(ledger, &visit->fault);

	ledger_close(ledger);
	return done;
}

/* A member can spend what is left of the account, or of their cap if that is less. */
static void put_own_part(json_object *figures, const char *user)
{
	json_object *spendable = get_item(figures, "available");

	JSON_EACH (member, get_item(figures, "users")) {
		if (strcmp(get_text(member, "user"), user) != 0)
			continue;
		json_object_object_add(figures, "own", json_object_get(member));
		if (get_item(member, "cap") &&
		    (!spendable ||
		     get_money(member, "available") < get_money(figures, "available")))
			spendable = get_item(member, "available");
	}
	json_object_object_add(figures, "spendable", json_object_get(spendable));
	put_flag(figures, "has_limit", spendable);
}

static bool put_account(struct visit *visit, json_object *cards, const char *account)
{
	json_object *result =
		visit_run(visit, "balance", &balance_command, VALUES("account", account));

	if (!result)
		return false;
	json_object *row = json_object_array_get_idx(get_item(result, "accounts"), 0);

	visit_put_meter(row);
	put_own_part(row, visit->user);
	json_object_array_add(cards, json_object_get(row));
	JSON_EACH (other, get_item(row, "other_units")) {
		put_text(other, "account", account);
		put_own_part(other, visit->user);
		json_object_array_add(cards, json_object_get(other));
	}
	return true;
}

static void put_jobs(struct visit *visit)
{
	struct waiting_job *jobs = NEW(struct waiting_job, JOBS_SHOWN);
	int64_t count = squeue_list(visit->uid, jobs, JOBS_SHOWN);
	json_object *rows = put_list(visit->facts, "jobs");

	for (int64_t i = 0; i < LESSER(count, JOBS_SHOWN); i++) {
		json_object *row = add_row(rows);

		put_text(row, "job", jobs[i].name);
		put_text(row, "user", visit->user);
		put_text(row, "account", jobs[i].account);
		wait_reason_put(row, &jobs[i]);
	}
	put_flag(visit->facts, "jobs_unknown", count < 0);
	put_count(visit->facts, "more_jobs", GREATER(count - JOBS_SHOWN, 0));
	free(jobs);
}

const char *mine_page(struct visit *visit)
{
	json_object *cards = put_list(visit->facts, "cards");
	struct names accounts = { 0 };
	bool done = load_accounts(visit, &accounts);

	if (!done)
		visit->status = 503;
	for (size_t i = 0; done && i < LESSER(accounts.list.count, (size_t)ACCOUNTS_SHOWN); i++)
		done = put_account(visit, cards, accounts.list.items[i]);
	put_count(visit->facts, "more_accounts",
		  GREATER((int64_t)accounts.list.count - ACCOUNTS_SHOWN, 0));
	names_free(&accounts);
	if (done)
		put_jobs(visit);
	return done ? "mine" : NULL;
}
