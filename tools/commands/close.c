/* close: fixes the figures of a month and all before it. */
#include "tools/commands/list.h"
#include "tools/commands/support/changing.h"

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct change change;

	return change_begin(&change, site, request, fault) &&
	       change_end(&change,
			  ledger_close_months(&change, request_text(request, "month"), fault),
			  result);
}

const struct command close_command = {
	.name = "close",
	.operands = "MONTH",
	.summary = "Fix the figures of a month, such as 2026-11, and of all before it",
	.details = "A later charge, refund or correction for a closed month counts on the day on "
		   "which it is made.\nThis cannot be undone.",
	.flags = FLAGS(CHANGE_FLAGS),
	.posted = true,
	.run = run,
	.print = change_print,
};
