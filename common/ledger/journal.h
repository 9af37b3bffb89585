/* Writing and reading the journal. Everything here runs inside the caller's transaction. */
#ifndef SLEDGER_LEDGER_JOURNAL_H
#define SLEDGER_LEDGER_JOURNAL_H

#include "common/ledger/store.h"
#include "common/model/entry.h"

/* The numbers of entry.h as literals: with a bound value SQLite may not use a partial index. */
#define SQL_CHARGE "1"
#define SQL_REFUND "2"
#define SQL_ADJUST "3"
#define SQL_GRANT "4"
#define SQL_TRANSFER "5"
#define SQL_SET_ALLOCATION "6"
#define SQL_SET_VALUE "7"
#define SQL_SET_RECOVERY "8"
#define SQL_SET_UNLIMITED "10"
#define SQL_FROM_CONTROLLER "1"
#define SQL_FROM_IMPORT "3"
#define SQL_FROM_ADMIN "4"

/* Adds the entry and its totals, and returns its id. `batch` is 0 except in an import. */
int64_t journal_append(struct store *store, const struct entry *entry, int64_t batch);

/*
 * The id of the charge for the same run: the same job and cluster, over any of the same time.
 * 0 if there is none. Staged charges count only if they are in `batch`.
 */
int64_t journal_find_run(struct store *store, const struct entry *run, int64_t batch);

/*
 * After a crash, Slurm may not know of a resize that we charged. Moves the run's start past any
 * such charges, with its seconds and SU. Returns the id of a charge that it still overlaps, or 0.
 */
int64_t journal_skip_resizes(struct store *store, struct entry *run, int64_t batch);

/* Appends the charge, and any refund that is due, unless the run has been charged. */
bool journal_charge(struct store *store, const struct entry *charge, int64_t batch);

/* Leaves only the charges that are not in the journal, and only the first for each run. */
void journal_drop_known(struct store *store, entry_vec *charges);

/* Reads a row of "SELECT * FROM entries". The names last until the next row. */
bool journal_next(struct store *store, sqlite3_stmt *rows, struct entry *entry);

/*
 * The charge, with the figures and names of its latest correction. They last until the next call.
 */
struct entry journal_as_corrected(struct store *store, int64_t id);

/* What a charge comes to after its refunds and corrections. */
micro_su journal_net_charge(struct store *store, const struct entry *charge);
bool journal_is_refunded(struct store *store, const struct entry *charge);

/* Calls `add` with each change that the entry makes to the totals. */
void journal_split(const struct entry *entry, const struct calendar *calendar,
		   void (*add)(const struct entry *entry, struct total total, void *context),
		   void *context);

#endif
