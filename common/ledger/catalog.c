#include "common/ledger/catalog.h"

#include <string.h>

#include "common/base/text.h"

void catalog_save_tree(struct store *store, const struct tree *tree)
{
	sql_run(store, "DELETE FROM associations", NO_ARGS);
	sql_run(store, "DELETE FROM people", NO_ARGS);
	meta_set(store, "job_defaults", META_TEXT(tree->job_defaults ? tree->job_defaults : ""));
	VEC_EACH (each, tree->associations)
		sql_run(store, "INSERT INTO associations VALUES (?, ?, ?, ?, ?, ?, ?)",
			ARGS(TEXT(each->account), TEXT(each->user), TEXT(each->partition),
			     TEXT(each->parent_account), NUM(each->id), NUM(each->shares),
			     NUM(each->retired)));
	for (size_t i = 0; i < tree->people.count; i++) {
		const struct person *person = &tree->people.items[i];

		sql_run(store, "INSERT INTO people VALUES (?, ?, ?, ?, ?)",
			ARGS(TEXT(tree->person_names.list.items[i]), NUM(person->uid),
			     NUM(person->is_operator), TEXT(person->default_account),
			     TEXT(person->coordinates)));
	}
}

struct tree *catalog_load_tree(struct store *store)
{
	struct tree *tree = tree_create();
	sqlite3_stmt *rows = sql_query(store, "SELECT * FROM associations", NO_ARGS);

	while (sql_row(store, rows))
		tree_add(tree, (struct association){ .account = sql_text(rows, 0),
						     .user = sql_text(rows, 1),
						     .partition = sql_text(rows, 2),
						     .parent_account = sql_text(rows, 3),
						     .id = (uint32_t)sql_number(rows, 4),
						     .shares = (uint32_t)sql_number(rows, 5),
						     .retired = sql_number(rows, 6) });
	for (rows = sql_query(store, "SELECT * FROM people", NO_ARGS); sql_row(store, rows);)
		tree_add_person(tree, sql_text(rows, 0),
				(struct person){ (uint32_t)sql_number(rows, 1), sql_number(rows, 2),
						 sql_text(rows, 3), sql_text(rows, 4) });
	return tree;
}

char *catalog_load_job_defaults(struct store *store)
{
	return meta_text(store, "job_defaults");
}

void catalog_save_hardware(struct store *store, const char *text)
{
	meta_set(store, "hardware", META_TEXT(text));
}

/* A ledger that only sledger 1.0 has served has less detail, in tables. */
static void load_hardware_tables(struct store *store, struct hardware *hardware)
{
	sqlite3_stmt *rows =
		sql_query(store, "SELECT * FROM nodes WHERE cores > 0 AND cpus >= cores", NO_ARGS);

	while (sql_row(store, rows))
		hardware_add_node(hardware, sql_text(rows, 0),
				  &(struct node_kind){ .sockets = 1,
						       .cores_per_socket = sql_number(rows, 1),
						       .cpus_per_core = sql_number(rows, 2) /
									sql_number(rows, 1),
						       .whole = { .cpus = sql_number(rows, 2),
								  .memory_mib = sql_number(rows, 3),
								  .gpus = sql_number(rows, 4) } },
				  NULL);
	for (rows = sql_query(store, "SELECT * FROM partitions", NO_ARGS); sql_row(store, rows);) {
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

struct hardware *catalog_load_hardware(struct store *store)
{
	char *text = meta_text(store, "hardware");
	struct hardware *hardware = hardware_from_text(text);

	if (!*text)
		load_hardware_tables(store, hardware);
	free(text);
	return hardware;
}

/* Settings that sledger 1.0 recorded have no billing after them. Its tables have the last it saw.
 */
static struct billing *billing_after(struct store *store, const char *settings)
{
	struct billing *billing = billing_from_text(settings);

	if (billing)
		return billing;
	billing = billing_create();
	billing->weighing = meta_number(store, "weights_sum_gres")   ? WEIGH_MAX_PLUS_GRES
			    : meta_number(store, "weights_take_max") ? WEIGH_MAX
								     : WEIGH_SUM;
	sqlite3_stmt *rows = sql_query(store, "SELECT name, weights FROM partitions", NO_ARGS);

	while (sql_row(store, rows))
		billing_add_weights(billing, sql_text(rows, 0), sql_text(rows, 1));
	for (rows = sql_query(store, "SELECT * FROM qos", NO_ARGS); sql_row(store, rows);)
		billing_add_qos(billing, sql_text(rows, 0), sql_number(rows, 1));
	return billing;
}

void catalog_save_price_list(struct store *store, const struct price_list *list)
{
	char *billing = billing_text(list->billing);

	sql_run(store,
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

void catalog_load_price_lists(struct store *store, struct prices *prices)
{
	sqlite3_stmt *rows =
		sql_query(store, "SELECT since, text FROM settings ORDER BY rowid", NO_ARGS);
	struct fault ignored;

	while (sql_row(store, rows)) {
		char *text = settings_in(sql_text(rows, 1));
		struct settings *settings = settings_parse(text, "", &ignored);

		if (settings)
			prices_add(prices, sql_number(rows, 0), settings,
				   billing_after(store, sql_text(rows, 1)));
		free(text);
	}
}

static const char last_settings[] = "SELECT text FROM settings ORDER BY rowid DESC LIMIT 1";

char *catalog_load_settings(struct store *store)
{
	sqlite3_stmt *rows = sql_query(store, last_settings, NO_ARGS);

	return sql_row(store, rows) ? settings_in(sql_text(rows, 0)) : NULL;
}

struct billing *catalog_load_billing(struct store *store)
{
	sqlite3_stmt *rows = sql_query(store, last_settings, NO_ARGS);

	return billing_after(store, sql_row(store, rows) ? sql_text(rows, 0) : "");
}
