/* A consistent copy of a ledger that may be in use. */
#include "common/ledger/sql.h"

enum { PAGES_AT_ONCE = 4096 };

/* One read transaction lasts throughout, or each commit by another would start the copy again. */
static int copy_pages(sqlite3 *source, sqlite3 *target, const atomic_bool *stop)
{
	int outcome =
		sqlite3_exec(source, "BEGIN; SELECT count(*) FROM sqlite_master", NULL, NULL, NULL);

	if (outcome != SQLITE_OK)
		return outcome;
	sqlite3_backup *backup = sqlite3_backup_init(target, "main", source, "main");

	if (!backup)
		return SQLITE_CANTOPEN;
	while (outcome == SQLITE_OK) {
		if (stop && *stop)
			outcome = SQLITE_INTERRUPT;
		else
			outcome = sqlite3_backup_step(backup, PAGES_AT_ONCE);
	}
	sqlite3_backup_finish(backup);
	return outcome == SQLITE_DONE ? SQLITE_OK : outcome;
}

/* A connection of its own reads, since the ledger's may be writing. The copy is one file, with no
 * log. */
bool ledger_copy(const struct ledger *ledger, const char *path, const atomic_bool *stop,
		 struct fault *fault)
{
	sqlite3 *source = NULL;
	sqlite3 *target = NULL;
	int outcome = sqlite3_open_v2(ledger->path, &source, SQLITE_OPEN_READWRITE, NULL);

	if (!outcome)
		outcome = sqlite3_busy_timeout(source, (int)(1000 * ledger->patience_s));
	if (!outcome)
		outcome = sqlite3_open_v2(path, &target, SQLITE_OPEN_READWRITE, NULL);
	if (!outcome)
		outcome = sqlite3_exec(target,
				       "PRAGMA journal_mode = OFF; PRAGMA locking_mode = EXCLUSIVE",
				       NULL, NULL, NULL);
	if (!outcome)
		outcome = copy_pages(source, target, stop);
	if (!outcome)
		outcome = sqlite3_exec(
			target, "SELECT count(*) FROM sqlite_master; PRAGMA journal_mode = OFF",
			NULL, NULL, NULL);
	/* By the time that a copy is put back, its leases may have been spent or given up. */
	if (!outcome && ledger->format > 1)
		outcome = sqlite3_exec(target, "UPDATE leases SET amount = 0 WHERE cluster = ''",
				       NULL, NULL, NULL);
	sqlite3_close(target);
	sqlite3_close(source);
	return !outcome || FAIL_AS(fault, FAULT_UNAVAILABLE, "cannot copy the ledger to %s: %s",
				   path, sqlite3_errstr(outcome));
}
