/*
 * The upgrade of a ledger of format 1 or 2. Nothing else knows those formats.
 *
 * It is one transaction, so a crash leaves the old ledger as it was. Every entry keeps its id and
 * its amounts. Only the rows of an import that never finished are left behind.
 */
#include "common/ledger/migration.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/ledger/catalog.h"
#include "common/ledger/sql.h"
#include "common/segment/segment.h"

enum { VERIFIED_PAGES_MAX = 16384 };

/* clang-format off */
static const char from_format_1[] =
	"DROP TABLE months;"
	"ALTER TABLE journal ADD unit TEXT; ALTER TABLE journal ADD detail TEXT;"
	"ALTER TABLE journal ADD worth INTEGER;"
	"ALTER TABLE journal ADD first_day INTEGER; ALTER TABLE journal ADD last_day INTEGER;"
	"ALTER TABLE journal ADD moved_before INTEGER; ALTER TABLE journal ADD moved_to INTEGER;"
	"ALTER TABLE journal ADD change INTEGER;"
	"ALTER TABLE journal ADD origin INTEGER; ALTER TABLE journal ADD origin_id INTEGER;";

static const char from_format_2[] =
	"DROP TABLE IF EXISTS days; DROP TABLE holds;"
	"DROP TABLE totals; DROP TABLE IF EXISTS payers;"
	"DROP TRIGGER IF EXISTS journal_never_changes; DROP TRIGGER IF EXISTS journal_never_shrinks;"
	"DROP VIEW entries; DROP VIEW published_batches;"
	"ALTER TABLE wallets RENAME TO old_wallets;"
	"ALTER TABLE journal RENAME TO old_journal;";

/* A column of format 2 is NULL in a row that format 1 wrote. */
static const char copy_old_journal[] =
	"INSERT INTO journal (" MIGRATION_NEW_COLUMNS ", id, batch, change, corrects_id, revokes_id)"
	" SELECT " MIGRATION_OLD_COLUMNS ", id, batch, change, mends,"
	" CASE kind WHEN 11 THEN mends ELSE 0 END"
	" FROM (SELECT id, kind, source, at, su, month, months, mends, job_id, array_id, array_task,"
	" started, ended, elapsed_s, charged_s, nodes, cpus, memory_mib, gpus, rate, paid, cluster,"
	" account, user, partition_name, qos, author, reason, batch, coalesce(unit, '') AS unit,"
	" coalesce(detail, '') AS detail, coalesce(worth, 0) AS worth,"
	" coalesce(first_day, 0) AS first_day, coalesce(last_day, 0) AS last_day,"
	" coalesce(moved_before, 0) AS moved_before, coalesce(moved_to, 0) AS moved_to,"
	" coalesce(change, 0) AS change, coalesce(origin, 0) AS origin,"
	" coalesce(origin_id, 0) AS origin_id, mends AS corrects_id FROM old_journal)"
	" WHERE batch IN (SELECT batch FROM published) ORDER BY id;"
	"DROP TABLE old_journal";

static const char copy_the_rest[] =
	"REPLACE INTO meta SELECT 'last_sequence', coalesce(max(sequence), 0) FROM journal"
	" WHERE source = " SQL_FROM_ADMIN ";"
	"INSERT INTO wallets SELECT *, 0 FROM old_wallets; DROP TABLE old_wallets;"
	/* The cause of a grant's notice now has its sequence in place of its id. */
	"UPDATE OR REPLACE notices SET cause = 'grant ' || coalesce((SELECT sequence FROM journal"
	" WHERE id = CAST(substr(cause, 7) AS INTEGER)), 0) || substr(cause, 6 + instr(substr(cause, 7), ' '))"
	" WHERE cause LIKE 'grant %'";
/* clang-format on */

/* Format 1 has only the starts of months. */
static void read_old_calendar(struct ledger *ledger)
{
	sqlite3_stmt *rows;

	if (ledger->format == 1) {
		rows = sql_query(ledger, "SELECT month, start FROM months ORDER BY month", NO_ARGS);
		while (sql_row(ledger, rows))
			calendar_add_start(&ledger->calendar,
					   first_day_of((int)sql_number(rows, 0)),
					   sql_number(rows, 1));
		return;
	}
	rows = sql_query(ledger, "SELECT day, start FROM days ORDER BY day", NO_ARGS);
	while (sql_row(ledger, rows))
		calendar_add_start(&ledger->calendar, (int)sql_number(rows, 0),
				   sql_number(rows, 1));
}

/* Neither format names its zone. If ours agrees with all that it does say, ours says the rest. */
static void complete_calendar(struct ledger *ledger)
{
	struct calendar local;

	calendar_from_local_zone(&local);
	for (int day = 0; day < CALENDAR_DAYS; day++) {
		bool is_stored = ledger->format > 1 || day == first_day_of(month_of(day));

		if (is_stored &&
		    calendar_start(&local, day) != calendar_start(&ledger->calendar, day))
			return;
	}
	ledger->calendar = local;
}

