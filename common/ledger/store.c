#include "common/ledger/store.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/ledger/schema.h"
#include "common/model/money.h"

struct prepared {
	const char *sql;
	sqlite3_stmt *statement;
};

void store_refuse(struct store *store, const char *format, ...)
{
	char text[sizeof(store->fault.text)];
	va_list args;

	if (store->failed)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fault_set(&store->fault, "%s", text);
	store->failed = true;
}

static void note_damage(struct store *store, const char *how)
{
	store->damaged = true;
	store_refuse(store, "the ledger %s is damaged (%s); it is left as it is: restore a backup",
		     store->path, how);
}

static bool went_well(struct store *store, int result)
{
	int kind = result & 0xff;

	if (kind == SQLITE_OK || kind == SQLITE_ROW || kind == SQLITE_DONE)
		return true;
	store->busy = kind == SQLITE_BUSY;
	if (kind == SQLITE_CORRUPT || kind == SQLITE_NOTADB)
		note_damage(store, sqlite3_errmsg(store->db));
	else
		store_refuse(store, "cannot use the ledger %s: %s", store->path,
			     sqlite3_errmsg(store->db));
	return false;
}

sqlite3_stmt *sql_query(struct store *store, const char *sql, const struct sql_value *values,
			size_t count)
{
	sqlite3_stmt *statement = NULL;

	if (store->failed)
		return NULL;
	VEC_EACH (prepared, store->prepared)
		if (prepared->sql == sql)
			statement = prepared->statement;
	if (!statement) {
		if (!went_well(store, sqlite3_prepare_v2(store->db, sql, -1, &statement, NULL)))
			return NULL;
		VEC_PUSH(store->prepared, (struct prepared){ sql, statement });
	}
	sqlite3_reset(statement);
	for (int i = 0; i < (int)count; i++) {
		if (values[i].text)
			sqlite3_bind_text(statement, i + 1, values[i].text, -1, SQLITE_STATIC);
		else
			sqlite3_bind_int64(statement, i + 1, values[i].number);
	}
	return statement;
}

bool sql_row(struct store *store, sqlite3_stmt *rows)
{
	if (!rows || store->failed)
		return false;
	int result = sqlite3_step(rows);

	return went_well(store, result) && result == SQLITE_ROW;
}

