/* cap: limits a member's part of an account's allocation. */
#include "tools/commands/list.h"
#include "tools/commands/support/changing.h"

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct change change;
	struct target whose = change_target(request, "account");
	const char *for_all = request_text(request, "all");
	const char *cap = request_text(request, "cap");

	if (!whose.account || (for_all ? whose.user || cap : !whose.user || !cap))
		return FAIL(
			fault,
			"write: sledger cap ACCOUNT USER CAP, or: sledger cap ACCOUNT --all CAP");
	if (!change_begin(&change, site, request, fault))
		return false;
	bool done = ledger_cap(&change, whose, for_all ? for_all : cap, fault);

	if (done && change.entries.count)
		put_text(result, "previous",
			 ledger_cap_before(change.ledger, change.entries.items).text);
	return change_end(&change, done, result);
}

const struct command cap_command = {
	.name = "cap",
	.operands = "[ACCOUNT USER CAP]",
	.summary = "Limit a member's part of an account's allocation",
	.details =
		"CAP is an amount such as 2500, a percentage such as 25%, or none. It stands until "
		"it is changed.\nA job that would take the member past it waits, or is refused.",
	.flags = FLAGS(
		{ "all", 0, "CAP", "for each member who has none of their own; name no user" },
		UNIT_FLAG, CHANGE_FLAGS, FORCE_FLAG),
	.posted = true,
	.run = run,
	.print = change_print,
};
