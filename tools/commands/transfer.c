/* transfer: moves allocation between accounts. */
#include "tools/commands/list.h"
#include "tools/commands/support/changing.h"

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct change change;
	micro_su amount = 0;

	return request_money(request, "su", &amount, fault) &&
	       change_begin(&change, site, request, fault) &&
	       change_end(&change,
			  ledger_transfer(&change, change_target(request, "from"),
					  request_text(request, "to"), amount, fault),
			  result);
}

const struct command transfer_command = {
	.name = "transfer",
	.operands = "FROM TO SU",
	.summary = "Move available allocation from one account to another",
	.details = "The amount keeps its last day. Between an account and one under it, only the "
		   "lower one's\nceiling moves, since its use counts toward the other anyway.",
	.flags = FLAGS(PERIOD_FLAG, UNIT_FLAG, CHANGE_FLAGS, FORCE_FLAG),
	.posted = true,
	.run = run,
	.print = change_print,
};
