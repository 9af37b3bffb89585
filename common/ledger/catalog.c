#include "common/ledger/catalog.h"

#include <string.h>

#include "common/base/text.h"
#include "common/ledger/sql.h"

void catalog_create_tables(struct ledger *ledger)
{
	sql_script(
		ledger,
		"CREATE TABLE IF NOT EXISTS settings (since INTEGER NOT NULL, text TEXT NOT NULL);"
		"CREATE TABLE IF NOT EXISTS qos (name TEXT, usage_factor INTEGER);"
		"CREATE TABLE IF NOT EXISTS nodes (name TEXT, cores INTEGER, cpus INTEGER,"
		" memory_mib INTEGER, gpus INTEGER);"
		"CREATE TABLE IF NOT EXISTS partitions (name TEXT, weights TEXT, is_default "
		"INTEGER,"
		" is_exclusive INTEGER, default_time_s INTEGER, default_mib_per_cpu INTEGER,"
		" default_mib_per_node INTEGER, nodes TEXT)");
}

void catalog_upgrade(struct ledger *ledger)
{
	catalog_create_tables(ledger);
}

/* The first move after a closing shows where the account stood in the months that are closed. */
static void note_moves(struct ledger *ledger, const struct tree *tree)
{
	int64_t month = meta_number(ledger, "first_open_month");
	sqlite3_stmt *rows = month ? sql_query(ledger,
					       "SELECT account, parent_account FROM associations "
					       "WHERE user = '' AND account != 'root'",
					       NO_ARGS)
				   : NULL;

	while (sql_row(ledger, rows)) {
		uint32_t account = tree_find(tree, sql_text(rows, 0), "", "");
		const char *parent = *sql_text(rows, 1) ? sql_text(rows, 1) : "root";

		if (account == NOWHERE ||
		    !strcmp(tree_at(tree, tree_at(tree, account)->parent)->account, parent))
			continue;
		sql_run(ledger, "INSERT OR IGNORE INTO moves VALUES (?, ?, ?)",
			ARGS(NUM(month), TEXT(sql_text(rows, 0)), TEXT(parent)));
		ledger_announce(ledger);
	}
}

void catalog_save_tree(struct ledger *ledger, const struct tree *tree)
{
	note_moves(ledger, tree);
	sql_run(ledger, "DELETE FROM associations", NO_ARGS);
	sql_run(ledger, "DELETE FROM people", NO_ARGS);
	meta_set(ledger, "job_defaults", META_TEXT(tree->job_defaults ? tree->job_defaults : ""));
	VEC_EACH (each, tree->associations)
		sql_run(ledger, "INSERT INTO associations VALUES (?, ?, ?, ?, ?, ?, ?)",
			ARGS(TEXT(each->account), TEXT(each->user), TEXT(each->partition),
			     TEXT(each->parent_account), NUM(each->id), NUM(each->shares),
			     NUM(each->retired)));
	for (size_t i = 0; i < tree->people.count; i++) {
		const struct person *person = &tree->people.items[i];

		sql_run(ledger, "INSERT INTO people VALUES (?, ?, ?, ?, ?)",
			ARGS(TEXT(tree->person_names.list.items[i]), NUM(person->uid),
			     NUM(person->role), TEXT(person->default_account),
			     TEXT(person->coordinates)));
	}
}

static struct tree *tree_from(struct ledger *ledger, sqlite3_stmt *rows)
{
	struct tree *tree = tree_create();

	while (sql_row(ledger, rows))
		tree_add(tree, (struct association){ .account = sql_text(rows, 0),
						     .user = sql_text(rows, 1),
						     .partition = sql_text(rows, 2),
						     .parent_account = sql_text(rows, 3),
						     .id = (uint32_t)sql_number(rows, 4),
						     .shares = (uint32_t)sql_number(rows, 5),
						     .retired = sql_number(rows, 6) });
	return tree;
}

struct tree *catalog_load_tree(struct ledger *ledger)
{
	return tree_from(ledger, sql_query(ledger, "SELECT * FROM associations", NO_ARGS));
}

