/*
 * The way of every change: rights first, then one transaction.
 *
 * The caller's rights are judged from the request alone, before the ledger is locked and before
 * anything about an account is looked up. So a refusal is the same whatever the ledger holds, and
 * keeps nobody else waiting. For example, a coordinator's file of 9,000 grants for somebody else's
 * account is refused in the time that it takes to read, whether or not that account exists.
 *
 * They are judged again under the lock, where a role may have changed, and once more against the
 * entries that were really made.
 */
#include "common/ledger/change_frame.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/ledger/catalog.h"
#include "common/ledger/change_book.h"
#include "common/ledger/sharing.h"
#include "common/settings/periods.h"

enum { NAME_MAX_BYTES = 255 };

/* slurmctld records a new account within a second, and scripts grant right after sacctmgr. */
static const double NEW_ACCOUNT_DELAY_S = 1.5;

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

	seed = hash_text(seed, names);
	seed = hash_text(seed, target.user);
	seed = hash_text(seed, target.partition);
	free(names);
	return hash_text(seed, target.period);
}

static void list_entry(struct work *work, struct entry entry)
{
	entry_keep(&entry);
	VEC_PUSH(work->change->entries, entry);
}

void work_list_repeat(struct work *work, struct entry entry)
{
	list_entry(work, entry);
	work->change->repeats++;
}

bool work_find_entry(struct work *work, int64_t id, struct entry *entry)
{
	sqlite3_stmt *rows =
		sql_query(work->ledger, "SELECT * FROM entries WHERE id = ?", ARGS(NUM(id)));

	if (!journal_next(work->ledger, rows, entry))
		return false;
	entry_keep(entry);
	return true;
}

bool work_is_revoked(struct work *work, int64_t id)
{
	return sql_run(work->ledger,
		       "SELECT 1 FROM journal INDEXED BY journal_by_revoked WHERE revokes_id > 0 "
		       "AND revokes_id = ?",
		       ARGS(NUM(id)));
}

int entry_first_day(const struct entry *entry)
{
	return entry->months ? first_day_of((int)entry->month) : (int)entry->first_day;
}

int entry_last_day(const struct entry *entry)
{
	if (entry->months)
		return first_day_of((int)(entry->month + entry->months)) - 1;
	return (int)entry->last_day;
}

struct short_text work_dates_text(const struct work *work, const struct entry *entry)
{
	struct short_text out;

	if (entry->months)
		return policy_period_text(&work->snapshot.settings->policy, (int)entry->month,
					  (int)entry->months);
	if (entry->last_day == NO_LAST_DAY)
		snprintf(out.text, sizeof(out.text), "%.10s onwards",
			 day_text((int)entry->first_day).text);
	else
		snprintf(out.text, sizeof(out.text), "%.10s to %.10s",
			 day_text((int)entry->first_day).text, day_text((int)entry->last_day).text);
	return out;
}

uint32_t account_over(const struct tree *tree, uint32_t top, uint32_t account)
{
	if (top == NOWHERE)
		return account;
	while (account < top || account >= tree_at(tree, top)->end)
		top = tree_at(tree, top)->parent;
	return top;
}

enum right right_to_make(const struct entry *entry)
{
	if (entry_changes_allocation(entry))
		return RIGHT_TO_GRANT;
	if (entry->kind == ENTRY_SET_CAP || entry->kind == ENTRY_SET_CAP_PART)
		return RIGHT_TO_CAP;
	if (entry->kind == ENTRY_REFUND || entry->kind == ENTRY_ADJUST || entry->kind == ENTRY_ITEM)
		return RIGHT_TO_CORRECT_USE;
	return RIGHT_TO_ADMINISTER;
}

static bool is_name(const char *name)
{
	char *printable = text_make_printable(text_copy(name));
	bool sound = *name && strlen(name) <= NAME_MAX_BYTES && !strcmp(printable, name);

	free(printable);
	return sound;
}

const char *work_keep_name(struct work *work, const char *name)
{
	uint32_t index = names_add(&work->accounts, name);

	return work->accounts.list.items[index];
}

static bool takes_any_name(const struct work *work)
{
	return !work->snapshot.tree_is_slurms || work->change->force;
}

static bool take_account(struct work *work, const char *name, struct entry *entry)
{
	char *lower = text_lower(text_copy(name));

	entry->names[ACCOUNT] = work_keep_name(work, lower);
	free(lower);
	if (!is_name(name))
		return FAIL_IN(work->fault, "account", "\"%s\" is not an account's name", name);
	return takes_any_name(work) || tree_find_account(work->snapshot.tree, name) != NOWHERE ||
	       FAIL_AS_IN(work->fault, FAULT_UNKNOWN, "account",
			  "there is no account \"%s\"; add it with sacctmgr, or pass --force if "
			  "slurmctld has been down since you did",
			  name);
}

