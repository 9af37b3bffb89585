#include "common/ledger/sharing_names.h"

#include "common/base/text.h"
#include "common/ledger/entry_fields.h"
#include "common/ledger/sql.h"

struct shared_name shared_name_of(struct ledger *ledger, int64_t id)
{
	if (!id)
		return (struct shared_name){ 0 };
	sqlite3_stmt *rows = sql_query(
		ledger,
		"SELECT coalesce((SELECT origin FROM renamed WHERE id = -?1), nullif(origin, 0), "
		"(SELECT origin FROM renamed WHERE id = ?1), "
		"(SELECT value FROM meta WHERE key = 'ledger_id')), "
		"coalesce(nullif(origin_id, 0), id) FROM journal WHERE id = ?1",
		ARGS(NUM(id)));

	if (!sql_row(ledger, rows))
		return (struct shared_name){ 0 };
	return (struct shared_name){ .origin = sql_number(rows, 0), .id = sql_number(rows, 1) };
}

int64_t shared_name_find(struct ledger *ledger, int64_t origin, int64_t id)
{
	if (!id)
		return 0;
	return sql_run(ledger,
		       "SELECT id FROM aliases WHERE origin = ?1 AND origin_id = ?2 UNION ALL "
		       "SELECT id FROM journal WHERE origin = ?1 AND origin > 0 AND origin_id = ?2"
		       " AND -id NOT IN (SELECT id FROM renamed)"
		       " UNION ALL SELECT id FROM journal WHERE id = ?2 AND " SQL_IS_OWN
		       " AND ?1 = (SELECT value FROM meta WHERE key = 'ledger_id') AND id NOT IN "
		       "(SELECT id FROM renamed) LIMIT 1",
		       ARGS(NUM(origin), NUM(id)));
}

void shared_name_alias(struct ledger *ledger, const struct entry *named, int64_t id)
{
	sql_run(ledger, "REPLACE INTO aliases VALUES (?, ?, ?)",
		ARGS(NUM(named->origin), NUM(named->origin_id), NUM(id)));
}

void shared_name_give_up(struct ledger *ledger, struct sharing_state *state, int64_t id)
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
static void rename_received(struct ledger *ledger, struct sharing_state *state,
			    struct shared_name name, int64_t id)
{
	char *seed = text_format(
		"%ld %ld", (long)name.origin,
		(long)sql_run(ledger, "SELECT at FROM journal WHERE id = ?", ARGS(NUM(id))));
	int64_t origin = (int64_t)(hash_text(0, seed) >> 2) + 1;

	sql_run(ledger, "REPLACE INTO renamed VALUES (?, ?)", ARGS(NUM(-id), NUM(origin)));
	sql_run(ledger, "DELETE FROM aliases WHERE origin = ? AND origin_id = ?",
		ARGS(NUM(name.origin), NUM(name.id)));
	shared_name_alias(ledger, &(struct entry){ .origin = origin, .origin_id = name.id }, id);
	state->sent = LESSER(state->sent, id - 1);
	state->resend_until = GREATER(state->resend_until, id);
	free(seed);
}

static bool is_stored_as(struct ledger *ledger, const struct entry *entry, int64_t id)
{
	return sql_run(
		ledger,
		"SELECT 1 FROM journal WHERE (id, kind, at, su, sequence, job_id, account, user)"
		" = (?, ?, ?, ?, ?, ?, ?, ?)",
		ARGS(NUM(id), TEXT(entry_kind_word(entry->kind)), NUM(entry->at), NUM(entry->su),
		     NUM(entry->sequence), NUM(entry->job_id), TEXT(entry->names[ACCOUNT]),
		     TEXT(entry->names[USER])));
}

bool shared_name_recognise(struct ledger *ledger, struct sharing_state *state,
			   const struct entry *entry, int64_t id)
{
	struct shared_name name = shared_name_of(ledger, id);

	if (name.origin != entry->origin || name.id != entry->origin_id)
		return true;
	bool is_own = sql_run(ledger, "SELECT 1 FROM journal WHERE id = ? AND " SQL_IS_OWN,
			      ARGS(NUM(id)));

	if (is_stored_as(ledger, entry, id)) {
		if (is_own)
			state->confirmed = GREATER(state->confirmed, id);
		return true;
	}
	if (is_own)
		shared_name_give_up(ledger, state, id);
	else
		rename_received(ledger, state, name, id);
	return false;
}