#define ACCOUNTS_UP                                                                                \
	"above(name) AS (SELECT account FROM associations WHERE account = ?1 UNION SELECT "        \
	"parent_account FROM associations, above WHERE account = name AND user = '')"

struct tree *catalog_load_branch(struct ledger *ledger, const char *account)
{
	if (!catalog_has(ledger, account, "", "") ||
	    sql_run(ledger, "SELECT 1 FROM moves LIMIT 1", NO_ARGS) || !strcmp(account, "root") ||
	    sql_run(ledger, "SELECT 1 FROM " SQL_TERMS " AND account = 'root' LIMIT 1", NO_ARGS))
		return NULL;
	return tree_from(
		ledger,
		sql_query(ledger,
			  "WITH RECURSIVE " ACCOUNTS_UP
			  ", below(name) AS (SELECT name FROM above WHERE name = ?1 OR (name != '' "
			  "AND EXISTS (SELECT 1 FROM " SQL_TERMS " AND account = name))"
			  " UNION SELECT account FROM below, associations INDEXED BY "
			  "accounts_by_parent WHERE parent_account = name AND user = '')"
			  " SELECT * FROM associations WHERE account IN below UNION ALL SELECT * "
			  "FROM associations WHERE account IN above AND user = ''",
			  ARGS(TEXT(account))));
}

bool catalog_has(struct ledger *ledger, const char *account, const char *user,
		 const char *partition)
{
	return sql_run(
		ledger,
		"SELECT 1 FROM associations WHERE account = ? AND user = ? AND (partition_name = ? "
		"OR ?)",
		ARGS(TEXT(account), TEXT(user), TEXT(partition ? partition : ""), NUM(!partition)));
}

void catalog_load_person(struct ledger *ledger, struct tree *tree, uint32_t uid)
{
	for (sqlite3_stmt *rows =
		     sql_query(ledger, "SELECT * FROM people WHERE uid = ?", ARGS(NUM(uid)));
	     sql_row(ledger, rows);)
		tree_add_person(tree, sql_text(rows, 0),
				(struct person){ (uint32_t)sql_number(rows, 1),
						 (enum role)sql_number(rows, 2), sql_text(rows, 3),
						 sql_text(rows, 4) });
}

char *catalog_load_job_defaults(struct ledger *ledger)
{
	return meta_text(ledger, "job_defaults");
}

void catalog_save_hardware(struct ledger *ledger, const char *text)
{
	meta_set(ledger, "hardware", META_TEXT(text));
}

/* A ledger that only sledger 1.0 has served has less detail, in tables. */
static void load_hardware_tables(struct ledger *ledger, struct hardware *hardware)
{
	sqlite3_stmt *rows =
		sql_query(ledger, "SELECT * FROM nodes WHERE cores > 0 AND cpus >= cores", NO_ARGS);

	while (sql_row(ledger, rows))
		hardware_add_node(hardware, sql_text(rows, 0),
				  &(struct node_kind){ .sockets = 1,
						       .cores_per_socket = sql_number(rows, 1),
						       .cpus_per_core = sql_number(rows, 2) /
									sql_number(rows, 1),
						       .whole = { .cpus = sql_number(rows, 2),
								  .memory_mib = sql_number(rows, 3),
								  .gpus = sql_number(rows, 4) } },
				  NULL);
	for (rows = sql_query(ledger, "SELECT * FROM partitions", NO_ARGS);
	     sql_row(ledger, rows);) {
		struct partition *partition = hardware_add_partition(
			hardware,
			(struct partition){ .name = sql_text(rows, 0),
					    .is_default = sql_number(rows, 2),
					    .unit = sql_number(rows, 3) ? UNIT_NODE : UNIT_CORE,
					    .counts_memory = true,
					    .default_time_s = sql_number(rows, 4),
					    .default_mib_per_cpu = sql_number(rows, 5),
					    .default_mib_per_node = sql_number(rows, 6) });

		if (partition)
			hardware_add_members(hardware, partition, sql_text(rows, 7));
	}
}

