#include "tools/sledgerd/web/site_accounts.h"

#include <math.h>
#include <string.h>

#include "common/base/text.h"
#include "tools/commands/report/balance_row.h"
#include "tools/commands/support/reading.h"
#include "tools/sledgerd/web/visit.h"

enum { ROWS_ON_A_PAGE = 50, ROWS_ON_A_CARD = 5 };

enum site_column {
	NAME,
	PERCENT,
	ALLOCATION,
	USED,
	AVAILABLE,
	RUNS_OUT,
	WILL_LAPSE,
	LAPSES_ON,
	SITE_COLUMNS
};

/* How each is sorted at the first click: names and dates go up, and amounts down. */
static const struct {
	const char *key, *heading;
	bool goes_down;
} columns[SITE_COLUMNS] = {
	[NAME] = { .key = "account", .heading = "Account" },
	[PERCENT] = { .key = "percent", .heading = "Part used", .goes_down = true },
	[ALLOCATION] = { .key = "allocation", .heading = "Allocation", .goes_down = true },
	[USED] = { .key = "used", .heading = "Used", .goes_down = true },
	[AVAILABLE] = { .key = "available", .heading = "Available", .goes_down = true },
	[RUNS_OUT] = { .key = "runs_out", .heading = "Runs out" },
	[WILL_LAPSE] = { .key = "will_lapse", .heading = "Will lapse", .goes_down = true },
	[LAPSES_ON] = { .key = "lapses_on", .heading = "Lapses after" },
};

enum choice { ALL, RUNNING_OUT, LAPSING, USED_UP, CHOICES };

static const struct {
	const char *name;
	enum site_column sort;
} choices[CHOICES] = {
	[ALL] = { .name = "all", .sort = NAME },
	[RUNNING_OUT] = { .name = "running_out", .sort = RUNS_OUT },
	[LAPSING] = { .name = "lapsing", .sort = LAPSES_ON },
	[USED_UP] = { .name = "used_up", .sort = NAME },
};

/* An account in one unit. */
struct line {
	const char *name;
	uint32_t account;
	size_t unit;
	double figures[SITE_COLUMNS]; /* NAN where it has none */
	bool is_in[CHOICES];
};

typedef VEC(struct line) line_vec;

struct listing {
	enum choice choice;
	enum site_column sort;
	bool is_reversed;
	const char *unit, *search; /* NULL for any */
	size_t from, most;
};

static enum choice choice_called(const char *name)
{
	for (enum choice choice = ALL; name && choice < CHOICES; choice++)
		if (!strcmp(choices[choice].name, name))
			return choice;
	return ALL;
}

static enum site_column column_called(const char *key)
{
	for (enum site_column column = NAME; column < SITE_COLUMNS; column++)
		if (!strcmp(columns[column].key, key))
			return column;
	return NAME;
}

static struct line line_of(const struct balance_report *report, size_t unit, uint32_t account)
{
	const struct balance *balance = &balances_in(report, unit)[account];
	struct outlook outlook = balance_outlook(report, unit, account);
	struct line line = { .name = tree_at(report->snapshot->tree, account)->account,
			     .account = account,
			     .unit = unit };

	for (enum site_column column = NAME; column < SITE_COLUMNS; column++)
		line.figures[column] = NAN;
	line.figures[PERCENT] = balance_percent(balance, balance->used);
	line.figures[USED] = money_in_su(balance->used);
	if (balance->limited) {
		line.figures[ALLOCATION] = money_in_su(balance->allocation);
		line.figures[AVAILABLE] = money_in_su(balance_available(balance));
	}
	if (outlook.forecast.runs_out)
		line.figures[RUNS_OUT] = (double)outlook.forecast.runs_out;
	if (outlook.knows_lapse)
		line.figures[WILL_LAPSE] = money_in_su(outlook.forecast.will_lapse);
	if (outlook.lapses_on)
		line.figures[LAPSES_ON] = outlook.lapses_on;
	line.is_in[ALL] = true;
	line.is_in[RUNNING_OUT] = outlook.forecast.runs_out;
	line.is_in[LAPSING] = outlook.knows_lapse && outlook.forecast.will_lapse;
	line.is_in[USED_UP] = balance_is_exhausted(report, unit, account);
	return line;
}

/* Most accounts have no grant in most other units, and never ask for any. */
static bool is_empty(const struct balance *balance)
{
	return !(balance->limited && balance->allocation) && !balance->used && !balance->paid &&
	       !balance->waiting;
}

static line_vec list_lines(const struct balance_report *report, json_object *result)
{
	listed_account_vec listed = balance_report_list(report, result);
	line_vec lines = { 0 };

	VEC_EACH (account, listed)
		for (size_t unit = 0; unit < report->all->policy.units.count; unit++)
			if (!unit || !is_empty(&balances_in(report, unit)[account->position]))
				VEC_PUSH(lines, line_of(report, unit, account->position));
	free(listed.items);
	return lines;
}

