/*
 * Converts the catalog of a ledger of format 1 or 2, once. Nothing else knows how they kept it.
 *
 * Format 1 has tables of nodes, partitions and QOS. Format 2 has texts in their place, in which
 * each line is a word and then fields, between tabs. A ledger that was upgraded from the one to the
 * other has both, and price lists of both kinds.
 */
#include <string.h>

#include "common/base/text.h"
#include "common/ledger/catalog.h"
#include "common/ledger/sql.h"

/* Format 2 has Slurm's billing as comments after the settings, from this line on. */
#define BILLING_HEADING "\n; set in Slurm\t"

/* Fields such as "max_time_s=3600". */
static void read_numbers(char *fields, const struct hardware_field *known, void *record)
{
	for (char *value; (value = strsep(&fields, "\t"));) {
		const char *name = strsep(&value, "=");

		for (const struct hardware_field *field = known; field->name && value; field++)
			if (!strcmp(field->name, name))
				parse_count(value, hardware_number(record, field));
	}
}

/* Sockets, cores on each, CPUs on each, TRES, features and nodes. */
static void read_kind(struct hardware *hardware, char *fields)
{
	struct node_kind kind = { 0 };
	int64_t *numbers[] = { &kind.sockets, &kind.cores_per_socket, &kind.cpus_per_core };
	char name[256];

	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		if (!fields || !parse_count(strsep(&fields, "\t"), numbers[i]) || !*numbers[i] ||
		    *numbers[i] > UINT16_MAX)
			return;
	if (!fields || !resources_parse(strsep(&fields, "\t"), &kind.whole))
		return;
	const char *features = strsep(&fields, "\t");
	const char *nodes = fields;

	while (text_next_item(&nodes, ",", name, sizeof(name)))
		hardware_add_node(hardware, name, &kind, features);
}

/* A name, ranges of nodes by their order in the text, and numbers. */
static void read_partition(struct hardware *hardware, char *fields)
{
	struct partition described = { .name = strsep(&fields, "\t") };
	char *members = strsep(&fields, "\t");

	if (!members)
		return;
	read_numbers(fields, partition_fields, &described);
	struct partition *partition = hardware_add_partition(hardware, described);

	for (char *range; partition && (range = strsep(&members, ","));) {
		int64_t node;
		int64_t last;

		if (!parse_count(strsep(&range, "-"), &node) || !range ||
		    !parse_count(range, &last))
			continue;
		for (; node <= last && node < (int64_t)hardware->kind_of_node.count; node++)
			hardware_add_member(hardware, partition, (uint32_t)node);
	}
}

static void read_hardware_text(struct hardware *hardware, char *text)
{
	for (char *fields; (fields = strsep(&text, "\n"));) {
		const char *word = strsep(&fields, "\t");

		if (!strcmp(word, "selection"))
			read_numbers(fields, selection_fields, &hardware->selection);
		else if (!strcmp(word, "kind"))
			read_kind(hardware, fields);
		else if (!strcmp(word, "partition"))
			read_partition(hardware, fields);
	}
}

static void read_hardware_tables(struct ledger *ledger, struct hardware *hardware)
{
	sqlite3_stmt *rows = sql_query(
		ledger, "SELECT * FROM old_nodes WHERE cores BETWEEN 1 AND cpus AND cpus < 65536",
		NO_ARGS);

	while (sql_row(ledger, rows)) {
		struct node_kind kind = { .sockets = 1,
					  .cores_per_socket = sql_number(rows, 1),
					  .cpus_per_core =
						  sql_number(rows, 2) / sql_number(rows, 1),
					  .whole = { .cpus = sql_number(rows, 2),
						     .memory_mib = sql_number(rows, 3),
						     .gpus = sql_number(rows, 4) } };

		hardware_add_node(hardware, sql_text(rows, 0), &kind, NULL);
	}
	rows = sql_query(ledger, "SELECT * FROM old_partitions", NO_ARGS);
	while (sql_row(ledger, rows)) {
		struct partition described = { .name = sql_text(rows, 0),
					       .is_default = sql_number(rows, 2),
					       .unit = sql_number(rows, 3) ? UNIT_NODE : UNIT_CORE,
					       .counts_memory = true,
					       .default_time_s = sql_number(rows, 4),
					       .default_mib_per_cpu = sql_number(rows, 5),
					       .default_mib_per_node = sql_number(rows, 6) };
		struct partition *partition = hardware_add_partition(hardware, described);

		if (partition)
			hardware_add_members(hardware, partition, sql_text(rows, 7));
	}
}

