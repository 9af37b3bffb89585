#include "common/ledger/change_frame.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/ledger/catalog.h"
#include "common/ledger/sharing.h"

/* A dry run works out every account's balance for each of at most so many different days. */
enum { NAME_MAX_BYTES = 255, EFFECT_DAYS_MAX = 12 };

void change_release(struct change *change)
{
	entries_release(&change->entries);
	names_free(&change->notes);
	VEC_EACH (effect, change->effects) {
		free(effect->account);
		free(effect->user);
		free(effect->unit);
	}
	VEC_FREE(change->effects);
}

bool change_units(struct change *change, struct unit_list *units, struct fault *fault)
{
	struct snapshot snapshot;
	bool done = snapshot_take(&snapshot, change->ledger, LEDGER_READ, &change->settings,
				  (struct extent){ .without_tree = true }, fault);

	if (done)
		*units = snapshot.settings->policy.units;
	done &= ledger_end(change->ledger, fault);
	snapshot_release(&snapshot);
	return done;
}

void work_note(struct work *work, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	names_add(&work->change->notes, text);
}

uint64_t hash_target(uint64_t seed, struct target target)
{
	char *names = text_lower(
		text_format("%s\n%s", target.account, unit_name(target.unit ? target.unit : "")));

	seed = hash_text(
		hash_text(hash_text(hash_text(seed, names), target.user), target.partition),
		target.period);
	free(names);
	return seed;
}

static void list_entry(struct work *work, struct entry entry)
{
	entry_keep(&entry);
	VEC_PUSH(work->change->entries, entry);
}

bool key_recall(struct work *work, const char *key, uint64_t request, bool *is_known)
{
	sqlite3_stmt *rows = sql_query(
		work->ledger, "SELECT request, first_id, last_id FROM keys WHERE key = ? || ?",
		ARGS(TEXT(key_prefix(work)), TEXT(key)));
	struct entry entry;

	if (!*key || strlen(key) > KEY_MAX)
		return FAIL(work->fault, "a key has from 1 to %d bytes", KEY_MAX);
	if (!(*is_known = sql_row(work->ledger, rows)))
		return true;
	bool is_revoked =
		sql_run(work->ledger,
			"SELECT min(id IN (SELECT mends FROM journal INDEXED BY journal_revoked "
			"WHERE kind = " SQL_REVOKE ")) FROM journal WHERE " SQL_KEYED("?1", "?2"),
			ARGS(NUM(sql_number(rows, 1)), NUM(sql_number(rows, 2))));

	/* A corrected grant may take its key back, but a portal's nightly repeat must not undo a
	 * revocation. */
	if (is_revoked && (work->change->again || (uint64_t)sql_number(rows, 0) != request)) {
		*is_known = false;
		return true;
	}
	if (is_revoked)
		work_note(work, "What has been revoked since stays revoked. To grant it anew, pass "
				"--again.");
	if ((uint64_t)sql_number(rows, 0) != request)
		return FAIL_AS(work->fault, FAULT_CONFLICT,
			       "the key \"%s\" was used for a different change, entry %ld; give "
			       "this one a key of its own",
			       key, (long)sql_number(rows, 1));
	rows = sql_query(
		work->ledger, "SELECT * FROM entries WHERE " SQL_KEYED("?1", "?2") " LIMIT ?3",
		ARGS(NUM(sql_number(rows, 1)), NUM(sql_number(rows, 2)), NUM(GRANT_ENTRIES_MAX)));
	for (; journal_next(work->ledger, rows, &entry); work->change->repeats++)
		list_entry(work, entry);
	return true;
}

void key_record(struct work *work, const char *key, uint64_t request, int64_t first_id)
{
	sql_run(work->ledger, "REPLACE INTO keys VALUES (? || ?, ?, ?, ?)",
		ARGS(TEXT(key_prefix(work)), TEXT(key), NUM(request), NUM(first_id),
		     NUM(journal_last_id(work->ledger))));
}

static bool is_name(const char *name)
{
	char *printable = text_make_printable(text_copy(name));
	bool sound = *name && strlen(name) <= NAME_MAX_BYTES && !strcmp(printable, name);

	free(printable);
	return sound;
}

