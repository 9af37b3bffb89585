/* Statements and the inside of a ledger, for this folder and its tests alone. */
#ifndef SLEDGER_LEDGER_SQL_H
#define SLEDGER_LEDGER_SQL_H

#include <sqlite3.h>

#include "common/allocation/entry.h"
#include "common/base/index.h"
#include "common/ledger/ledger.h"

struct entry_tally {
	int64_t batch, entries;
	uint64_t sum;
	uint64_t changes_sum; /* of those that are part of a person's change */
};

struct ledger {
	sqlite3 *db;
	char *path;
	int64_t format;
	struct calendar calendar;
	int64_t calendar_version;
	double patience_s, waiting_since;
	bool is_spare; /* of another ledger; see spare.h */
	bool keeps_no_spare, spare_is_behind;
	struct fault spare_fault;
	bool is_migrating;
	bool is_old;	      /* it has an earlier format, and so could not be opened */
	bool has_new_changes; /* that the spare is to get once they are committed */
	bool has_log, takes_turn, has_news;

	bool failed, busy, damaged;
	struct fault fault;
	VEC(struct prepared {
		const char *sql;
		sqlite3_stmt *statement;
	}) prepared;
	char *insertion; /* the statement that adds an entry */

	/* Read as a write transaction begins. */
	int first_open_day;
	bool is_staging;

	/* Changes to the totals, summed here and written as the transaction ends. */
	struct names total_keys;
	VEC(struct pending_total *) totals;
	VEC(struct entry_tally) tallies;
	bool totals_wait; /* for totals_write() */
};

struct sql_value {
	const char *text;
	int64_t number; /* with a text, its size if it is bytes */
};

/* clang-format off */
#define NUM(value) { NULL, (int64_t)(value) }
#define TEXT(value) { (value), 0 }
#define BYTES(value, size) { (const char *)(value), (int64_t)(size) }
/* clang-format on */
#define ARGS(...)                                                                                  \
	(const struct sql_value[]){ __VA_ARGS__ },                                                 \
		sizeof((const struct sql_value[]){ __VA_ARGS__ }) / sizeof(struct sql_value)
#define NO_ARGS NULL, 0

/* `sql` must be a literal, and texts must outlive the rows. NULL after an error. */
sqlite3_stmt *sql_query(struct ledger *ledger, const char *sql, const struct sql_value *values,
			size_t count);
bool sql_row(struct ledger *ledger, sqlite3_stmt *rows);

/* Runs to the end. Returns the first column of the first row, or 0. */
int64_t sql_run(struct ledger *ledger, const char *sql, const struct sql_value *values,
		size_t count);

/* Several statements, with no values. */
void sql_script(struct ledger *ledger, const char *sql);

/* Ends every query that is under way. */
void sql_reset(struct ledger *ledger);

int64_t sql_number(sqlite3_stmt *rows, int column);
const char *sql_text(sqlite3_stmt *rows, int column); /* "" for NULL */

void sql_note_damage(struct ledger *ledger, const char *how);

/* doc/dev/architecture.md lists the keys. */
int64_t meta_number(struct ledger *ledger, const char *key);
char *meta_text(struct ledger *ledger, const char *key);
void meta_set(struct ledger *ledger, const char *key, struct sql_value value);
void meta_raise(struct ledger *ledger, const char *key);

/* Raises the revision, so that the controller reads the ledger again after this transaction. */
void ledger_announce(struct ledger *ledger);

#define META_NUM(value) ((struct sql_value)NUM(value))
#define META_TEXT(value) ((struct sql_value)TEXT(value))

/* Kinds and sources as literals: with a bound value SQLite may not use a partial index. */
#define SQL_CHARGE "'charge'"
#define SQL_REFUND "'refund'"
#define SQL_ADJUST "'adjust'"
#define SQL_GRANT "'grant'"
#define SQL_TRANSFER "'transfer'"
#define SQL_SET_ALLOCATION "'set_allocation'"
#define SQL_SET_VALUE "'set_value'"
#define SQL_SET_RECOVERY "'set_recovery'"
#define SQL_SET_TIMEZONE "'set_timezone'"
#define SQL_SET_UNLIMITED "'set_unlimited'"
#define SQL_REVOKE "'revoke'"
#define SQL_SET_CAP "'set_cap'"
#define SQL_SET_CAP_PART "'set_cap_part'"
#define SQL_SET_LADDER "'set_ladder'"
#define SQL_CLOSE "'close'"
#define SQL_ITEM "'item'"
#define SQL_AMEND "'amend'"
#define SQL_SET_PRICE "'set_price'"
#define SQL_ACCRUAL "'accrual'"
#define SQL_FROM_CONTROLLER "'controller'"
#define SQL_FROM_RECOVERY "'recovery'"
#define SQL_FROM_IMPORT "'import'"
#define SQL_FROM_ADMIN "'admin'"

