/* amend: changes a grant's amount or dates in one step. */
#include "tools/commands/list.h"
#include "tools/commands/support/changing.h"

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct change change;
	struct amendment amendment = { .has_amount = request_text(request, "amount") };

	if (!request_count(request, "id", &amendment.id, fault) ||
	    !request_money(request, "amount", &amendment.amount, fault) ||
	    !request_day(request, "from", &amendment.first_day, fault) ||
	    !request_last_day(request, "until", &amendment.last_day, fault))
		return false;
	if (!amendment.has_amount && !amendment.first_day && !amendment.last_day)
		return FAIL(fault, "give --amount, --from or --until");
	return change_begin(&change, site, request, fault) &&
	       change_end(&change, ledger_amend(&change, amendment, fault), result);
}

const struct command amend_command = {
	.name = "amend",
	.operands = "ID",
	.summary = "Change a grant's amount or dates",
	.details = "The grant keeps its id and what has been used of it, and closed months stay as "
		   "they "
		   "were.\nTo amend grants by their keys, use grant --amend.",
	.flags = FLAGS({ "amount", 0, "SU", "its whole new amount" },
		       { "from", 0, "DATE", "its new first day" },
		       { "until", 0, "DATE", "its new last day, or \"none\"" }, CHANGE_FLAGS),
	.posted = true,
	.run = run,
	.print = change_print,
};
