/*
 * Entries on their way to and from other clusters.
 *
 * An administrator's entry never gets a lower id here than it had where it was made. So one that
 * was made in knowledge of another has the higher id there, and all clusters can sort them alike.
 *
 * A ledger that is restored from a backup uses ids again. It finds out when it reads its old
 * entries back: it takes those in like any other cluster's, and gives each new entry that has the
 * id of one another origin, in `renamed`. If the database went back with it, the new entry may get
 * there first. Whoever has the old one then renames that, under its negative id. `aliases` leads
 * from a name to an entry that does not carry it.
 */
#include <string.h>

#include "common/base/text.h"
#include "common/ledger/journal.h"
#include "common/ledger/sharing.h"
#include "common/ledger/sql.h"

/* The origin of an entry that only makes this ledger agree with the others. */
enum { NOT_SHARED = -1 };

struct name {
	int64_t origin, id;
};

static struct name name_of(struct ledger *ledger, int64_t id)
{
	sqlite3_stmt *rows = sql_query(
		ledger,
		"SELECT coalesce((SELECT origin FROM renamed WHERE id = -?1), nullif(origin, 0), "
		"(SELECT origin FROM renamed WHERE id = ?1), "
		"(SELECT value FROM meta WHERE key = 'ledger_id')), "
		"coalesce(nullif(origin_id, 0), id) FROM journal WHERE id = ?1",
		ARGS(NUM(id)));

	return sql_row(ledger, rows) ? (struct name){ sql_number(rows, 0), sql_number(rows, 1) }
				     : (struct name){ 0 };
}

/* 0 if there is none. */
static int64_t find(struct ledger *ledger, struct name name)
{
	return sql_run(ledger,
		       "SELECT id FROM aliases WHERE origin = ?1 AND origin_id = ?2 UNION ALL "
		       "SELECT id FROM journal WHERE origin = ?1 AND origin > 0 AND origin_id = ?2"
		       " AND -id NOT IN (SELECT id FROM renamed)"
		       " UNION ALL SELECT id FROM journal WHERE id = ?2 AND " SQL_IS_OWN
		       " AND ?1 = (SELECT value FROM meta WHERE key = 'ledger_id') AND id NOT IN "
		       "(SELECT id FROM renamed) LIMIT 1",
		       ARGS(NUM(name.origin), NUM(name.id)));
}

bool sharing_has_entry(struct ledger *ledger, const struct entry *shared)
{
	return find(ledger, (struct name){ shared->origin, shared->origin_id });
}

/* A line for each: its request, its first entry, and its length before it. To be freed. */
static char *keys_ending_at(struct ledger *ledger, int64_t id)
{
	sqlite3_stmt *rows = sql_query(
		ledger,
		"SELECT key, request, first_id FROM keys WHERE last_id = ? AND first_id <= last_id",
		ARGS(NUM(id)));
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);

	while (sql_row(ledger, rows))
		fprintf(out, "%ld %ld %zu %s\n", (long)sql_number(rows, 1),
			(long)name_of(ledger, sql_number(rows, 2)).id, strlen(sql_text(rows, 0)),
			sql_text(rows, 0));
	return text_stream_close(&stream);
}

bool sharing_waits_for_import(struct ledger *ledger)
{
	return meta_number(ledger, "staged_from");
}

/* Wallets and the time zone are each cluster's own. */
#define IS_SHARED                                                                                  \
	"kind NOT IN (" SQL_SET_VALUE ", " SQL_SET_RECOVERY ", 9) AND coalesce(origin, 0) >= 0"