static bool take_account(struct work *work, const char *name, struct entry *entry)
{
	char *lower = text_lower(text_copy(name));
	uint32_t index = names_add(&work->accounts, lower);

	free(lower);
	entry->names[ACCOUNT] = work->accounts.list.items[index];
	if (!is_name(name))
		return FAIL(work->fault, "\"%s\" is not an account's name", name);
	return !work->snapshot.tree_is_slurms || work->change->force ||
	       tree_find_account(work->snapshot.tree, name) != NOWHERE ||
	       FAIL_AS(work->fault, FAULT_UNKNOWN,
		       "there is no account \"%s\"; add it with sacctmgr, or pass --force if "
		       "slurmctld has been down since you did",
		       name);
}

static bool take_user(struct work *work, struct target target, struct entry *entry)
{
	bool is_wallet = entry->kind == ENTRY_SET_VALUE || entry->kind == ENTRY_SET_RECOVERY;

	if (!target.user)
		return !target.partition || FAIL(work->fault, "a partition goes with a user");
	entry->names[USER] = target.user;
	entry->names[PARTITION] = target.partition ? target.partition : "";
	if (is_name(target.user) && (!work->snapshot.tree_is_slurms || work->change->force ||
				     catalog_has(work->ledger, entry->names[ACCOUNT], target.user,
						 is_wallet ? entry->names[PARTITION] : NULL)))
		return true;
	return FAIL_AS(work->fault, FAULT_UNKNOWN, "account %s has no user \"%s\"%s%s",
		       entry->names[ACCOUNT], target.user, target.partition ? " in partition " : "",
		       entry->names[PARTITION]);
}

bool work_entry(struct work *work, enum entry_kind kind, struct target target, struct entry *entry)
{
	const struct unit_list *units = &work->snapshot.settings->policy.units;
	size_t unit = unit_find(units, target.unit ? target.unit : "");

	*entry = (struct entry){ .kind = kind, .names = NO_NAMES };
	if (unit == UNITS_MAX)
		return FAIL_AS(work->fault, FAULT_UNKNOWN,
			       "there is no unit \"%s\"; give it a [unit] section in sledger.conf",
			       target.unit);
	entry->names[UNIT] = units->at[unit].name;
	entry->worth = unit ? units->at[unit].worth : 0;
	return take_account(work, target.account, entry) && take_user(work, target, entry);
}

bool work_take_period(struct work *work, struct entry *entry)
{
	struct period period = work->snapshot.days.period;
	int months = (int)work->snapshot.settings->policy.period_months;

	entry->month = period.month;
	entry->months = period.months;
	if (period.months != months)
		return FAIL(work->fault, "give one of this site's periods, such as %s",
			    period_text(period.month - period.month % months, months).text);
	return entry_changes_use(entry) ||
	       period.month + months > work->snapshot.state.first_open_month ||
	       FAIL_AS(work->fault, FAULT_CONFLICT, "%s is closed",
		       period_text(period.month, months).text);
}

/* The day whose balance shows what the entry does: today, or its own nearest. */
static int day_of(const struct work *work, const struct entry *entry)
{
	int64_t first = entry->first_day;
	int64_t last = entry->last_day;

	if (entry->months) {
		first = first_day_of((int)entry->month);
		last = first_day_of((int)(entry->month + entry->months)) - 1;
	} else if (entry->ended) {
		struct period period =
			period_at(&work->ledger->calendar, entry->ended - 1,
				  (int)work->snapshot.settings->policy.period_months);

		first = first_day_of(period.month);
		last = first_day_of(period.month + period.months) - 1;
	}
	if (!last || (entry_changes_use(entry) && first < entry->moved_before))
		return work->today;
	return (int)LESSER(GREATER(work->today, first), last);
}

static struct budget_days days_around(const struct work *work, int day)
{
	const struct calendar *calendar = &work->ledger->calendar;

	return allocations_days(&work->snapshot.settings->policy, calendar,
				calendar_start(calendar, day));
}

void work_touch(struct work *work, const struct entry *entry)
{
	bool is_cap = entry->kind == ENTRY_SET_CAP || entry->kind == ENTRY_SET_CAP_PART;
	struct effect effect = { .day = day_of(work, entry) };

	if (!work->change->dry_run || !*entry->names[ACCOUNT])
		return;
	char *key = text_format("%d %s %s\n%s", effect.day, entry->names[UNIT],
				entry->names[ACCOUNT], is_cap ? entry->names[USER] : "");

	if (names_add(&work->touched, key) == work->change->effects.count) {
		effect.account = text_copy(entry->names[ACCOUNT]);
		effect.user = text_copy(is_cap ? entry->names[USER] : "");
		effect.unit = text_copy(entry->names[UNIT]);
		VEC_PUSH(work->change->effects, effect);
	}
	free(key);
}

