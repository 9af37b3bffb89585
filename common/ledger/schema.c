/*
 * The ledger's tables, and the upgrade from format 1.
 *
 * A new ledger is made as what format 2 keeps of format 1, and then what it adds, so that both
 * ways lead to the same tables. The upgrade rewrites no entry, and is one transaction.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/ledger/sql.h"

/* clang-format off */
static const char kept[] =
	"PRAGMA application_id = 0x534c4447;"
	"CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;"
	"CREATE TABLE settings (since INTEGER NOT NULL, text TEXT NOT NULL);"

	/* An import's rows carry its batch, and count once that is in `published`. */
	"CREATE TABLE published (batch INTEGER PRIMARY KEY, at INTEGER, author TEXT, what TEXT);"
	"INSERT INTO published (batch) VALUES (0);"
	"CREATE TABLE journal (id INTEGER PRIMARY KEY, kind INTEGER, source INTEGER, at INTEGER,"
	" su INTEGER, month INTEGER, months INTEGER, mends INTEGER, job_id INTEGER,"
	" array_id INTEGER, array_task INTEGER, started INTEGER, ended INTEGER, elapsed_s INTEGER,"
	" charged_s INTEGER, nodes INTEGER, cpus INTEGER, memory_mib INTEGER, gpus INTEGER,"
	" rate INTEGER, paid INTEGER, cluster TEXT, account TEXT, user TEXT, partition_name TEXT,"
	" qos TEXT, author TEXT, reason TEXT, batch INTEGER);"
	"CREATE INDEX journal_by_job ON journal (job_id, started);"
	"CREATE INDEX journal_by_time ON journal (at);"
	"CREATE INDEX journal_by_array ON journal (array_id, array_task) WHERE array_id > 0;"
	"CREATE INDEX journal_by_admin ON journal (id) WHERE source = " SQL_FROM_ADMIN ";"
	"CREATE VIEW entries AS SELECT * FROM journal WHERE +batch IN published_batches;"
	"CREATE VIEW published_batches AS SELECT batch FROM published;"
	"CREATE TRIGGER journal_never_changes BEFORE UPDATE ON journal"
	" BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END;"
	"CREATE TRIGGER journal_never_shrinks BEFORE DELETE ON journal"
	" WHEN old.batch IN published_batches"
	" BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END;"

	/* The checkpoint: how far each wallet that is not full stood below its cap. */
	"CREATE TABLE wallets (account TEXT, user TEXT, partition_name TEXT, shortfall INTEGER);"
	/* Ends that Slurm reported for runs that had ended already. slurmdbd keeps the last. */
	"CREATE TABLE repeats (job_id INTEGER, ended INTEGER, PRIMARY KEY (job_id, ended)) WITHOUT ROWID;"
	"CREATE TABLE holds (job_id INTEGER PRIMARY KEY, submitted INTEGER);"

	/* The catalog: Slurm's records, as the controller last saw them. */
	"CREATE TABLE associations (account TEXT, user TEXT, partition_name TEXT,"
	" parent_account TEXT, id INTEGER, shares INTEGER, retired INTEGER);"
	"CREATE TABLE people (name TEXT, uid INTEGER, is_operator INTEGER, default_account TEXT,"
	" coordinates TEXT);"
	"CREATE TABLE qos (name TEXT, usage_factor INTEGER);"
	"CREATE TABLE nodes (name TEXT, cores INTEGER, cpus INTEGER, memory_mib INTEGER,"
	" gpus INTEGER);"
	"CREATE TABLE partitions (name TEXT, weights TEXT, is_default INTEGER,"
	" is_exclusive INTEGER, default_time_s INTEGER, default_mib_per_cpu INTEGER,"
	" default_mib_per_node INTEGER, nodes TEXT);";

static const char dropped[] = "DROP TABLE months; DROP TABLE totals; DROP INDEX journal_unlimited;";

