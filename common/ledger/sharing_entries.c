/*
 * Entries on their way to and from other clusters.
 *
 * Whatever the order in which two ledgers hear of the same entries, they end with the same sums.
 * Say that east and west each refund job 7 in full before they hear of each other. Each is the
 * run's first refund, and of the same part, so the two are twins: both ledgers keep the one that
 * they have, and know the other's name as an alias of it.
 */
#include <string.h>

#include "common/base/text.h"
#include "common/ledger/journal.h"
#include "common/ledger/sharing_names.h"
#include "common/ledger/sql.h"

void shared_entries_free(shared_entry_vec *entries)
{
	VEC_EACH (shared, *entries) {
		entry_release(&shared->entry);
		VEC_EACH (key, shared->keys)
			free(key->key);
		VEC_FREE(shared->keys);
	}
	VEC_FREE(*entries);
}

bool sharing_has_entry(struct ledger *ledger, const struct entry *shared)
{
	return shared_name_find(ledger, shared->origin, shared->origin_id);
}

bool sharing_waits_for_import(struct ledger *ledger)
{
	return meta_number(ledger, "staged_from");
}

static void add_keys(struct ledger *ledger, struct shared_entry *shared)
{
	sqlite3_stmt *rows = sql_query(
		ledger,
		"SELECT key, request, first_id FROM keys WHERE last_id = ? AND first_id <= last_id",
		ARGS(NUM(shared->entry.id)));

	while (sql_row(ledger, rows))
		VEC_PUSH(shared->keys,
			 (struct shared_key){
				 .key = text_copy(sql_text(rows, 0)),
				 .request = sql_number(rows, 1),
				 .first_id = shared_name_of(ledger, sql_number(rows, 2)).id });
}

static struct shared_entry make_shared(struct ledger *ledger, const struct entry *entry,
				       const char *cluster)
{
	struct shared_name name = shared_name_of(ledger, entry->id);
	struct shared_name corrected = shared_name_of(ledger, entry->corrects_id);
	struct shared_name revoked = shared_name_of(ledger, entry->revokes_id);
	struct shared_entry shared = { .entry = *entry,
				       .corrects_origin = corrected.origin,
				       .revokes_origin = revoked.origin };

	if (!*entry->names[CLUSTER] && entry->started)
		shared.entry.names[CLUSTER] = cluster;
	shared.entry.origin = name.origin;
	shared.entry.origin_id = name.id;
	shared.entry.corrects_id = corrected.id;
	shared.entry.revokes_id = revoked.id;
	shared.entry.change = shared_name_of(ledger, entry->change).id;
	if (entry->source == FROM_ADMIN)
		add_keys(ledger, &shared);
	entry_keep(&shared.entry);
	return shared;
}

/* Wallets and the time zone are each cluster's own. */
#define IS_SHARED                                                                                  \
	"kind NOT IN (" SQL_SET_VALUE ", " SQL_SET_RECOVERY ", " SQL_SET_TIMEZONE                  \
	") AND origin >= 0"

int64_t sharing_load_unsent(struct ledger *ledger, const struct sharing_state *state,
			    const char *cluster, size_t most, shared_entry_vec *entries)
{
	int64_t staged_from = meta_number(ledger, "staged_from");
	int64_t last_id = journal_last_id(ledger);
	struct entry entry;

	if (staged_from)
		last_id = GREATER(staged_from - 1, state->sent);
	sqlite3_stmt *rows =
		sql_query(ledger,
			  "SELECT * FROM entries WHERE id > ? AND id <= ? AND (" SQL_IS_OWN
			  " OR id <= ?) AND " IS_SHARED " ORDER BY id",
			  ARGS(NUM(state->sent), NUM(last_id), NUM(state->resend_until)));

	while (journal_next(ledger, rows, &entry)) {
		if (entries->count == most)
			return entry.id - 1;
		struct shared_entry shared = make_shared(ledger, &entry, cluster);

		shared.is_history = entry.id <= state->joined_until || entry.origin;
		VEC_PUSH(*entries, shared);
	}
	return last_id;
}

