#include "common/ledger/notices.h"

#include "common/ledger/journal.h"
#include "common/ledger/sql.h"

bool ledger_begin_notices(struct ledger *ledger, struct fault *fault)
{
	ledger_begin(ledger, LEDGER_WRITE);
	if (!meta_number(ledger, "notices_from"))
		meta_set(ledger, "notices_from", META_NUM(journal_last_id(ledger) + 1));
	return ledger_end(ledger, fault);
}

static bool run_for_each(struct ledger *ledger, const char *sql, char *const *causes, size_t count,
			 struct fault *fault)
{
	if (!count)
		return true;
	ledger_begin(ledger, LEDGER_WRITE);
	for (size_t i = 0; i < count; i++)
		sql_run(ledger, sql, ARGS(TEXT(causes[i])));
	return ledger_end(ledger, fault);
}

bool ledger_note_sent(struct ledger *ledger, char *const *causes, size_t count, struct fault *fault)
{
	return run_for_each(ledger, "REPLACE INTO notices VALUES (?)", causes, count, fault);
}

bool ledger_forget_sent(struct ledger *ledger, char *const *causes, size_t count,
			struct fault *fault)
{
	return run_for_each(ledger, "DELETE FROM notices WHERE cause = ?", causes, count, fault);
}

void ledger_load_sent(struct ledger *ledger, struct names *causes)
{
	for (sqlite3_stmt *rows = sql_query(ledger, "SELECT cause FROM notices", NO_ARGS);
	     sql_row(ledger, rows);)
		names_add(causes, sql_text(rows, 0));
}

void ledger_load_new_grants(struct ledger *ledger, time_t since, entry_vec *grants)
{
	sqlite3_stmt *rows = sql_query(ledger,
				       "SELECT * FROM " SQL_STANDING_TERMS
				       " AND +id >= ? AND at >= ? AND su > 0 ORDER BY account, id",
				       ARGS(NUM(meta_number(ledger, "notices_from")), NUM(since)));

	for (struct entry entry; journal_next(ledger, rows, &entry);) {
		if (!entry_changes_allocation(&entry) || entry.kind == ENTRY_SET_UNLIMITED)
			continue;
		entry.change = sql_run(ledger, "SELECT sequence FROM journal WHERE id = ?",
				       ARGS(NUM(entry.change)));
		entry_keep(&entry);
		VEC_PUSH(*grants, entry);
	}
}
