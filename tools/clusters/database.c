#include "tools/clusters/database.h"

#include <string.h>

#include "common/base/text.h"
#include "common/ledger/entry_fields.h"

/* Well inside the server's usual limit on a statement. */
enum { STATEMENT_BYTES = 1 << 19 };

#define NUMBER " BIGINT NOT NULL,"
#define NAME " VARBINARY(255) NOT NULL,"
#define BYTES " MEDIUMBLOB NOT NULL,"

/* clang-format off */
static const char *const tables[] = {
	"sledger_clusters (name" NAME "ledger_id" NUMBER "membership" NUMBER "generation" NUMBER
	"version" NUMBER "beat_at" NUMBER "is_serving" NUMBER "profile_hash" NUMBER "PRIMARY KEY (name))",
	"sledger_profiles (name" NAME "settings" BYTES "accounts" BYTES "PRIMARY KEY (name))",
	"sledger_leases (cluster" NAME "account" NAME "user" NAME "unit VARBINARY(32) NOT NULL,"
	"amount" NUMBER "committed" NUMBER "wanted" NUMBER "paid" NUMBER "recalls" NUMBER
	"version" NUMBER "PRIMARY KEY (cluster, account, user, unit), KEY (version))",
	"sledger_head (id" NUMBER "format" NUMBER "generation" NUMBER "version" NUMBER
	"last_entry" NUMBER "PRIMARY KEY (id))",
};
/* clang-format on */

static int64_t number_in(const char *text)
{
	return strtoll(text, NULL, 10);
}

static struct head select_head(struct connection *connection, const char *how)
{
	RUN(connection,
	    "SELECT format, generation, version, last_entry, UNIX_TIMESTAMP() FROM sledger_head "
	    "WHERE id = 1%s",
	    how);
	char **row = statement_next_row(connection);

	return row ? (struct head){ number_in(row[0]), number_in(row[1]), number_in(row[2]),
				    number_in(row[3]), number_in(row[4]) }
		   : (struct head){ 0 };
}

struct head database_read_head(struct connection *connection)
{
	return select_head(connection, "");
}

/* An entry's fields, and then what struct shared_entry adds. Its `id` is its number here. */
static void create_journal(struct connection *connection)
{
	char *columns = entry_columns(" MEDIUMBLOB NOT NULL", " BIGINT NOT NULL");

	RUN(connection,
	    "CREATE TABLE IF NOT EXISTS sledger_entries (%s, change_keys" BYTES
	    "corrects_origin" NUMBER "revokes_origin" NUMBER
	    "PRIMARY KEY (id), UNIQUE (origin, origin_id), KEY (kind))"
	    " ENGINE = InnoDB ROW_FORMAT = DYNAMIC",
	    columns);
	free(columns);
}

/* The head comes last, so that another cluster finishes what one that was cut off began. */
bool database_prepare(struct connection *connection, bool may_create, struct head *head,
		      struct fault *fault)
{
	*head = database_read_head(connection);
	connection_lacks_table(connection);
	if (!head->format && may_create) {
		create_journal(connection);
		for (size_t i = 0; i < COUNT_OF(tables); i++)
			RUN(connection,
			    "CREATE TABLE IF NOT EXISTS %s ENGINE = InnoDB ROW_FORMAT = DYNAMIC",
			    tables[i]);
		RUN(connection, "INSERT IGNORE INTO sledger_head VALUES (1, %d, 1, 0, 0)",
		    SHARED_FORMAT);
		*head = database_read_head(connection);
	}
	return connection_is_sound(connection, fault) &&
	       (head->format <= SHARED_FORMAT || FAIL(fault,
						      "the shared database has format %ld, and "
						      "this sledger knows %d; upgrade sledger",
						      (long)head->format, SHARED_FORMAT));
}

bool database_try_rights(struct connection *connection, struct fault *fault)
{
	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		const char *column = strchr(tables[i], '(') + 1;
		int name_size = (int)strcspn(tables[i], " ");
		int column_size = (int)strcspn(column, " ");

		RUN(connection, "INSERT INTO %.*s SELECT * FROM %.*s WHERE FALSE", name_size,
		    tables[i], name_size, tables[i]);
		RUN(connection, "UPDATE %.*s SET %.*s = 0 WHERE FALSE", name_size, tables[i],
		    column_size, column);
	}
	return connection_is_sound(connection, fault);
}

struct head database_begin_read(struct connection *connection)
{
	RUN(connection, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY");
	return database_read_head(connection);
}

struct head database_begin_write(struct connection *connection)
{
	RUN(connection, "START TRANSACTION");
	struct head head = select_head(connection, " FOR UPDATE");