static void convert_hardware(struct ledger *ledger)
{
	struct hardware *hardware = hardware_create();
	char *text = meta_text(ledger, "hardware");

	if (*text)
		read_hardware_text(hardware, text);
	else
		read_hardware_tables(ledger, hardware);
	catalog_record_hardware(ledger, hardware, time(NULL));
	hardware_destroy(hardware);
	free(text);
}

/* Format 1 keeps only the last billing that it saw, which has to do for all its lists. */
static void read_billing_tables(struct ledger *ledger, struct billing *billing)
{
	sqlite3_stmt *rows = sql_query(ledger, "SELECT name, weights FROM old_partitions", NO_ARGS);

	while (sql_row(ledger, rows))
		billing_add_weights(billing, sql_text(rows, 0), sql_text(rows, 1));
	rows = sql_query(ledger, "SELECT * FROM old_qos", NO_ARGS);
	while (sql_row(ledger, rows))
		billing_add_qos(billing, sql_text(rows, 0), sql_number(rows, 1));
	if (meta_number(ledger, "weights_sum_gres"))
		billing->weighing = WEIGH_MAX_PLUS_GRES;
	else if (meta_number(ledger, "weights_take_max"))
		billing->weighing = WEIGH_MAX;
}

static void read_billing_text(struct billing *billing, char *text)
{
	if (*text == '1')
		billing->weighing = WEIGH_MAX;
	else if (*text == '2')
		billing->weighing = WEIGH_MAX_PLUS_GRES;
	for (char *value; (value = strsep(&text, "\n"));) {
		const char *word = strsep(&value, "\t");
		const char *name = strsep(&value, "\t");

		if (value && !strcmp(word, ";weights"))
			billing_add_weights(billing, name, value);
		else if (value && !strcmp(word, ";qos"))
			billing_add_qos(billing, name, strtoll(value, NULL, 10));
	}
}

/* Cuts the billing off the text. */
static struct billing *take_billing(struct ledger *ledger, char *text)
{
	struct billing *billing = billing_create();
	char *last = NULL;

	for (char *at = text; (at = strstr(at, BILLING_HEADING)); at++)
		last = at;
	if (last) {
		*last = '\0';
		read_billing_text(billing, last + strlen(BILLING_HEADING));
	} else {
		read_billing_tables(ledger, billing);
	}
	return billing;
}

static bool can_be_read(const char *text)
{
	struct fault ignored;
	struct settings *settings = settings_parse(text, "", &ignored);
	bool is_read = settings;

	settings_destroy(settings);
	return is_read;
}

static bool sets_prices(const char *heading)
{
	static const char *const kinds[] = { "partition", "qos", "gpu", "unit" };

	heading += strspn(heading, "[ \t");
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (!strncasecmp(heading, kinds[i], strlen(kinds[i])))
			return true;
	return false;
}

static bool is_withdrawn(const char *heading, const char *line)
{
	if (!heading || sets_prices(heading) || !strchr(line, '='))
		return false;
	char *alone = text_format("%s\n%s\n", heading, line);
	bool is_read = can_be_read(alone);

	free(alone);
	return !is_read;
}

