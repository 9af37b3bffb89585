/* adjust: changes what an account has used. */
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
			  ledger_adjust(&change, change_target(request, "account"), amount, fault),
			  result);
}

const struct command adjust_command = {
	.name = "adjust",
	.operands = "ACCOUNT SU",
	.summary = "Credit an account's use, or with a negative amount debit it",
	.details =
		"It changes what is used in the period, and the wallets now. The allocation stays.",
	.flags = FLAGS({ "user", 'u', "USER", "whose use in the account" }, PERIOD_FLAG, UNIT_FLAG,
		       CHANGE_FLAGS, FORCE_FLAG),
	.posted = true,
	.run = run,
	.print = change_print,
};