int64_t sharing_each_unsent(struct ledger *ledger, const struct sharing_state *state,
			    const char *cluster, int64_t most,
			    void (*visit)(const struct shared_entry *shared, void *context),
			    void *context)
{
	int64_t staged_from = meta_number(ledger, "staged_from");
	int64_t last_id =
		staged_from ? GREATER(staged_from - 1, state->sent) : journal_last_id(ledger);
	sqlite3_stmt *rows =
		sql_query(ledger,
			  "SELECT * FROM entries WHERE id > ? AND id <= ? AND (" SQL_IS_OWN
			  " OR id <= ?) AND " IS_SHARED " ORDER BY id",
			  ARGS(NUM(state->sent), NUM(last_id), NUM(state->resend_until)));
	struct shared_entry shared;
	struct entry *entry = &shared.entry;

	while (journal_next(ledger, rows, entry)) {
		if (!most--)
			return entry->id - 1;
		struct name name = name_of(ledger, entry->id);
		struct name corrected = entry->corrects_id ? name_of(ledger, entry->corrects_id)
							   : (struct name){ 0 };
		char *keys = entry->source == FROM_ADMIN ? keys_ending_at(ledger, entry->id) : NULL;

		if (!*entry->names[CLUSTER] && entry->started)
			entry->names[CLUSTER] = cluster;
		entry->origin = name.origin;
		entry->origin_id = name.id;
		entry->corrects_id = corrected.id;
		entry->change = entry->change ? name_of(ledger, entry->change).id : 0;
		shared.corrects_origin = corrected.origin;
		struct name revoked = name_of(ledger, entry->revokes_id);

		entry->revokes_id = revoked.id;
		shared.revokes_origin = revoked.origin;
		shared.keys = keys ? keys : "";
		visit(&shared, context);
		free(keys);
	}
	return last_id;
}

static bool is_revoked(struct ledger *ledger, int64_t id)
{
	return sql_run(ledger,
		       "SELECT 1 FROM journal INDEXED BY journal_revoked WHERE kind = " SQL_REVOKE
		       " AND mends = ?",
		       ARGS(NUM(id)));
}

void sharing_undo(struct ledger *ledger, const struct entry *entry, const char *author)
{
	struct entry opposite = *entry;

	if (entry_changes_allocation(entry) && entry->kind != ENTRY_REVOKE &&
	    !is_revoked(ledger, entry->id)) {
		opposite.kind = ENTRY_REVOKE;
		opposite.corrects_id = entry->id;
	} else if (entry->kind != ENTRY_ADJUST || entry->corrects_id) {
		return;
	}
	opposite.su = -entry->su;
	opposite.at = time(NULL);
	opposite.change = journal_last_id(ledger) + 1;
	opposite.names[AUTHOR] = author;
	opposite.names[REASON] = "another cluster has the same";
	journal_append(ledger, &opposite, 0);
	ledger_announce(ledger);
}