int64_t sql_run(struct store *store, const char *sql, const struct sql_value *values, size_t count)
{
	sqlite3_stmt *rows = sql_query(store, sql, values, count);
	int64_t first = 0;

	if (sql_row(store, rows)) {
		first = sql_number(rows, 0);
		while (sql_row(store, rows))
			;
	}
	return first;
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

int64_t meta_number(struct store *store, const char *key)
{
	return sql_run(store, meta_query, ARGS(TEXT(key)));
}

char *meta_text(struct store *store, const char *key)
{
	sqlite3_stmt *rows = sql_query(store, meta_query, ARGS(TEXT(key)));

	return text_copy(sql_row(store, rows) ? sql_text(rows, 0) : "");
}

void meta_set(struct store *store, const char *key, struct sql_value value)
{
	sql_run(store, "REPLACE INTO meta VALUES (?, ?)", ARGS(TEXT(key), value));
}

void meta_raise(struct store *store, const char *key)
{
	meta_set(store, key, META_NUM(meta_number(store, key) + 1));
}

void store_add_total(struct store *store, const char *account, const char *user, struct total total)
{
	char *key =
		text_format("%d %ld\n%s\n%s", (int)total.month, (long)total.batch, account, user);
	uint32_t index = names_add(&store->total_keys, key);

	free(key);
	if (index == store->totals.count) {
		VEC_PUSH(store->totals, total);
		return;
	}
	struct total *sum = &store->totals.items[index];

	sum->used = money_add(sum->used, total.used);
	sum->granted = money_add(sum->granted, total.granted);
	sum->grants += total.grants;
}

void store_write_totals(struct store *store)
{
	for (size_t i = 0; i < store->totals.count; i++) {
		const struct total *total = &store->totals.items[i];
		char *user = strchr(store->total_keys.list.items[i], '\n') + 1;
		const char *account = strsep(&user, "\n");

		sql_run(store,
			"INSERT INTO totals VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (month, "
			"account, user, batch) DO UPDATE SET "
			"used = used + ?5, granted = granted + ?6, grants = grants + ?7",
			ARGS(NUM(total->month), TEXT(account), TEXT(user), NUM(total->batch),
			     NUM(total->used), NUM(total->granted), NUM(total->grants)));
	}
	store->totals.count = 0;
	names_free(&store->total_keys);
}

void store_begin(struct store *store, enum store_mode mode)
{
	store->failed = store->busy = false;
	sql_run(store, mode == STORE_READ ? "BEGIN" : "BEGIN IMMEDIATE", NO_ARGS);
}

bool store_end(struct store *store, struct fault *fault)
{
	store_write_totals(store);
	VEC_EACH (prepared, store->prepared)
		sqlite3_reset(prepared->statement);
	sql_run(store, "COMMIT", NO_ARGS);
	if (!store->failed)
		return true;
	VEC_EACH (prepared, store->prepared)
		sqlite3_reset(prepared->statement);
	sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
	*fault = store->fault;
	return false;
}

void store_let_others_in(struct store *store)
{
	struct fault ignored;

	if (!store->failed && store_end(store, &ignored))
		store_begin(store, STORE_READ);
}

void store_verify(struct store *store)
{
	sqlite3_stmt *rows = sql_query(store, "PRAGMA quick_check(1)", NO_ARGS);

	if (sql_row(store, rows) && strcmp(sql_text(rows, 0), "ok") != 0)
		note_damage(store, "it fails SQLite's integrity check");
}

bool store_has_moved(struct store *store)
{
	int moved = 0;

	sqlite3_file_control(store->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
	return moved;
}

static bool on_local_disk(const char *path)
{
	enum { ZFS_MAGIC = 0x2fc12fc1, XFS_MAGIC = 0x58465342 };
	static const unsigned long local[] = { EXT4_SUPER_MAGIC,  XFS_MAGIC,
					       BTRFS_SUPER_MAGIC, TMPFS_MAGIC,
					       F2FS_SUPER_MAGIC,  OVERLAYFS_SUPER_MAGIC,
					       ZFS_MAGIC };
	struct statfs system;

	for (size_t i = 0; i < COUNT_OF(local) && !statfs(path, &system); i++)
		if ((unsigned long)system.f_type == local[i])
			return true;
	return false;
}

bool store_choose_journal(struct store *store, bool shared_between_hosts, struct fault *fault)
{
	bool wal = !shared_between_hosts && on_local_disk(store->path);

	store->failed = false;
	sql_run(store, wal ? "PRAGMA journal_mode = WAL" : "PRAGMA journal_mode = DELETE", NO_ARGS);
	return !store->failed || FAIL(fault, "%s", store->fault.text);
}

/* Polls quickly, to catch the short gaps that an import leaves between its batches. */
static int wait_for_lock(void *context, int attempts)
{
	struct store *store = context;

	if (!attempts)
		store->waiting_since = clock_seconds();
	clock_pause(0.0005);
	return clock_seconds() - store->waiting_since < store->patience_s;
}

/* Root's files go to whoever owns the folder: SlurmUser, in StateSaveLocation. */
static bool create_file(const char *path, struct fault *fault)
{
	int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (file < 0)
		return errno == EEXIST ||
		       FAIL(fault, "cannot create the ledger %s: %s", path, strerror(errno));
	char *copy = text_copy(path);
	struct stat folder;
	bool owned = geteuid() ||
		     (!stat(dirname(copy), &folder) && !fchown(file, folder.st_uid, folder.st_gid));

	if (!owned)
		fault_set(fault, "cannot give %s to the owner of its folder: %s", path,
			  strerror(errno));
	free(copy);
	close(file);
	return owned;
}

static void check_format(struct store *store)
{
	int64_t format = sql_run(store, "PRAGMA user_version", NO_ARGS);

	if (sql_run(store, "PRAGMA application_id", NO_ARGS) != SCHEMA_APPLICATION_ID)
		note_damage(store, "it is empty, or another program's file");
	else if (format != STORE_FORMAT)
		store_refuse(
			store,
			"the ledger %s has format %ld, and this sledger knows %d; upgrade sledger",
			store->path, (long)format, STORE_FORMAT);
	store_read_calendar(store);
}

void store_read_calendar(struct store *store)
{
	sqlite3_stmt *rows = sql_query(store, "SELECT start FROM months ORDER BY month", NO_ARGS);
	int month = 0;

	while (month <= CALENDAR_MONTHS && sql_row(store, rows))
		store->calendar.starts[month++] = sql_number(rows, 0);
	if (month <= CALENDAR_MONTHS && !store->failed)
		note_damage(store, "its calendar is incomplete");
}

static bool prepare(struct store *store, enum store_mode mode, struct fault *fault)
{
	sqlite3_busy_handler(store->db, wait_for_lock, store);
	sql_run(store, "PRAGMA synchronous = EXTRA", NO_ARGS);
	if (mode == STORE_READ)
		sql_run(store, "PRAGMA query_only = ON", NO_ARGS);
	if (mode == STORE_CREATE && !sql_run(store, "PRAGMA page_count", NO_ARGS) &&
	    !store->failed) {
		store_begin(store, STORE_WRITE);
		if (!sql_run(store, "SELECT count(*) FROM sqlite_master", NO_ARGS) &&
		    !store->failed)
			went_well(store, schema_create(store));
		if (!store_end(store, fault) || !store_choose_journal(store, false, fault))
			return false;
	}
	if (!store->failed) {
		store_begin(store, STORE_READ);
		check_format(store);
	}
	return store_end(store, fault);
}

struct store *store_open(const char *path, enum store_mode mode, struct fault *fault)
{
	if (mode == STORE_CREATE && !create_file(path, fault))
		return NULL;
	struct store *store = NEW(struct store, 1);

	store->path = text_copy(path);
	store->patience_s = 10;
	/* Readers open for writing too, so that they can roll back what a crash left. */
	if (sqlite3_open_v2(path, &store->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) !=
	    SQLITE_OK)
		fault_set(fault, "cannot open the ledger %s: %s", path,
			  strerror(sqlite3_system_errno(store->db)));
	else if (prepare(store, mode, fault))
		return store;
	store_close(store);
	return NULL;
}

void store_close(struct store *store)
{
	if (!store)
		return;
	VEC_EACH (prepared, store->prepared)
		sqlite3_finalize(prepared->statement);
	if (store->damaged)
		sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	sqlite3_close(store->db);
	names_free(&store->total_keys);
	free(store->totals.items);
	free(store->prepared.items);
	free(store->path);
	free(store);
}
