/*
 * Cuts the power at each write and sync of the store in turn. SQLite's calls come to the functions
 * here, and a random half of the writes that were not yet synced are undone.
 */
#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>

#include "common/base/text.h"
#include "common/ledger/journal.h"
#include "common/ledger/totals.h"
#include "test/unit/support.h"

enum { COMMITS = 3, CHARGES_EACH = 40, FINISHED = 100 };

/* Under the sanitizers, a crash at every call would take five minutes. */
#ifdef __SANITIZE_ADDRESS__
enum { STRIDE = 7 };
#else
enum { STRIDE = 1 };
#endif

struct undo {
	int file;
	ino_t inode;
	off_t offset;
	size_t size;
	char *before;
};

static VEC(struct undo) unsynced;
static uint64_t seed;
static int calls_left; /* 0: no crash is planned */
static int committed;

static ino_t inode_of(int file)
{
	struct stat status;

	return fstat(file, &status) ? 0 : status.st_ino;
}

static void count_call(void)
{
	if (!calls_left || --calls_left)
		return;
	for (size_t i = unsynced.count; i--;)
		if (unsynced.items[i].inode && random_below(&seed, 2))
			syscall(SYS_pwrite64, unsynced.items[i].file, unsynced.items[i].before,
				unsynced.items[i].size, unsynced.items[i].offset);
	_exit(committed);
}

ssize_t pwrite64(int file, const void *bytes, size_t size, off64_t offset)
{
	count_call();
	if (calls_left) {
		struct undo undo = { dup(file), inode_of(file), offset, size, NEW(char, size) };

		if (pread(file, undo.before, size, offset) >= 0)
			VEC_PUSH(unsynced, undo);
	}
	return syscall(SYS_pwrite64, file, bytes, size, offset);
}

/* For an SQLite that was built to seek and then write. */
static ssize_t write_here(int file, const void *bytes, size_t size)
{
	ssize_t written = pwrite64(file, bytes, size, lseek(file, 0, SEEK_CUR));

	lseek(file, GREATER(written, 0), SEEK_CUR);
	return written;
}

static void plan_crash(int calls)
{
	sqlite3_vfs *system = sqlite3_vfs_find(NULL);

	system->xSetSystemCall(system, "write", (sqlite3_syscall_ptr)write_here);
	seed = (uint64_t)calls;
	calls_left = calls;
}

int fdatasync(int file)
{
	count_call();
	VEC_EACH (undo, unsynced)
		if (undo->inode == inode_of(file))
			undo->inode = 0;
	return 0;
}

int fsync(int file)
{
	return fdatasync(file);
}

/* Exits with the number of commits that it was told were done. */
static void work_until_the_crash(const char *path, int calls)
{
	struct fault fault;
	struct ledger *ledger = ledger_open(path, LEDGER_WRITE, &fault);

	plan_crash(calls);
	for (; committed < COMMITS; committed++) {
		ledger_begin(ledger, LEDGER_WRITE);
		for (int i = 0; i < CHARGES_EACH; i++)
			journal_charge(ledger,
				       (struct entry[]){ charge_of(
					       committed * CHARGES_EACH + i + 1, 1800000000,
					       1800000000 + i * DAY + 1, SU(3)) },
				       0);
		if (!ledger_end(ledger, &fault))
			abort();
	}
	ledger_close(ledger);
	_exit(FINISHED);
}

static int crash_after(int calls, bool shared_between_hosts)
{
	char *path = scratch_path();
	struct fault fault;
	struct ledger *ledger = ledger_open(path, LEDGER_CREATE, &fault);
	int64_t entries;
	int status;

	assert_true(ledger_choose_journal(ledger, shared_between_hosts, &fault));
	ledger_close(ledger);
	if (!fork())
		work_until_the_crash(path, calls);
	wait(&status);
	assert_true(WIFEXITED(status));
	assert_non_null(ledger = ledger_open(path, LEDGER_READ, &fault));
	ledger_begin(ledger, LEDGER_READ);
	ledger_verify(ledger);
	assert_int_equal(totals_audit(ledger, &entries, &fault), 0);
	assert_true(ledger_end(ledger, &fault));

	int promised = LESSER(WEXITSTATUS(status), COMMITS);

	assert_int_equal(entries % CHARGES_EACH, 0);
	assert_in_range(entries / CHARGES_EACH, promised, promised + 1);
	ledger_close(ledger);
	scratch_remove(path);
	return WEXITSTATUS(status);
}