static bool take_user(struct work *work, struct target target, struct entry *entry)
{
	bool is_wallet = entry->kind == ENTRY_SET_VALUE || entry->kind == ENTRY_SET_RECOVERY;

	if (!target.user)
		return !target.partition ||
		       FAIL_IN(work->fault, "partition", "a partition goes with a user");
	entry->names[USER] = target.user;
	entry->names[PARTITION] = target.partition ? target.partition : "";
	if (is_name(target.user) &&
	    (takes_any_name(work) || catalog_has(work->ledger, entry->names[ACCOUNT], target.user,
						 is_wallet ? entry->names[PARTITION] : NULL)))
		return true;
	return FAIL_AS_IN(work->fault, FAULT_UNKNOWN, "user", "account %s has no user \"%s\"%s%s",
			  entry->names[ACCOUNT], target.user,
			  target.partition ? " in partition " : "", entry->names[PARTITION]);
}

bool work_entry(struct work *work, enum entry_kind kind, struct target target, struct entry *entry)
{
	const struct unit_list *units = &work->snapshot.settings->policy.units;
	size_t unit = unit_find(units, target.unit ? target.unit : "");

	*entry = (struct entry){ .kind = kind, .names = NO_NAMES };
	if (unit == UNITS_MAX)
		return FAIL_AS_IN(
			work->fault, FAULT_UNKNOWN, "unit",
			"there is no unit \"%s\"; give it a [unit] section in sledger.conf",
			target.unit);
	entry->names[UNIT] = units->at[unit].name;
	entry->worth = unit ? units->at[unit].worth : 0;
	return take_account(work, target.account, entry) && take_user(work, target, entry);
}

bool work_take_period(struct work *work, struct entry *entry)
{
	const struct policy *policy = &work->snapshot.settings->policy;
	struct period asked = work->snapshot.days.period;
	struct period sites = policy_period(policy, &work->ledger->calendar, asked.month);

	entry->month = asked.month;
	entry->months = asked.months;
	if (asked.month != sites.month || asked.months != sites.months)
		return FAIL_IN(work->fault, "period", "give one of this site's periods, such as %s",
			       policy_period_text(policy, sites.month, sites.months).text);
	return entry_changes_use(entry) ||
	       asked.month + asked.months > work->snapshot.state.first_open_month ||
	       FAIL_AS_IN(work->fault, FAULT_CONFLICT, "period", "%s is closed",
			  work_dates_text(work, entry).text);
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
	if (entry.moved_before && entry_changes_allocation(&entry) && entry.kind != ENTRY_AMEND &&
	    !entry.revokes_id)
		work_note(work, "Earlier months are closed, so a grant is valid only from %s.",
			  day_text((int)entry.moved_before).text);
	books_add(work, &entry);
	work_touch(work, &entry);
	if (!work->is_quiet)
		list_entry(work, entry);
}

void work_append_saying(struct work *work, struct entry entry, const char *format, ...)
{
	const char *given = *entry.names[REASON] ? entry.names[REASON] : work->change->reason;
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);
	va_list args;

	va_start(args, format);
	vfprintf(out, format, args);
	va_end(args);
	if (given)
		fprintf(out, ": %s", given);
	char *reason = text_stream_close(&stream);

	entry.names[REASON] = reason;
	work_append(work, entry);
	free(reason);
}

static bool make_once(struct work *work, const struct operation *operation)
{
	const char *key = work->change->key;
	bool is_known = false;

	if (key && !key_recall(work, key, operation->request, &is_known))
		return false;
	if (is_known)
		return true;
	if (!operation->make(work, operation->order))
		return false;
	if (key)
		key_record(work, key, operation->request, work->first_id);
	return true;
}

bool work_may(struct work *work, struct needed_right need)
{
	need_vec needs = { .items = &need, .count = 1 };
	struct fault ignored;

	return work->change->judge_request(work->change, &work->snapshot, &needs, &ignored) ==
	       VERDICT_ALLOWED;
}

static enum verdict judge_request(struct work *work, const struct operation *operation)
{
	struct change *change = work->change;
	need_vec needs = { 0 };

	if (!change->judge_request)
		return VERDICT_ALLOWED;
	if (operation->list_needs)
		operation->list_needs(work, operation->order, &needs);
	else
		VEC_PUSH(needs, (struct needed_right){ .right = operation->right,
						       .account = operation->accounts[0] });
	enum verdict verdict = change->judge_request(change, &work->snapshot, &needs, work->fault);

