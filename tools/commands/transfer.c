/* transfer: moves allocation between accounts. */
#include <string.h>

#include "common/base/text.h"
#include "tools/commands/command.h"
#include "tools/site/change.h"

static void append(struct change *change, const char *account, micro_su su, const char *direction,
		   const char *other)
{
	const char *reason = request_text(change->request, "reason");
	struct entry entry = change_entry(ENTRY_TRANSFER, account, su, change->snapshot.period);
	char *text = text_format("%s %s%s%s", direction, other, reason ? ": " : "",
				 reason ? reason : "");

	entry.names[REASON] = text;
	change_append(change, entry);
	free(text);
}

static bool make(struct change *change, struct fault *fault)
{
	const char *from = change_account(change, request_text(change->request, "from"), fault);
	const char *to =
		from ? change_account(change, request_text(change->request, "to"), fault) : NULL;
	struct period period = change->snapshot.period;
	micro_su su = 0;

	if (!to || !request_money(change->request, "su", &su, fault) ||
	    !change_is_in_one_period(change, fault))
		return false;
	if (su <= 0 || !strcmp(from, to))
		return FAIL(fault, "a transfer needs two accounts and an amount above zero");

	struct balance balance = change_balance(change, from, period);

	if (!balance.limited)
		return FAIL(fault, "%s has no allocation in %s", from,
			    period_text(period.month, period.months).text);
	micro_su most = LESSER(balance_available(&balance), balance.allocation);

	if (su > most)
		return FAIL(fault, "%s has only %s SU available in %s", from, money_text(most).text,
			    period_text(period.month, period.months).text);
	if (!change_balance(change, to, period).limited)
		add_note(change->result, "%s had no allocation, and is now limited to this one.",
			 to);
	append(change, from, -su, "to", to);
	append(change, to, su, "from", from);
	return true;
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	return change_run(site, request, make, NULL, result, fault);
}

const struct command transfer_command = {
	.name = "transfer",
	.operands = "FROM TO SU",
	.summary = "Move available allocation from one account to another",
	.flags = FLAGS(PERIOD_FLAG, REASON_FLAG, FORCE_FLAG),
	.run = run,
	.print = change_print,
};
