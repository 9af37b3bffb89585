/* close: fixes the figures of a month and all before it, and seals them. */
#include "common/ledger/closing.h"
#include "tools/commands/list.h"
#include "tools/commands/support/changing.h"
#include "tools/finance/reservation_charging.h"
#include "tools/watch/round.h"

static bool make_last_charges(const void *context, struct fault *fault)
{
	const struct site *site = context;

	if (site->server->watches && !watch_round(site, fault))
		return false;
	return reservations_charge(site, (struct reservation_round){ 0 }, fault);
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct closing_order order = { .period = request_text(request, "month"),
				       .prepare = make_last_charges,
				       .context = site };
	struct change change;
	struct seal seal;

	if (!change_begin(&change, site, request, fault) ||
	    !change_end(&change, ledger_close_and_seal(&change, order, &seal, fault), result))
		return false;
	put_name(result, "seal", seal.hex);
	return true;
}

static void print(json_object *result, const struct request *request)
{
	const char *seal = get_text(result, "seal");
	FILE *out = stdout;

	if (table_is_parsable(request) || !*seal) {
		change_print(result, request);
		out = stderr;
	}
	if (*seal)
		fprintf(out,
			"The books are closed. Keep this seal where this host's administrators "
			"cannot change it:\n%s\n",
			seal);
}

const struct command close_command = {
	.name = "close",
	.operands = "MONTH",
	.summary = "Fix the figures of a month, such as 2026-11, and of all before it",
	.details = "The month keeps its prices, and what running jobs have used in it. A later "
		   "charge, refund or\ncorrection for it counts in an open month. This cannot be "
		   "undone. It prints a seal, by which\ncheck --seal can tell later that no entry "
		   "has been changed.",
	.flags = FLAGS(CHANGE_FLAGS),
	.posted = true,
	.run = run,
	.print = print,
};
