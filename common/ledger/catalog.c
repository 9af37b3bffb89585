#include "common/ledger/catalog.h"

#include <string.h>

#include "common/base/text.h"
#include "common/ledger/change_names.h"
#include "common/ledger/sql.h"

/* Lists of names and of TRES are as Slurm writes them. */
/* clang-format off */
static const char tables[] =
	/* A price list: sledger.conf and Slurm's billing, from one change of either to the next. */
	"CREATE TABLE settings (id INTEGER PRIMARY KEY, since INTEGER NOT NULL, text TEXT NOT NULL,"
	" weighing TEXT NOT NULL DEFAULT 'SUM', first_job INTEGER NOT NULL DEFAULT 0);"
	"CREATE TABLE billing_weights (list INTEGER, partition_name TEXT, weights TEXT,"
	" PRIMARY KEY (list, partition_name)) WITHOUT ROWID;"
	"CREATE TABLE usage_factors (list INTEGER, qos TEXT, millionths INTEGER,"
	" PRIMARY KEY (list, qos)) WITHOUT ROWID;"

	/* The cluster as it is now. A partition has ranges of the nodes' numbers. */
	"CREATE TABLE node_kinds (id INTEGER PRIMARY KEY, sockets INTEGER,"
	" cores_per_socket INTEGER, cpus_per_core INTEGER, tres TEXT, features TEXT);"
	"CREATE TABLE nodes (number INTEGER PRIMARY KEY, name TEXT, kind INTEGER);"
	"CREATE TABLE partitions (name TEXT, allow_accounts TEXT, deny_accounts TEXT,"
	" allow_qos TEXT, deny_qos TEXT);"
	"CREATE TABLE partition_nodes (partition_name TEXT, first_node INTEGER, last_node INTEGER,"
	" PRIMARY KEY (partition_name, first_node)) WITHOUT ROWID;"
	/* The numbers of hardware.h that are not 0. Those of the whole cluster have no partition. */
	"CREATE TABLE slurm_settings (partition_name TEXT, name TEXT, value INTEGER,"
	" PRIMARY KEY (partition_name, name)) WITHOUT ROWID;"
	"CREATE TABLE qos (name TEXT PRIMARY KEY, wall_s INTEGER, overrides_partition INTEGER,"
	" denies_on_limit INTEGER) WITHOUT ROWID;"
	"CREATE TABLE user_rules (association INTEGER PRIMARY KEY, wall_s INTEGER, qos TEXT,"
	" allowed_qos TEXT);"

	/* What past.h describes. */
	"CREATE TABLE former_nodes (name TEXT, until INTEGER, cpus_per_core INTEGER, tres TEXT);"
	"CREATE TABLE tracked_tres (name TEXT PRIMARY KEY, since INTEGER) WITHOUT ROWID;"
	"CREATE TABLE controller_starts (at INTEGER PRIMARY KEY);"
	"CREATE INDEX journal_resizes ON journal (job_id, started)"
	" WHERE end_state = '" STATE_NAME_RESIZED "';"

	/* Runs that were found in slurmdbd and could not be priced. */
	"CREATE TABLE unpriced_runs (job_id INTEGER, started INTEGER, ended INTEGER, why TEXT,"
	" PRIMARY KEY (job_id, started)) WITHOUT ROWID;";
/* clang-format on */

void catalog_create_tables(struct ledger *ledger)
{
	sql_script(ledger, tables);
}

void catalog_save_job_rules(struct ledger *ledger, const struct tree *tree)
{
	sql_script(ledger, "DELETE FROM qos; DELETE FROM user_rules");
	for (size_t i = 0; i < tree->qos.count; i++) {
		const struct qos_rules *qos = &tree->qos.items[i];

		sql_run(ledger, "INSERT INTO qos VALUES (?, ?, ?, ?)",
			ARGS(TEXT(tree->qos_names.list.items[i]), NUM(qos->wall_s),
			     NUM(qos->overrides_partition), NUM(qos->denies_on_limit)));
	}
	VEC_EACH (rules, tree->user_rules)
		sql_run(ledger, "REPLACE INTO user_rules VALUES (?, ?, ?, ?)",
			ARGS(NUM(rules->association), NUM(rules->wall_s), TEXT(rules->qos),
			     TEXT(rules->allowed_qos)));
}

void catalog_load_qos(struct ledger *ledger, struct tree *tree)
{
	sqlite3_stmt *rows = sql_query(ledger, "SELECT * FROM qos", NO_ARGS);

	while (sql_row(ledger, rows))
		tree_add_qos(tree, sql_text(rows, 0),
			     (struct qos_rules){ .wall_s = sql_number(rows, 1),
						 .overrides_partition = sql_number(rows, 2),
						 .denies_on_limit = sql_number(rows, 3) });
}

const struct user_rules *catalog_load_user_rules(struct ledger *ledger, struct tree *tree,
						 uint32_t association)
{
	sqlite3_stmt *rows = sql_query(ledger, "SELECT * FROM user_rules WHERE association = ?",
				       ARGS(NUM(association)));

	if (!sql_row(ledger, rows))
		return NULL;
	tree_add_user_rules(tree, (struct user_rules){ .association = association,
						       .wall_s = sql_number(rows, 1),
						       .qos = sql_text(rows, 2),
						       .allowed_qos = sql_text(rows, 3) });
	return &tree->user_rules.items[tree->user_rules.count - 1];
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
	ledger_follow_names(ledger, tree);
	sql_run(ledger, "DELETE FROM associations", NO_ARGS);
	sql_run(ledger, "DELETE FROM people", NO_ARGS);
	catalog_save_job_rules(ledger, tree);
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

bool catalog_has_tree(struct ledger *ledger)
{
	return sql_run(ledger,
		       "SELECT 1 FROM associations WHERE account != 'root' OR user != '' LIMIT 1",
		       NO_ARGS);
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
				(struct person){ .uid = (uint32_t)sql_number(rows, 1),
						 .role = (enum role)sql_number(rows, 2),
						 .default_account = sql_text(rows, 3),
						 .coordinates = sql_text(rows, 4) });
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
