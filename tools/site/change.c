#include "tools/site/change.h"

#include <string.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/ledger/journal.h"
#include "tools/cli/result.h"
#include "tools/cli/table.h"
#include "tools/site/entry_row.h"

enum { REASON_MAX = 1000, NAME_MAX_BYTES = 255 };

static bool is_name(const char *name)
{
	char *printable = text_make_printable(text_copy(name));
	bool sound = *name && strlen(name) <= NAME_MAX_BYTES && !strcmp(printable, name);

	free(printable);
	return sound;
}

/* slurmctld records a new account within a second, and scripts grant right after sacctmgr. */
static bool await_account(struct change *change, const char *name)
{
	struct store *store = change->snapshot.store;
	bool may_wait = change->snapshot.controller && !json_object_array_length(change->entries);
	struct fault ignored;

	for (int tries = 0;; tries++) {
		if (sql_run(store, "SELECT 1 FROM associations WHERE account = ?",
			    ARGS(TEXT(name))))
			return true;
		if (!may_wait || tries == 20 || !store_end(store, &ignored))
			return false;
		clock_pause(0.1);
		store_begin(store, STORE_WRITE);
	}
}

const char *change_account(struct change *change, const char *name, struct fault *fault)
{
	struct snapshot *snapshot = &change->snapshot;
	char *lower = text_lower(text_copy(name));
	uint32_t known = NOWHERE;

	if (!is_name(name))
		fault_set(fault, "\"%s\" is not an account's name", name);
	else if (tree_find(snapshot->tree, lower, "", "") != NOWHERE || !snapshot->tree_is_slurms ||
		 request_text(change->request, "force") || await_account(change, lower))
		known = names_add(&change->accounts, lower);
	else
		fault_set(fault,
			  "there is no account \"%s\"; add it with sacctmgr, or pass --force if "
			  "slurmctld has been down since you did",
			  name);
	free(lower);
	return known == NOWHERE ? NULL : change->accounts.list.items[known];
}

bool change_take_user(const struct change *change, struct entry *entry, struct fault *fault)
{
	const char *user = request_text(change->request, "user");
	const char *partition = request_text(change->request, "partition");

	if (!user)
		return !partition || FAIL(fault, "a partition goes with a user");
	entry->names[USER] = user;
	entry->names[PARTITION] = partition ? partition : "";
	if (is_name(user) &&
	    (!change->snapshot.tree_is_slurms || request_text(change->request, "force") ||
	     sql_run(change->snapshot.store,
		     "SELECT 1 FROM associations WHERE account = ? AND user = ? AND "
		     "(partition_name = ? OR ?)",
		     ARGS(TEXT(entry->names[ACCOUNT]), TEXT(user), TEXT(entry->names[PARTITION]),
			  NUM(entry->kind == ENTRY_ADJUST)))))
		return true;
	return FAIL(fault, "account %s has no user \"%s\"%s%s", entry->names[ACCOUNT], user,
		    partition ? " in partition " : "", entry->names[PARTITION]);
}

bool change_is_in_one_period(const struct change *change, struct fault *fault)
{
	struct period period = change->snapshot.period;
	int months = (int)change->snapshot.settings->policy.period_months;

	return period.months == months ||
	       FAIL(fault, "give one of this site's periods, such as %s",
		    period_text(period.month - period.month % months, months).text);
}

micro_su change_granted(struct change *change, const char *account, struct period period)
{
	micro_su granted = 0;

	store_write_totals(change->snapshot.store);
	for (int month = period.month; month < period.month + period.months; month++)
		granted = money_add(granted, sql_run(change->snapshot.store,
						     "SELECT sum(granted) FROM totals WHERE month "
						     "= ? AND account = ? AND user = ''",
						     ARGS(NUM(month), TEXT(account))));
	return granted;
}

struct balance change_balance(struct change *change, const char *account, struct period period)
{
	struct snapshot *snapshot = &change->snapshot;
	uint32_t position = tree_find(snapshot->tree, account, "", "");
	struct balance balance = { .allocation = change_granted(change, account, period) };

	if (position == NOWHERE)
		return balance;

	struct balance *balances = snapshot_balances(snapshot, period);

	balance = balances[position];
	free(balances);
	return balance;
}

struct entry change_entry(enum entry_kind kind, const char *account, micro_su su,
			  struct period period)
{
	struct entry entry = { .kind = kind,
			       .su = su,
			       .month = period.month,
			       .months = period.months,
			       .names = NO_NAMES };

	entry.names[ACCOUNT] = account;
	return entry;
}

void change_append(struct change *change, struct entry entry)
{
	const char *reason = request_text(change->request, "reason");

	entry.source = FROM_ADMIN;
	entry.at = time(NULL);
	entry.paid = UNSET;
	entry.names[AUTHOR] = change->author;
	if (!*entry.names[REASON] && reason)
		entry.names[REASON] = reason;
	if (strlen(entry.names[REASON]) > REASON_MAX)
		store_refuse(change->snapshot.store, "a reason is over the limit of %d bytes",
			     REASON_MAX);
	entry.id = journal_append(change->snapshot.store, &entry, 0);
	entry_row_fill(&entry, add_row(change->entries));
	if (entry_changes_allocation(&entry) && entry.su > 0 &&
	    !money_valid(change_granted(
		    change, entry.names[ACCOUNT],
		    period_of_month(&change->snapshot.store->calendar, (int)entry.month, 12))))
		store_refuse(change->snapshot.store,
			     "%s's allocations for the year would be over the limit of 10^12 SU",
			     entry.names[ACCOUNT]);
}

static bool ensure_ledger(const struct site *site, struct fault *fault)
{
	struct store *store =
		site_open_store(site, site_has_ledger(site) ? STORE_WRITE : STORE_CREATE, fault);

	store_close(store);
	return store;
}

bool change_run(const struct site *site, const struct request *request,
		bool (*make)(struct change *change, struct fault *fault), void *context,
		json_object *result, struct fault *fault)
{
	struct change change = { .request = request,
				 .context = context,
				 .result = result,
				 .entries = put_list(result, "entries") };

	if (!ensure_ledger(site, fault) ||
	    !snapshot_open(&change.snapshot, site, request_text(request, "period"), false, fault))
		return false;

	struct store *store = change.snapshot.store;
	bool done = store_end(store, fault);

	change.author = request_author();
	sql_run(store, "PRAGMA query_only = OFF", NO_ARGS);
	store_begin(store, STORE_WRITE);
	if (done && make(&change, fault))
		meta_raise(store, "revision");
	else
		store_refuse(store, "%s", fault->text);
	int64_t revision = meta_number(store, "revision");

	done &= store_end(store, fault);
	/* A job that is submitted straight after a grant must not be refused or held for lack of
	 * it. */
	if (done && policy_holds_jobs(&change.snapshot.settings->policy))
		snapshot_await_controller(&change.snapshot, revision);
	store_begin(store, STORE_READ);
	snapshot_close(&change.snapshot, done, &(struct fault){ "" });
	names_free(&change.accounts);
	free(change.author);
	return done;
}

void change_print(json_object *result, const struct request *request)
{
	table_print(get_item(result, "entries"),
		    COLUMNS({ "kind", CELL_TEXT }, { "account", CELL_TEXT }, { "user", CELL_TEXT },
			    { "job", CELL_TEXT }, { "period", CELL_TEXT }, { "su", CELL_MONEY },
			    { "reason", CELL_TEXT }),
		    request);
}
