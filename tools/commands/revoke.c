/* revoke: takes grants, refunds, adjustments or charges back, as if they had never been made. */
#include "tools/commands/list.h"
#include "tools/commands/support/changing.h"

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct change change;
	const char *text = request_text(request, "id");
	bool is_batch = *text == 'b' || *text == 'B';
	int64_t id;

	if (!parse_count(text + is_batch, &id))
		return FAIL_IN(
			fault, "id",
			"\"%s\" is not an id; write an entry's, such as 12, or a batch's, such "
			"as b12",
			text);
	return change_begin(&change, site, request, fault) &&
	       change_end(&change, ledger_revoke(&change, id, is_batch, fault), result);
}

const struct command revoke_command = {
	.name = "revoke",
	.operands = "ID",
	.summary = "Take back a grant, refund, adjustment or item, or a batch of them",
	.details =
		"An entry's id is a number, as statement shows it. All that one command made is a "
		"batch, whose\nid is b and the id of its first entry. So is what reconcile --fix "
		"or "
		"reprice has done.",
	.flags = FLAGS(CHANGE_FLAGS),
	.posted = true,
	.run = run,
	.print = change_print,
};