static const char added[] =
	"PRAGMA user_version = 2;"
	"ALTER TABLE journal ADD unit TEXT; ALTER TABLE journal ADD detail TEXT;"
	"ALTER TABLE journal ADD worth INTEGER;"
	"ALTER TABLE journal ADD first_day INTEGER; ALTER TABLE journal ADD last_day INTEGER;"
	"ALTER TABLE journal ADD moved_before INTEGER; ALTER TABLE journal ADD moved_to INTEGER;"
	"ALTER TABLE journal ADD change INTEGER;"
	"ALTER TABLE journal ADD origin INTEGER; ALTER TABLE journal ADD origin_id INTEGER;"
	"CREATE INDEX journal_by_origin ON journal (origin, origin_id) WHERE origin > 0;"
	"CREATE INDEX journal_terms ON journal (account) WHERE kind >= 4;"
	"CREATE INDEX journal_revoked ON journal (mends) WHERE kind = " SQL_REVOKE ";"

	/* The days from which midnight is at another hour of UTC. */
	"CREATE TABLE days (day INTEGER PRIMARY KEY, start INTEGER NOT NULL);"
	"CREATE TABLE units (name TEXT PRIMARY KEY) WITHOUT ROWID;"
	/* The entries that a caller's key has made, and a hash of what was asked. */
	"CREATE TABLE keys (key TEXT PRIMARY KEY, request INTEGER, first_id INTEGER,"
	" last_id INTEGER) WITHOUT ROWID;"
	"CREATE INDEX keys_by_entry ON keys (last_id);"

	/* A shared budget. sharing.h describes these; our own leases have '' as their cluster. */
	"CREATE TABLE peers (cluster TEXT PRIMARY KEY, heard_at INTEGER, version INTEGER,"
	" is_member INTEGER, is_responsive INTEGER, goes_first INTEGER, profile_hash INTEGER);"
	"CREATE TABLE profiles (cluster TEXT PRIMARY KEY, settings TEXT, accounts TEXT);"
	"CREATE TABLE leases (account TEXT, user TEXT, unit TEXT, cluster TEXT, amount INTEGER,"
	" published INTEGER, committed INTEGER, wanted INTEGER, paid INTEGER, recalls INTEGER,"
	" PRIMARY KEY (account, user, unit, cluster)) WITHOUT ROWID;"
	"CREATE INDEX own_leases ON leases (account) WHERE cluster = '';"
	"CREATE TABLE aliases (origin INTEGER, origin_id INTEGER, id INTEGER,"
	" PRIMARY KEY (origin, origin_id)) WITHOUT ROWID;"
	"CREATE TABLE renamed (id INTEGER PRIMARY KEY, origin INTEGER);"

	/* The notices that have been sent, for as long as their causes last. */
	"CREATE TABLE notices (cause TEXT PRIMARY KEY) WITHOUT ROWID;"

	/* Sums of the journal's use. totals.c describes `days`. */
	"CREATE TABLE totals (account TEXT, month INTEGER, unit TEXT, user TEXT,"
	" partition_name TEXT, qos TEXT, cluster TEXT, kind INTEGER, batch INTEGER, days BLOB,"
	" PRIMARY KEY (account, month, unit, user, partition_name, qos, cluster, kind, batch))"
	" WITHOUT ROWID;"
	"CREATE TABLE payers (account TEXT, user TEXT, batch INTEGER,"
	" PRIMARY KEY (account, user, batch)) WITHOUT ROWID;"

	/* The parent that an account had in the months before this one, which were closed. */
	"CREATE TABLE moves (month INTEGER, account TEXT, parent TEXT,"
	" PRIMARY KEY (month, account)) WITHOUT ROWID;"
	"CREATE INDEX associations_by_account ON associations (account);"
	"CREATE INDEX accounts_by_parent ON associations (parent_account) WHERE user = '';";
/* clang-format on */

void schema_write_calendar(struct ledger *ledger)
{
	const struct calendar *calendar = &ledger->calendar;

	sql_run(ledger, "DELETE FROM days", NO_ARGS);
	for (const struct shift *shift = calendar->shifts;
	     shift < calendar->shifts + calendar->count; shift++)
		sql_run(ledger, "INSERT INTO days VALUES (?, ?)",
			ARGS(NUM(shift->day), NUM(calendar_start(calendar, shift->day))));
	meta_raise(ledger, "calendar_version");
}

void schema_create(struct ledger *ledger)
{
	uint64_t id;

	sql_script(ledger, kept);
	sql_script(ledger, added);
	sqlite3_randomness(sizeof(id), &id);
	meta_set(ledger, "ledger_id", META_NUM(id >> 1 | 1));
	calendar_from_local_zone(&ledger->calendar);
	schema_write_calendar(ledger);
}

/* Format 1 names no zone. If ours starts each month when it does, ours says when days start. */
static void complete_calendar(struct ledger *ledger)
{
	struct calendar local;

	calendar_from_local_zone(&local);
	for (int month = 0; month <= CALENDAR_MONTHS; month++)
		if (calendar_start(&local, first_day_of(month)) !=
		    calendar_start(&ledger->calendar, first_day_of(month)))
			return;
	ledger->calendar = local;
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

bool ledger_upgrade(struct ledger *ledger, const atomic_bool *stop, struct fault *fault)
{
	ledger_set_cache(ledger, 65536);
	ledger_begin(ledger, LEDGER_WRITE);
	if (!ledger->failed && ledger_is_outdated(ledger)) {
		if (!keep_old_file(ledger, stop, fault))
			ledger_refuse(ledger, "%s", fault->text);
		sql_reset(ledger);
		sqlite3_progress_handler(ledger->db, 10000, is_stopping, (void *)stop);
		sql_script(ledger, dropped);
		sql_script(ledger, added);
		complete_calendar(ledger);
		schema_write_calendar(ledger);
		sql_run(ledger,
			"DELETE FROM journal WHERE id >= nullif(?, 0) AND batch NOT IN "
			"published_batches",
			ARGS(NUM(meta_number(ledger, "staged_from"))));
		meta_set(ledger, "staged_from", META_NUM(0));
		totals_rebuild(ledger);
		sqlite3_progress_handler(ledger->db, 0, NULL, NULL);
	}
	bool done = ledger_end(ledger, fault);

	if (done) {
		ledger_set_cache(ledger, 2000);
		ledger_begin(ledger, LEDGER_READ);
		done = ledger_end(ledger, fault);
	}
	if (!done)
		fault_prefix(fault, "the ledger was not upgraded to format %d: ", LEDGER_FORMAT);
	return done;
}
