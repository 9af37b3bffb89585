/* revoke: takes grants back, as if they had never been made. */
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
		return FAIL(fault,
			    "\"%s\" is not an id; write a grant's, such as 12, or a batch's, such "
			    "as b12",
			    text);
	return change_begin(&change, site, request, fault) &&
	       change_end(&change, ledger_revoke(&change, id, is_batch, fault), result);
}

const struct command revoke_command = {
	.name = "revoke",
	.operands = "ID",
	.summary = "Take back a grant or a batch of grants, as if never made",
	.details =
		"A grant's id is a number, as balance and statement show it. All that one command "
		"or file granted\nis a batch, whose id is b and the id of its first grant.",
	.flags = FLAGS(CHANGE_FLAGS),
	.posted = true,
	.run = run,
	.print = change_print,
};
