#include "common/ledger/seals.h"

#include <stdio.h>
#include <string.h>

#include "common/base/sha256.h"
#include "common/ledger/journal.h"
#include "common/ledger/sql.h"

enum { ENTRIES_AT_ONCE = 20000, BUFFER_SIZE = 16384 };

struct sealing {
	struct sha256_ctx hash;
	struct seal previous;
	int64_t hashed_until; /* an entry's id */
	size_t buffered;
	uint8_t buffer[BUFFER_SIZE];
};

struct column {
	const char *name;
	size_t name_size;
	int position;
};

typedef VEC(struct column) column_vec;

static void flush(struct sealing *sealing)
{
	sha256_update(&sealing->hash, sealing->buffered, sealing->buffer);
	sealing->buffered = 0;
}

static void add_bytes(struct sealing *sealing, const void *bytes, size_t size)
{
	if (sealing->buffered + size > BUFFER_SIZE) {
		flush(sealing);
		sha256_update(&sealing->hash, size, bytes);
		return;
	}
	memcpy(sealing->buffer + sealing->buffered, bytes, size);
	sealing->buffered += size;
}

static void add_text(struct sealing *sealing, const char *text)
{
	add_bytes(sealing, text, strlen(text) + 1);
}

/* By hand, because printf would take most of a closing's time. */
static void add_number(struct sealing *sealing, int64_t number)
{
	char digits[24] = "";
	char *first = digits + sizeof(digits) - 1;

	for (int64_t rest = number; rest; rest /= 10)
		*--first = (char)('0' + llabs(rest % 10));
	if (number < 0)
		*--first = '-';
	add_bytes(sealing, first, (size_t)(digits + sizeof(digits) - first));
}

static void add_column(struct sealing *sealing, const struct column *column, sqlite3_value *value)
{
	if (sqlite3_value_type(value) == SQLITE_INTEGER) {
		int64_t number = sqlite3_value_int64(value);

		if (number) {
			add_bytes(sealing, column->name, column->name_size);
			add_number(sealing, number);
		}
	} else if (sqlite3_value_bytes(value)) {
		add_bytes(sealing, column->name, column->name_size);
		add_text(sealing, (const char *)sqlite3_value_text(value));
	}
}

static int by_name(const void *left, const void *right)
{
	return strcmp(((const struct column *)left)->name, ((const struct column *)right)->name);
}

static column_vec columns_of(sqlite3_stmt *rows)
{
	column_vec columns = { 0 };

	for (int i = 0; i < sqlite3_column_count(rows); i++) {
		const char *name = sqlite3_column_name(rows, i);

		VEC_PUSH(columns, (struct column){ .name = name,
						   .name_size = strlen(name) + 1,
						   .position = i });
	}
	VEC_SORT(columns, by_name);
	return columns;
}

static void add_entries(struct sealing *sealing, struct ledger *ledger, int64_t last_id)
{
	sqlite3_stmt *rows =
		sql_query(ledger, "SELECT * FROM entries WHERE id > ? AND id <= ? ORDER BY id",
			  ARGS(NUM(sealing->hashed_until), NUM(last_id)));
	column_vec columns = { 0 };

	while (sql_row(ledger, rows)) {
		if (!columns.count)
			columns = columns_of(rows);
		VEC_EACH (column, columns)
			add_column(sealing, column, sqlite3_column_value(rows, column->position));
		add_text(sealing, "");
	}
	free(columns.items);
	sealing->hashed_until = last_id;
}

/* Ids may leap where clusters share a budget, so each part starts at an id that there is. */
static void add_entries_in_parts(struct sealing *sealing, struct ledger *ledger, int64_t last_id)
{
	while (sealing->hashed_until < last_id) {
		int64_t next = sql_run(ledger, "SELECT min(id) FROM journal WHERE id > ?",
				       ARGS(NUM(sealing->hashed_until)));

		add_entries(sealing, ledger,
			    next ? LESSER(next + ENTRIES_AT_ONCE, last_id) : last_id);
		ledger_let_others_in(ledger);
	}
}