static bool stands(struct ledger *ledger, int64_t id)
{
	return sql_run(ledger, "SELECT 1 FROM journal WHERE id = ? AND " SQL_STANDS, ARGS(NUM(id)));
}

/* Refunds and corrections are settled by what their run comes to, and not one by one. */
void sharing_undo(struct ledger *ledger, const struct entry *entry, const char *author,
		  const char *reason)
{
	bool is_amount = entry_changes_allocation(entry) || entry->kind == ENTRY_ITEM ||
			 (entry->kind == ENTRY_ADJUST && !entry->corrects_id);

	if (!is_amount || !stands(ledger, entry->id))
		return;
	struct entry opposite = entry_opposite(entry);

	opposite.source = FROM_ADMIN;
	opposite.at = time(NULL);
	opposite.change = journal_last_id(ledger) + 1;
	opposite.names[AUTHOR] = author;
	opposite.names[REASON] = reason;
	journal_append(ledger, &opposite, 0);
	ledger_announce(ledger);
}

void sharing_each_unshared_grant(struct ledger *ledger,
				 void (*visit)(const struct entry *grant, void *context),
				 void *context)
{
	sqlite3_stmt *rows = sql_query(
		ledger,
		"SELECT * FROM " SQL_STANDING_TERMS " AND kind IN (" SQL_GRANT ", " SQL_TRANSFER
		", " SQL_SET_ALLOCATION ") AND " SQL_IS_OWN " AND +id > ? ORDER BY account, id",
		ARGS(NUM(meta_number(ledger, "shared_confirmed"))));

	for (struct entry entry; journal_next(ledger, rows, &entry);)
		visit(&entry, context);
}

/* Is it ours, and either not in the database yet or behind the entry that is being taken in? */
static bool comes_later(struct ledger *ledger, const struct sharing_state *state, int64_t id)
{
	return id > state->confirmed &&
	       sql_run(ledger, "SELECT 1 FROM journal WHERE id = ? AND " SQL_IS_OWN, ARGS(NUM(id)));
}

/*
 * Of two clusters that were given one key at once, the later undoes its change. What a ledger
 * brought with it was settled when it joined.
 */
static void take_key(struct ledger *ledger, const struct sharing_state *state,
		     const struct shared_key *key, const struct entry *last)
{
	int64_t first_id = shared_name_find(ledger, last->origin, key->first_id);
	sqlite3_stmt *rows =
		sql_query(ledger,
			  "SELECT journal.* FROM keys, journal WHERE key = ? AND " SQL_KEYED(
				  "first_id", "last_id") " AND NOT " SQL_IS_REVOKED " ORDER BY id",
			  ARGS(TEXT(key->key)));
	entry_vec standing = { 0 };

	for (struct entry entry; journal_next(ledger, rows, &entry);) {
		entry_keep(&entry);
		VEC_PUSH(standing, entry);
	}
	if (!standing.count || (standing.items[0].id > state->joined_until &&
				comes_later(ledger, state, standing.items[0].id))) {
		VEC_EACH (entry, standing)
			sharing_undo(ledger, entry, "sledgerd", "another cluster has the same");
		sql_run(ledger, "REPLACE INTO keys VALUES (?, ?, ?, ?)",
			ARGS(TEXT(key->key), NUM(key->request), NUM(first_id ? first_id : last->id),
			     NUM(last->id)));
	}
	entries_release(&standing);
}

/* The entry that says the same already, or 0. */
static int64_t find_twin(struct ledger *ledger, const struct entry *entry)
{
	/* A restored ledger may send a change again under another name. An old sequence is an id.
	 */
	if (entry->sequence > entry->at) {
		int64_t same = journal_find_change(ledger, entry);

		if (same)
			return same;
	}
	if (entry->revokes_id)
		return sql_run(ledger,
			       "SELECT id FROM journal INDEXED BY journal_by_revoked"
			       " WHERE revokes_id > 0 AND revokes_id = ?",
			       ARGS(NUM(entry->revokes_id)));
	if (entry->kind == ENTRY_CHARGE)
		return journal_find_run(ledger, entry, 0);
	if (entry->kind == ENTRY_REFUND && entry->corrects_id)
		return sql_run(ledger,
			       "SELECT id FROM entries WHERE job_id = ? AND corrects_id = ? AND "
			       "kind = " SQL_REFUND
			       " AND earlier_refunds = ? AND quantity = ? AND NOT revokes_id",
			       ARGS(NUM(entry->job_id), NUM(entry->corrects_id),
				    NUM(entry->earlier_refunds), NUM(entry->quantity)));
	return 0;
}

