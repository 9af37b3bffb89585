/* statement: entries of the journal, and how an account got from one balance to another. */
#include <string.h>

#include "common/base/text.h"
#include "common/ledger/closed_rules.h"
#include "common/ledger/movements.h"
#include "tools/commands/list.h"
#include "tools/commands/report/entry_list.h"
#include "tools/commands/support/clusters.h"

static const struct {
	const char *key, *label;
	bool is_always_shown;
} lines[LINES] = {
	[LINE_OPENING] = { "opening", "Opening balance", true },
	[LINE_LAPSED] = { "lapsed", "Left of grants that ended", false },
	[LINE_CARRIED] = { "carried", "Carried over from those", false },
	[LINE_OVERDRAFT_LAPSED] = { "overdraft_lapsed", "Overdraft of grants that ended", false },
	[LINE_GRANTS] = { "grants", "Grants", true },
	[LINE_CHARGES] = { "charges", "Charges", true },
	[LINE_RUNNING] = { "running", "Jobs that were still running", false },
	[LINE_ITEMS] = { "items", "Items", false },
	[LINE_REFUNDS] = { "refunds", "Refunds", false },
	[LINE_ADJUSTMENTS] = { "adjustments", "Adjustments", false },
	[LINE_UNCOVERED] = { "uncovered", "Used on days without a grant", false },
	[LINE_CLOSING] = { "closing", "Closing balance", true },
};

/* Only a bare listing for people, or one with a limit, keeps to the latest entries. */
static bool lists_all(const struct request *request)
{
	const char *limit = request_text(request, "limit");
	int64_t count;

	if (limit)
		return parse_count(limit, &count) && !count;
	return request_text(request, "start") || request_text(request, "end") ||
	       request_text(request, "period") || table_is_parsable(request);
}

static const char *paged_list(const struct request *request)
{
	if (!lists_all(request) || request_text(request, "summary") || request_text(request, "job"))
		return NULL;
	return "entries";
}

/* Those that people are shown. */
static void put_lines(json_object *list, const micro_su *amounts)
{
	for (size_t line = 0; line < LINES; line++) {
		if (!lines[line].is_always_shown && !amounts[line])
			continue;
		json_object *row = add_row(list);

		put_text(row, "label", lines[line].label);
		put_money(row, "amount", amounts[line]);
	}
}

static void put_summary(json_object *list, const struct snapshot *snapshot, uint32_t account,
			struct day_range days)
{
	const struct unit_list *units = &snapshot->settings->policy.units;
	struct movements movements;

	closed_rules_apply(snapshot->ledger, month_of(days.end - 1), &snapshot->settings->policy);
	snapshot_movements(snapshot, account, days, &movements);
	for (size_t unit = 0; unit < units->count; unit++) {
		if (unit &&
		    !memcmp(movements.of[unit], (micro_su[LINES]){ 0 }, sizeof(movements.of[unit])))
			continue;
		json_object *row = add_row(list);

		put_text(row, "account", tree_at(snapshot->tree, account)->account);
		put_text(row, "unit", unit_name(units->at[unit].name));
		put_text(row, "from", day_text(days.first).text);
		put_text(row, "until", day_text(days.end - 1).text);
		for (size_t line = 0; line < LINES; line++)
			put_money(row, lines[line].key, movements.of[unit][line]);
		put_lines(put_list(row, "lines"), movements.of[unit]);
	}
}

/* The days of the query, if it starts and ends at the ledger's midnights; otherwise none. */
static struct day_range whole_days(const struct snapshot *snapshot, const struct entry_query *query)
{
	const struct calendar *calendar = ledger_calendar(snapshot->ledger);
	struct day_range days = { .first = calendar_day(calendar, query->start),
				  .end = calendar_day(calendar, query->end) };

	if (calendar_start(calendar, days.first) != query->start ||
	    calendar_start(calendar, days.end) != query->end || !days.first ||
	    days.first >= days.end)
		return (struct day_range){ 0 };
	return days;
}

static bool read_query(struct entry_query *query, const struct snapshot *snapshot,
		       const struct access *access, const struct site *site,
		       const struct request *request, struct fault *fault)
{
	const char *job = request_text(request, "job");
	const char *kinds = request_text(request, "kind");
	bool has_times = request_text(request, "start") || request_text(request, "end");

	*query = (struct entry_query){ .top = access_account(access, snapshot, request, fault),
				       .end = INT64_MAX,
				       .cluster = cluster_asked(site, request).name,
				       .author = request_text(request, "author"),
				       .kinds = ALL_KINDS,
				       .limit = SERVED_ENTRIES_MAX,
				       .only_caps = request_text(request, "caps"),
				       .is_remote = request->remote };
	if (!job)
		query->page = request_text(request, "page");
	else if (!request->remote)
		query->limit = 0;
	if (query->top == NOWHERE || !access_user(access, request, &query->user, fault) ||
	    !request_time(request, "start", &query->start, fault) ||
	    !request_time(request, "end", &query->end, fault) ||
	    !request_count(request, "limit", &query->limit, fault) ||
	    (kinds && !kinds_parse(kinds, &query->kinds, fault)) ||
	    (job && !job_name_parse(job, &query->job, fault)))
		return false;
	if (request_text(request, "period") || (request_text(request, "summary") && !has_times)) {
		query->start = snapshot->days.period.start;
		query->end = snapshot->days.period.end;
		return snapshot_days_asked(snapshot, request, &query->days, fault);
	}
	return query->start <= query->end || FAIL(fault, "the start is after the end");
}

static bool add_summary(json_object *result, const struct snapshot *snapshot,
			const struct entry_query *query, const struct request *request,
			struct fault *fault)
{
	struct day_range days = whole_days(snapshot, query);

