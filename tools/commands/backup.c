/* backup: a consistent copy of a ledger that may be in use. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"
#include "tools/commands/command.h"

static bool copy(struct store *store, const char *path, struct fault *fault)
{
	sqlite3 *target = NULL;
	bool opened = sqlite3_open_v2(path, &target, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK;
	sqlite3_backup *backup =
		opened ? sqlite3_backup_init(target, "main", store->db, "main") : NULL;
	int outcome = backup ? sqlite3_backup_step(backup, -1) : SQLITE_CANTOPEN;

	sqlite3_backup_finish(backup);
	sqlite3_close(target);
	return outcome == SQLITE_DONE ||
	       FAIL(fault, "cannot copy the ledger to %s: %s", path, sqlite3_errstr(outcome));
}

/* A copy in rollback mode is one file, whoever opens it later. */
static bool verify(const char *path, json_object *result, struct fault *fault)
{
	struct store *store = store_open(path, STORE_WRITE, fault);
	bool sound = store && store_choose_journal(store, true, fault);

	if (sound) {
		store_begin(store, STORE_READ);
		store_verify(store);
		put_count(result, "entries",
			  sql_run(store, "SELECT count(*) FROM entries", NO_ARGS));
		sound = store_end(store, fault);
	}
	store_close(store);
	return sound;
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	const char *path = request_text(request, "file");

	if (!access(path, F_OK))
		return FAIL(fault, "%s is there already; give a new file's name", path);

	struct store *store = site_open_store(site, STORE_READ, fault);
	char *draft = text_format("%s.XXXXXX", path);
	int file = store ? mkostemp(draft, O_CLOEXEC) : -1;
	bool done = file >= 0 && !close(file);

	if (store && !done)
		fault_set(fault, "cannot write %s: %s", path, strerror(errno));
	done = done && copy(store, draft, fault) && verify(draft, result, fault) &&
	       (!rename(draft, path) || FAIL(fault, "cannot write %s: %s", path, strerror(errno)));
	if (!done && file >= 0)
		unlink(draft);
	put_text(result, "file", path);
	free(draft);
	store_close(store);
	return done;
}

static void print(json_object *result, const struct request *request)
{
	table_print(result, COLUMNS({ "file", CELL_TEXT }, { "entries", CELL_NUMBER }), request);
}

const struct command backup_command = {
	.name = "backup",
	.operands = "FILE",
	.summary = "Copy the ledger to a new file, while it is in use",
	.flags = NO_FLAGS,
	.run = run,
	.print = print,
};
