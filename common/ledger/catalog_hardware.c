/* Slurm's nodes and partitions, and the sizes that nodes had before they changed. */
#include <string.h>

#include "common/base/text.h"
#include "common/ledger/catalog.h"
#include "common/ledger/sql.h"

static void save_numbers(struct ledger *ledger, const char *partition, const void *record,
			 const struct hardware_field *fields)
{
	for (const struct hardware_field *field = fields; field->name; field++)
		if (*hardware_number(record, field))
			sql_run(ledger, "INSERT INTO slurm_settings VALUES (?, ?, ?)",
				ARGS(TEXT(partition), TEXT(field->name),
				     NUM(*hardware_number(record, field))));
}

static void load_numbers(struct ledger *ledger, const char *partition, void *record,
			 const struct hardware_field *fields)
{
	sqlite3_stmt *rows =
		sql_query(ledger, "SELECT name, value FROM slurm_settings WHERE partition_name = ?",
			  ARGS(TEXT(partition)));

	while (sql_row(ledger, rows))
		for (const struct hardware_field *field = fields; field->name; field++)
			if (!strcmp(field->name, sql_text(rows, 0)))
				*hardware_number(record, field) = sql_number(rows, 1);
}

static void save_kind(struct ledger *ledger, size_t id, const struct node_kind *kind)
{
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);
	struct tres_text whole;

	VEC_EACH (feature, kind->features.list)
		fprintf(out, "%s%s", feature == kind->features.list.items ? "" : ",", *feature);
	char *features = text_stream_close(&stream);

	resources_write(&kind->whole, &whole);
	sql_run(ledger, "INSERT INTO node_kinds VALUES (?, ?, ?, ?, ?, ?)",
		ARGS(NUM(id), NUM(kind->sockets), NUM(kind->cores_per_socket),
		     NUM(kind->cpus_per_core), TEXT(whole.text), TEXT(features)));
	free(features);
}

static void save_partition(struct ledger *ledger, const struct partition *partition, uint32_t nodes)
{
	const struct admittance *admits = &partition->admits;

	sql_run(ledger, "INSERT INTO partitions VALUES (?, ?, ?, ?, ?)",
		ARGS(TEXT(partition->name), TEXT(admits->allow_accounts),
		     TEXT(admits->deny_accounts), TEXT(admits->allow_qos), TEXT(admits->deny_qos)));
	save_numbers(ledger, partition->name, partition, partition_fields);
	for (uint32_t first = 0, end; first < nodes; first = end + 1) {
		for (end = first; end < nodes && partition_has_node(partition, end);)
			end++;
		if (end > first)
			sql_run(ledger, "INSERT INTO partition_nodes VALUES (?, ?, ?)",
				ARGS(TEXT(partition->name), NUM(first), NUM(end - 1)));
	}
}

static void note_changes(struct ledger *ledger, const struct hardware *old,
			 const struct hardware *hardware, time_t now)
{
	struct tres_text whole;

	VEC_EACH (name, old->node_names.list) {
		const struct node_kind *before = hardware_kind_of(old, *name);
		const struct node_kind *after = hardware_kind_of(hardware, *name);

		if (after && kinds_have_same_size(before, after))
			continue;
		resources_write(&before->whole, &whole);
		sql_run(ledger, "INSERT INTO former_nodes VALUES (?, ?, ?, ?)",
			ARGS(TEXT(*name), NUM(now), NUM(before->cpus_per_core), TEXT(whole.text)));
	}
	VEC_EACH (tres, old->tracked.list)
		if (names_find(&hardware->tracked, *tres) == NOWHERE)
			sql_run(ledger, "DELETE FROM tracked_tres WHERE name = ?",
				ARGS(TEXT(*tres)));
	/* What is tracked when we first look is taken to have been so always. */
	VEC_EACH (tres, hardware->tracked.list)
		sql_run(ledger, "INSERT OR IGNORE INTO tracked_tres VALUES (?, ?)",
			ARGS(TEXT(*tres), NUM(old->selection.knows_tracked ? now : 0)));
}

void catalog_record_hardware(struct ledger *ledger, const struct hardware *hardware, time_t now)
{
	int64_t hash = (int64_t)(hardware_hash(hardware) >> 1 | 1);
	uint32_t nodes = (uint32_t)hardware->kind_of_node.count;

	if (hash == meta_number(ledger, "hardware_hash"))
		return;
	struct hardware *old = catalog_load_hardware(ledger);

	note_changes(ledger, old, hardware, now);
	hardware_destroy(old);
	sql_script(ledger, "DELETE FROM slurm_settings; DELETE FROM node_kinds; DELETE FROM nodes;"
			   "DELETE FROM partitions; DELETE FROM partition_nodes");
	meta_set(ledger, "hardware_hash", META_NUM(hash));
	save_numbers(ledger, "", &hardware->selection, selection_fields);
	for (size_t kind = 0; kind < hardware->kinds.count; kind++)
		save_kind(ledger, kind, hardware->kinds.items[kind]);
	for (uint32_t node = 0; node < nodes; node++)
		sql_run(ledger, "INSERT INTO nodes VALUES (?, ?, ?)",
			ARGS(NUM(node), TEXT(hardware->node_names.list.items[node]),
			     NUM(hardware->kind_of_node.items[node])));
	VEC_EACH (partition, hardware->partitions)
		save_partition(ledger, partition, nodes);
}

