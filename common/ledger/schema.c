/* The ledger's tables, as they are in this format. migration.c brings older ledgers to them. */
#include "common/base/text.h"
#include "common/base/zone.h"
#include "common/ledger/catalog.h"
#include "common/ledger/entry_fields.h"
#include "common/ledger/sql.h"

/* clang-format off */
static const char journal_indexes[] =
	"CREATE INDEX journal_by_job ON journal (job_id, started);"
	/* With the account, so that a search for one passes over the others without their rows. */
	"CREATE INDEX journal_by_time ON journal (at, id, account);"
	"CREATE INDEX journal_by_array ON journal (array_id, array_task) WHERE array_id > 0;"
	"CREATE INDEX journal_by_admin ON journal (id) WHERE source = " SQL_FROM_ADMIN ";"
	"CREATE INDEX journal_changes ON journal (id) WHERE sequence > 0;"
	"CREATE INDEX journal_by_sequence ON journal (sequence) WHERE sequence > 0;"
	"CREATE INDEX journal_by_origin ON journal (origin, origin_id) WHERE origin > 0;"
	"CREATE INDEX journal_by_revoked ON journal (revokes_id) WHERE revokes_id > 0;"
	"CREATE INDEX journal_items ON journal (last_day) WHERE kind = " SQL_ITEM ";"
	"CREATE INDEX journal_adjusted_periods ON journal (month) WHERE kind = " SQL_ADJUST
	" AND months > 0;"
	"CREATE INDEX journal_moved ON journal (moved_to) WHERE moved_to > 0;"
	"CREATE INDEX journal_by_reservation ON journal (reservation, ended)"
	" WHERE kind = " SQL_ITEM " AND reservation != '';"
	"CREATE INDEX journal_terms ON journal (account) WHERE " SQL_IS_TERM ";"
	"CREATE VIEW published_batches AS SELECT batch FROM published;"
	"CREATE VIEW entries AS SELECT * FROM journal WHERE +batch IN published_batches;";

/* As SQLite keeps their texts. */
static const char *const triggers[] = {
	"CREATE TRIGGER journal_never_changes BEFORE UPDATE ON journal"
	" BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END",
	"CREATE TRIGGER journal_never_shrinks BEFORE DELETE ON journal"
	" WHEN old.batch IN published_batches"
	" BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END",
};

/* A migration drops or alters what has changed, and then has these made where they are missing. */
#define TABLE "CREATE TABLE IF NOT EXISTS "
#define INDEX "CREATE INDEX IF NOT EXISTS "

