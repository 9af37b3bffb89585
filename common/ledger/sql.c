#include "common/ledger/sql.h"

#include "common/base/text.h"

void sql_note_damage(struct ledger *ledger, const char *how)
{
	ledger->damaged = true;
	ledger_refuse(ledger,
		      "the ledger %s is damaged (%s); it is left as it is: restore a backup",
		      ledger->path, how);
}

static bool went_well(struct ledger *ledger, int result)
{
	int kind = result & 0xff;

	if (kind == SQLITE_OK || kind == SQLITE_ROW || kind == SQLITE_DONE)
		return true;
	ledger->busy = kind == SQLITE_BUSY;
	if (kind == SQLITE_CORRUPT || kind == SQLITE_NOTADB)
		sql_note_damage(ledger, sqlite3_errmsg(ledger->db));
	else
		ledger_refuse(ledger, "cannot use the ledger %s: %s", ledger->path,
			      sqlite3_errmsg(ledger->db));
	ledger->fault.code = FAULT_UNAVAILABLE;
	return false;
}

sqlite3_stmt *sql_query(struct ledger *ledger, const char *sql, const struct sql_value *values,
			size_t count)
{
	sqlite3_stmt *statement = NULL;

	if (ledger->failed)
		return NULL;
	VEC_EACH (prepared, ledger->prepared)
		if (prepared->sql == sql)
			statement = prepared->statement;
	if (!statement) {
		if (!went_well(ledger, sqlite3_prepare_v2(ledger->db, sql, -1, &statement, NULL)))
			return NULL;
		VEC_PUSH(ledger->prepared, (struct prepared){ sql, statement });
	}
	sqlite3_reset(statement);
	for (int i = 0; i < (int)count; i++) {
		if (values[i].text && values[i].number)
			sqlite3_bind_blob(statement, i + 1, values[i].text, (int)values[i].number,
					  SQLITE_STATIC);
		else if (values[i].text)
			sqlite3_bind_text(statement, i + 1, values[i].text, -1, SQLITE_STATIC);
		else
			sqlite3_bind_int64(statement, i + 1, values[i].number);
	}
	return statement;
}

bool sql_row(struct ledger *ledger, sqlite3_stmt *rows)
{
	if (!rows || ledger->failed)
		return false;
	int result = sqlite3_step(rows);

	return went_well(ledger, result) && result == SQLITE_ROW;
}

int64_t sql_run(struct ledger *ledger, const char *sql, const struct sql_value *values,
		size_t count)
{
	sqlite3_stmt *rows = sql_query(ledger, sql, values, count);
	int64_t first = 0;

	if (sql_row(ledger, rows)) {
		first = sql_number(rows, 0);
		while (sql_row(ledger, rows))
			;
	}
	return first;
}

void sql_script(struct ledger *ledger, const char *sql)
{
	if (!ledger->failed)
		went_well(ledger, sqlite3_exec(ledger->db, sql, NULL, NULL, NULL));
}

void sql_reset(struct ledger *ledger)
{
	VEC_EACH (prepared, ledger->prepared)
		sqlite3_reset(prepared->statement);
}

int64_t sql_number(sqlite3_stmt *rows, int column)
{
	return sqlite3_column_int64(rows, column);
}

const char *sql_text(sqlite3_stmt *rows, int column)
{
	const unsigned char *text = sqlite3_column_text(rows, column);

	return text ? (const char *)text : "";
}

static const char meta_query[] = "SELECT value FROM meta WHERE key = ?";

int64_t meta_number(struct ledger *ledger, const char *key)
{
	return sql_run(ledger, meta_query, ARGS(TEXT(key)));
}

char *meta_text(struct ledger *ledger, const char *key)
{
	sqlite3_stmt *rows = sql_query(ledger, meta_query, ARGS(TEXT(key)));

	return text_copy(sql_row(ledger, rows) ? sql_text(rows, 0) : "");
}

void meta_set(struct ledger *ledger, const char *key, struct sql_value value)
{
	sql_run(ledger, "REPLACE INTO meta VALUES (?, ?)", ARGS(TEXT(key), value));
}

void meta_raise(struct ledger *ledger, const char *key)
{
	meta_set(ledger, key, META_NUM(meta_number(ledger, key) + 1));
}