/* Makes comments of the settings that there are no longer. Cuts up `text`; to be freed. */
static char *without_withdrawn(char *text)
{
	if (can_be_read(text))
		return text_copy(text);
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);
	const char *heading = NULL;

	for (const char *line; (line = strsep(&text, "\n"));) {
		if (line[strspn(line, " \t")] == '[')
			heading = line;
		else if (is_withdrawn(heading, line))
			fputs("; ", out);
		fprintf(out, "%s%s", line, text ? "\n" : "");
	}
	return text_stream_close(&stream);
}

/* A first start made two lists at once, of which only the second has Slurm's billing. */
static void drop_first_list_of_two(struct ledger *ledger)
{
	sql_run(ledger,
		"DELETE FROM old_settings WHERE rowid IN (SELECT a.rowid FROM old_settings AS a, "
		"old_settings AS b WHERE a.rowid = 1 AND b.rowid = 2 AND b.since - a.since <= 2 "
		"AND "
		"substr(a.text, -length(?1) - 2) = ?1 || '0' || char(10) AND "
		"substr(b.text, 1, length(a.text) - 2) = substr(a.text, 1, length(a.text) - 2))",
		ARGS(TEXT(BILLING_HEADING)));
}

/* Lines of an owner, a MaxWall, a flag and a QOS. The owner is a QOS, or "#" and an association. */
static void read_job_defaults(char *text, struct tree *tree)
{
	for (char *fields; (fields = strsep(&text, "\n"));) {
		const char *owner = strsep(&fields, "\t");
		const char *wall = strsep(&fields, "\t");
		const char *flag = strsep(&fields, "\t");
		int64_t wall_s;
		int64_t id;

		if (!fields || !parse_count(wall, &wall_s))
			continue;
		if (*owner != '#')
			tree_add_qos(tree, owner,
				     (struct qos_rules){ .wall_s = wall_s,
							 .overrides_partition = *flag == '1' });
		else if (parse_count(owner + 1, &id))
			tree_add_user_rules(tree, (struct user_rules){ .association = (uint32_t)id,
								       .wall_s = wall_s,
								       .qos = fields });
	}
}

/* Format 2 leaves out a QOS whose factor is 1, so today's are added to the last list. */
static void convert_price_lists(struct ledger *ledger, const struct names *qos_today)
{
	drop_first_list_of_two(ledger);
	sqlite3_stmt *rows =
		sql_query(ledger,
			  "SELECT since, text, rowid = (SELECT max(rowid) FROM old_settings) FROM "
			  "old_settings ORDER BY rowid",
			  NO_ARGS);

	while (sql_row(ledger, rows)) {
		char *text = text_copy(sql_text(rows, 1));
		struct billing *billing = take_billing(ledger, text);
		char *settings = without_withdrawn(text);

		for (size_t i = 0; sql_number(rows, 2) && i < qos_today->list.count; i++)
			billing_add_qos(billing, qos_today->list.items[i], MICRO);
		catalog_add_price_list(ledger, sql_number(rows, 0), settings, billing);
		billing_destroy(billing);
		free(settings);
		free(text);
	}
}

void catalog_upgrade(struct ledger *ledger)
{
	char *defaults = meta_text(ledger, "job_defaults");
	struct tree *tree = tree_create();

	sql_reset(ledger);
	sql_script(ledger,
		   "ALTER TABLE settings RENAME TO old_settings; ALTER TABLE qos RENAME TO old_qos;"
		   "ALTER TABLE nodes RENAME TO old_nodes;"
		   "ALTER TABLE partitions RENAME TO old_partitions");
	catalog_create_tables(ledger);
	read_job_defaults(defaults, tree);
	catalog_save_job_rules(ledger, tree);
	convert_hardware(ledger);
	convert_price_lists(ledger, &tree->qos_names);
	sql_reset(ledger);
	sql_script(ledger, "DROP TABLE old_settings; DROP TABLE old_qos; DROP TABLE old_nodes;"
			   "DROP TABLE old_partitions; DELETE FROM meta WHERE key IN ('hardware',"
			   " 'job_defaults', 'weights_sum_gres', 'weights_take_max')");
	tree_destroy(tree);
	free(defaults);
}
