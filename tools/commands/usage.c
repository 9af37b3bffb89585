/* usage: who used what, on any range of days. */
#include <string.h>

#include "tools/commands/list.h"
#include "tools/commands/report/usage_curves.h"
#include "tools/commands/report/usage_page.h"
#include "tools/commands/support/clusters.h"
#include "tools/output/output_file.h"

/* A row takes about a kilobyte while it is printed. */
enum { ROWS_MAX = 1000000, SERVED_ROWS_MAX = 100000 };

static bool read_query(struct usage_query *query, const struct snapshot *snapshot,
		       const struct access *access, const struct request *request,
		       struct fault *fault)
{
	const char *by = request_text(request, "by");

	*query = (struct usage_query){ .top = access_account(access, snapshot, request, fault),
				       .unit = UNITS_MAX,
				       .limit = request->remote ? SERVED_ROWS_MAX : ROWS_MAX };
	if (query->top == NOWHERE || !access_user(access, request, &query->user, fault) ||
	    (request_text(request, "unit") &&
	     (query->unit = snapshot_unit(snapshot, request, fault)) == UNITS_MAX))
		return false;
	return usage_parse_keys(by		     ? by
				: query->top == ROOT ? "account"
						     : "account,user",
				query, fault) &&
	       request_count(request, "top", &query->most, fault) &&
	       snapshot_days_asked(snapshot, request, &query->days, fault);
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct extent extent = { .period = request_text(request, "period"),
				 .account = request_text(request, "account") };
	struct snapshot snapshot;
	struct usage_query query;

	if (!snapshot_open(&snapshot, site, extent, fault))
		return false;
	struct access access = access_for(&snapshot, site, request);
	bool done = read_query(&query, &snapshot, &access, request, fault);

	query.cluster = cluster_asked(site, request).name;
	if (done) {
		json_object *by = put_list(result, "by");

		for (size_t i = 0; i < query.keys; i++)
			json_object_array_add(by,
					      json_object_new_string(usage_key_names[query.by[i]]));
		put_name(result, "account",
			 query.top == ROOT ? "" : tree_at(snapshot.tree, query.top)->account);
		put_name(result, "user", query.user ? query.user : "");
		put_name(result, "from", query.days.first ? day_text(query.days.first).text : "");
		put_text(result, "until", day_text(query.days.end - 1).text);
		done = usage_put_rows(result, &snapshot, &access, &query, fault);
	}
	if (done && request_text(request, "html"))
		usage_put_curves(result, &snapshot, &access, &query);
	snapshot_describe(&snapshot, result);
	access_free(&access);
	return snapshot_close(&snapshot, done, fault);
}

enum { COLUMNS_MAX = USAGE_KEYS + 6 };

static void choose_columns(json_object *result, struct column columns[COLUMNS_MAX])
{
	static const struct column figures[] = { { "su=used", CELL_MONEY },
						 { "runs", CELL_NUMBER },
						 { "unit", CELL_UNIT },
						 { "cost", CELL_MONEY | CELL_OPTIONAL },
						 { "currency", CELL_TEXT | CELL_OPTIONAL },
						 { 0 } };
	size_t count = 0;

	JSON_EACH (key, get_item(result, "by"))
		if (count < USAGE_KEYS)
			columns[count++] =
				(struct column){ json_object_get_string(key), CELL_TEXT };
	memcpy(columns + count, figures, sizeof(figures));
}

/* To be put. */
static json_object *rows_with_totals(json_object *result, const struct column *columns)
{
	json_object *rows = json_object_new_array();

	JSON_EACH (row, get_item(result, "rows"))
		json_object_array_add(rows, json_object_get(row));
	JSON_EACH (total, columns->cell == CELL_TEXT ? get_item(result, "totals") : NULL) {
		json_object *row = add_row(rows);

		json_object_object_foreach (total, key, value)
			json_object_object_add(row, key, json_object_get(value));
		put_text(row, columns->key, "Total");
	}
	return rows;
}

static bool save(json_object *result, const struct request *request, struct fault *fault)
{
	const char *path = request_text(request, "html");
	FILE *file = path ? output_open_page(path, fault) : NULL;
	struct column columns[COLUMNS_MAX];

	if (!file)
		return !path;
	choose_columns(result, columns);
	json_object *rows = rows_with_totals(result, columns);

	usage_write_page(file, result, rows, columns);
	json_object_put(rows);
	return output_close(file, path, fault);
}

static void print(json_object *result, const struct request *request)
{
	struct column columns[COLUMNS_MAX];

	choose_columns(result, columns);
	if (table_is_parsable(request)) {
		table_print(get_item(result, "rows"), columns, request);
		return;
	}
	json_object *rows = rows_with_totals(result, columns);

	printf("Use from %s to %s\n",
	       get_item(result, "from") ? get_text(result, "from") : "the beginning",
	       get_text(result, "until"));
	table_print(rows, columns, request);
	json_object_put(rows);
}

const struct command usage_command = {
	.name = "usage",
	.operands = "[ACCOUNT]",
	.summary = "Add up use by account, user, partition, QOS or date",
	.details = "Use is charges less refunds and adjustments. A run is split over its days, and "
		   "counts in RUNS\non its last. Without dates, the current period is shown.",
	.flags = FLAGS(
		{ "account", 'A', "ACCOUNT", "this account and those under it" },
		{ "user", 'u', "USER", "this user" },
		{ "start", 'S', "DATE", "from this day, such as 2026-10-01" },
		{ "end", 'E', "DATE", "until just before this day" },
		{ "period", 0, "PERIOD", "such as 2026Q4, 2026-12 or 2026" },
		{ "by", 0, "LIST", "any of account,user,partition,qos,cluster,month,week,day" },
		{ "top", 0, "COUNT", "only so many rows, the largest first" },
		{ "unit", 0, "UNIT", "only this unit" }, CLUSTER_FLAG, CSV_FLAG,
		{ "html", 0, "FILE", "also write a web page with plots" }),
	.served = true,
	.run = run,
	.save = save,
	.print = print,
};