void work_append(struct work *work, struct entry entry)
{
	entry.source = FROM_ADMIN;
	entry.at = work->snapshot.now;
	entry.paid = UNSET;
	entry.change = work->first_id;
	entry.names[AUTHOR] = work->change->author;
	if (!*entry.names[REASON] && work->change->reason)
		entry.names[REASON] = work->change->reason;
	if (strlen(entry.names[REASON]) > REASON_MAX)
		ledger_refuse(work->ledger, "a reason is over the limit of %d bytes", REASON_MAX);
	journal_append(work->ledger, &entry, 0);
	if (entry.moved_before && entry_changes_allocation(&entry))
		work_note(work, "Earlier months are closed, so a grant is valid only from %s.",
			  day_text((int)entry.moved_before).text);
	work_touch(work, &entry);
	if (!work->is_quiet)
		list_entry(work, entry);
}

/* A name that is new to the ledger joins the tree. */
static void enrol(struct work *work, const char *account, const char *user)
{
	tree_add(work->snapshot.tree,
		 (struct association){
			 .account = account, .user = user, .shares = 1, .retired = true });
}

static void finish_tree(struct work *work, uint32_t old_size)
{
	if (tree_size(work->snapshot.tree) == old_size)
		return;
	struct tree *tree = work->snapshot.tree;
	uint32_t *ids = NEW(uint32_t, work->snapshot.running.count);

	VEC_EACH (job, work->snapshot.running)
		ids[job - work->snapshot.running.items] = tree_at(tree, job->association)->id;
	tree_finish(tree);
	VEC_EACH (job, work->snapshot.running) {
		uint32_t position =
			id_index_find(&tree->ids, ids[job - work->snapshot.running.items]);

		job->association = position == NOWHERE ? ROOT : position;
	}
	free(ids);
}

struct allocations *work_allocations(struct work *work, const struct entry *entry, size_t *unit,
				     uint32_t *account)
{
	uint32_t size = tree_size(work->snapshot.tree);

	enrol(work, entry->names[ACCOUNT], "");
	finish_tree(work, size);
	totals_write(work->ledger, HUGE_VAL);
	*unit = unit_find(&work->snapshot.settings->policy.units, entry->names[UNIT]) % UNITS_MAX;
	*account = tree_find(work->snapshot.tree, entry->names[ACCOUNT], "", "");
	return snapshot_allocations(&work->snapshot, *account,
				    days_around(work, day_of(work, entry)));
}

struct balance work_balance(struct work *work, const struct entry *entry)
{
	uint32_t account;
	size_t unit;
	struct allocations *all = work_allocations(work, entry, &unit, &account);
	struct balance balance = all->balances[allocation_at(all, unit, account)];

	allocations_destroy(all);
	return balance;
}

static int by_day(const void *left, const void *right)
{
	const struct effect *a = left;
	const struct effect *b = right;

	return a->day != b->day ? COMPARE(a->day, b->day) : strcmp(a->account, b->account);
}

/* Returns how many it got through. */
static size_t measure_effects(struct work *work, bool after)
{
	struct allocations *all = NULL;
	size_t days = 0;
	size_t done = 0;

	totals_write(work->ledger, HUGE_VAL);
	VEC_EACH (effect, work->change->effects) {
		if (!all || all->days.today != effect->day) {
			if (days++ == EFFECT_DAYS_MAX)
				break;
			allocations_destroy(all);
			all = snapshot_allocations(&work->snapshot, ROOT,
						   days_around(work, effect->day));
		}
		*(after ? &effect->after : &effect->before) = all->balances[allocation_at(
			all, unit_find(&all->policy.units, effect->unit) % UNITS_MAX,
			allocations_payer(all, effect->account, effect->user))];
		done++;
	}
	allocations_destroy(all);
	return done;
}