static bool is_part_count(int64_t count)
{
	return count > 0 && count <= UINT16_MAX;
}

/* False for one that makes no sense. */
static bool complete_kind(struct node_kind *kind, const char *tres)
{
	return is_part_count(kind->sockets) && is_part_count(kind->cores_per_socket) &&
	       is_part_count(kind->cpus_per_core) && resources_parse(tres, &kind->whole);
}

static void load_nodes(struct ledger *ledger, struct hardware *hardware)
{
	sqlite3_stmt *rows =
		sql_query(ledger,
			  "SELECT name, kind, sockets, cores_per_socket, cpus_per_core, "
			  "tres, features FROM nodes CROSS JOIN node_kinds ON id = kind "
			  "ORDER BY number",
			  NO_ARGS);
	struct node_kind kind;

	for (int64_t last_kind = -1; sql_row(ledger, rows); last_kind = sql_number(rows, 1)) {
		if (sql_number(rows, 1) == last_kind) {
			hardware_add_node(hardware, sql_text(rows, 0), &kind, NULL);
			continue;
		}
		kind = (struct node_kind){ .sockets = sql_number(rows, 2),
					   .cores_per_socket = sql_number(rows, 3),
					   .cpus_per_core = sql_number(rows, 4) };
		if (!complete_kind(&kind, sql_text(rows, 5))) {
			sql_note_damage(ledger, "a row of node_kinds makes no sense");
			return;
		}
		hardware_add_node(hardware, sql_text(rows, 0), &kind, sql_text(rows, 6));
	}
}

static void load_members(struct ledger *ledger, const struct hardware *hardware,
			 struct partition *partition)
{
	sqlite3_stmt *rows =
		sql_query(ledger,
			  "SELECT max(first_node, 0), min(last_node, ?) FROM partition_nodes WHERE "
			  "partition_name = ? ORDER BY first_node",
			  ARGS(NUM(hardware->kind_of_node.count), TEXT(partition->name)));

	while (sql_row(ledger, rows))
		for (int64_t node = sql_number(rows, 0); node <= sql_number(rows, 1); node++)
			hardware_add_member(hardware, partition, (uint32_t)node);
}

struct hardware *catalog_load_hardware(struct ledger *ledger)
{
	struct hardware *hardware = hardware_create();

	load_numbers(ledger, "", &hardware->selection, selection_fields);
	load_nodes(ledger, hardware);
	sqlite3_stmt *rows = sql_query(ledger, "SELECT * FROM partitions ORDER BY rowid", NO_ARGS);

	while (sql_row(ledger, rows)) {
		struct partition described = { .name = sql_text(rows, 0),
					       .admits = { .allow_accounts = sql_text(rows, 1),
							   .deny_accounts = sql_text(rows, 2),
							   .allow_qos = sql_text(rows, 3),
							   .deny_qos = sql_text(rows, 4) } };

		load_numbers(ledger, described.name, &described, partition_fields);
		struct partition *partition = hardware_add_partition(hardware, described);

		if (partition)
			load_members(ledger, hardware, partition);
	}
	rows = sql_query(ledger, "SELECT name FROM tracked_tres", NO_ARGS);
	while (sql_row(ledger, rows))
		names_add(&hardware->tracked, sql_text(rows, 0));
	return hardware;
}

void catalog_load_former_hardware(struct ledger *ledger, struct past *past)
{
	sqlite3_stmt *rows =
		sql_query(ledger, "SELECT * FROM former_nodes ORDER BY rowid", NO_ARGS);

	while (sql_row(ledger, rows)) {
		struct node_kind kind = { .sockets = 1,
					  .cores_per_socket = 1,
					  .cpus_per_core = sql_number(rows, 2) };

		if (complete_kind(&kind, sql_text(rows, 3)))
			past_add_former_node(past, sql_text(rows, 0), sql_number(rows, 1), &kind);
		else
			sql_note_damage(ledger, "a row of former_nodes makes no sense");
	}
	rows = sql_query(ledger, "SELECT name, since FROM tracked_tres WHERE since", NO_ARGS);
	while (sql_row(ledger, rows)) {
		names_add(&past->newly_tracked, sql_text(rows, 0));
		VEC_PUSH(past->tracked_since, sql_number(rows, 1));
	}
}
