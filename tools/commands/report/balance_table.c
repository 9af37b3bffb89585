#include "tools/commands/report/balance_table.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"
#include "tools/commands/report/ondemand.h"
#include "tools/output/result.h"
#include "tools/output/table.h"

/* "#" for used and "+" for held. */
static void put_bar(json_object *row)
{
	enum { WIDTH = 20 };
	double allocation = (double)get_money(row, "allocation");
	double used = (double)get_money(row, "used");
	double taken = used + (double)get_money(row, "held");
	char bar[WIDTH + 3] = "[";

	for (int i = 0; i < WIDTH; i++) {
		double middle = allocation * (i + 0.5) / WIDTH;

		if (middle <= used)
			bar[i + 1] = '#';
		else if (middle <= taken)
			bar[i + 1] = '+';
		else
			bar[i + 1] = '.';
	}
	bar[WIDTH + 1] = ']';
	put_name(row, "use", get_item(row, "allocation") ? bar : "");
}

/* People are shown what can be spent only where it is not simply what is available. */
static void put_can_spend(json_object *row, json_object *account)
{
	if (get_item(row, "spendable") &&
	    get_money(row, "spendable") != get_money(account, "available"))
		put_shared(row, "can_spend", get_item(row, "spendable"));
}

static void add_rows(json_object *rows, json_object *figures, const char *account,
		     const struct request *request)
{
	json_object *grants = get_item(figures, "grants");
	size_t count = grants ? json_object_array_length(grants) : 0;

	put_bar(figures);
	put_can_spend(figures, figures);
	put_name(figures, "until",
		 count ? get_text(json_object_array_get_idx(grants, count - 1), "until") : "");
	json_object_array_add(rows, json_object_get(figures));
	JSON_EACH (user, request_text(request, "users") ? get_item(figures, "users") : NULL) {
		json_object *row = add_row(rows);

		json_object_object_foreach (user, key, value)
			if (strcmp(key, "available") != 0 || !table_is_parsable(request))
				json_object_object_add(row, key, json_object_get(value));
		put_can_spend(row, figures);
		put_name(row, "account", table_is_parsable(request) ? account : "");
	}
}

static void print_grants(json_object *account, const struct request *request)
{
	json_object *rows = json_object_new_array();

	JSON_EACH (grant, get_item(account, "grants"))
		json_object_array_add(rows, json_object_get(grant));
	JSON_EACH (grant, get_item(account, "later_grants"))
		json_object_array_add(rows, json_object_get(grant));
	if (json_object_array_length(rows)) {
		printf("\nGrants of %s\n", get_text(account, "account"));
		table_print(rows,
			    COLUMNS({ "id", CELL_NUMBER }, { "from", CELL_TEXT },
				    { "until", CELL_TEXT }, { "amount", CELL_MONEY },
				    { "left", CELL_MONEY },
				    { "will_lapse", CELL_MONEY | CELL_OPTIONAL }),
			    request);
	}
	json_object_put(rows);
}

void balance_print(json_object *result, const struct request *request)
{
	if (request_text(request, "ondemand")) {
		ondemand_print(result, request_text(request, "unit") ? request_text(request, "unit")
								     : "SU");
		json_object_object_del(result, "notes");
		return;
	}
	bool parsable = table_is_parsable(request);
	json_object *rows = json_object_new_array();
	struct column columns[16] = { { "account", CELL_TEXT }, { "user", CELL_TEXT } };
	const struct column figures[] = { { "allocation", CELL_MONEY },
					  { "used", CELL_MONEY },
					  { "held=paid", CELL_MONEY },
					  { "available", CELL_MONEY },
					  { "can_spend=spendable", CELL_MONEY | CELL_OPTIONAL },
					  { "percent", CELL_NUMBER | CELL_SPARE },
					  { "runs_out", CELL_TIME | CELL_OPTIONAL | CELL_SPARE },
					  { "unit", CELL_UNIT },
					  { "until", CELL_TEXT | CELL_OPTIONAL | CELL_SPARE },
					  { "cap", CELL_MONEY | CELL_OPTIONAL },
					  { "step", CELL_TEXT | CELL_OPTIONAL },
					  { "will_lapse",
					    CELL_MONEY | CELL_OPTIONAL | CELL_SPARE } };
	struct column *next = &columns[request_text(request, "users") ? 2 : 1];

	/* Scripts count columns, so for them the newest is the last. */
	for (size_t i = 0; i < COUNT_OF(figures); i++)
		if (!parsable || !text_starts(figures[i].key, "can_spend"))
			*next++ = figures[i];
	if (parsable)
		*next = (struct column){ .key = "spendable", .cell = CELL_MONEY };
	else if (isatty(STDOUT_FILENO))
		*next = (struct column){ .key = "use", .cell = CELL_TEXT | CELL_SPARE };
	JSON_EACH (account, get_item(result, "accounts")) {
		add_rows(rows, account, get_text(account, "account"), request);
		JSON_EACH (other, request_text(request, "parsable2")
					  ? NULL
					  : get_item(account, "other_units")) {
			put_name(other, "account", parsable ? get_text(account, "account") : "");
			add_rows(rows, other, get_text(account, "account"), request);
		}
	}
	if (!parsable)
		printf(request_text(request, "at") ? "Allocations at the end of %s\n"
						   : "Service Units in %s\n",
		       get_text(result, request_text(request, "at") ? "at" : "period"));
	table_print(rows, columns, request);
	if (!parsable && (request_text(request, "account") || request_text(request, "default")))
		print_grants(json_object_array_get_idx(get_item(result, "accounts"), 0), request);
	json_object_put(rows);
}
