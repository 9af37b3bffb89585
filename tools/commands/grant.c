/* grant: adds to an account's allocation, or to many from a file. */
#include <strings.h>

#include "tools/commands/list.h"
#include "tools/commands/support/changing.h"
#include "tools/input/grants.h"

static bool read_recurrence(const struct request *request, struct grant_order *order,
			    struct fault *fault)
{
	static const char *const names[] = {
		[1] = "month", [3] = "quarter", [6] = "half", [12] = "year"
	};
	const char *every = request_text(request, "every");
	int64_t ahead = 0;
	int64_t carried = 0;

	for (int months = 1; every && months <= 12; months++)
		if (names[months] && !strcasecmp(every, names[months]))
			order->every_months = months;
	if (every && !order->every_months)
		return FAIL(fault, "every cannot be \"%s\"; write month, quarter, half or year",
			    every);
	if (!request_count(request, "ahead", &ahead, fault) ||
	    !request_count(request, "carry", &carried, fault))
		return false;
	order->ahead = (int)LESSER(ahead, CALENDAR_MONTHS);
	order->carried = (int)LESSER(carried, CALENDAR_MONTHS);
	return every || !(ahead || carried) || FAIL(fault, "--ahead and --carry go with --every");
}

/* The options fill in what a row of the file leaves empty. */
static void complete(struct grant_order *row, const struct grant_order *options)
{
	if (!*row->period && !row->first_day && !row->last_day) {
		row->period = options->period ? options->period : "";
		row->first_day = options->first_day;
		row->last_day = options->last_day;
	}
	row->unit = *row->unit ? row->unit : options->unit;
	row->every_months = options->every_months;
	row->ahead = options->ahead;
	row->carried = options->carried;
}

/* Through sledgerd, the file is only a name, and its text comes with the request. */
static bool read_file(const struct request *request, grant_vec *rows, struct fault *fault)
{
	const char *name = request_text(request, "file");
	const char *text = request_text(request, "file-text");
	struct input *input = request->remote ? input_from_text(text ? text : "", name, fault)
					      : input_open(name, fault);
	bool done = input && grants_read(input, rows, fault);

	input_close(input);
	return done;
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct change change;
	const char *file = request_text(request, "file");
	struct grant_order one = { request_text(request, "account"), request_text(request, "unit"),
				   request_text(request, "period"), .line = 0 };
	grant_vec rows = { 0 };

	if (file ? one.account != NULL : !one.account || !request_text(request, "su"))
		return FAIL(fault,
			    "write: sledger grant ACCOUNT SU, or: sledger grant --file FILE");
	bool done = request_money(request, "su", &one.amount, fault) &&
		    request_day(request, "from", &one.first_day, fault) &&
		    request_day(request, "until", &one.last_day, fault) &&
		    read_recurrence(request, &one, fault) &&
		    (!file || read_file(request, &rows, fault));
	struct grant_order *orders =
		memory_copy(file ? rows.items : &one, file ? rows.count : 1, sizeof(one));

	for (size_t i = 0; i < rows.count; i++)
		complete(&orders[i], &one);
	done = done && change_begin(&change, site, request, fault) &&
	       change_end(&change,
			  ledger_grant(&change,
				       (struct grant_orders){ orders, file ? rows.count : 1, file },
				       fault),
			  result);
	free(orders);
	grants_free(&rows);
	return done;
}

const struct command grant_command = {
	.name = "grant",
	.operands = "[ACCOUNT SU]",
	.summary = "Add to an account's allocation",
	.details =
		"A grant is for the current period, unless you give another or its own dates. A "
		"year is split evenly\n"
		"over its periods. A negative amount lowers the grants that end on the same day.\n"
		"A file has the columns account and su, and may have period, from, until, unit, "
		"key and reason.\nAll of it is granted, or none.",
	.flags = FLAGS(
		PERIOD_FLAG, { "from", 0, "DATE", "its first day; today otherwise" },
		{ "until", 0, "DATE", "its last day" },
		{ "every", 0, "STEP", "the amount again each month, quarter, half or year" },
		{ "carry", 0, "COUNT", "each stays valid for so many more of those" },
		{ "ahead", 0, "COUNT", "each is valid so many of those early" }, UNIT_FLAG,
		{ "file", 0, "FILE", "many grants, from a spreadsheet's CSV" },
		{ "again", 0, NULL, "even if that file has been applied, or that key revoked" },
		CHANGE_FLAGS, FORCE_FLAG, { "file-text", 0, "TEXT", NULL }),
	.posted = true,
	.run = run,
	.print = change_print,
};