	if (!days.end || !request_text(request, "account") || query->user || query->job.id ||
	    query->cluster || query->author || query->kinds != ALL_KINDS)
		return !request_text(request, "summary") ||
		       FAIL(fault, "a summary is of a whole account, for whole days; write: "
				   "sledger statement ACCOUNT --summary --period 2026-11");
	put_summary(put_list(result, "summaries"), snapshot, query->top, days);
	if (!query->days.end && !request_text(request, "summary"))
		add_note(result, "Runs are listed by their ends, and the summary splits them over "
				 "their days. With --period the list does too.");
	return true;
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct extent extent = { .period = request_text(request, "period"),
				 .account = request_text(request, "account"),
				 .without_wallets = true };
	struct snapshot snapshot;
	struct entry_query query;

	extent.without_tree = !request->remote && !extent.account && !request_text(request, "user");
	if (!snapshot_open(&snapshot, site, extent, fault))
		return false;
	struct access access = access_for(&snapshot, site, request);
	bool done = read_query(&query, &snapshot, &access, site, request, fault) &&
		    (request_text(request, "summary") ||
		     entry_list_put(result, &snapshot, &access, &query, fault)) &&
		    (get_item(result, "next") ||
		     add_summary(result, &snapshot, &query, request, fault));

	snapshot_describe(&snapshot, result);
	access_free(&access);
	return snapshot_close(&snapshot, done, fault);
}

static void print_summary(json_object *summary, const struct request *request)
{
	char *amounts = text_format("amount=%s", get_text(summary, "unit"));

	printf("Account %s, from %s to %s\n", get_text(summary, "account"),
	       get_text(summary, "from"), get_text(summary, "until"));
	table_print(get_item(summary, "lines"),
		    COLUMNS({ "label=", CELL_TEXT }, { amounts, CELL_MONEY }), request);
	free(amounts);
}

static void print_exact_summaries(json_object *summaries, const struct request *request)
{
	struct column columns[4 + LINES + 1] = { { "account", CELL_TEXT },
						 { "unit", CELL_TEXT },
						 { "from", CELL_TEXT },
						 { "until", CELL_TEXT } };

	size_t count = 4;

	/* The items come last, so that programs find the other columns where they always were. */
	for (size_t line = 0; line < LINES; line++)
		if (line != LINE_ITEMS)
			columns[count++] =
				(struct column){ .key = lines[line].key, .cell = CELL_MONEY };
	columns[count] = (struct column){ .key = lines[LINE_ITEMS].key, .cell = CELL_MONEY };
	table_print(summaries, columns, request);
}

static void print(json_object *result, const struct request *request)
{
	enum { EXTRA = CELL_OPTIONAL | CELL_SPARE };
	bool has_entries = get_item(result, "entries");
	unsigned cluster_cell = CELL_TEXT | CELL_EXACT_ONLY;

	if (get_item(result, "clusters"))
		cluster_cell = CELL_TEXT | CELL_SPARE;
	if (has_entries)
		table_print(
			get_item(result, "entries"),
			COLUMNS({ "time", CELL_TIME }, { "kind", CELL_TEXT }, { "job", CELL_TEXT },
				{ "account", CELL_TEXT }, { "user", CELL_TEXT },
				{ "charged_s=ran", CELL_DURATION | EXTRA },
				{ "paid", CELL_MONEY | EXTRA },
				{ "su", CELL_MONEY | CELL_EXACT_ONLY },
				{ "returned", CELL_MONEY | EXTRA }, { "period", CELL_TEXT | EXTRA },
				{ "author", CELL_TEXT | EXTRA }, { "reason", CELL_TEXT | EXTRA },
				{ "unit", CELL_UNIT }, { "from", CELL_TEXT | EXTRA },
				{ "until", CELL_TEXT | EXTRA }, { "id", CELL_NUMBER | CELL_SPARE },
				{ "change", CELL_MONEY }, { "cluster", cluster_cell },
				{ "item", CELL_TEXT | CELL_OPTIONAL },
				{ "quantity", CELL_MONEY | EXTRA },
				{ "reservation", CELL_TEXT | EXTRA }),
			request);
	else if (table_is_parsable(request))
		print_exact_summaries(get_item(result, "summaries"), request);
	if (table_is_parsable(request))
		return;
	JSON_EACH (summary, get_item(result, "summaries")) {
		if (has_entries || summary_at)
			putchar('\n');
		print_summary(summary, request);
	}
}

const struct command statement_command = {
	.name = "statement",
	.operands = "[ACCOUNT]",
	.summary = "List charges, grants, refunds and other entries",
	.details = "CHANGE is what an entry takes from the account or gives it. A charge also "
		   "shows what its run "
		   "PAID\nand what was RETURNED, and its time is the run's end. For an account and "
		   "whole days, a "
		   "summary\nleads from the opening balance to the closing one.",
	.flags =
		FLAGS({ "account", 'A', "ACCOUNT", "this account and those under it" },
		      { "user", 'u', "USER", "this user" },
		      { "job", 'j', "JOB", "this job, array or task" },
		      { "start", 'S', "TIME", "from this time, such as 2026-10-01" },
		      { "end", 'E', "TIME", "until just before this time" },
		      { "period", 0, "PERIOD",
			"what counts in a month such as 2026-11, or another period" },
		      { "kind", 0, "LIST", "these kinds, such as grant,amend,cap or tariff,price" },
		      { "author", 0, "NAME", "what this person entered" },
		      { "summary", 0, NULL, "only the summary" },
		      { "limit", 0, "COUNT", "the latest so many; 0 for all" }, CLUSTER_FLAG,
		      CSV_FLAG, { "page", 0, "NEXT", NULL }, { "caps", 0, NULL, NULL }),
	.served = true,
	.paged_list = paged_list,
	.run = run,
	.print = print,
};
