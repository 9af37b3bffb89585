#include "common/ledger/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/zone.h"
#include "common/ledger/spare.h"
#include "common/ledger/sql.h"

void ledger_refuse(struct ledger *ledger, const char *format, ...)
{
	char text[sizeof(ledger->fault.text)];
	va_list args;

	if (ledger->failed)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fault_set(&ledger->fault, "%s", text);
	ledger->failed = true;
}

const char *ledger_path(const struct ledger *ledger)
{
	return ledger->path;
}

const struct calendar *ledger_calendar(const struct ledger *ledger)
{
	return &ledger->calendar;
}

void ledger_set_patience(struct ledger *ledger, double seconds)
{
	ledger->patience_s = seconds;
}

void ledger_set_cache(struct ledger *ledger, int kib)
{
	char *pragma = text_format("PRAGMA cache_size = -%d", kib);

	sql_script(ledger, pragma);
	free(pragma);
}

void ledger_stop_counting_memory(void)
{
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

void ledger_announce(struct ledger *ledger)
{
	meta_raise(ledger, "revision");
	ledger->has_news = true;
}

struct ledger_state ledger_state(struct ledger *ledger)
{
	struct ledger_state state = { .id = meta_number(ledger, "ledger_id"),
				      .epoch = meta_number(ledger, "epoch"),
				      .revision = meta_number(ledger, "revision"),
				      .first_served = meta_number(ledger, "first_served"),
				      .whole_until = meta_number(ledger, "whole_until"),
				      .first_open_month =
					      (int)meta_number(ledger, "first_open_month"),
				      .is_shared = meta_number(ledger, "shared"),
				      .peer_revision = meta_number(ledger, "peer_revision"),
				      .accounts_revision =
					      meta_number(ledger, "accounts_revision") };
	char *host = meta_text(ledger, "host");

	text_copy_part(state.host, sizeof(state.host), host, strlen(host));
	free(host);
	return state;
}

static void read_calendar(struct ledger *ledger)
{
	sqlite3_stmt *rows =
		sql_query(ledger, "SELECT day, start, changed_s FROM days ORDER BY day", NO_ARGS);

	ledger->calendar.count = 0;
	while (sql_row(ledger, rows)) {
		int64_t day = sql_number(rows, 0);

		calendar_add_shift(
			&ledger->calendar,
			(struct shift){ .day = (int32_t)day,
					.offset_s = (int32_t)(day * DAY - sql_number(rows, 1)),
					.changed_s = (int32_t)sql_number(rows, 2) });
	}
	if (!ledger->calendar.count && !ledger->failed)
		sql_note_damage(ledger, "it has no calendar");
}

/* Another process may have upgraded the file, or changed its time zone, since the last time. */
static void check_format(struct ledger *ledger)
{
	int64_t format = sql_run(ledger, "PRAGMA user_version", NO_ARGS);

	if (!ledger->failed &&
	    sql_run(ledger, "PRAGMA application_id", NO_ARGS) != SCHEMA_APPLICATION_ID)
		sql_note_damage(ledger, "it is empty, or another program's file");
	else if (format > LEDGER_FORMAT)
		ledger_refuse(
			ledger,
			"the ledger %s has format %ld, and this sledger knows %d; upgrade sledger",
			ledger->path, (long)format, LEDGER_FORMAT);
	ledger->format = format;
	ledger->is_old = !ledger->failed && format < LEDGER_FORMAT;
	if (ledger->is_old && !ledger->is_migrating) {
		ledger_refuse(ledger,
			      "the ledger %s has an earlier format, and is yet to be upgraded",
			      ledger->path);
		ledger->fault.code = FAULT_UNAVAILABLE;
	}
	int64_t calendar_version = meta_number(ledger, "calendar_version");

	if (ledger->failed || ledger->is_old || calendar_version == ledger->calendar_version)
		return;
	read_calendar(ledger);
	ledger->calendar_version = -1;
	if (ledger->failed)
		return;
	ledger->calendar_version = calendar_version;
	if (!ledger->is_spare)
		zone_use(&ledger->calendar);
}

/*
 * Without a write-ahead log, a writer waits for every reader. The file's lock belongs to the whole
 * process, so threads whose reads overlap would never let go of it. They take turns instead.
 */
static pthread_mutex_t readers_turn = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void ledger_begin(struct ledger *ledger, enum ledger_mode mode)
{
	ledger->failed = ledger->busy = false;
	ledger->takes_turn = mode == LEDGER_READ && !ledger->has_log;
	if (ledger->takes_turn)
		pthread_mutex_lock(&readers_turn);
	sql_run(ledger, mode == LEDGER_READ ? "BEGIN" : "BEGIN IMMEDIATE", NO_ARGS);
	check_format(ledger);
	if (mode != LEDGER_READ) {
		ledger->first_open_day = first_day_of((int)meta_number(ledger, "first_open_month"));
		ledger->is_staging = meta_number(ledger, "staged_from");
	}
}

bool ledger_end(struct ledger *ledger, struct fault *fault)
{
	if (!ledger->totals_wait)
		totals_write(ledger, HUGE_VAL);
	sql_reset(ledger);
	sql_run(ledger, "COMMIT", NO_ARGS);
	if (ledger->failed) {
		sql_reset(ledger);
		sqlite3_exec(ledger->db, "ROLLBACK", NULL, NULL, NULL);
		totals_forget(ledger);
		*fault = ledger->fault;
		ledger->calendar_version = -1;
	}
	if (ledger->takes_turn)
		pthread_mutex_unlock(&readers_turn);
	/* A controller on this host watches for a change of the file's times. */
	if (ledger->has_news && !ledger->failed)
		utimensat(AT_FDCWD, ledger->path, NULL, 0);
	bool is_committed = !ledger->failed;
	bool has_new_changes = is_committed && ledger->has_new_changes;

	ledger->takes_turn = ledger->has_news = ledger->has_new_changes = false;
	/* The change stands even if this fails. `check` then says why, and the next try catches up.
	 */
	if (has_new_changes)
		spare_keep_in_step(ledger, true);
	return is_committed;
}

void ledger_let_others_in(struct ledger *ledger)
{
	struct fault ignored;

	if (!ledger->failed && ledger_end(ledger, &ignored))
		ledger_begin(ledger, LEDGER_READ);
}

void ledger_verify(struct ledger *ledger)
{
	sqlite3_stmt *rows = sql_query(ledger, "PRAGMA quick_check(1)", NO_ARGS);

	if (sql_row(ledger, rows) && strcmp(sql_text(rows, 0), "ok") != 0)
		sql_note_damage(ledger, "it fails SQLite's integrity check");
}

enum ledger_condition ledger_condition(const struct ledger *ledger)
{
	int moved = 0;

	sqlite3_file_control(ledger->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
	if (moved || ledger->damaged || (ledger->failed && !ledger->busy))
		return LEDGER_BROKEN;
	return ledger->failed ? LEDGER_LOCKED : LEDGER_SOUND;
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

bool ledger_choose_journal(struct ledger *ledger, bool shared_between_hosts, struct fault *fault)
{
	bool wal = !shared_between_hosts && on_local_disk(ledger->path);

	ledger->failed = false;
	sql_run(ledger, wal ? "PRAGMA journal_mode = WAL" : "PRAGMA journal_mode = DELETE",
		NO_ARGS);
	ledger->has_log = wal && !ledger->failed;
	return !ledger->failed || FAIL(fault, "%s", ledger->fault.text);
}

/* Polls quickly, to catch the short gaps that an import leaves between its batches. */
static int wait_for_lock(void *context, int attempts)
{
	struct ledger *ledger = context;

	if (!attempts)
		ledger->waiting_since = clock_seconds();
	clock_pause(0.0005);
	return clock_seconds() - ledger->waiting_since < ledger->patience_s;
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

static bool set_up(struct ledger *ledger, enum ledger_mode mode, struct fault *fault)
{
	sqlite3_busy_handler(ledger->db, wait_for_lock, ledger);
	sql_script(ledger, mode == LEDGER_SCRATCH
				   ? "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY"
				   : "PRAGMA synchronous = EXTRA");
	if (mode >= LEDGER_CREATE && !sql_run(ledger, "PRAGMA page_count", NO_ARGS) &&
	    !ledger->failed) {
		sql_script(ledger, "BEGIN IMMEDIATE");
		if (!sql_run(ledger, "SELECT count(*) FROM sqlite_master", NO_ARGS))
			schema_create(ledger);
		if (!ledger_end(ledger, fault) ||
		    (mode == LEDGER_CREATE &&
		     !ledger_choose_journal(ledger, ledger->is_spare, fault)))
			return false;
	}
	ledger->has_log =
		sql_run(ledger, "SELECT journal_mode = 'wal' FROM pragma_journal_mode", NO_ARGS);
	if (!ledger->failed)
		ledger_begin(ledger, LEDGER_READ);
	return ledger_end(ledger, fault);
}

struct ledger *ledger_prepare(const char *path)
{
	struct ledger *ledger = NEW(struct ledger, 1);

	ledger->path = text_copy(path);
	ledger->patience_s = 10;
	ledger->calendar_version = -1;
	ledger->is_spare = ledger->keeps_no_spare = spare_is_at(path);
	return ledger;
}

bool ledger_connect(struct ledger *ledger, enum ledger_mode mode, struct fault *fault)
{
	/* Readers open for writing too, so that they can roll back what a crash left. */
	int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;

	if (mode == LEDGER_CREATE && !create_file(ledger->path, fault))
		return false;
	if (mode == LEDGER_SCRATCH) {
		flags |= SQLITE_OPEN_CREATE;
		ledger->keeps_no_spare = true;
	}
	if (sqlite3_open_v2(ledger->path, &ledger->db, flags, NULL) != SQLITE_OK) {
		int error = sqlite3_system_errno(ledger->db);

		fault_set(fault, "cannot open the ledger %s: %s", ledger->path,
			  error ? strerror(error) : sqlite3_errmsg(ledger->db));
	} else if (set_up(ledger, mode, fault)) {
		return true;
	}
	fault->code = FAULT_UNAVAILABLE;
	return false;
}

struct ledger *ledger_open(const char *path, enum ledger_mode mode, struct fault *fault)
{
	struct ledger *ledger = ledger_prepare(path);

	if (!ledger_connect(ledger, mode, fault)) {
		ledger_close(ledger);
		return NULL;
	}
	spare_keep_in_step(ledger, false);
	return ledger;
}

void ledger_close(struct ledger *ledger)
{
	if (!ledger)
		return;
	VEC_EACH (prepared, ledger->prepared)
		sqlite3_finalize(prepared->statement);
	if (ledger->damaged)
		sqlite3_db_config(ledger->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	sqlite3_close(ledger->db);
	totals_forget(ledger);
	free(ledger->prepared.items);
	free(ledger->insertion);
	free(ledger->path);
	free(ledger);
}