	free(needs.items);
	return verdict;
}

static bool begin_work(struct work *work, struct change *change, const struct operation *operation,
		       enum ledger_mode mode, struct fault *fault)
{
	*work = (struct work){ .change = change, .ledger = change->ledger, .fault = fault };
	bool done = snapshot_take(&work->snapshot, work->ledger, mode, &change->settings,
				  (struct extent){ .period = operation->period }, fault);

	work->today = calendar_day(&work->ledger->calendar, work->snapshot.now);
	return done;
}

static void release_work(struct work *work)
{
	books_free(work);
	snapshot_release(&work->snapshot);
	names_free(&work->accounts);
	names_free(&work->touched);
}

/* In a transaction that only reads. */
static enum verdict judge_and_survey(struct change *change, const struct operation *operation,
				     struct fault *fault)
{
	enum verdict verdict = VERDICT_REFUSED;
	struct work work;

	if (begin_work(&work, change, operation, LEDGER_READ, fault))
		verdict = judge_request(&work, operation);
	if (verdict == VERDICT_ALLOWED && operation->survey &&
	    !operation->survey(&work, operation->order))
		verdict = VERDICT_REFUSED;
	if (!ledger_end(work.ledger, fault))
		verdict = VERDICT_REFUSED;
	release_work(&work);
	return verdict;
}

/* The pause is the same whether or not the account exists, so its length tells nothing. */
static bool may_lock(struct change *change, const struct operation *operation, struct fault *fault)
{
	if (!change->judge_request && !operation->survey)
		return true;
	enum verdict verdict = judge_and_survey(change, operation, fault);

	if (verdict == VERDICT_NOT_YET && ledger_has_controller(change->ledger)) {
		clock_pause(NEW_ACCOUNT_DELAY_S);
		verdict = judge_and_survey(change, operation, fault);
	}
	return verdict == VERDICT_ALLOWED;
}

static void await_account(struct ledger *ledger, const char *name)
{
	char *account = text_lower(text_copy(name));
	double deadline = clock_seconds() + NEW_ACCOUNT_DELAY_S;
	struct fault ignored;

	while (*account && clock_seconds() < deadline) {
		ledger_begin(ledger, LEDGER_READ);
		bool is_known = catalog_has(ledger, account, "", "");

		if (!ledger_end(ledger, &ignored) || is_known || !ledger_has_controller(ledger))
			break;
		clock_pause(0.1);
	}
	free(account);
}

static bool make_change(struct work *work, const struct operation *operation)
{
	struct change *change = work->change;

	/* The controller would commit these in a moment, and then finds them there. */
	VEC_EACH (charge, work->snapshot.unsaved)
		journal_charge(work->ledger, charge, 0);
	entries_release(&work->snapshot.unsaved);
	totals_write(work->ledger, HUGE_VAL);
	sql_script(work->ledger, "SAVEPOINT change");
	if (change->settings.settings && change->settings.settings->shared_options)
		sharing_begin_if_new(work->ledger);
	work->first_id = journal_last_id(work->ledger) + 1;
	if (judge_request(work, operation) != VERDICT_ALLOWED || !make_once(work, operation) ||
	    !books_check(work))
		return false;
	change->ledger_id = work->snapshot.state.id;
	change->batch = journal_last_id(work->ledger) >= work->first_id ? work->first_id : 0;
	if (change->judge_entries && !change->judge_entries(change, &work->snapshot, work->fault))
		return false;
	if (change->batch)
		ledger_announce(work->ledger);
	if (change->dry_run)
		work_undo_and_measure(work);
	return true;
}

bool change_run(struct change *change, struct operation operation, struct fault *fault)
{
	struct work work;

	if (!may_lock(change, &operation, fault))
		return false;
	for (size_t i = 0; i < COUNT_OF(operation.accounts) && !change->force; i++)
		await_account(change->ledger, operation.accounts[i]);
	bool done = begin_work(&work, change, &operation, LEDGER_WRITE, fault) &&
		    make_change(&work, &operation);

	if (!done && !work.ledger->failed) {
		work.ledger->fault = *fault;
		work.ledger->failed = true;
	}
	int64_t revision = meta_number(work.ledger, "revision");
	bool may_stop =
		work.snapshot.view.header.stops_jobs || meta_number(work.ledger, "has_own_limits");

	done = ledger_end(work.ledger, fault);
	/* A job that comes straight after a grant must not be refused or held for want of it. */
	if (done && may_stop)
		snapshot_await_controller(&work.snapshot, revision);
	release_work(&work);
	return done;
}