void migration_add_facts(fact_vec *facts, const char *topic, const char *lines)
{
	char name[256];
	char value[256];

	while (text_next_item(&lines, "\t\n", name, sizeof(name)) &&
	       text_next_item(&lines, "\t\n", value, sizeof(value)))
		facts_add(facts, topic, name, value);
}

void migration_add_keys(struct shared_entry *shared, char *text)
{
	while (*text) {
		struct shared_key key = { 0 };

		key.request = strtoll(text, &text, 10);
		key.first_id = strtoll(text, &text, 10);
		size_t length = strtoul(text, &text, 10);

		if (*text)
			text++;
		key.key = memory_checked(strndup(text, length));
		text += strlen(key.key);
		if (*text)
			text++;
		VEC_PUSH(shared->keys, key);
	}
}

static void copy_profiles(struct ledger *ledger)
{
	sqlite3_stmt *rows =
		sql_query(ledger, "SELECT cluster, settings, accounts FROM profiles", NO_ARGS);

	while (sql_row(ledger, rows)) {
		fact_vec facts = { 0 };

		migration_add_facts(&facts, FACT_SETTING, sql_text(rows, 1));
		migration_add_facts(&facts, FACT_PARENT, sql_text(rows, 2));
		sharing_save_facts(ledger, sql_text(rows, 0), &facts);
		facts_free(&facts);
	}
	sql_reset(ledger);
	sql_script(ledger, "DROP TABLE profiles");
}

static void migrate(struct ledger *ledger)
{
	read_old_calendar(ledger);
	if (!ledger->calendar.count) {
		sql_note_damage(ledger, "it has no calendar");
		return;
	}
	if (ledger->format == 1)
		sql_script(ledger, from_format_1);
	sql_script(ledger, from_format_2);
	schema_create_tables(ledger);
	schema_create_journal(ledger);
	sql_script(ledger, copy_old_journal);
	schema_guard_journal(ledger);
	sql_script(ledger, copy_the_rest);
	if (ledger->format == 2)
		copy_profiles(ledger);
	catalog_upgrade(ledger);
	complete_calendar(ledger);
	schema_write_calendar(ledger);
	meta_set(ledger, "staged_from", META_NUM(0));
	meta_set(ledger, "upgraded_from", META_NUM(ledger->format));
	meta_set(ledger, "upgraded_at", META_NUM(time(NULL)));
	totals_rebuild(ledger);
}

static bool keep_old_file(const struct ledger *ledger, const atomic_bool *stop, struct fault *fault)
{
	char *path = text_format("%s.format-%ld", ledger->path, (long)ledger->format);
	char *draft = text_format("%s.part", path);
	struct stat old;

	unlink(draft);
	int file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	bool done = (file >= 0 && !stat(ledger->path, &old) &&
		     (geteuid() || !fchown(file, old.st_uid, old.st_gid))) ||
		    FAIL(fault, "cannot write %s: %m", draft);

	if (file >= 0)
		close(file);
	done = done && ledger_copy(ledger, draft, stop, fault) &&
	       (!rename(draft, path) || FAIL(fault, "cannot write %s: %m", path));
	unlink(draft);
	free(draft);
	free(path);
	return done;
}

static int is_stopping(void *stop)
{
	return stop && *(const atomic_bool *)stop;
}

/* A small file is checked first, so that a damaged one is not copied at each try. */
static bool upgrade(struct ledger *ledger, const atomic_bool *stop, struct fault *fault)
{
	ledger_set_cache(ledger, 65536);
	ledger_begin(ledger, LEDGER_WRITE);
	if (ledger->is_old && sql_run(ledger, "PRAGMA page_count", NO_ARGS) <= VERIFIED_PAGES_MAX)
		ledger_verify(ledger);
	if (!ledger->failed && ledger->is_old) {
		if (!keep_old_file(ledger, stop, fault))
			ledger_refuse(ledger, "%s", fault->text);
		sql_reset(ledger);
		sqlite3_progress_handler(ledger->db, 10000, is_stopping, (void *)stop);
		migrate(ledger);
		sqlite3_progress_handler(ledger->db, 0, NULL, NULL);
	}
	return ledger_end(ledger, fault);
}

bool ledger_file_upgrade(const char *path, const atomic_bool *stop, struct fault *fault)
{
	struct ledger *ledger = ledger_prepare(path);

	ledger->is_migrating = true;
	bool done = ledger_connect(ledger, LEDGER_WRITE, fault) && upgrade(ledger, stop, fault);

	if (!done)
		fault_prefix(fault, "the ledger was not upgraded to format %d: ", LEDGER_FORMAT);
	ledger_close(ledger);
	return done;
}

bool ledger_file_is_old(const char *path)
{
	struct ledger *ledger = ledger_prepare(path);

	ledger_connect(ledger, LEDGER_READ, &(struct fault){ 0 });
	bool is_old = ledger->is_old;

	ledger_close(ledger);
	return is_old;
}

bool ledger_file_has_controller(const char *path)
{
	char *segment = segment_path(path, NULL);
	struct stat file = { 0 };

	stat(path, &file);
	struct backlog backlog = backlog_read(segment, file.st_uid);

	entries_release(&backlog.charges);
	free(segment);
	return backlog.controller;
}
