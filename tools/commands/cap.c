/* cap: limits a member's part of an account's allocation. */
#include "tools/commands/list.h"
#include "tools/commands/support/changing.h"

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct change change;

	return change_begin(&change, site, request, fault) &&
	       change_end(&change,
			  ledger_cap(&change, change_target(request, "account"),
				     request_text(request, "cap"), fault),
			  result);
}

const struct command cap_command = {
	.name = "cap",
	.operands = "ACCOUNT USER CAP",
	.summary = "Limit a member's part of an account's allocation",
	.details =
		"CAP is an amount such as 2500, a percentage such as 25%, or none. It stands until "
		"it is changed.\nA job that would take the member past it waits, or is refused.",
	.flags = FLAGS(UNIT_FLAG, CHANGE_FLAGS, FORCE_FLAG),
	.posted = true,
	.run = run,
	.print = change_print,
};
