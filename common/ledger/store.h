/*
 * The ledger's SQLite file: opening, transactions and statements.
 *
 * Errors stick, as with stdio: after one, statements do nothing and store_end() fails with the
 * cause. So code between store_begin() and store_end() need not check each step.
 */
#ifndef SLEDGER_LEDGER_STORE_H
#define SLEDGER_LEDGER_STORE_H

#include <sqlite3.h>

#include "common/base/fault.h"
#include "common/base/index.h"
#include "common/model/calendar.h"

enum { STORE_FORMAT = 1 };

enum store_mode { STORE_READ, STORE_WRITE, STORE_CREATE /* if the file is absent or empty */ };

struct store {
	sqlite3 *db;
	char *path;
	struct calendar calendar;
	double patience_s; /* how long to wait for another process's lock */

	bool failed, busy, damaged;
	struct fault fault;
	double waiting_since;
	VEC(struct prepared) prepared;

	/* Changes to the totals, summed here and written once as the transaction ends. */
	struct names total_keys;
	VEC(struct total) totals;
};

struct total {
	int64_t month, batch, used, granted, grants;
};

struct store *store_open(const char *path, enum store_mode mode, struct fault *fault);
void store_close(struct store *store);

/* Has the file been deleted or replaced since it was opened? */
bool store_has_moved(struct store *store);

/* Uses a write-ahead log only where every user of the file is on this host. */
bool store_choose_journal(struct store *store, bool shared_between_hosts, struct fault *fault);

void store_begin(struct store *store, enum store_mode mode);
bool store_end(struct store *store, struct fault *fault);

/* Ends a read transaction and begins another, keeping any error. */
void store_let_others_in(struct store *store);

/* Makes the transaction fail. */
__attribute__((format(printf, 2, 3))) void store_refuse(struct store *store, const char *format,
							...);

/* Opening does this too. */
void store_read_calendar(struct store *store);

/* SQLite's own check of the file, inside a transaction. */
void store_verify(struct store *store);

void store_add_total(struct store *store, const char *account, const char *user,
		     struct total total);

/* For a transaction that reads totals which it has changed. */
void store_write_totals(struct store *store);

struct sql_value {
	const char *text;
	int64_t number;
};

#define NUM(value)                                                                                 \
	{                                                                                          \
		NULL, (int64_t)(value)                                                             \
	}
#define TEXT(value)                                                                                \
	{                                                                                          \
		(value), 0                                                                         \
	}
#define ARGS(...)                                                                                  \
	(const struct sql_value[]){ __VA_ARGS__ },                                                 \
		sizeof((const struct sql_value[]){ __VA_ARGS__ }) / sizeof(struct sql_value)
#define NO_ARGS NULL, 0

/* `sql` must be a literal, and texts must outlive the rows. NULL after an error. */
sqlite3_stmt *sql_query(struct store *store, const char *sql, const struct sql_value *values,
			size_t count);
bool sql_row(struct store *store, sqlite3_stmt *rows);

/* Runs to the end. Returns the first column of the first row, or 0. */
int64_t sql_run(struct store *store, const char *sql, const struct sql_value *values, size_t count);

int64_t sql_number(sqlite3_stmt *rows, int column);
const char *sql_text(sqlite3_stmt *rows, int column); /* "" for NULL */

/* Facts about the whole ledger; doc/architecture.md lists them. */
int64_t meta_number(struct store *store, const char *key);
char *meta_text(struct store *store, const char *key);
void meta_set(struct store *store, const char *key, struct sql_value value);
void meta_raise(struct store *store, const char *key);

#define META_NUM(value) ((struct sql_value)NUM(value))
#define META_TEXT(value) ((struct sql_value)TEXT(value))

#endif
