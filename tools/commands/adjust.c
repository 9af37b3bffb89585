/* adjust: changes what an account has used. */
#include "tools/commands/command.h"
#include "tools/site/change.h"

static bool make(struct change *change, struct fault *fault)
{
	const char *account =
		change_account(change, request_text(change->request, "account"), fault);
	struct entry entry = change_entry(ENTRY_ADJUST, account, 0, change->snapshot.period);

	if (!account || !request_money(change->request, "su", &entry.su, fault) ||
	    !change_take_user(change, &entry, fault) || !change_is_in_one_period(change, fault))
		return false;
	change_append(change, entry);
	return true;
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	return change_run(site, request, make, NULL, result, fault);
}

const struct command adjust_command = {
	.name = "adjust",
	.operands = "ACCOUNT SU",
	.summary = "Credit an account's use, or with a negative amount debit it",
	.details =
		"It changes what is used in the period, and the wallets now. The allocation stays.",
	.flags = FLAGS({ "user", 'u', "USER", "whose use in the account" }, PERIOD_FLAG,
		       REASON_FLAG, FORCE_FLAG),
	.run = run,
	.print = change_print,
};
