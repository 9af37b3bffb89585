/* charge: charges an account for an item such as storage, or many from a file. */
#include "tools/commands/list.h"
#include "tools/commands/support/changing.h"
#include "tools/finance/item_file.h"

static bool read_options(const struct request *request, struct item_order *order,
			 struct fault *fault)
{
	bool has_quantity = request_text(request, "quantity");

	*order = (struct item_order){ .account = request_text(request, "account"),
				      .item = request_text(request, "item"),
				      .user = request_text(request, "user"),
				      .period = request_text(request, "period") };
	if (request_text(request, "file") ? order->account || has_quantity
					  : !order->account || !has_quantity || !order->item)
		return FAIL(fault,
			    "write: sledger charge ACCOUNT QUANTITY --item NAME, or: sledger "
			    "charge --file FILE");
	return request_money(request, "quantity", &order->quantity, fault) &&
	       request_day(request, "from", &order->first_day, fault) &&
	       request_day(request, "until", &order->last_day, fault);
}

static bool charge_from_file(struct change *change, const struct request *request,
			     const struct item_order *options, struct fault *fault)
{
	struct sheet_source source;
	struct item_file file = { 0 };
	char *text = change_file(request, &source, fault);
	bool done = text && item_file_read(source, options, &file, fault) &&
		    ledger_charge_items(change,
					(struct item_orders){ .items = file.orders.items,
							      .count = file.orders.count,
							      .file = file.sheet.name },
					fault);

	item_file_free(&file);
	free(text);
	return done;
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct change change;
	struct item_order order;
	bool done;

	if (!read_options(request, &order, fault) || !change_begin(&change, site, request, fault))
		return false;
	if (request_text(request, "file"))
		done = charge_from_file(&change, request, &order, fault);
	else
		done = ledger_charge_items(
			&change, (struct item_orders){ .items = &order, .count = 1 }, fault);
	return change_end(&change, done, result);
}

static void print(json_object *result, const struct request *request)
{
	table_print(get_item(result, "entries"),
		    COLUMNS({ "account", CELL_TEXT }, { "user", CELL_TEXT | CELL_OPTIONAL },
			    { "item", CELL_TEXT }, { "quantity", CELL_MONEY },
			    { "measure", CELL_TEXT | CELL_OPTIONAL }, { "from", CELL_TEXT },
			    { "until", CELL_TEXT }, { "su", CELL_MONEY }, { "unit", CELL_UNIT },
			    { "reason", CELL_TEXT | CELL_OPTIONAL }, { "id", CELL_NUMBER },
			    { "batch", CELL_TEXT }),
		    request);
	change_print_effects(result, request);
}

const struct command charge_command = {
	.name = "charge",
	.operands = "[ACCOUNT QUANTITY]",
	.summary = "Charge an account for storage, a licence or another item",
	.details = "sledger.conf has each item's rate. A charge draws on grants as a run does, and "
		   "leaves wallets alone.\nA file has the columns account and quantity, and may "
		   "have item, user, from, until, period, key\nand reason. All of it is charged, "
		   "or none, and a row that was charged before adds nothing.",
	.flags = FLAGS({ "item", 0, "NAME", "as in an [item NAME] section" },
		       { "from", 0, "DATE", "its first day; today otherwise" },
		       { "until", 0, "DATE", "its last day; the first otherwise" },
		       { "period", 0, "PERIOD", "all the days of one, such as 2026-11" },
		       { "user", 'u', "USER", "whose use in the account" },
		       { "file", 0, "FILE", "many charges, from a spreadsheet's CSV" }, FILE_FLAGS,
		       { "again", 0, NULL, "even if those rows were charged, or that key revoked" },
		       CHANGE_FLAGS, FORCE_FLAG, FILE_TEXT_FLAG),
	.posted = true,
	.run = run,
	.print = print,
};
