/* A project's page: its grants, use, members, sub-accounts and statement. */
#include <string.h>

#include "common/base/moment.h"
#include "common/base/text.h"
#include "tools/commands/report/usage_page.h"
#include "tools/commands/support/access.h"
#include "tools/sledgerd/web/visit.h"

enum { CSV_BYTES_MAX = 64 << 20, RECENT_DAYS = 7 };

static int day_in(json_object *row, const char *key)
{
	int day = 0;

	moment_parse_day(get_text(row, key), &day);
	return day;
}

/* Places each grant on a line from the first day of any to the last. Returns the days of today's.
 */
static struct day_range put_time_line(json_object *facts, json_object *project, int today)
{
	json_object *grants = put_list(facts, "line");
	struct day_range current = { CALENDAR_DAYS, 0 };
	struct day_range all = { today, today + 1 };

	JSON_EACH (grant, get_item(project, "grants"))
		json_object_array_add(grants, json_object_get(grant));
	JSON_EACH (grant, get_item(project, "later_grants"))
		json_object_array_add(grants, json_object_get(grant));
	JSON_EACH (grant, grants) {
		struct day_range *range = day_in(grant, "from") <= today ? &current : &all;

		range->first = LESSER(range->first, day_in(grant, "from"));
		range->end = GREATER(range->end, day_in(grant, "until") + 1);
	}
	all = (struct day_range){ LESSER(all.first, current.first), GREATER(all.end, current.end) };
	double scale = 100.0 / (all.end - all.first);

	JSON_EACH (grant, grants) {
		put_number(grant, "x", scale * (day_in(grant, "from") - all.first), 2);
		put_number(grant, "width",
			   scale * (day_in(grant, "until") + 1 - day_in(grant, "from")), 2);
	}
	put_number(facts, "today_x", scale * (today + 0.5 - all.first), 2);
	return current;
}

/* Only so that no form is shown in vain. rights.c judges what is sent. */
static bool coordinates(const struct visit *visit, const char *account)
{
	struct request request = { .uid = visit->uid, .remote = true };
	struct snapshot snapshot;
	struct fault ignored;

	if (!snapshot_open(&snapshot, visit->site, (struct extent){ .account = account }, &ignored))
		return false;
	struct access access = access_for(&snapshot, visit->site, &request);
	bool does = access.role == ROLE_ADMINISTRATOR ||
		    access_coordinates(&access, tree_find_account(snapshot.tree, account));

	access_free(&access);
	return snapshot_close(&snapshot, does, &ignored);
}

static json_object *statement_values(const struct visit *visit, const char *name, const char *value)
{
	return VALUES("account", visit_given(visit, "account"), "user", visit_given(visit, "user"),
		      "period", visit_given(visit, "period"), "job", visit_given(visit, "job"),
		      "cluster", visit_given(visit, "cluster"), name, value);
}

static void put_statement(struct visit *visit)
{
	json_object *values = statement_values(visit, "limit", "25");
	bool is_recent = !visit_given(visit, "period") && !visit_given(visit, "job");

	/* A member with few entries would otherwise have the whole journal searched. */
	if (is_recent)
		put_text(values, "start", moment_text(time(NULL) - RECENT_DAYS * DAY).text);
	put_count(visit->facts, "recent_days", is_recent ? RECENT_DAYS : 0);
	json_object *statement = visit_run(visit, "statement", &statement_command, values);
	json_object *entries = get_item(statement, "entries");
	json_object *latest_first = put_list(visit->facts, "latest");

	for (size_t i = entries ? json_object_array_length(entries) : 0; i--;)
		json_object_array_add(latest_first,
				      json_object_get(json_object_array_get_idx(entries, i)));
}

const char *project_page(struct visit *visit)
{
	const char *unit = visit_given(visit, "unit");
	json_object *balance =
		visit_run(visit, "balance", &balance_command,
			  VALUES("account", get_text(visit->given, "account"), "unit", unit,
				 "cluster", visit_given(visit, "cluster")));

	if (!balance)
		return NULL;
	json_object *project = json_object_array_get_idx(get_item(balance, "accounts"), 0);
	json_object *below = put_list(visit->facts, "below");
	const char *account = get_text(project, "account");
	struct day_range days = put_time_line(visit->facts, project, day_in(balance, "at"));
	bool may_grant = visit->site->settings->takes_changes && coordinates(visit, account);

	json_object_object_add(visit->facts, "project", json_object_get(project));
	put_text(visit->facts, "title", account);
	put_text(visit->facts, "own_cluster",
		 visit->site->slurm.cluster ? visit->site->slurm.cluster : "");
	put_flag(visit->facts, "may_grant", may_grant);
	put_flag(visit->facts, "may_cap",
		 may_grant ||
			 (visit->site->settings->takes_changes && visit->role >= ROLE_OPERATOR));
	JSON_EACH (row, get_item(balance, "accounts")) {
		visit_put_meter(row);
		if (!strcmp(get_text(row, "parent"), account))
			json_object_array_add(below, json_object_get(row));
	}
	if (!visit_run(visit, "usage", &usage_command,
		       VALUES("account", account, "unit", unit ? unit : "su", "by", "account",
			      "cluster", visit_given(visit, "cluster"), "html", "", "start",
			      days.end ? day_text(days.first).text : NULL, "end",
			      days.end ? day_text(days.end).text : NULL)))
		return NULL;
	usage_put_plots(visit->facts, get_item(visit->facts, "usage"));
	put_statement(visit);
	return "project";
}

char *project_csv(struct visit *visit)
{
	const struct column *columns = COLUMNS(
		{ "time", CELL_TIME }, { "kind", CELL_TEXT }, { "job", CELL_TEXT },
		{ "account", CELL_TEXT }, { "user", CELL_TEXT }, { "partition", CELL_TEXT },
		{ "charged_s", CELL_DURATION }, { "change", CELL_MONEY }, { "unit", CELL_TEXT },
		{ "author", CELL_TEXT }, { "reason", CELL_TEXT }, { "cluster", CELL_TEXT });
	struct request form = { .values = VALUES("csv", "", "page", "") };
	struct text_stream stream;
	FILE *file = text_stream_open(&stream);
	json_object *page;

	while ((page = visit_run(visit, "statement", &statement_command,
				 statement_values(visit, "page", request_text(&form, "page"))))) {
		if (get_item(page, "next"))
			put_text(form.values, "next", "");
		table_write_exact(file, get_item(page, "entries"), columns, &form);
		if (!get_item(page, "next") || ftell(file) > CSV_BYTES_MAX)
			break;
		put_text(form.values, "page", get_text(page, "next"));
	}
	char *text = text_stream_close(&stream);

	json_object_put(form.values);
	if (page && !get_item(page, "next"))
		return text;
	if (page) {
		visit->status = 400;
		fault_set(&visit->fault,
			  "that statement is over %d MiB; choose a month, or use sledger statement "
			  "--csv",
			  CSV_BYTES_MAX >> 20);
	}
	free(text);
	return NULL;
}
