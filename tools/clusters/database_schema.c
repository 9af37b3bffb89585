/*
 * The shared database's tables, and the upgrade from format 1.
 *
 * The upgrade needs no rights beyond those of an exchange. It copies the entries to a new table in
 * parts, while clusters of the earlier release go on, and then takes the head's lock for the rest.
 * From then on those clusters send nothing until they are upgraded too. The old tables stay.
 */
#include <string.h>

#include "common/base/text.h"
#include "common/ledger/entry_fields.h"
#include "common/ledger/migration.h"
#include "tools/clusters/database.h"

enum { COPIED_AT_ONCE = 5000 };

#define NUMBER " BIGINT NOT NULL,"
#define NAME " VARBINARY(255) NOT NULL,"
#define LONG_NAME " VARBINARY(1000) NOT NULL,"

/* clang-format off */
static const char *const tables[] = {
	"sledger_clusters (name" NAME "ledger_id" NUMBER "membership" NUMBER "generation" NUMBER
	"version" NUMBER "beat_at" NUMBER "is_serving" NUMBER "profile_hash" NUMBER "PRIMARY KEY (name))",
	/* A fact holds while its cluster has its `profile_hash`. */
	"sledger_facts (cluster" NAME "topic" NAME "name" NAME "value" NAME "profile_hash" NUMBER
	"PRIMARY KEY (cluster, topic, name))",
	"sledger_leases (cluster" NAME "account" NAME "user" NAME "unit VARBINARY(32) NOT NULL,"
	"amount" NUMBER "committed" NUMBER "wanted" NUMBER "paid" NUMBER "recalls" NUMBER
	"version" NUMBER "PRIMARY KEY (cluster, account, user, unit), KEY (version))",
	/* `entry` is the id in sledger_journal of the last entry that the key made. */
	"sledger_keys (entry" NUMBER "name" LONG_NAME "request" NUMBER "first_id" NUMBER
	"PRIMARY KEY (entry, name))",
	"sledger_notices (cause" LONG_NAME "cluster" NAME "claimed_at" NUMBER "is_sent" NUMBER
	"PRIMARY KEY (cause))",
	"sledger_head (id" NUMBER "format" NUMBER "generation" NUMBER "version" NUMBER
	"last_entry" NUMBER "PRIMARY KEY (id))",
};
/* clang-format on */

/* The journal has an entry's fields, and then what struct shared_entry adds. It gives its own ids.
 */
static void create_tables(struct connection *connection)
{
	char *columns = entry_columns(" MEDIUMBLOB NOT NULL", " BIGINT NOT NULL DEFAULT 0");

	RUN(connection,
	    "CREATE TABLE IF NOT EXISTS sledger_journal (%s, corrects_origin" NUMBER
	    "revokes_origin" NUMBER "is_history" NUMBER
	    "PRIMARY KEY (id), UNIQUE (origin, origin_id), KEY (kind(16)))"
	    " ENGINE = InnoDB ROW_FORMAT = DYNAMIC",
	    columns);
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		RUN(connection,
		    "CREATE TABLE IF NOT EXISTS %s ENGINE = InnoDB ROW_FORMAT = DYNAMIC",
		    tables[i]);
	free(columns);
}

static int64_t last_in_journal(struct connection *connection)
{
	RUN(connection, "SELECT coalesce(max(id), 0) FROM sledger_journal");
	char **row = statement_next_row(connection);

	return row ? number_in(row[0]) : 0;
}

static void copy_entries(struct connection *connection, int64_t after, int64_t until)
{
	shared_entry_vec keyed = { 0 };

	RUN(connection,
	    "INSERT IGNORE INTO sledger_journal (" MIGRATION_NEW_COLUMNS
	    ", id, `change`, corrects_id,"
	    " corrects_origin, revokes_id, revokes_origin, is_history) "
	    "SELECT " MIGRATION_OLD_COLUMNS
	    ", id, change_id, corrects_id, corrects_origin, IF(kind = 11, corrects_id, 0),"
	    " IF(kind = 11, corrects_origin, 0), 1 FROM (SELECT *, number AS id FROM "
	    "sledger_entries"
	    " WHERE number > %ld AND number <= %ld) AS part",
	    (long)after, (long)until);
	RUN(connection,
	    "SELECT number, change_keys FROM sledger_entries WHERE number > %ld AND number <= %ld"
	    " AND change_keys != ''",
	    (long)after, (long)until);
	for (char **row; (row = statement_next_row(connection));) {
		struct shared_entry shared = { .entry = { .id = number_in(row[0]),
							  .names = NO_NAMES } };

		migration_add_keys(&shared, row[1]);
		entry_keep(&shared.entry);
		VEC_PUSH(keyed, shared);
	}
	database_write_keys(connection, &keyed);
	shared_entries_free(&keyed);
}