void sharing_each_unshared_grant(struct ledger *ledger,
				 void (*visit)(const struct entry *grant, void *context),
				 void *context)
{
	sqlite3_stmt *rows = sql_query(ledger,
				       "SELECT * FROM " SQL_STANDING_TERMS
				       " AND kind IN (4, 5, 6) AND " SQL_IS_OWN
				       " AND +id > ? ORDER BY account, id",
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

/* Of two clusters that were given one key at once, the later undoes its change. What a ledger
 * brought with it was settled when it joined. */
static void take_key(struct ledger *ledger, const struct sharing_state *state, const char *key,
		     int64_t request, int64_t first_id, int64_t last_id)
{
	sqlite3_stmt *rows =
		sql_query(ledger,
			  "SELECT journal.* FROM keys, journal WHERE key = ? AND " SQL_KEYED(
				  "first_id", "last_id") " ORDER BY id",
			  ARGS(TEXT(key)));
	entry_vec standing = { 0 };

	for (struct entry entry; journal_next(ledger, rows, &entry);) {
		if (is_revoked(ledger, entry.id))
			continue;
		entry_keep(&entry);
		VEC_PUSH(standing, entry);
	}
	if (!standing.count || (standing.items[0].id > state->joined_until &&
				comes_later(ledger, state, standing.items[0].id))) {
		VEC_EACH (entry, standing)
			sharing_undo(ledger, entry, "sledgerd");
		sql_run(ledger, "REPLACE INTO keys VALUES (?, ?, ?, ?)",
			ARGS(TEXT(key), NUM(request), NUM(first_id), NUM(last_id)));
	}
	entries_release(&standing);
}

static void take_keys(struct ledger *ledger, const struct sharing_state *state, const char *keys,
		      const struct entry *last)
{
	for (char *end; *keys; keys = end + (*end != '\0')) {
		int64_t request = strtoll(keys, &end, 10);
		int64_t first_id =
			find(ledger, (struct name){ last->origin, strtoll(end, &end, 10) });
		size_t length = strtoul(end, &end, 10);
		char *key = memory_checked(strndup(end += *end != '\0', length));

		take_key(ledger, state, key, request, first_id ? first_id : last->id, last->id);
		end += strlen(key);
		free(key);
	}
}

/* The entry that says the same already, or 0. */
static int64_t find_twin(struct ledger *ledger, const struct entry *entry)
{
	if (entry->kind == ENTRY_CHARGE)
		return journal_find_run(ledger, entry, 0);
	if (entry->kind == ENTRY_REFUND)
		return sql_run(ledger,
			       "SELECT id FROM entries WHERE job_id = ? AND mends = ? AND mends "
			       "AND kind = " SQL_REFUND,
			       ARGS(NUM(entry->job_id), NUM(entry->corrects_id)));
	if (entry->kind == ENTRY_REVOKE)
		return sql_run(
			ledger,
			"SELECT id FROM journal INDEXED BY journal_revoked WHERE kind = " SQL_REVOKE
			" AND mends = ? AND mends",
			ARGS(NUM(entry->corrects_id)));
	return 0;
}

/* The others will pass over our twin, so this ledger alone needs the difference. */
static void agree_with(struct ledger *ledger, struct entry entry, int64_t twin)
{
	micro_su ours = sql_run(ledger, "SELECT su FROM journal WHERE id = ?", ARGS(NUM(twin)));

	if (entry.kind == ENTRY_REVOKE || ours == entry.su)
		return;
	entry.su = entry.kind == ENTRY_CHARGE ? ours - entry.su : entry.su - ours;
	entry.corrects_id = entry.kind == ENTRY_CHARGE ? twin : entry.corrects_id;
	entry.kind = ENTRY_ADJUST;
	entry.origin = NOT_SHARED;
	entry.id = entry.origin_id = entry.change = 0;
	entry.names[REASON] = "as the other clusters have it";
	journal_append_shared(ledger, &entry);
}

/* Whatever entry of ours has that id, now or later, is sent under another origin. */
static void give_up_name(struct ledger *ledger, struct sharing_state *state, int64_t id)
{
	state->sent = LESSER(state->sent, id - 1);
	sql_run(ledger,
		"INSERT OR IGNORE INTO renamed VALUES (?, coalesce((SELECT origin FROM renamed "
		"WHERE id > ?2), abs(random() / 2) + 1))",
		ARGS(NUM(id), NUM(state->confirmed)));
	sql_run(ledger, "REPLACE INTO aliases SELECT origin, id, id FROM renamed WHERE id = ?",
		ARGS(NUM(id)));
}

/* Every cluster that has the entry gives it the same new origin, and sends it again. */
static void rename_received(struct ledger *ledger, struct sharing_state *state, struct name name,
			    int64_t id)
{
	char *seed = text_format(
		"%ld %ld", (long)name.origin,
		(long)sql_run(ledger, "SELECT at FROM journal WHERE id = ?", ARGS(NUM(id))));
	int64_t origin = (int64_t)(hash_text(0, seed) >> 2) + 1;

	sql_run(ledger, "REPLACE INTO renamed VALUES (?, ?)", ARGS(NUM(-id), NUM(origin)));
	sql_run(ledger, "DELETE FROM aliases WHERE origin = ? AND origin_id = ?",
		ARGS(NUM(name.origin), NUM(name.id)));
	sql_run(ledger, "REPLACE INTO aliases VALUES (?, ?, ?)",
		ARGS(NUM(origin), NUM(name.id), NUM(id)));
	state->sent = LESSER(state->sent, id - 1);
	state->resend_until = GREATER(state->resend_until, id);
	free(seed);
}

/* Returns whether the entry is the one that we have under its name. */
static bool recognise(struct ledger *ledger, struct sharing_state *state, const struct entry *entry,
		      int64_t id)
{
	struct name name = name_of(ledger, id);

	if (name.origin != entry->origin || name.id != entry->origin_id)
		return true;
	bool is_own = sql_run(ledger, "SELECT 1 FROM journal WHERE id = ? AND " SQL_IS_OWN,
			      ARGS(NUM(id)));

	if (sql_run(ledger,
		    "SELECT 1 FROM journal WHERE id = ? AND kind = ? AND at = ? AND su = ? AND "
		    "job_id = ? AND account = ? AND user = ?",
		    ARGS(NUM(id), NUM(entry->kind), NUM(entry->at), NUM(entry->su),
			 NUM(entry->job_id), TEXT(entry->names[ACCOUNT]),
			 TEXT(entry->names[USER])))) {
		state->confirmed = is_own ? GREATER(state->confirmed, id) : state->confirmed;
		return true;
	}
	if (is_own)
		give_up_name(ledger, state, id);
	else
		rename_received(ledger, state, name, id);
	return false;
}

bool sharing_receive(struct ledger *ledger, struct sharing_state *state,
		     const struct shared_entry *shared)
{
	struct entry entry = shared->entry;
	int64_t known = find(ledger, (struct name){ entry.origin, entry.origin_id });

	if (known && recognise(ledger, state, &entry, known))
		return false;
	entry.corrects_id =
		entry.corrects_id
			? find(ledger, (struct name){ shared->corrects_origin, entry.corrects_id })
			: 0;
	if (entry.revokes_id)
		entry.revokes_id =
			find(ledger, (struct name){ shared->revokes_origin, entry.revokes_id });
	int64_t twin = find_twin(ledger, &entry);
	bool was_ours = entry.origin == meta_number(ledger, "ledger_id");

	if (twin) {
		sql_run(ledger, "REPLACE INTO aliases VALUES (?, ?, ?)",
			ARGS(NUM(entry.origin), NUM(entry.origin_id), NUM(twin)));
		if (comes_later(ledger, state, twin))
			agree_with(ledger, entry, twin);
		if (was_ours)
			give_up_name(ledger, state, entry.origin_id);
		return true;
	}
	entry.id = entry.source == FROM_ADMIN || was_ours
			   ? GREATER(journal_last_id(ledger) + 1, entry.origin_id)
			   : 0;
	if (entry.change &&
	    !(entry.change = find(ledger, (struct name){ entry.origin, entry.change })))
		entry.change = entry.id;
	journal_append_shared(ledger, &entry);
	take_keys(ledger, state, shared->keys, &entry);
	if (entry.kind == ENTRY_CLOSE && entry.month >= meta_number(ledger, "first_open_month"))
		meta_set(ledger, "first_open_month", META_NUM(entry.month + 1));
	if (entry.kind >= ENTRY_SET_CAP && entry.kind <= ENTRY_SET_LADDER)
		meta_set(ledger, "has_own_limits", META_NUM(1));
	bool is_our_run = entry.kind == ENTRY_CHARGE && !journal_is_of_peer(ledger, &entry);

	/* The wallets' checkpoint does not have it, so they start afresh. */
	if (is_our_run)
		meta_raise(ledger, "late_charges");
	return entry.source == FROM_ADMIN || is_our_run;
}
