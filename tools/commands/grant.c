/* grant: adds to an account's allocation, or to many from a file. */
#include "tools/commands/list.h"
#include "tools/commands/support/changing.h"
#include "tools/input/grants.h"

static bool read_options(const struct request *request, struct grant_order *order,
			 struct fault *fault)
{
	*order = (struct grant_order){ .account = request_text(request, "account"),
				       .unit = request_text(request, "unit"),
				       .period = request_text(request, "period") };
	bool has_file = request_text(request, "file");
	bool has_amount = request_text(request, "su");

	if (has_file ? order->account || has_amount : !order->account || !has_amount)
		return FAIL(fault,
			    "write: sledger grant ACCOUNT SU, or: sledger grant --file FILE");
	return request_money(request, "su", &order->amount, fault) &&
	       request_day(request, "from", &order->first_day, fault) &&
	       request_last_day(request, "until", &order->last_day, fault) &&
	       grant_take_recurrence(request_text(request, "every"), request_text(request, "ahead"),
				     request_text(request, "carry"), order, fault);
}

static bool grant_from_file(struct change *change, const struct request *request,
			    const struct grant_order *options, struct fault *fault)
{
	struct sheet_source source;
	struct grant_file file = { 0 };
	struct unit_list units;
	char *text = change_file(request, &source, fault);
	bool done = text && change_units(change, &units, fault) &&
		    grants_read(source, &units, options, &file, fault) &&
		    ledger_grant(change,
				 (struct grant_orders){ .items = file.orders.items,
							.count = file.orders.count,
							.file = file.sheet.name },
				 fault);

	grants_free(&file);
	free(text);
	return done;
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct change change;
	struct grant_order order;

	if (!read_options(request, &order, fault) || !change_begin(&change, site, request, fault))
		return false;
	if (request_text(request, "file"))
		return change_end(&change, grant_from_file(&change, request, &order, fault),
				  result);
	/* The key is then the grant's, which outlasts this one change. */
	if (change.amend) {
		order.key = change.key;
		change.key = NULL;
	}
	struct grant_orders orders = { .items = &order, .count = 1 };

	return change_end(&change, ledger_grant(&change, orders, fault), result);
}

const struct command grant_command = {
	.name = "grant",
	.operands = "[ACCOUNT SU]",
	.summary = "Add to an account's allocation",
	.details =
		"A grant is for the current period, unless you give another or its own dates. A "
		"year is split evenly\n"
		"over its periods. A negative amount lowers the grants that end on the same day.\n"
		"A file has the columns account and amount, and may have period, from, until, "
		"every, unit,\n"
		"key, reason and one for each unit. All of it is granted, or none.",
	.flags = FLAGS(
		PERIOD_FLAG, { "from", 0, "DATE", "its first day; today otherwise" },
		{ "until", 0, "DATE", "its last day, or \"none\"" },
		{ "every", 0, "STEP", "the amount again each month, quarter, half or year" },
		{ "carry", 0, "COUNT", "each stays valid for so many more of those" },
		{ "ahead", 0, "COUNT", "each is valid so many of those early" }, UNIT_FLAG,
		{ "file", 0, "FILE", "many grants, from a spreadsheet's CSV" }, FILE_FLAGS,
		{ "again", 0, NULL, "even a row that has been granted, or a key that was revoked" },
		{ "amend", 0, NULL, "a grant whose key is known gets this amount and these dates" },
		CHANGE_FLAGS, FORCE_FLAG, FILE_TEXT_FLAG),
	.posted = true,
	.run = run,
	.print = change_print,
};