struct hardware *catalog_load_hardware(struct ledger *ledger)
{
	char *text = meta_text(ledger, "hardware");
	struct hardware *hardware = hardware_from_text(text);

	if (!*text)
		load_hardware_tables(ledger, hardware);
	free(text);
	return hardware;
}

/* Settings that sledger 1.0 recorded have no billing after them. Its tables have the last it saw.
 */
static struct billing *billing_after(struct ledger *ledger, const char *settings)
{
	struct billing *billing = billing_from_text(settings);

	if (billing)
		return billing;
	billing = billing_create();
	billing->weighing = meta_number(ledger, "weights_sum_gres")   ? WEIGH_MAX_PLUS_GRES
			    : meta_number(ledger, "weights_take_max") ? WEIGH_MAX
								      : WEIGH_SUM;
	sqlite3_stmt *rows = sql_query(ledger, "SELECT name, weights FROM partitions", NO_ARGS);

	while (sql_row(ledger, rows))
		billing_add_weights(billing, sql_text(rows, 0), sql_text(rows, 1));
	for (rows = sql_query(ledger, "SELECT * FROM qos", NO_ARGS); sql_row(ledger, rows);)
		billing_add_qos(billing, sql_text(rows, 0), sql_number(rows, 1));
	return billing;
}

void catalog_save_price_list(struct ledger *ledger, const struct price_list *list)
{
	char *billing = billing_text(list->billing);

	sql_run(ledger,
		"INSERT INTO settings SELECT ?, ?2 || ?3 WHERE ?2 || ?3 IS NOT (SELECT text FROM "
		"settings ORDER "
		"BY rowid DESC LIMIT 1)",
		ARGS(NUM(list->since), TEXT(list->settings->text), TEXT(billing)));
	free(billing);
}

static char *settings_in(const char *text)
{
	char *copy = text_copy(text);

	copy[billing_text_start(text)] = '\0';
	return copy;
}

void catalog_load_price_lists(struct ledger *ledger, struct prices *prices)
{
	sqlite3_stmt *rows =
		sql_query(ledger, "SELECT since, text FROM settings ORDER BY rowid", NO_ARGS);
	struct fault ignored;

	while (sql_row(ledger, rows)) {
		char *text = settings_in(sql_text(rows, 1));
		struct settings *settings = settings_parse(text, "", &ignored);

		if (settings)
			prices_add(prices, sql_number(rows, 0), settings,
				   billing_after(ledger, sql_text(rows, 1)));
		free(text);
	}
}

static const char last_settings[] = "SELECT text FROM settings ORDER BY rowid DESC LIMIT 1";

char *catalog_load_settings(struct ledger *ledger)
{
	sqlite3_stmt *rows = sql_query(ledger, last_settings, NO_ARGS);

	return sql_row(ledger, rows) ? settings_in(sql_text(rows, 0)) : NULL;
}

struct billing *catalog_load_billing(struct ledger *ledger)
{
	sqlite3_stmt *rows = sql_query(ledger, last_settings, NO_ARGS);

	return billing_after(ledger, sql_row(ledger, rows) ? sql_text(rows, 0) : "");
}

bool catalog_find_uid(struct ledger *ledger, const char *name, uint32_t *uid)
{
	sqlite3_stmt *rows =
		sql_query(ledger, "SELECT uid FROM people WHERE name = ? AND uid < 4294967294",
			  ARGS(TEXT(name)));
	bool is_found = sql_row(ledger, rows);

	*uid = is_found ? (uint32_t)sql_number(rows, 0) : UINT32_MAX;
	return is_found;
}

void catalog_load_accounts_of(struct ledger *ledger, const char *user, struct names *accounts)
{
	for (sqlite3_stmt *rows = sql_query(ledger,
					    "SELECT account FROM associations WHERE user = ? AND "
					    "NOT retired ORDER BY account",
					    ARGS(TEXT(user)));
	     sql_row(ledger, rows);)
		names_add(accounts, sql_text(rows, 0));
}