static void copy_profiles(struct connection *connection)
{
	member_vec members = database_read_members(connection);

	VEC_EACH (member, members) {
		char *name = sql_literal(member->name);
		fact_vec facts = { 0 };

		RUN(connection, "SELECT settings, accounts FROM sledger_profiles WHERE name = %s",
		    name);
		for (char **row; (row = statement_next_row(connection));) {
			migration_add_facts(&facts, FACT_SETTING, row[0]);
			migration_add_facts(&facts, FACT_PARENT, row[1]);
		}
		database_write_facts(connection, member, &facts);
		facts_free(&facts);
		free(name);
	}
	members_free(&members);
}

/* Another cluster may be doing the same, or may have been cut off halfway. */
static bool upgrade(struct connection *connection, int64_t last_entry, struct fault *fault)
{
	int64_t copied = last_in_journal(connection);

	for (; copied + COPIED_AT_ONCE < last_entry; copied += COPIED_AT_ONCE) {
		RUN(connection, "START TRANSACTION");
		copy_entries(connection, copied, copied + COPIED_AT_ONCE);
		if (!database_end(connection, NULL, fault))
			return false;
	}
	struct head head = database_begin_write(connection);

	if (head.format == SHARED_FORMAT)
		return database_end(connection, NULL, fault);
	copy_entries(connection, copied, head.last_entry);
	copy_profiles(connection);
	/* The new tables may be from before the old ones were restored from a backup. */
	int64_t last_copied = last_in_journal(connection);

	head.last_entry = GREATER(head.last_entry, last_copied);
	RUN(connection, "UPDATE sledger_head SET format = %d WHERE id = 1", SHARED_FORMAT);
	return database_end(connection, &head, fault);
}

/* The head comes last, so that another cluster finishes what one that was cut off began. */
bool database_prepare(struct connection *connection, bool may_create, struct head *head,
		      struct fault *fault)
{
	*head = database_read_head(connection);
	connection_lacks_table(connection);
	if (head->format < SHARED_FORMAT && may_create) {
		create_tables(connection);
		if (head->format && !upgrade(connection, head->last_entry, fault))
			return false;
		RUN(connection, "INSERT IGNORE INTO sledger_head VALUES (1, %d, 1, 0, 0)",
		    SHARED_FORMAT);
		*head = database_read_head(connection);
	}
	if (!connection_is_sound(connection, fault))
		return false;
	if (head->format > SHARED_FORMAT)
		return FAIL(fault,
			    "the shared database has format %ld, and this sledger knows %d; "
			    "upgrade sledger",
			    (long)head->format, SHARED_FORMAT);
	if (head->format && head->format < SHARED_FORMAT)
		return FAIL_AS(fault, FAULT_UNAVAILABLE,
			       "the shared database has an earlier format; restart sledgerd with "
			       "this release on "
			       "one cluster that shares it, which upgrades it");
	return true;
}

static void try_rights(struct connection *connection, const char *table)
{
	const char *column = strchr(table, '(') + 1;
	int name_size = (int)strcspn(table, " ");
	int column_size = (int)strcspn(column, " ");

	RUN(connection, "INSERT INTO %.*s SELECT * FROM %.*s WHERE FALSE", name_size, table,
	    name_size, table);
	RUN(connection, "UPDATE %.*s SET %.*s = 0 WHERE FALSE", name_size, table, column_size,
	    column);
}

bool database_try_rights(struct connection *connection, struct fault *fault)
{
	try_rights(connection, "sledger_journal (id");
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		try_rights(connection, tables[i]);
	return connection_is_sound(connection, fault);
}