static const char *const tables[] = {
	TABLE "meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID",

	/* An import's rows carry its batch, and count once that is in `published`. */
	TABLE "published (batch INTEGER PRIMARY KEY, at INTEGER, author TEXT, what TEXT)",
	"INSERT OR IGNORE INTO published (batch) VALUES (0)",

	/* The days from which midnight is at another hour of UTC, as struct shift has them. */
	TABLE "days (day INTEGER PRIMARY KEY, start INTEGER NOT NULL, changed_s INTEGER NOT NULL)",
	TABLE "units (name TEXT PRIMARY KEY) WITHOUT ROWID",

	/* The entries that a caller's key has made, and a hash of what was asked. */
	TABLE "keys (key TEXT PRIMARY KEY, request INTEGER, first_id INTEGER, last_id INTEGER)"
	" WITHOUT ROWID",
	INDEX "keys_by_entry ON keys (last_id)",

	/* Sums of the journal's use. totals.c describes `days`. */
	TABLE "totals (account TEXT, month INTEGER, unit TEXT, user TEXT, partition_name TEXT,"
	" qos TEXT, cluster TEXT, item TEXT, reservation TEXT, kind TEXT, batch INTEGER, days BLOB,"
	" PRIMARY KEY (account, month, unit, user, partition_name, qos, cluster, item, reservation,"
	" kind, batch)) WITHOUT ROWID",
	TABLE "payers (account TEXT, user TEXT, batch INTEGER, PRIMARY KEY (account, user, batch))"
	" WITHOUT ROWID",

	TABLE "tallies (batch INTEGER PRIMARY KEY, entries INTEGER, sum INTEGER)",
	/* Each seal covers the entries up to `last_id`. */
	TABLE "seals (last_id INTEGER PRIMARY KEY, month INTEGER, seal TEXT)",

	/* The checkpoint: how far each wallet that is not full stood below its cap. */
	TABLE "wallets (account TEXT, user TEXT, partition_name TEXT, shortfall INTEGER,"
	" lag INTEGER NOT NULL DEFAULT 0)",
	/* Ends that Slurm reported for runs that had ended already. slurmdbd keeps the last. */
	TABLE "repeats (job_id INTEGER, ended INTEGER, PRIMARY KEY (job_id, ended)) WITHOUT ROWID",
	/* The notices that have been sent, for as long as their causes last. */
	TABLE "notices (cause TEXT PRIMARY KEY) WITHOUT ROWID",

	/* The catalog: Slurm's records, as the controller last saw them. */
	TABLE "associations (account TEXT, user TEXT, partition_name TEXT, parent_account TEXT,"
	" id INTEGER, shares INTEGER, retired INTEGER)",
	INDEX "associations_by_account ON associations (account)",
	INDEX "accounts_by_parent ON associations (parent_account) WHERE user = ''",
	TABLE "people (name TEXT, uid INTEGER, is_operator INTEGER, default_account TEXT,"
	" coordinates TEXT)",
	/* The parent that an account had in the months before this one, which were closed. */
	TABLE "moves (month INTEGER, account TEXT, parent TEXT, PRIMARY KEY (month, account))"
	" WITHOUT ROWID",

	/* A shared budget. sharing.h describes these; our own leases have '' as their cluster. */
	TABLE "peers (cluster TEXT PRIMARY KEY, heard_at INTEGER, version INTEGER,"
	" is_member INTEGER, is_responsive INTEGER, goes_first INTEGER, profile_hash INTEGER)",
	TABLE "peer_facts (cluster TEXT, topic TEXT, name TEXT, value TEXT,"
	" PRIMARY KEY (cluster, topic, name)) WITHOUT ROWID",
	TABLE "leases (account TEXT, user TEXT, unit TEXT, cluster TEXT, amount INTEGER,"
	" published INTEGER, committed INTEGER, wanted INTEGER, paid INTEGER, recalls INTEGER,"
	" PRIMARY KEY (account, user, unit, cluster)) WITHOUT ROWID",
	INDEX "own_leases ON leases (account) WHERE cluster = ''",
	TABLE "aliases (origin INTEGER, origin_id INTEGER, id INTEGER,"
	" PRIMARY KEY (origin, origin_id)) WITHOUT ROWID",
	TABLE "renamed (id INTEGER PRIMARY KEY, origin INTEGER)",
};
/* clang-format on */

void schema_create_tables(struct ledger *ledger)
{
	char *version = text_format("PRAGMA user_version = %d", LEDGER_FORMAT);

	for (size_t i = 0; i < COUNT_OF(tables); i++)
		sql_script(ledger, tables[i]);
	sql_script(ledger, version);
	free(version);
}

void schema_create_journal(struct ledger *ledger)
{
	char *columns = entry_columns(" TEXT NOT NULL DEFAULT ''", " INTEGER NOT NULL DEFAULT 0");
	char *table = text_format(
		"CREATE TABLE journal (%s, batch INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (id))",
		columns);

	sql_script(ledger, table);
	free(table);
	free(columns);
}

void schema_guard_journal(struct ledger *ledger)
{
	sql_script(ledger, journal_indexes);
	for (size_t i = 0; i < COUNT_OF(triggers); i++)
		sql_script(ledger, triggers[i]);
}

bool schema_has_guards(struct ledger *ledger)
{
	for (size_t i = 0; i < COUNT_OF(triggers); i++)
		if (!sql_run(ledger, "SELECT 1 FROM sqlite_master WHERE sql = ?",
			     ARGS(TEXT(triggers[i]))))
			return false;
	return true;
}

void schema_write_calendar(struct ledger *ledger)
{
	const struct calendar *calendar = &ledger->calendar;

	sql_run(ledger, "DELETE FROM days", NO_ARGS);
	for (const struct shift *shift = calendar->shifts;
	     shift < calendar->shifts + calendar->count; shift++)
		sql_run(ledger, "INSERT INTO days VALUES (?, ?, ?)",
			ARGS(NUM(shift->day), NUM(calendar_start(calendar, shift->day)),
			     NUM(shift->changed_s)));
	meta_raise(ledger, "calendar_version");
}

void schema_create(struct ledger *ledger)
{
	uint64_t id;

	sql_script(ledger, "PRAGMA application_id = 0x534c4447");
	schema_create_tables(ledger);
	schema_create_journal(ledger);
	schema_guard_journal(ledger);
	catalog_create_tables(ledger);
	sqlite3_randomness(sizeof(id), &id);
	meta_set(ledger, "ledger_id", META_NUM(id >> 1 | 1));
	if (zone_calendar())
		ledger->calendar = *zone_calendar();
	else
		calendar_from_local_zone(&ledger->calendar);
	schema_write_calendar(ledger);
}
