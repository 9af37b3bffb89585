/* usage: who used what, on any range of days. */
#include <string.h>

#include "tools/commands/list.h"
#include "tools/commands/report/usage_curves.h"
#include "tools/commands/report/usage_page.h"
#include "tools/commands/report/usage_rows.h"
#include "tools/commands/support/clusters.h"

static void put_question(json_object *result, const struct snapshot *snapshot,
			 const struct usage_query *query)
{
	json_object *by = put_list(result, "by");

	for (size_t i = 0; i < query->keys; i++)
		json_object_array_add(by, json_object_new_string(usage_key_names[query->by[i]]));
	put_null(result, "account");
	if (query->top != ROOT)
		put_name(result, "account", tree_at(snapshot->tree, query->top)->account);
	put_null(result, "user");
	if (query->users.list.count == 1)
		put_name(result, "user", query->users.list.items[0]);
	put_null(result, "from");
	if (query->days.first)
		put_text(result, "from", day_text(query->days.first).text);
	put_text(result, "until", day_text(query->days.end - 1).text);
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct extent extent = { .period = request_text(request, "period"),
				 .account = request_text(request, "account"),
				 .without_wallets = true };
	struct snapshot snapshot;
	struct usage_query query;

	if (extent.account && strchr(extent.account, ','))
		extent.account = NULL;
	if (!snapshot_open(&snapshot, site, extent, fault))
		return false;
	struct access access = access_for(&snapshot, site, request);
	bool done = usage_query_read(&query, &snapshot, &access, request, fault);

	query.cluster = cluster_asked(site, request).name;
	if (done) {
		put_question(result, &snapshot, &query);
		done = usage_put_rows(result, &snapshot, &access, &query, fault);
	}
	if (done && request_text(request, "html"))
		usage_put_curves(result, &snapshot, &access, &query);
	snapshot_describe(&snapshot, result);
	usage_query_free(&query);
	access_free(&access);
	return snapshot_close(&snapshot, done, fault);
}

static const struct column amounts[] = {
	{ .key = "su=used", .cell = CELL_MONEY },
	{ .key = "runs", .cell = CELL_NUMBER },
	{ .key = "unit", .cell = CELL_UNIT },
	{ .key = "cost", .cell = CELL_MONEY | CELL_OPTIONAL },
	{ .key = "currency", .cell = CELL_TEXT | CELL_OPTIONAL },
};

static const struct column hours[] = {
	{ .key = "core_hours", .cell = CELL_MONEY },
	{ .key = "gpu_hours", .cell = CELL_MONEY },
	{ .key = "node_hours", .cell = CELL_MONEY },
};

struct columns {
	struct column at[USAGE_KEYS + COUNT_OF(amounts) + COUNT_OF(hours) + 1];
};

static struct columns choose_columns(json_object *result, const struct request *request)
{
	struct columns columns = { 0 };
	size_t count = 0;

	JSON_EACH (key, get_item(result, "by"))
		if (count < USAGE_KEYS)
			columns.at[count++] = (struct column){ .key = json_object_get_string(key),
							       .cell = CELL_TEXT };
	memcpy(columns.at + count, amounts, sizeof(amounts));
	if (request_text(request, "hours"))
		memcpy(columns.at + count + COUNT_OF(amounts), hours, sizeof(hours));
	return columns;
}

static json_object *add_copy(json_object *rows, json_object *original)
{
	json_object *row = add_row(rows);

	json_object_object_foreach (original, key, value)
		json_object_object_add(row, key, json_object_get(value));
	return row;
}

/* To be put. */
static json_object *rows_for_people(json_object *result, const struct column *first_column)
{
	json_object *rows = json_object_new_array();

	JSON_EACH (original, get_item(result, "rows")) {
		json_object *row = add_copy(rows, original);

		if (!get_item(row, "item"))
			put_text(row, "item", "(jobs)");
	}
	if (first_column->cell != CELL_TEXT)
		return rows;
	JSON_EACH (total, get_item(result, "totals")) {
		json_object *row = add_copy(rows, total);

		put_text(row, first_column->key, "Total");
		put_flag(row, "is_total", true);
	}
	return rows;
}

static bool save(json_object *result, const struct request *request, struct fault *fault)
{
	const char *path = request_text(request, "html");

	if (!path)
		return true;
	struct columns columns = choose_columns(result, request);
	json_object *rows = rows_for_people(result, columns.at);
	bool done = usage_save_page(path, result, rows, columns.at, fault);

	json_object_put(rows);
	return done;
}

static void print(json_object *result, const struct request *request)
{
	struct columns columns = choose_columns(result, request);

	if (table_is_parsable(request)) {
		table_print(get_item(result, "rows"), columns.at, request);
		return;
	}
	json_object *rows = rows_for_people(result, columns.at);

	printf("Use from %s to %s\n",
	       get_item(result, "from") ? get_text(result, "from") : "the beginning",
	       get_text(result, "until"));
	table_print(rows, columns.at, request);
	json_object_put(rows);
}

const struct command usage_command = {
	.name = "usage",
	.operands = "[ACCOUNT]",
	.summary = "Add up use and its cost by account, user, partition, item or date",
	.details =
		"Use is charges and items, less refunds and adjustments. A run is split over "
		"its days, and counts\nin RUNS on its last. Without dates, the current period "
		"is shown. A LIST has commas between names.\n--by takes account, user, "
		"partition, qos, cluster, item, reservation, year, quarter, month, week\nand day.",
	.flags = FLAGS({ "account", 'A', "LIST", "these accounts and those under them" },
		       { "user", 'u', "LIST", "these users" },
		       { "partition", 'p', "LIST", "these partitions" },
		       { "qos", 'q', "LIST", "these QOS" },
		       { "start", 'S', "DATE", "from this day, such as 2026-10-01" },
		       { "end", 'E', "DATE", "until just before this day" },
		       { "period", 0, "PERIOD", "such as 2026Q4, 2026-12, 2026 or FY2027" },
		       { "by", 0, "LIST", "a row for each, such as account,month" },
		       { "top", 0, "COUNT", "only so many rows, the largest first" },
		       { "unit", 0, "UNIT", "only this unit" },
		       { "hours", 0, NULL, "also show plain core-, GPU- and node-hours" },
		       CLUSTER_FLAG, CSV_FLAG,
		       { "html", 0, "FILE", "also write a web page with plots" }),
	.served = true,
	.run = run,
	.save = save,
	.print = print,
};
