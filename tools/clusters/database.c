#include "tools/clusters/database.h"

#include <string.h>

#include "common/base/text.h"
#include "common/ledger/entry_fields.h"

/* Well inside the server's usual limit on a statement. */
enum { STATEMENT_BYTES = 1 << 19 };

enum { CLAIM_LASTS_S = 600 };

static struct head select_head(struct connection *connection, const char *how)
{
	RUN(connection,
	    "SELECT format, generation, version, last_entry, UNIX_TIMESTAMP() FROM sledger_head "
	    "WHERE id = 1%s",
	    how);
	char **row = statement_next_row(connection);

	if (!row)
		return (struct head){ 0 };
	return (struct head){ .format = number_in(row[0]),
			      .generation = number_in(row[1]),
			      .version = number_in(row[2]),
			      .last_entry = number_in(row[3]),
			      .now = number_in(row[4]) };
}

struct head database_read_head(struct connection *connection)
{
	return select_head(connection, "");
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
		VEC_PUSH(members, (struct member){ .name = text_copy(row[0]),
						   .ledger_id = number_in(row[1]),
						   .membership = number_in(row[2]),
						   .generation = number_in(row[3]),
						   .version = number_in(row[4]),
						   .beat_at = number_in(row[5]),
						   .is_serving = number_in(row[6]),
						   .profile_hash = number_in(row[7]) });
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

/* Ends the statement with a text, and runs it. */
static void run_with(struct connection *connection, FILE *sql, const char *text)
{
	char *literal = sql_literal(text);

	fputs(literal, sql);
	statement_run(connection);
	free(literal);
}

void database_beat(struct connection *connection, const char *name, bool is_serving)
{
	FILE *sql = statement_begin(connection,
				    "UPDATE sledger_clusters SET beat_at = UNIX_TIMESTAMP(), "
				    "is_serving = %d WHERE name = ",
				    is_serving);

	run_with(connection, sql, name);
}

void database_note_read(struct connection *connection, const char *name)
{
	FILE *sql = statement_begin(
		connection, "UPDATE sledger_clusters SET version = version + 1 WHERE name = ");

	run_with(connection, sql, name);
}

/* Rows on their way into one table, in as few statements as their size allows. */
struct insertion {
	struct connection *connection;
	const char *table, *on_duplicate;
	FILE *sql; /* of the statement that is being written, or NULL */
};

static void insertion_run(struct insertion *insertion)
{
	if (!insertion->sql)
		return;
	fprintf(insertion->sql, " ON DUPLICATE KEY UPDATE %s", insertion->on_duplicate);
	statement_run(insertion->connection);
	insertion->sql = NULL;
}

static FILE *row_begin(struct insertion *insertion)
{
	if (insertion->sql)
		fputs(",(", insertion->sql);
	else
		insertion->sql = statement_begin(insertion->connection, "INSERT INTO %s VALUES (",
						 insertion->table);
	return insertion->sql;
}

static void row_end(struct insertion *insertion, int64_t last_value)
{
	fprintf(insertion->sql, "%ld)", (long)last_value);
	if (ftell(insertion->sql) >= STATEMENT_BYTES)
		insertion_run(insertion);
}

fact_vec database_read_facts(struct connection *connection, const struct member *member)
{
	FILE *sql = statement_begin(connection,
				    "SELECT topic, name, value FROM sledger_facts WHERE "
				    "profile_hash = %ld AND cluster = ",
				    (long)member->profile_hash);
	fact_vec facts = { 0 };

	run_with(connection, sql, member->name);
	for (char **row; (row = statement_next_row(connection));)
		facts_add(&facts, row[0], row[1], row[2]);
	return facts;
}

void database_write_facts(struct connection *connection, const struct member *member,
			  const fact_vec *facts)
{
	struct insertion insertion = {
		.connection = connection,
		.table = "sledger_facts",
		.on_duplicate = "value = VALUES(value), profile_hash = VALUES(profile_hash)",
	};

	VEC_EACH (fact, *facts) {
		FILE *sql = row_begin(&insertion);

		statement_put_text(sql, member->name);
		statement_put_text(sql, fact->topic);
		statement_put_text(sql, fact->name);
		statement_put_text(sql, fact->value);
		row_end(&insertion, member->profile_hash);
	}
	insertion_run(&insertion);
}

static void take_entries(struct connection *connection, shared_entry_vec *entries)
{
	for (char **row; (row = statement_next_row(connection));) {
		struct shared_entry shared = { .corrects_origin = number_in(row[ENTRY_FIELDS]),
					       .revokes_origin = number_in(row[ENTRY_FIELDS + 1]),
					       .is_history = number_in(row[ENTRY_FIELDS + 2]) };
		bool is_known = true;

		for (size_t i = 0; i < ENTRY_FIELDS; i++)
			is_known &= entry_parse_field(&shared.entry, &entry_fields[i], row[i]);
		if (!is_known) {
			connection_refuse(
				connection,
				"one of its entries is of no known kind; restore a backup of it");
			return;
		}
		entry_keep(&shared.entry);
		VEC_PUSH(*entries, shared);
	}
}

/* A key whose entry had been sent before has an id that no entry has. */
static void read_keys(struct connection *connection, shared_entry_vec *entries)
{
	struct shared_entry *shared = entries->items;

	RUN(connection, "SELECT * FROM sledger_keys WHERE entry BETWEEN %ld AND %ld ORDER BY entry",
	    (long)shared->entry.id, (long)entries->items[entries->count - 1].entry.id);
	for (char **row; (row = statement_next_row(connection));) {
		while (shared->entry.id < number_in(row[0]))
			shared++;
		if (shared->entry.id == number_in(row[0]))
			VEC_PUSH(shared->keys,
				 (struct shared_key){ .key = text_copy(row[1]),
						      .request = number_in(row[2]),
						      .first_id = number_in(row[3]) });
	}
}

int64_t database_read_entries(struct connection *connection, int64_t after, int64_t most,
			      shared_entry_vec *entries)
{
	RUN(connection, "SELECT * FROM sledger_journal WHERE id > %ld ORDER BY id LIMIT %ld",
	    (long)after, (long)most);
	take_entries(connection, entries);
	if (!entries->count)
		return after;
	read_keys(connection, entries);
	return entries->items[entries->count - 1].entry.id;
}

bool database_has_new_changes(struct connection *connection, int64_t after)
{
	RUN(connection, "SELECT 1 FROM sledger_journal WHERE id > %ld AND sequence > 0 LIMIT 1",
	    (long)after);
	return statement_next_row(connection);
}

void database_read_terms(struct connection *connection, int64_t most, shared_entry_vec *entries)
{
	RUN(connection,
	    "SELECT * FROM sledger_journal WHERE kind IN ('grant', 'transfer', 'set_allocation',"
	    " 'set_unlimited', 'set_cap', 'set_cap_part', 'set_ladder') AND (origin, origin_id) "
	    "NOT IN"
	    " (SELECT revokes_origin, revokes_id FROM sledger_journal WHERE kind = 'revoke') LIMIT "
	    "%ld",
	    (long)most);
	take_entries(connection, entries);
}

void database_write_keys(struct connection *connection, const shared_entry_vec *entries)
{
	struct insertion insertion = { .connection = connection,
				       .table = "sledger_keys",
				       .on_duplicate = "entry = entry" };

	VEC_EACH (shared, *entries) {
		VEC_EACH (key, shared->keys) {
			FILE *sql = row_begin(&insertion);

			statement_put_numbers(sql, NUMBERS(shared->entry.id));
			statement_put_text(sql, key->key);
			statement_put_numbers(sql, NUMBERS(key->request));
			row_end(&insertion, key->first_id);
		}
	}
	insertion_run(&insertion);
}

void database_write_entries(struct connection *connection, struct head *head,
			    shared_entry_vec *entries)
{
	struct insertion insertion = { .connection = connection,
				       .table = "sledger_journal",
				       .on_duplicate = "id = id" };

	VEC_EACH (shared, *entries) {
		FILE *sql = row_begin(&insertion);
		struct entry *entry = &shared->entry;

		entry->id = ++head->last_entry;
		for (size_t i = 0; i < ENTRY_FIELDS; i++) {
			if (entry_field_is_text(&entry_fields[i]))
				statement_put_text(sql, entry_text(entry, &entry_fields[i]));
			else
				statement_put_numbers(
					sql, NUMBERS(entry_number(entry, &entry_fields[i])));
		}
		statement_put_numbers(sql,
				      NUMBERS(shared->corrects_origin, shared->revokes_origin));
		row_end(&insertion, shared->is_history);
	}
	insertion_run(&insertion);
	database_write_keys(connection, entries);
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
	FILE *sql = statement_begin(
		connection, "SELECT * FROM sledger_leases WHERE version > %ld AND cluster %s ",
		(long)since_version, own ? "=" : "!=");
	lease_vec leases = { 0 };

	run_with(connection, sql, cluster);
	for (char **row; (row = statement_next_row(connection));)
		leases_add(&(struct lease_row){ .cluster = row[0],
						.account = row[1],
						.user = row[2],
						.unit = row[3],
						.amount = number_in(row[4]),
						.published = number_in(row[4]),
						.committed = number_in(row[5]),
						.wanted = number_in(row[6]),
						.paid = number_in(row[7]),
						.recalls = number_in(row[8]) },
			   &leases);
	return leases;
}

void database_write_leases(struct connection *connection, const struct head *head,
			   const char *cluster, const lease_vec *leases)
{
	struct insertion insertion = {
		.connection = connection,
		.table = "sledger_leases",
		.on_duplicate =
			"amount = VALUES(amount), committed = VALUES(committed), wanted = "
			"VALUES(wanted), "
			"paid = VALUES(paid), recalls = VALUES(recalls), version = VALUES(version)",
	};

	VEC_EACH (lease, *leases) {
		FILE *sql = row_begin(&insertion);

		statement_put_text(sql, cluster);
		statement_put_text(sql, lease->account);
		statement_put_text(sql, lease->user);
		statement_put_text(sql, lease->unit);
		statement_put_numbers(sql, NUMBERS(GREATER(lease->published, 0), lease->committed,
						   lease->wanted, lease->paid, lease->recalls));
		row_end(&insertion, head->version);
	}
	insertion_run(&insertion);
}

void database_clear_leases(struct connection *connection, const struct head *head,
			   const char *cluster)
{
	FILE *sql = statement_begin(
		connection,
		"UPDATE sledger_leases SET amount = 0, committed = 0, wanted = 0, paid = 0,"
		" recalls = 0, version = %ld WHERE cluster = ",
		(long)head->version);

	run_with(connection, sql, cluster);
}

enum notice_claim database_claim_notice(struct connection *connection, const char *cluster,
					const char *cause)
{
	char *ours = sql_literal(cluster);
	char *key = sql_literal(cause);
	enum notice_claim claim = CLAIM_IS_ANOTHERS;

	RUN(connection, "INSERT IGNORE INTO sledger_notices VALUES (%s, '', 0, 0)", key);
	RUN(connection,
	    "UPDATE sledger_notices SET cluster = %s, claimed_at = UNIX_TIMESTAMP() WHERE cause = "
	    "%s"
	    " AND NOT is_sent AND claimed_at < UNIX_TIMESTAMP() - %d",
	    ours, key, CLAIM_LASTS_S);
	RUN(connection, "SELECT is_sent, cluster FROM sledger_notices WHERE cause = %s", key);
	char **row = statement_next_row(connection);

	if (row && number_in(row[0]))
		claim = CLAIM_WAS_SENT;
	else if (row && !strcmp(row[1], cluster))
		claim = CLAIM_IS_OURS;
	free(key);
	free(ours);
	return claim;
}

static void update_own_notice(struct connection *connection, const char *cluster, const char *cause,
			      const char *values)
{
	char *ours = sql_literal(cluster);
	FILE *sql = statement_begin(
		connection, "UPDATE sledger_notices SET %s WHERE cluster = %s AND cause = ", values,
		ours);

	run_with(connection, sql, cause);
	free(ours);
}

void database_note_notice_sent(struct connection *connection, const char *cluster,
			       const char *cause)
{
	update_own_notice(connection, cluster, cause, "is_sent = 1");
}

void database_forget_notice(struct connection *connection, const char *cluster, const char *cause)
{
	update_own_notice(connection, cluster, cause, "is_sent = 0, claimed_at = 0");
}