static void undo_and_measure(struct work *work)
{
	struct change *change = work->change;
	uint32_t size = tree_size(work->snapshot.tree);

	VEC_EACH (effect, change->effects)
		enrol(work, effect->account, effect->user);
	finish_tree(work, size);
	VEC_SORT(change->effects, by_day);
	measure_effects(work, true);
	sql_reset(work->ledger);
	sql_script(work->ledger, "ROLLBACK TO change");
	work->ledger->calendar_version = -1;
	size_t measured = measure_effects(work, false);

	if (measured < change->effects.count)
		work_note(work, "The balances of days after %s are not shown.",
			  day_text(change->effects.items[measured - 1].day).text);
	for (; change->effects.count > measured; change->effects.count--) {
		struct effect *effect = &change->effects.items[change->effects.count - 1];

		free(effect->account);
		free(effect->user);
		free(effect->unit);
	}
	work_note(work, "This was a dry run: nothing is changed.");
}

static bool make_once(struct work *work, const struct operation *operation)
{
	const char *key = work->change->key;
	bool is_known = false;

	if (key && !key_recall(work, key, operation->request, &is_known))
		return false;
	if (is_known) {
		work_note(work, "The key \"%s\" has made this change already, so nothing is added.",
			  key);
		return true;
	}
	if (!operation->make(work, operation->order))
		return false;
	if (key)
		key_record(work, key, operation->request, work->first_id);
	return true;
}

static bool is_permitted(struct work *work)
{
	return !work->change->permit ||
	       work->change->permit(work->change, &work->snapshot, work->fault);
}

/* A refusal replaces any other fault, which might tell of an account that is not the caller's. */
static bool make_if_permitted(struct work *work, const struct operation *operation)
{
	if (!is_permitted(work))
		return false;
	bool is_made = make_once(work, operation);

	return is_permitted(work) && is_made;
}

/* slurmctld records a new account within a second, and scripts grant right after sacctmgr. */
static void await_account(struct ledger *ledger, const char *name)
{
	char *account = text_lower(text_copy(name));
	bool is_known = !*account;

	for (int tries = 0; !is_known && tries < 20; tries++) {
		ledger_begin(ledger, LEDGER_READ);
		is_known = catalog_has(ledger, account, "", "");
		is_known |=
			!ledger_end(ledger, &(struct fault){ 0 }) || !ledger_has_controller(ledger);
		clock_pause(is_known ? 0 : 0.1);
	}
	free(account);
}

bool change_run(struct change *change, struct operation operation, struct fault *fault)
{
	struct work work = { .change = change, .ledger = change->ledger, .fault = fault };

	for (size_t i = 0; i < COUNT_OF(operation.accounts) && !change->force; i++)
		await_account(work.ledger, operation.accounts[i]);
	bool done = snapshot_take(&work.snapshot, work.ledger, LEDGER_WRITE, &change->settings,
				  (struct extent){ .period = operation.period }, fault);

	/* The controller would commit these in a moment, and then finds them there. */
	VEC_EACH (charge, work.snapshot.unsaved)
		journal_charge(work.ledger, charge, 0);
	entries_release(&work.snapshot.unsaved);
	totals_write(work.ledger, HUGE_VAL);
	sql_script(work.ledger, "SAVEPOINT change");
	if (done && change->settings.settings && change->settings.settings->shared_options)
		sharing_begin_if_new(work.ledger);
	work.today = calendar_day(&work.ledger->calendar, work.snapshot.now);
	work.first_id = journal_last_id(work.ledger) + 1;
	done = done && make_if_permitted(&work, &operation);
	change->ledger_id = work.snapshot.state.id;
	change->batch = journal_last_id(work.ledger) >= work.first_id ? work.first_id : 0;
	if (done && change->batch)
		ledger_announce(work.ledger);
	if (done && change->dry_run)
		undo_and_measure(&work);
	if (!done && !work.ledger->failed) {
		work.ledger->fault = *fault;
		work.ledger->failed = true;
	}
	int64_t revision = meta_number(work.ledger, "revision");
	bool may_stop =
		work.snapshot.view.header.stops_jobs || meta_number(work.ledger, "has_own_limits");

	done = ledger_end(work.ledger, fault);
	/* A job that is submitted straight after a grant must not be refused or held for lack of
	 * it. */
	if (done && may_stop)
		snapshot_await_controller(&work.snapshot, revision);
	snapshot_release(&work.snapshot);
	names_free(&work.accounts);
	names_free(&work.touched);
	return done;
}
