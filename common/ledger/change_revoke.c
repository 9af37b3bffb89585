/*
 * revoke: takes back one entry, or all that one command made.
 *
 * Each gets an opposite entry, the latest first, so the books are as if it had never been made. For
 * example, a wrong `reconcile --fix` credits 40 to one run and charges 16 for another, as batch b7.
 * Revoking b7 debits the 40 and credits the 16, on the days of those runs.
 *
 * An entry that a later one builds on is refused, since its opposite would no longer undo it.
 */
#include "common/ledger/change_amend.h"

struct revocation {
	int64_t id;
	bool is_batch;
};

static bool can_be_revoked(const struct entry *entry)
{
	if (entry->revokes_id || entry->kind == ENTRY_REVOKE || entry->kind == ENTRY_ACCRUAL)
		return false;
	/* A run that really ran is refunded. Only a charge that a correction added is revoked. */
	if (entry->kind == ENTRY_CHARGE)
		return entry->change;
	return entry_changes_allocation(entry) || entry_changes_use(entry);
}

/* Both sides of a transfer go together. 0 if only the one entry is meant. */
static int64_t batch_meant(struct work *work, const struct revocation *order)
{
	struct entry entry;

	if (order->is_batch)
		return order->id;
	if (!work_find_entry(work, order->id, &entry))
		return 0;
	int64_t batch = entry.kind == ENTRY_TRANSFER ? entry.change : 0;

	entry_release(&entry);
	return batch;
}

/*
 * A batch begins with the entry whose id it has. Those of this ledger follow it with nothing in
 * between. Another cluster's, or those that a restore has brought back, may have come in parts.
 */
static int64_t last_id_of_batch(struct work *work, int64_t batch)
{
	int64_t next_id = 0;

	if (!sql_run(work->ledger, "SELECT 1 FROM journal WHERE id = ?1 AND change = ?1",
		     ARGS(NUM(batch))))
		return 0;
	if (sql_run(work->ledger, "SELECT 1 FROM journal WHERE id = ? AND " SQL_IS_OWN,
		    ARGS(NUM(batch))))
		next_id = sql_run(
			work->ledger,
			"SELECT id FROM journal WHERE id > ?1 AND change IS NOT ?1 ORDER BY "
			"id LIMIT 1",
			ARGS(NUM(batch)));
	return next_id ? next_id - 1 : journal_last_id(work->ledger);
}

/* Latest first. */
static entry_vec find_entries(struct work *work, const struct revocation *order)
{
	int64_t batch = batch_meant(work, order);
	int64_t first_id = batch ? batch : order->id;
	int64_t last_id = first_id;
	entry_vec found = { 0 };
	struct entry entry;

	if (batch)
		last_id = last_id_of_batch(work, batch);
	sqlite3_stmt *rows =
		sql_query(work->ledger,
			  "SELECT * FROM entries WHERE id BETWEEN ?1 AND ?2 AND (NOT ?3 "
			  "OR change = ?3) ORDER BY id DESC",
			  ARGS(NUM(first_id), NUM(last_id), NUM(batch)));

	while (journal_next(work->ledger, rows, &entry)) {
		if (!can_be_revoked(&entry) || work_is_revoked(work, entry.id))
			continue;
		entry_keep(&entry);
		VEC_PUSH(found, entry);
	}
	return found;
}

/* A batch may have a million entries, so its first is judged before the rest are read. */
static void list_needs(struct work *work, const void *context, need_vec *needs)
{
	const struct revocation *order = context;

	VEC_PUSH(*needs, need_for_id(work, order->id));
	if (!work_may(work, needs->items[0]))
		return;
	entry_vec found = find_entries(work, order);

	VEC_EACH (entry, found)
		VEC_PUSH(*needs, need_for_entry(work, entry));
	entries_release(&found);
}

static bool revoke_grant(struct work *work, const struct entry *entry)
{
	const struct book_grant *grant = book_find(book_of(work, entry), entry->id);
	struct entry amended = *entry;

	if (GREATER(grant->terms.first_day, grant->not_before) < work->ledger->first_open_day)
		return FAIL_AS(work->fault, FAULT_CONFLICT,
			       "grant %ld was valid in a month that is closed; take back what is "
			       "left with %s",
			       (long)entry->id,
			       entry->kind == ENTRY_GRANT ? "sledger amend" : "a negative grant");
	terms_put(grant->terms, &amended);
	work_append(work, entry_opposite(&amended));
	return true;
}