/* A line without the figure comes last, either way. */
static int compare_lines(const void *left, const void *right, void *context)
{
	const struct listing *listing = context;
	const struct line *a = *(const struct line *const *)left;
	const struct line *b = *(const struct line *const *)right;
	double of_a = a->figures[listing->sort];
	double of_b = b->figures[listing->sort];
	int order = listing->sort == NAME ? strcmp(a->name, b->name) : COMPARE(of_a, of_b);

	if (columns[listing->sort].goes_down != listing->is_reversed)
		order = -order;
	if (!order)
		order = COMPARE(!isfinite(of_a), !isfinite(of_b));
	if (!order)
		order = strcmp(a->name, b->name);
	return order ? order : COMPARE(a->unit, b->unit);
}

static bool is_listed(const struct balance_report *report, const struct listing *listing,
		      const struct line *line)
{
	const char *unit = unit_name(report->all->policy.units.at[line->unit].name);

	return line->is_in[listing->choice] && (!listing->unit || !strcmp(listing->unit, unit)) &&
	       (!listing->search || strcasestr(line->name, listing->search));
}

/* Sets the "rows" that are shown, and the "count" of all. */
static void put_rows(json_object *out, const struct balance_report *report, const line_vec *lines,
		     struct listing listing)
{
	json_object *rows = put_list(out, "rows");
	VEC(const struct line *) chosen = { 0 };

	VEC_EACH (line, *lines)
		if (is_listed(report, &listing, line))
			VEC_PUSH(chosen, line);
	if (chosen.count)
		qsort_r(chosen.items, chosen.count, sizeof(*chosen.items), compare_lines, &listing);
	for (size_t i = listing.from; i < chosen.count && i - listing.from < listing.most; i++) {
		json_object *row = add_row(rows);

		put_text(row, "account", chosen.items[i]->name);
		balance_put_figures(row, report, chosen.items[i]->unit, chosen.items[i]->account);
		visit_put_meter(row);
	}
	put_count(out, "count", (int64_t)chosen.count);
	free(chosen.items);
}

static void put_headings(json_object *table, const struct listing *listing)
{
	json_object *headings = put_list(table, "headings");

	for (enum site_column column = NAME; column < SITE_COLUMNS; column++) {
		json_object *heading = add_row(headings);
		bool is_chosen = column == listing->sort;
		bool goes_down = columns[column].goes_down != listing->is_reversed;

		put_text(heading, "key", columns[column].key);
		put_text(heading, "text", columns[column].heading);
		put_flag(heading, "reverses", is_chosen && !listing->is_reversed);
		if (is_chosen)
			put_text(heading, "order", goes_down ? "descending" : "ascending");
	}
}

static void put_table(json_object *table, const struct balance_report *report,
		      const line_vec *lines, const struct request *request)
{
	enum choice choice = choice_called(request_text(request, "show"));
	const char *sort = request_text(request, "sort");
	struct listing listing = { .choice = choice,
				   .sort = sort ? column_called(sort) : choices[choice].sort,
				   .is_reversed = request_text(request, "reverse"),
				   .unit = request_text(request, "unit"),
				   .search = request_text(request, "search"),
				   .most = ROWS_ON_A_PAGE };
	int64_t from = 0;

	parse_count(get_text(request->values, "from"), &from);
	listing.from = (size_t)from;
	put_text(table, "show", choices[choice].name);
	put_headings(table, &listing);
	put_rows(table, report, lines, listing);
	int64_t end = from + (int64_t)list_length(get_item(table, "rows"));

	put_count(table, "first", from + 1);
	put_count(table, "last", end);
	put_count(table, "previous", GREATER(from - ROWS_ON_A_PAGE, 0));
	put_count(table, "next", end < get_count(table, "count") ? end : 0);
}

static void put_accounts(json_object *result, struct balance_report *report,
			 const struct request *request)
{
	balance_report_load(report, (struct one_cluster){ .is_ours = true }, result);
	line_vec lines = list_lines(report, result);

	for (enum choice choice = RUNNING_OUT; choice < CHOICES; choice++)
		put_rows(put_object(result, choices[choice].name), report, &lines,
			 (struct listing){ .choice = choice,
					   .sort = choices[choice].sort,
					   .most = ROWS_ON_A_CARD });
	put_table(put_object(result, "table"), report, &lines, request);
	free(lines.items);
	balance_report_free(report);
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct extent extent = { .without_wallets = true, .with_pending = true };
	struct snapshot snapshot;

	if (!snapshot_open(&snapshot, site, extent, fault))
		return false;
	struct access access = access_for(&snapshot, site, request);
	struct balance_report report = {
		.snapshot = &snapshot, .access = &access, .top = ROOT, .is_brief = true
	};

	put_accounts(result, &report, request);
	snapshot_describe(&snapshot, result);
	access_free(&access);
	return snapshot_close(&snapshot, true, fault);
}

const struct command site_accounts_command = {
	.name = "site",
	.flags = FLAGS({ .name = "show" }, { .name = "sort" }, { .name = "reverse" },
		       { .name = "unit" }, { .name = "search" }, { .name = "from" }),
	.run = run,
};
