/* backup: a consistent copy of a ledger that may be in use. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/ledger/journal.h"
#include "tools/commands/list.h"

/* However this process ends, a child then removes the draft if it is still there. */
static void guard_draft(const char *draft)
{
	int ends[2];

	if (pipe(ends))
		return;
	if (!fork()) {
		setsid();
		close(ends[1]);
		close(STDOUT_FILENO);
		close(STDERR_FILENO);
		(void)!read(ends[0], ends, 1);
		unlink(draft);
		_exit(0);
	}
	close(ends[0]);
}

static bool verify(const char *path, json_object *result, struct fault *fault)
{
	struct ledger *ledger = ledger_open(path, LEDGER_WRITE, fault);
	bool sound = ledger;

	if (sound) {
		ledger_begin(ledger, LEDGER_READ);
		ledger_verify(ledger);
		put_count(result, "entries", journal_count(ledger));
		sound = ledger_end(ledger, fault);
	}
	ledger_close(ledger);
	return sound;
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	const char *path = request_text(request, "file");

	if (!access(path, F_OK))
		return FAIL(fault, "%s is there already; give a new file's name", path);

	struct ledger *ledger = site_open_ledger(site, LEDGER_READ, fault);
	char *draft = text_format("%s.XXXXXX", path);
	int file = ledger ? mkostemp(draft, O_CLOEXEC) : -1;
	bool done = file >= 0 && !close(file);

	if (ledger && !done)
		fault_set(fault, "cannot write %s: %s", path, strerror(errno));
	if (done)
		guard_draft(draft);
	done = done && ledger_copy(ledger, draft, NULL, fault) && verify(draft, result, fault) &&
	       (!rename(draft, path) || FAIL(fault, "cannot write %s: %s", path, strerror(errno)));
	if (!done && file >= 0)
		unlink(draft);
	put_text(result, "file", path);
	free(draft);
	ledger_close(ledger);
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