static void start_after(struct sealing *sealing, const struct seal *previous)
{
	sha256_init(&sealing->hash);
	sealing->previous = *previous;
	sealing->hashed_until = previous->last_id;
	sealing->buffered = 0;
	add_text(sealing, previous->hex);
}

static struct seal result_of(struct sealing *sealing)
{
	struct seal seal = { .last_id = sealing->hashed_until };

	flush(sealing);
	sha256_finish_hex(&sealing->hash, seal.hex);
	return seal;
}

struct sealing *sealing_create(void)
{
	struct sealing *sealing = NEW(struct sealing, 1);

	start_after(sealing, &(struct seal){ 0 });
	return sealing;
}

void sealing_destroy(struct sealing *sealing)
{
	free(sealing);
}

static bool read_seal(struct ledger *ledger, sqlite3_stmt *rows, struct seal *seal)
{
	*seal = (struct seal){ 0 };
	if (!sql_row(ledger, rows))
		return false;
	seal->last_id = sql_number(rows, 0);
	seal->month = (int)LESSER(GREATER(sql_number(rows, 1), 0), CALENDAR_MONTHS - 1);
	snprintf(seal->hex, sizeof(seal->hex), "%s", sql_text(rows, 2));
	return true;
}

#define SEALS "SELECT last_id, month, seal FROM seals"

/* Another closing may have got in since the hashing began. */
static void follow_last_seal(struct sealing *sealing, struct ledger *ledger)
{
	struct seal last;

	read_seal(ledger, sql_query(ledger, SEALS " ORDER BY last_id DESC LIMIT 1", NO_ARGS),
		  &last);
	if (last.last_id != sealing->previous.last_id)
		start_after(sealing, &last);
}

void sealing_catch_up(struct sealing *sealing, struct ledger *ledger)
{
	follow_last_seal(sealing, ledger);
	/* An unfinished import's entries may yet count, or go. */
	int64_t staged_from = meta_number(ledger, "staged_from");

	add_entries_in_parts(sealing, ledger,
			     staged_from ? staged_from - 1 : journal_last_id(ledger));
}

void sealing_finish(struct sealing *sealing, struct ledger *ledger, int month)
{
	follow_last_seal(sealing, ledger);
	add_entries(sealing, ledger, journal_last_id(ledger));
	struct seal seal = result_of(sealing);

	sql_run(ledger, "INSERT INTO seals VALUES (?, ?, ?)",
		ARGS(NUM(seal.last_id), NUM(month), TEXT(seal.hex)));
}

seal_vec seals_load(struct ledger *ledger)
{
	sqlite3_stmt *rows = sql_query(ledger, SEALS " ORDER BY last_id", NO_ARGS);
	seal_vec seals = { 0 };

	for (struct seal seal; read_seal(ledger, rows, &seal);)
		VEC_PUSH(seals, seal);
	return seals;
}

struct seal seal_of_month(struct ledger *ledger, int month)
{
	struct seal seal;

	read_seal(ledger,
		  sql_query(ledger, SEALS " WHERE month >= ? ORDER BY last_id LIMIT 1",
			    ARGS(NUM(month))),
		  &seal);
	return seal;
}

bool seal_is_missing(struct ledger *ledger)
{
	return sql_run(ledger,
		       "SELECT 1 FROM " SQL_TERMS " AND account = '' AND kind = " SQL_CLOSE
		       " AND term_value != '' AND " SQL_IS_OWN
		       " AND id > (SELECT coalesce(max(last_id), 0) FROM seals)",
		       NO_ARGS);
}

bool seal_holds(struct ledger *ledger, const seal_vec *seals, size_t index)
{
	struct sealing *sealing = sealing_create();

	if (index)
		start_after(sealing, &seals->items[index - 1]);
	add_entries_in_parts(sealing, ledger, seals->items[index].last_id);
	bool holds = !strcmp(result_of(sealing).hex, seals->items[index].hex);

	sealing_destroy(sealing);
	return holds;
}
