#include "common/ledger/catalog.h"

#include <string.h>

#include "common/base/text.h"

void catalog_save_tree(struct store *store, const struct tree *tree)
{
	sql_run(store, "DELETE FROM associations", NO_ARGS);
	sql_run(store, "DELETE FROM people", NO_ARGS);
	sql_run(store, "DELETE FROM qos", NO_ARGS);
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
	for (size_t i = 0; i < tree->usage_factors.count; i++)
		sql_run(store, "INSERT INTO qos VALUES (?, ?)",
			ARGS(TEXT(tree->qos_names.list.items[i]),
			     NUM(tree->usage_factors.items[i])));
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
	for (rows = sql_query(store, "SELECT * FROM qos", NO_ARGS); sql_row(store, rows);)
		tree_add_qos(tree, sql_text(rows, 0), sql_number(rows, 1));
	return tree;
}

static char *member_list(const struct hardware *hardware, const struct partition *partition)
{
	size_t size = 1;

	VEC_EACH (node, partition->nodes)
		size += strlen(hardware->node_names.list.items[*node]) + 1;
	char *list = NEW(char, size);
	char *end = list;

	VEC_EACH (node, partition->nodes)
		end = stpcpy(stpcpy(end, end == list ? "" : ","),
			     hardware->node_names.list.items[*node]);
	return list;
}

void catalog_save_hardware(struct store *store, const struct hardware *hardware)
{
	sql_run(store, "DELETE FROM nodes", NO_ARGS);
	sql_run(store, "DELETE FROM partitions", NO_ARGS);
	meta_set(store, "weights_take_max", META_NUM(hardware->weights_take_max));
	meta_set(store, "weights_sum_gres", META_NUM(hardware->weights_sum_gres));
	for (size_t i = 0; i < hardware->nodes.count; i++) {
		const struct shape *node = &hardware->nodes.items[i];

		sql_run(store, "INSERT INTO nodes VALUES (?, ?, ?, ?, ?)",
			ARGS(TEXT(hardware->node_names.list.items[i]), NUM(node->cores),
			     NUM(node->cpus), NUM(node->memory_mib), NUM(node->gpus)));
	}
	VEC_EACH (each, hardware->partitions) {
		char *members = member_list(hardware, each);

		sql_run(store, "INSERT INTO partitions VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
			ARGS(TEXT(each->name), TEXT(each->weights_text), NUM(each->is_default),
			     NUM(each->exclusive), NUM(each->default_time_s),
			     NUM(each->default_mib_per_cpu), NUM(each->default_mib_per_node),
			     TEXT(members)));
		free(members);
	}
}

struct hardware *catalog_load_hardware(struct store *store)
{
	struct hardware *hardware = hardware_create();
	sqlite3_stmt *rows = sql_query(store, "SELECT * FROM nodes", NO_ARGS);

	hardware->weights_take_max = meta_number(store, "weights_take_max");
	hardware->weights_sum_gres = meta_number(store, "weights_sum_gres");
	while (sql_row(store, rows))
		hardware_add_node(hardware, sql_text(rows, 0),
				  (struct shape){ sql_number(rows, 1), sql_number(rows, 2),
						  sql_number(rows, 3), sql_number(rows, 4) });
	for (rows = sql_query(store, "SELECT * FROM partitions", NO_ARGS); sql_row(store, rows);)
		hardware_add_members(
			hardware,
			hardware_add_partition(
				hardware,
				(struct partition){ .name = sql_text(rows, 0),
						    .weights_text = sql_text(rows, 1),
						    .is_default = sql_number(rows, 2),
						    .exclusive = sql_number(rows, 3),
						    .default_time_s = sql_number(rows, 4),
						    .default_mib_per_cpu = sql_number(rows, 5),
						    .default_mib_per_node = sql_number(rows, 6) }),
			sql_text(rows, 7));
	return hardware;
}

void catalog_save_settings(struct store *store, const char *text, time_t now)
{
	sql_run(store,
		"INSERT INTO settings SELECT ?, ? WHERE ?2 IS NOT (SELECT text FROM settings ORDER "
		"BY rowid DESC LIMIT 1)",
		ARGS(NUM(now), TEXT(text)));
}

char *catalog_load_settings(struct store *store, time_t when)
{
	sqlite3_stmt *rows = sql_query(store,
				       "SELECT text FROM settings WHERE since <= ? OR rowid = 1 "
				       "ORDER BY rowid DESC LIMIT 1",
				       ARGS(NUM(when)));

	return sql_row(store, rows) ? text_copy(sql_text(rows, 0)) : NULL;
}