/* The others will pass over our twin, so this ledger alone needs the difference. */
static void agree_with(struct ledger *ledger, const struct entry *theirs, int64_t twin)
{
	struct entry ours;

	if (!entry_changes_use(theirs) ||
	    !journal_next(ledger,
			  sql_query(ledger, "SELECT * FROM journal WHERE id = ?", ARGS(NUM(twin))),
			  &ours))
		return;
	bool is_alike = ours.su == theirs->su &&
			!strcmp(ours.names[ACCOUNT], theirs->names[ACCOUNT]) &&
			!strcmp(ours.names[USER], theirs->names[USER]) &&
			!strcmp(ours.names[UNIT], theirs->names[UNIT]);

	if (is_alike)
		return;
	entry_keep(&ours);
	struct entry sides[] = { ours, *theirs };

	sides[0].su = -ours.su;
	for (struct entry *side = sides; side < sides + COUNT_OF(sides); side++) {
		if (entry_raises_use(side))
			side->su = -side->su;
		side->quantity = 0;
		side->names[TERM_NAME] = ENTRY_SETTLES;
		if (theirs->kind == ENTRY_CHARGE) {
			side->corrects_id = twin;
			side->quantity = side->su;
		}
		side->kind = ENTRY_ADJUST;
		side->started = ours.started;
		side->origin = NOT_SHARED;
		side->id = side->origin_id = side->change = side->revokes_id = side->sequence = 0;
		side->names[REASON] = "as the other clusters have it";
		journal_append_shared(ledger, side);
	}
	entry_release(&ours);
}

static void store(struct ledger *ledger, const struct sharing_state *state,
		  const struct shared_entry *shared, struct entry *entry)
{
	bool is_moved = !shared->is_history && sharing_keep_out_of_own_close(ledger, state, entry);

	sharing_follow_move(ledger, entry);
	entry->id = journal_last_id(ledger) + 1;
	/* An entry that we had lost keeps its id, if that is still free, so that no other gets it.
	 */
	if (entry->origin == meta_number(ledger, "ledger_id"))
		entry->id = GREATER(entry->id, entry->origin_id);
	if (entry->change) {
		entry->change = shared_name_find(ledger, entry->origin, entry->change);
		if (!entry->change)
			entry->change = entry->id;
	}
	journal_append_shared(ledger, entry);
	if (is_moved)
		sharing_tell_of_move(ledger, entry);
	VEC_EACH (key, shared->keys)
		take_key(ledger, state, key, entry);
}

bool sharing_receive(struct ledger *ledger, struct sharing_state *state,
		     const struct shared_entry *shared)
{
	struct entry entry = shared->entry;
	int64_t known = shared_name_find(ledger, entry.origin, entry.origin_id);

	if (known && shared_name_recognise(ledger, state, &entry, known))
		return false;
	entry.corrects_id = shared_name_find(ledger, shared->corrects_origin, entry.corrects_id);
	entry.revokes_id = shared_name_find(ledger, shared->revokes_origin, entry.revokes_id);
	state->must_settle |= entry.sequence > 0;
	int64_t twin = find_twin(ledger, &entry);

	if (twin) {
		shared_name_alias(ledger, &entry, twin);
		if (comes_later(ledger, state, twin))
			agree_with(ledger, &entry, twin);
		if (entry.origin == meta_number(ledger, "ledger_id"))
			shared_name_give_up(ledger, state, entry.origin_id);
		return true;
	}
	store(ledger, state, shared, &entry);
	bool is_our_run = entry.kind == ENTRY_CHARGE && !journal_is_of_peer(ledger, &entry);

	/* The wallets' checkpoint does not have it, so they start afresh. */
	if (is_our_run)
		meta_raise(ledger, "late_charges");
	return entry.source == FROM_ADMIN || is_our_run;
}