	head.version++;
	return head;
}

bool database_end(struct connection *connection, const struct head *written, struct fault *fault)
{
	if (written)
		RUN(connection,
		    "UPDATE sledger_head SET generation = %ld, version = %ld, last_entry = %ld "
		    "WHERE id = 1",
		    (long)written->generation, (long)written->version, (long)written->last_entry);
	RUN(connection, "COMMIT");
	return connection_is_sound(connection, fault);
}

member_vec database_read_members(struct connection *connection)
{
	member_vec members = { 0 };

	RUN(connection, "SELECT * FROM sledger_clusters ORDER BY name");
	for (char **row; (row = statement_next_row(connection));)
		VEC_PUSH(members,
			 (struct member){ text_copy(row[0]), number_in(row[1]), number_in(row[2]),
					  number_in(row[3]), number_in(row[4]), number_in(row[5]),
					  number_in(row[6]), number_in(row[7]) });
	return members;
}

void members_free(member_vec *members)
{
	VEC_EACH (member, *members)
		free(member->name);
	VEC_FREE(*members);
}

struct member *members_find(const member_vec *members, const char *name)
{
	VEC_EACH (member, *members)
		if (!strcmp(member->name, name))
			return member;
	return NULL;
}

void database_write_member(struct connection *connection, const struct member *member)
{
	FILE *sql = statement_begin(connection, "INSERT INTO sledger_clusters VALUES (");

	statement_put_text(sql, member->name);
	statement_put_numbers(sql,
			      NUMBERS(member->ledger_id, member->membership, member->generation,
				      member->version, member->beat_at, member->is_serving));
	fprintf(sql,
		"%ld) ON DUPLICATE KEY UPDATE ledger_id = VALUES(ledger_id), membership = "
		"VALUES(membership), generation = VALUES(generation), version = VALUES(version), "
		"beat_at = VALUES(beat_at), is_serving = VALUES(is_serving), profile_hash = "
		"VALUES(profile_hash)",
		(long)member->profile_hash);
	statement_run(connection);
}

/* Ends the statement with a test of that column. */
static void run_where(struct connection *connection, FILE *sql, const char *column,
		      const char *name)
{
	fprintf(sql, " %s IN (", column);
	statement_put_text(sql, name);
	fputs("'')", sql);
	statement_run(connection);
}

void database_beat(struct connection *connection, const char *name, bool is_serving)
{
	run_where(connection,
		  statement_begin(connection,
				  "UPDATE sledger_clusters SET beat_at = UNIX_TIMESTAMP(), "
				  "is_serving = %d WHERE",
				  is_serving),
		  "name", name);
}

void database_note_read(struct connection *connection, const char *name)
{
	run_where(connection,
		  statement_begin(connection,
				  "UPDATE sledger_clusters SET version = version + 1 WHERE"),
		  "name", name);
}

void database_read_profile(struct connection *connection, const char *name, char **settings,
			   char **accounts)
{
	run_where(connection,
		  statement_begin(connection,
				  "SELECT settings, accounts FROM sledger_profiles WHERE"),
		  "name", name);
	char **row = statement_next_row(connection);

	*settings = text_copy(row ? row[0] : "");
	*accounts = text_copy(row ? row[1] : "");
}

void database_write_profile(struct connection *connection, const char *name, const char *settings,
			    const char *accounts)
{
	FILE *sql = statement_begin(connection, "INSERT INTO sledger_profiles VALUES (");

	statement_put_text(sql, name);
	statement_put_text(sql, settings);
	fputs("concat(", sql);
	statement_put_text(sql, accounts);
	fputs("'')) ON DUPLICATE KEY UPDATE settings = VALUES(settings), accounts = "
	      "VALUES(accounts)",
	      sql);
	statement_run(connection);
}

void shared_entries_add(const struct shared_entry *shared, void *entries)
{
	struct shared_entry copy = *shared;

	copy.keys = text_copy(shared->keys);
	entry_keep(&copy.entry);
	VEC_PUSH(*(shared_entry_vec *)entries, copy);
}

void shared_entries_free(shared_entry_vec *entries)
{
	VEC_EACH (shared, *entries) {
		entry_release(&shared->entry);
		free((char *)shared->keys);
	}
	VEC_FREE(*entries);
}

static int64_t take_entries(struct connection *connection, int64_t last, shared_entry_vec *entries)
{
	for (char **row; (row = statement_next_row(connection));) {
		struct shared_entry shared = {
			.keys = row[ENTRY_FIELDS],
			.corrects_origin = number_in(row[ENTRY_FIELDS + 1]),
			.revokes_origin = number_in(row[ENTRY_FIELDS + 2]),
		};

		for (size_t i = 0; i < ENTRY_FIELDS; i++)
			entry_parse_field(&shared.entry, &entry_fields[i], row[i]);
		last = shared.entry.id;
		shared.entry.id = 0;
		shared_entries_add(&shared, entries);
	}
	return last;
}

int64_t database_read_entries(struct connection *connection, int64_t after, int64_t most,
			      shared_entry_vec *entries)
{
	RUN(connection, "SELECT * FROM sledger_entries WHERE id > %ld ORDER BY id LIMIT %ld",
	    (long)after, (long)most);
	return take_entries(connection, after, entries);
}

bool database_has_new_keys(struct connection *connection, int64_t after)
{
	RUN(connection,
	    "SELECT 1 FROM sledger_entries WHERE id > %ld AND change_keys != '' LIMIT 1",
	    (long)after);
	return statement_next_row(connection);
}

void database_read_terms(struct connection *connection, int64_t most, shared_entry_vec *entries)
{
	RUN(connection,
	    "SELECT * FROM sledger_entries WHERE kind IN (4, 5, 6, 10, 12, 13, 14) AND (origin, "
	    "origin_id) NOT IN (SELECT corrects_origin, mends FROM sledger_entries WHERE "
	    "kind = %d) LIMIT %ld",
	    ENTRY_REVOKE, (long)most);
	take_entries(connection, 0, entries);
}

/* Adds rows to a table in as few statements as their size allows. `put` leaves out a row's last
 * value, and returns it. */
static void insert_all(struct connection *connection, const char *table, const char *on_duplicate,
		       size_t count, int64_t (*put)(FILE *sql, size_t index, void *context),
		       void *context)
{
	for (size_t done = 0; done < count;) {
		FILE *sql = statement_begin(connection, "INSERT INTO %s VALUES (", table);

		do {
			int64_t last = put(sql, done++, context);

			fprintf(sql, "%ld)", (long)last);
		} while (done < count && ftell(sql) < STATEMENT_BYTES && fputs(",(", sql) >= 0);
		fprintf(sql, " ON DUPLICATE KEY UPDATE %s", on_duplicate);
		statement_run(connection);
	}
}

struct numbering {
	const shared_entry_vec *entries;
	struct head *head;
};

static int64_t put_entry(FILE *sql, size_t index, void *context)
{
	const struct numbering *numbering = context;
	const struct shared_entry *shared = &numbering->entries->items[index];
	struct entry entry = shared->entry;

	entry.id = ++numbering->head->last_entry;
	for (size_t i = 0; i < ENTRY_FIELDS; i++) {
		if (entry_field_is_text(&entry_fields[i]))
			statement_put_text(sql, entry_text(&entry, &entry_fields[i]));
		else
			statement_put_numbers(sql, NUMBERS(entry_number(&entry, &entry_fields[i])));
	}
	statement_put_text(sql, shared->keys);
	statement_put_numbers(sql, NUMBERS(shared->corrects_origin));
	return shared->revokes_origin;
}

void database_write_entries(struct connection *connection, struct head *head,
			    const shared_entry_vec *entries)
{
	insert_all(connection, "sledger_entries", "id = id", entries->count, put_entry,
		   &(struct numbering){ entries, head });
}

void leases_add(const struct lease_row *row, void *leases)
{
	struct lease_row copy = *row;

	copy.cluster = text_copy(row->cluster);
	copy.account = text_copy(row->account);
	copy.user = text_copy(row->user);
	copy.unit = text_copy(row->unit);
	VEC_PUSH(*(lease_vec *)leases, copy);
}

void leases_free(lease_vec *leases)
{
	VEC_EACH (row, *leases) {
		free((char *)row->cluster);
		free((char *)row->account);
		free((char *)row->user);
		free((char *)row->unit);
	}
	VEC_FREE(*leases);
}

lease_vec database_read_leases(struct connection *connection, const char *cluster, bool own,
			       int64_t since_version)
{
	lease_vec leases = { 0 };

	run_where(connection,
		  statement_begin(connection,
				  "SELECT * FROM sledger_leases WHERE version > %ld AND%s",
				  (long)since_version, own ? "" : " NOT"),
		  "cluster", cluster);
	for (char **row; (row = statement_next_row(connection));)
		leases_add(&(struct lease_row){ row[0], row[1], row[2], row[3], number_in(row[4]),
						number_in(row[4]), number_in(row[5]),
						number_in(row[6]), number_in(row[7]),
						number_in(row[8]) },
			   &leases);
	return leases;
}

struct publishing {
	const char *cluster;
	const lease_vec *leases;
	int64_t version;
};

static int64_t put_lease(FILE *sql, size_t index, void *context)
{
	const struct publishing *publishing = context;
	const struct lease_row *row = &publishing->leases->items[index];

	statement_put_text(sql, publishing->cluster);
	statement_put_text(sql, row->account);
	statement_put_text(sql, row->user);
	statement_put_text(sql, row->unit);
	statement_put_numbers(sql, NUMBERS(GREATER(row->published, 0), row->committed, row->wanted,
					   row->paid, row->recalls));
	return publishing->version;
}

void database_write_leases(struct connection *connection, const struct head *head,
			   const char *cluster, const lease_vec *leases)
{
	insert_all(
		connection, "sledger_leases",
		"amount = VALUES(amount), committed = VALUES(committed), wanted = VALUES(wanted), "
		"paid = VALUES(paid), recalls = VALUES(recalls), version = VALUES(version)",
		leases->count, put_lease, &(struct publishing){ cluster, leases, head->version });
}

void database_clear_leases(struct connection *connection, const struct head *head,
			   const char *cluster)
{
	run_where(connection,
		  statement_begin(connection,
				  "UPDATE sledger_leases SET amount = 0, committed = 0, wanted = "
				  "0, paid = 0, recalls = 0, version = %ld WHERE",
				  (long)head->version),
		  "cluster", cluster);
}
