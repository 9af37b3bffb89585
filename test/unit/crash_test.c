/*
 * Cuts the power at each write and sync of the store in turn. SQLite's calls come to the functions
 * here, and a random half of the writes that were not yet synced are undone.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/ledger/journal.h"
#include "test/unit/support.h"
#include "tools/site/audit.h"

enum { COMMITS = 3, CHARGES_EACH = 40, FINISHED = 100 };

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
	struct store *store = store_open(path, STORE_WRITE, &fault);

	seed = (uint64_t)calls;
	calls_left = calls;
	for (; committed < COMMITS; committed++) {
		store_begin(store, STORE_WRITE);
		for (int i = 0; i < CHARGES_EACH; i++)
			journal_charge(store,
				       (struct entry[]){ charge_of(
					       committed * CHARGES_EACH + i + 1, 1800000000,
					       1800000000 + i * DAY + 1, SU(3)) },
				       0);
		if (!store_end(store, &fault))
			abort();
	}
	store_close(store);
	_exit(FINISHED);
}

static int crash_after(int calls, bool shared_between_hosts)
{
	char *path = scratch_path();
	struct fault fault;
	struct store *store = store_open(path, STORE_CREATE, &fault);
	int64_t entries;
	int status;

	assert_true(store_choose_journal(store, shared_between_hosts, &fault));
	store_close(store);
	if (!fork())
		work_until_the_crash(path, calls);
	wait(&status);
	assert_true(WIFEXITED(status));
	assert_non_null(store = store_open(path, STORE_READ, &fault));
	store_begin(store, STORE_READ);
	store_verify(store);
	assert_int_equal(audit_totals(store, &entries, &fault), 0);
	assert_true(store_end(store, &fault));

	int promised = LESSER(WEXITSTATUS(status), COMMITS);

	assert_int_equal(entries % CHARGES_EACH, 0);
	assert_in_range(entries / CHARGES_EACH, promised, promised + 1);
	store_close(store);
	scratch_remove(path);
	return WEXITSTATUS(status);
}

static void crash_everywhere(bool shared_between_hosts)
{
	int calls = 1;

	while (crash_after(calls, shared_between_hosts) != FINISHED)
		calls++;
	print_message("crashed at each of %d writes and syncs\n", calls - 1);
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

RUN_TESTS(IT(with_a_write_ahead_log_every_commit_is_whole_and_none_is_lost),
	  IT(with_a_rollback_journal_every_commit_is_whole_and_none_is_lost))