static void crash_everywhere(bool shared_between_hosts)
{
	int calls = 1;

	while (crash_after(calls, shared_between_hosts) != FINISHED)
		calls += STRIDE;
	print_message("crashed at %d writes and syncs\n", (calls - 1) / STRIDE);
	assert_true(calls > 10 * COMMITS);
}

TEST(with_a_write_ahead_log_every_commit_is_whole_and_none_is_lost)
{
	crash_everywhere(false);
}

TEST(with_a_rollback_journal_every_commit_is_whole_and_none_is_lost)
{
	crash_everywhere(true);
}

static void unpack_format_1(const char *path)
{
	gzFile packed = gzopen(source_path("test/data/format-1.db.gz").text, "rb");
	FILE *file = fopen(path, "wb");
	char bytes[4096];

	for (int size; (size = gzread(packed, bytes, sizeof(bytes))) > 0;)
		assert_int_equal(fwrite(bytes, 1, (size_t)size, file), size);
	gzclose(packed);
	assert_int_equal(fclose(file), 0);
}

static int64_t query(const char *path, const char *sql)
{
	sqlite3_stmt *rows;
	sqlite3 *db;

	assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
	assert_int_equal(sqlite3_prepare_v2(db, sql, -1, &rows, NULL), SQLITE_OK);
	assert_int_equal(sqlite3_step(rows), SQLITE_ROW);
	int64_t first = sqlite3_column_int64(rows, 0);

	sqlite3_finalize(rows);
	sqlite3_close(db);
	return first;
}

static bool upgrade_with_crash(int calls, bool shared_between_hosts)
{
	char *path = scratch_path();
	char *copy = text_format("%s.format-1", path);
	struct fault fault;
	int64_t entries;
	int status;

	unpack_format_1(path);
	query(path,
	      shared_between_hosts ? "PRAGMA journal_mode = DELETE" : "PRAGMA journal_mode = WAL");
	if (!fork()) {
		plan_crash(calls);
		_exit(ledger_file_upgrade(path, NULL, &fault) ? FINISHED : 1);
	}
	wait(&status);
	assert_true(WIFEXITED(status) && WEXITSTATUS(status) != 1);
	assert_true(ledger_file_upgrade(path, NULL, &fault));
	struct ledger *ledger = ledger_open(path, LEDGER_WRITE, &fault);

	assert_non_null(ledger);
	ledger_begin(ledger, LEDGER_READ);
	ledger_verify(ledger);
	assert_int_equal(totals_audit(ledger, &entries, &fault), 0);
	assert_true(ledger_end(ledger, &fault));
	ledger_close(ledger);
	assert_true(ledger_file_is_old(copy) && entries > 20);
	assert_int_equal(query(copy, "SELECT quick_check = 'ok' FROM pragma_quick_check"), 1);
	assert_int_equal(query(copy, "SELECT count(*) FROM entries"), entries);
	free(copy);
	scratch_remove(path);
	return WEXITSTATUS(status) == FINISHED;
}

TEST(an_upgrade_that_is_cut_off_leaves_the_old_ledger_or_the_new_and_a_copy)
{
	for (int shared = 0; shared < 2; shared++) {
		int calls = 1;

		while (!upgrade_with_crash(calls, shared))
			calls += STRIDE;
		print_message("crashed at %d writes and syncs\n", (calls - 1) / STRIDE);
		assert_true(calls > 30);
	}
}

RUN_TESTS(IT(an_upgrade_that_is_cut_off_leaves_the_old_ledger_or_the_new_and_a_copy),
	  IT(with_a_write_ahead_log_every_commit_is_whole_and_none_is_lost),
	  IT(with_a_rollback_journal_every_commit_is_whole_and_none_is_lost))
