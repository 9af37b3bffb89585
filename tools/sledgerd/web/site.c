/* The operators' page: every account in every unit, those that need attention, and our health. */
#include <string.h>

#include "common/base/text.h"
#include "tools/sledgerd/web/health.h"
#include "tools/sledgerd/web/visit.h"

enum { ROWS_ON_A_PAGE = 50, ROWS_ON_A_CARD = 5 };

/* A list of the rows for which balance sets a key. */
static const struct choice {
	const char *name, *key, *sort;
} choices[] = {
	{ .name = "all", .key = "account", .sort = "account" },
	{ .name = "running_out", .key = "runs_out", .sort = "runs_out" },
	{ .name = "lapsing", .key = "will_lapse", .sort = "lapses_on" },
	{ .name = "used_up", .key = "exhausted", .sort = "account" },
};

/* A column, and how it is sorted at the first click: names and dates go up, and amounts down. */
static const struct sort {
	const char *key, *heading;
	bool is_text, goes_down;
} sorts[] = {
	{ .key = "account", .heading = "Account", .is_text = true },
	{ .key = "percent", .heading = "Part used", .goes_down = true },
	{ .key = "allocation", .heading = "Allocation", .goes_down = true },
	{ .key = "used", .heading = "Used", .goes_down = true },
	{ .key = "available", .heading = "Available", .goes_down = true },
	{ .key = "runs_out", .heading = "Runs out" },
	{ .key = "will_lapse", .heading = "Will lapse", .goes_down = true },
	{ .key = "lapses_on", .heading = "Lapses after", .is_text = true },
};

struct listing {
	const struct choice *choice;
	struct sort sort;
	bool is_reversed;
	const char *unit, *search; /* NULL for any */
};

typedef VEC(json_object *) row_vec;

static const struct choice *choice_called(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(choices); i++)
		if (!strcmp(choices[i].name, name))
			return &choices[i];
	return &choices[0];
}

static struct sort sort_by(const char *key)
{
	for (size_t i = 0; i < COUNT_OF(sorts); i++)
		if (!strcmp(sorts[i].key, key))
			return sorts[i];
	return sorts[0];
}

/* A row without the value comes last, either way. */
static int compare_rows(const void *left, const void *right, void *context)
{
	const struct listing *listing = context;
	json_object *a = *(json_object *const *)left;
	json_object *b = *(json_object *const *)right;
	json_object *of_a = get_item(a, listing->sort.key);
	json_object *of_b = get_item(b, listing->sort.key);
	int order = COMPARE(!of_a, !of_b);

	if (of_a && of_b) {
		if (listing->sort.is_text)
			order = strcmp(json_object_get_string(of_a), json_object_get_string(of_b));
		else
			order = COMPARE(json_object_get_double(of_a), json_object_get_double(of_b));
		if (listing->sort.goes_down != listing->is_reversed)
			order = -order;
	}
	if (!order)
		order = strcmp(get_text(a, "account"), get_text(b, "account"));
	return order ? order : COMPARE(get_count(a, "position"), get_count(b, "position"));
}

/* Most accounts have no grant in most other units, and never ask for any. */
static bool is_empty_unit(json_object *row)
{
	return strcmp(get_text(row, "unit"), "su") != 0 && !get_money(row, "allocation") &&
	       !get_money(row, "used") && !get_money(row, "held") && !get_money(row, "waiting");
}

static bool is_listed(const struct listing *listing, json_object *row)
{
	if (is_empty_unit(row))
		return false;
	return get_flag(row, listing->choice->key) &&
	       (!listing->unit || !strcmp(listing->unit, get_text(row, "unit"))) &&
	       (!listing->search || strcasestr(get_text(row, "account"), listing->search));
}

/* Sets so many "rows" from the one at `from`, and the "count" of all. */
static void put_rows(json_object *out, json_object *all, struct listing listing, size_t from,
		     size_t most)
{
	json_object *shown = put_list(out, "rows");
	row_vec rows = { 0 };

	JSON_EACH (row, all)
		if (is_listed(&listing, row))
			VEC_PUSH(rows, row);
	if (rows.count)
		qsort_r(rows.items, rows.count, sizeof(*rows.items), compare_rows, &listing);
	for (size_t i = from; i < rows.count && i - from < most; i++) {
		visit_put_meter(rows.items[i]);
		json_object_array_add(shown, json_object_get(rows.items[i]));
	}
	put_count(out, "count", (int64_t)rows.count);
	free(rows.items);
}

static void put_headings(json_object *table, const struct listing *listing)
{
	json_object *headings = put_list(table, "headings");

	for (const struct sort *sort = sorts; sort < sorts + COUNT_OF(sorts); sort++) {
		json_object *heading = add_row(headings);
		bool is_chosen = !strcmp(sort->key, listing->sort.key);

		put_text(heading, "key", sort->key);
		put_text(heading, "text", sort->heading);
		put_flag(heading, "reverses", is_chosen && !listing->is_reversed);
		if (is_chosen)
			put_text(heading, "order",
				 sort->goes_down != listing->is_reversed ? "descending"
									 : "ascending");
	}
}

static void put_table(struct visit *visit, json_object *all)
{
	const struct choice *choice = choice_called(get_text(visit->given, "show"));
	const char *sort = visit_given(visit, "sort");
	struct listing listing = { .choice = choice,
				   .sort = sort_by(sort ? sort : choice->sort),
				   .is_reversed = visit_given(visit, "reverse"),
				   .unit = visit_given(visit, "unit"),
				   .search = visit_given(visit, "search") };
	json_object *table = put_object(visit->facts, "table");
	int64_t from = 0;

	parse_count(get_text(visit->given, "from"), &from);
	put_text(table, "show", choice->name);
	put_headings(table, &listing);
	put_rows(table, all, listing, (size_t)from, ROWS_ON_A_PAGE);
	int64_t end = from + (int64_t)list_length(get_item(table, "rows"));

	put_count(table, "first", from + 1);
	put_count(table, "last", end);
	put_count(table, "previous", GREATER(from - ROWS_ON_A_PAGE, 0));
	put_count(table, "next", end < get_count(table, "count") ? end : 0);
}

const char *site_page(struct visit *visit)
{
	if (visit->role < ROLE_OPERATOR)
		return visit_refuse(visit, FAULT_FORBIDDEN,
				    "this page is for operators and administrators");
	json_object *balance = visit_run(visit, "balance", &balance_command, VALUES("brief", ""));
	json_object *all = put_list(visit->facts, "all_rows");

	put_text(visit->facts, "title", "The site");
	health_put(put_object(visit->facts, "health"), visit->site);
	JSON_EACH (account, get_item(balance, "accounts"))
		visit_add_units(all, account);
	JSON_EACH (row, all)
		put_count(row, "position", (int64_t)row_at);
	for (const struct choice *choice = choices + 1; choice < choices + COUNT_OF(choices);
	     choice++)
		put_rows(put_object(visit->facts, choice->name), all,
			 (struct listing){ .choice = choice, .sort = sort_by(choice->sort) }, 0,
			 ROWS_ON_A_CARD);
	put_table(visit, all);
	visit_put_units(visit, get_text(visit->given, "unit"));
	return "site";
}