#define SQL_IS_CREDIT "kind IN (" SQL_REFUND ", " SQL_ADJUST ")"
#define SQL_IS_CAP "kind IN (" SQL_SET_CAP ", " SQL_SET_CAP_PART ")"
#define SQL_IS_ALLOCATION                                                                          \
	"kind IN (" SQL_GRANT ", " SQL_TRANSFER ", " SQL_SET_ALLOCATION ", " SQL_SET_UNLIMITED ")"
/* SQLite makes a table of this list at each insert, so the first test spares charges that. */
#define SQL_IS_TERM                                                                                \
	"kind != " SQL_CHARGE " AND kind NOT IN (" SQL_CHARGE ", " SQL_REFUND ", " SQL_ADJUST      \
	", " SQL_ITEM ", " SQL_ACCRUAL ")"

/* An entry stands if it has not been taken back, and takes none back itself. */
#define SQL_IS_REVOKED                                                                             \
	"EXISTS (SELECT 1 FROM (SELECT revokes_id AS revoked FROM journal INDEXED BY "             \
	"journal_by_revoked WHERE revokes_id > 0) WHERE revoked = id)"
#define SQL_STANDS "(NOT revokes_id AND NOT " SQL_IS_REVOKED ")"

/* The entries that grant or set something, and those of them that stand. */
#define SQL_TERMS "journal INDEXED BY journal_terms WHERE " SQL_IS_TERM
#define SQL_STANDING_TERMS SQL_TERMS " AND " SQL_STANDS

/* Every cluster of a shared budget puts those in the same order, whichever it heard of first. */
#define SQL_MAKER "coalesce(nullif(origin, 0), (SELECT value FROM meta WHERE key = 'ledger_id'))"
#define SQL_OLDEST_FIRST "sequence, " SQL_MAKER
#define SQL_LATEST_FIRST "sequence DESC, " SQL_MAKER " DESC"

#define SQL_PEERS "(SELECT cluster FROM peers)"
#define SQL_IS_OWN "origin = 0"

/* Other clusters' entries may have come in between those that a key has made. */
#define SQL_KEYED(first, last)                                                                     \
	"id BETWEEN " first " AND " last                                                           \
	" AND change = (SELECT change FROM journal AS opener WHERE opener.id = " first ")"

/*
 * ledger.c: opens the file alone, with no regard to its spare. The ledger is to be closed even if
 * that fails. Only a migration can open one of an earlier format.
 */
struct ledger *ledger_prepare(const char *path);
bool ledger_connect(struct ledger *ledger, enum ledger_mode mode, struct fault *fault);

/* schema.c, inside a write transaction. */
enum { SCHEMA_APPLICATION_ID = 0x534c4447 /* "SLDG" */ };
void schema_create(struct ledger *ledger);
void schema_create_journal(struct ledger *ledger);
void schema_guard_journal(struct ledger *ledger);
void schema_create_tables(struct ledger *ledger);
bool schema_has_guards(struct ledger *ledger);
void schema_write_calendar(struct ledger *ledger);

/* journal.c: reads a row of "SELECT * FROM entries". The names last until the next row. */
bool journal_next(struct ledger *ledger, sqlite3_stmt *rows, struct entry *entry);

/*
 * Likewise for rows with only some of the journal's columns, which is several times faster. The
 * entry's other fields are empty.
 */
void journal_each_row(struct ledger *ledger, sqlite3_stmt *rows,
		      void (*visit)(const struct entry *entry, void *context), void *context);

/* Adds the entry and its totals, and sets its id. `batch` is 0 except in an import. */
void journal_append(struct ledger *ledger, struct entry *entry, int64_t batch);

/* Likewise for one that has come through a shared budget, just as it is. Its id is 0, or above all.
 */
void journal_append_shared(struct ledger *ledger, struct entry *entry);

/* load_leases.c: of the accounts from `top` down, or of all for NOWHERE. */
struct allocations;
void leases_load(struct ledger *ledger, struct allocations *all, uint32_t top,
		 const char *only_cluster);

/* tally.c. What is added is written and forgotten along with the totals. */
uint64_t tally_hash(const struct entry *entry);
void tally_add(struct ledger *ledger, const struct entry *entry, int64_t batch, int sign);
void tally_write(struct ledger *ledger);
struct entry_tally tally_read(struct ledger *ledger); /* of all that is published */

/* totals.c */
void totals_add(struct ledger *ledger, const struct entry *entry, int64_t batch, int sign);
void totals_forget(struct ledger *ledger);

/* Writes what has been added, for about that long. Returns whether any is left. */
bool totals_write(struct ledger *ledger, double seconds);

/* Deletes those of an import that was given up. */
void totals_drop_unpublished(struct ledger *ledger);

/* Replaces them all from the journal, under the ledger's calendar. Starts a tally if there is none.
 */
void totals_rebuild(struct ledger *ledger);

#endif
