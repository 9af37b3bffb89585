#include "common/ledger/schema.h"

#include "common/ledger/journal.h"

/* clang-format off */
static const char tables[] =
	"PRAGMA application_id = 0x534c4447;"
	"PRAGMA user_version = 1;"
	"CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;"
	"CREATE TABLE months (month INTEGER PRIMARY KEY, start INTEGER NOT NULL);"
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
	"CREATE INDEX journal_unlimited ON journal (month) WHERE kind = " SQL_SET_UNLIMITED ";"
	"CREATE VIEW entries AS SELECT * FROM journal WHERE +batch IN published_batches;"
	"CREATE VIEW published_batches AS SELECT batch FROM published;"
	"CREATE TRIGGER journal_never_changes BEFORE UPDATE ON journal"
	" BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END;"
	"CREATE TRIGGER journal_never_shrinks BEFORE DELETE ON journal"
	" WHEN old.batch IN published_batches"
	" BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END;"

	/* Sums of the journal, so that a balance costs the same however long that is. */
	"CREATE TABLE totals (month INTEGER, account TEXT, user TEXT, batch INTEGER,"
	" used INTEGER, granted INTEGER, grants INTEGER,"
	" CONSTRAINT total_over_1e12_SU CHECK (abs(used) < 1e18 AND abs(granted) < 1e18),"
	" PRIMARY KEY (month, account, user, batch)) WITHOUT ROWID;"
	"CREATE INDEX totals_granted ON totals (month, account) WHERE grants > 0;"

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
/* clang-format on */

int schema_create(struct store *store)
{
	int result = sqlite3_exec(store->db, tables, NULL, NULL, NULL);
	uint64_t id;

	if (result != SQLITE_OK)
		return result;
	sqlite3_randomness(sizeof(id), &id);
	meta_set(store, "ledger_id", META_NUM(id >> 1 | 1));
	calendar_from_local_zone(&store->calendar);
	for (int month = 0; month <= CALENDAR_MONTHS; month++)
		sql_run(store, "INSERT INTO months VALUES (?, ?)",
			ARGS(NUM(month), NUM(store->calendar.starts[month])));
	return SQLITE_OK;
}