/* It is amended back, which is the one way that a grant's terms change. */
static bool revoke_amendment(struct work *work, const struct entry *amendment)
{
	const struct book_grant *standing =
		book_find(book_of(work, amendment), amendment->corrects_id);
	struct entry grant;

	if (!standing || standing->is_revoked || standing->amendment_id != amendment->id ||
	    !work_find_entry(work, standing->id, &grant))
		return FAIL_AS(
			work->fault, FAULT_CONFLICT,
			"grant %ld has been changed again since entry %ld; use sledger amend",
			(long)amendment->corrects_id, (long)amendment->id);
	bool done = work_amend(work, &grant, standing->previous, NULL);

	entry_release(&grant);
	return done;
}

/* The latest refund or correction of the same run that came after this entry and stands; or 0. */
static int64_t built_on_by(struct work *work, const struct entry *entry)
{
	int64_t charge_id = entry->kind == ENTRY_CHARGE ? entry->id : entry->corrects_id;
	sqlite3_stmt *rows;
	struct entry later;

	if (!charge_id)
		return 0;
	rows = sql_query(work->ledger,
			 "SELECT * FROM entries WHERE job_id = ? AND started = ? AND +id > ? ORDER "
			 "BY +id DESC",
			 ARGS(NUM(entry->job_id), NUM(entry->started), NUM(entry->id)));
	while (journal_next(work->ledger, rows, &later))
		if (later.corrects_id == charge_id && !later.revokes_id &&
		    !work_is_revoked(work, later.id))
			return later.id;
	return 0;
}

static bool revoke_use(struct work *work, const struct entry *entry)
{
	int64_t later_id = built_on_by(work, entry);

	if (later_id)
		return FAIL_AS(
			work->fault, FAULT_CONFLICT,
			"job %s has been refunded or corrected since entry %ld; revoke %ld "
			"first",
			job_name_text(entry->job_id, entry->array_id, entry->array_task).text,
			(long)entry->id, (long)later_id);
	work_append_saying(work, entry_opposite(entry), "revokes %ld", (long)entry->id);
	return true;
}

static bool revoke_entry(struct work *work, const struct entry *entry)
{
	if (entry->kind == ENTRY_AMEND)
		return revoke_amendment(work, entry);
	if (entry_changes_allocation(entry))
		return revoke_grant(work, entry);
	return revoke_use(work, entry);
}

/* A revocation never makes an account unlimited, which may not be what the caller wanted. */
static void note_emptied_accounts(struct work *work)
{
	const struct book *first = NULL;
	size_t count = 0;

	VEC_EACH (book, work->books)
		if (!(*book)->ended && !(*book)->not_ended && !count++)
			first = *book;
	if (!count || !work->snapshot.settings->policy.lapsed_is_exhausted)
		return;
	if (count == 1)
		work_note(
			work,
			"%s has no grant left, and can spend only what an account above it has. To "
			"lift the limit: sledger set %s --allocation none%s%s",
			first->account, first->account, *first->unit ? " --unit " : "",
			first->unit);
	else
		work_note(work,
			  "%zu allocations have no grant left, and can spend only what an account "
			  "above "
			  "has. To lift such a limit: sledger set ACCOUNT --allocation none",
			  count);
}

static bool make_revocation(struct work *work, const void *context)
{
	const struct revocation *order = context;
	entry_vec found = find_entries(work, order);
	bool done = found.count ||
		    FAIL_AS_IN(work->fault, FAULT_UNKNOWN, "id",
			       "%s%ld is no grant, refund, adjustment or item, or has been revoked "
			       "already; sledger statement shows the ids",
			       order->is_batch ? "b" : "", (long)order->id);

	work->is_quiet = found.count > CHANGE_ENTRIES_MAX;
	if (work->is_quiet)
		work_note(work, "%zu entries are revoked, which are too many to list.",
			  found.count);
	VEC_EACH (entry, found)
		done = done && revoke_entry(work, entry);
	note_emptied_accounts(work);
	entries_release(&found);
	return done;
}

bool ledger_revoke(struct change *change, int64_t id, bool is_batch, struct fault *fault)
{
	struct revocation order = { .id = id, .is_batch = is_batch };
	struct operation operation = {
		.make = make_revocation,
		.order = &order,
		.request = hash_number(ENTRY_REVOKE + (is_batch ? 64U : 0), (uint64_t)id),
		.list_needs = list_needs,
	};

	return change_run(change, operation, fault);
}
