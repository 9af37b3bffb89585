/*
 * Keys, which make a change safe to send twice.
 *
 * A key stands for a range of entries and a hash of the request that made them. For example, a
 * portal sends the award "award-17" every night. The first night grants it, and every later one
 * lists that same grant. The same key with another amount is refused.
 */
#include <string.h>

#include "common/ledger/change_frame.h"

struct key_use {
	uint64_t request;
	int64_t first_id, last_id;
};

static const char *key_prefix(const struct work *work)
{
	return work->change->key_prefix ? work->change->key_prefix : "";
}

static bool find_use(struct work *work, const char *key, struct key_use *use)
{
	sqlite3_stmt *rows = sql_query(
		work->ledger, "SELECT request, first_id, last_id FROM keys WHERE key = ? || ?",
		ARGS(TEXT(key_prefix(work)), TEXT(key)));

	if (!sql_row(work->ledger, rows))
		return false;
	*use = (struct key_use){ .request = (uint64_t)sql_number(rows, 0),
				 .first_id = sql_number(rows, 1),
				 .last_id = sql_number(rows, 2) };
	return true;
}

static void add_entries(struct work *work, struct key_use use, entry_vec *entries)
{
	sqlite3_stmt *rows = sql_query(
		work->ledger, "SELECT * FROM entries WHERE " SQL_KEYED("?1", "?2") " LIMIT ?3",
		ARGS(NUM(use.first_id), NUM(use.last_id), NUM(CHANGE_ENTRIES_MAX)));

	for (struct entry entry; journal_next(work->ledger, rows, &entry);) {
		entry_keep(&entry);
		VEC_PUSH(*entries, entry);
	}
}

bool key_entries(struct work *work, const char *key, entry_vec *entries)
{
	size_t before = entries->count;
	struct key_use use;

	if (find_use(work, key, &use))
		add_entries(work, use, entries);
	return entries->count > before;
}

static bool are_all_revoked(struct work *work, const entry_vec *entries)
{
	VEC_EACH (entry, *entries)
		if (!work_is_revoked(work, entry->id))
			return false;
	return entries->count;
}

static bool refuse_reuse(struct work *work, const char *key, struct key_use use,
			 const entry_vec *entries)
{
	bool is_grant = entries->count && entries->items[0].kind == ENTRY_GRANT;

	fault_set(work->fault,
		  "the key \"%s\" was used for a different change, entry %ld; give this one a key "
		  "of its own%s",
		  key, (long)use.first_id,
		  is_grant ? ", or pass --amend to change that grant" : "");
	work->fault->code = FAULT_CONFLICT;
	work->fault->field = "key";
	return false;
}

bool key_recall(struct work *work, const char *key, uint64_t request, bool *is_known)
{
	entry_vec entries = { 0 };
	struct key_use use;
	bool done = true;

	if (!*key || strlen(key) > KEY_MAX)
		return FAIL_IN(work->fault, "key", "a key has from 1 to %d bytes", KEY_MAX);
	*is_known = find_use(work, key, &use);
	if (!*is_known)
		return true;
	add_entries(work, use, &entries);
	bool is_revoked = are_all_revoked(work, &entries);

	/* A corrected change may take its key back, but a nightly repeat undoes no revocation. */
	if (is_revoked && (work->change->again || use.request != request)) {
		*is_known = false;
	} else if (use.request != request) {
		done = refuse_reuse(work, key, use, &entries);
	} else {
		if (is_revoked)
			work_note(work, REVOKED_STAYS_NOTE);
		VEC_EACH (entry, entries)
			work_list_repeat(work, *entry);
	}
	entries_release(&entries);
	return done;
}

void key_record_range(struct work *work, const char *key, uint64_t request, int64_t first_id,
		      int64_t last_id)
{
	sql_run(work->ledger,
		"REPLACE INTO keys (key, request, first_id, last_id) VALUES (? || ?, ?, ?, ?)",
		ARGS(TEXT(key_prefix(work)), TEXT(key), NUM(request), NUM(first_id), NUM(last_id)));
}

void key_record(struct work *work, const char *key, uint64_t request, int64_t first_id)
{
	key_record_range(work, key, request, first_id, journal_last_id(work->ledger));
}

void key_change_request(struct work *work, const char *key, uint64_t request)
{
	sql_run(work->ledger, "UPDATE keys SET request = ? WHERE key = ? || ?",
		ARGS(NUM(request), TEXT(key_prefix(work)), TEXT(key)));
}

/* One that an earlier release took from a file in another encoding can never be given again. */
static bool can_be_given(const char *key)
{
	const char *after_prefix = strchr(key, '\n');
	const char *own = after_prefix ? after_prefix + 1 : key;
	char *printable = text_make_printable(text_copy(own));
	bool is_sound = !strcmp(printable, own);

	free(printable);
	return is_sound;
}

bool key_ends_at(struct work *work, int64_t last_id, uint64_t request)
{
	sqlite3_stmt *rows =
		sql_query(work->ledger, "SELECT key FROM keys WHERE last_id = ? AND request = ?",
			  ARGS(NUM(last_id), NUM(request)));

	while (sql_row(work->ledger, rows))
		if (can_be_given(sql_text(rows, 0)))
			return true;
	return false;
}
