/* leave: takes this cluster out of a shared budget, with its books whole. */
#include "tools/clusters/membership.h"
#include "tools/commands/list.h"
#include "tools/commands/support/clusters.h"

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	if (!site->settings)
		return FAIL(fault, "%s", site->settings_fault.text);
	struct ledger *ledger = site_open_ledger(site, LEDGER_WRITE, fault);
	struct exchange exchange = site_exchange(site);
	bool has_told = false;
	bool done = ledger && membership_leave(&exchange, ledger, request_text(request, "force"),
					       &has_told, fault);

	put_flag(result, "others_know", has_told);
	add_note(result, "This cluster has left, and keeps every grant and every charge so far. "
			 "The others keep them too, so what is left can now be spent twice; lower "
			 "the grants on one side.");
	if (!has_told)
		add_note(result,
			 "The shared database was not told. On another cluster, run: sledger "
			 "release %s",
			 exchange.cluster ? exchange.cluster : "NAME");
	exchange_disconnect(&exchange);
	ledger_close(ledger);
	return done;
}

const struct command leave_command = {
	.name = "leave",
	.summary = "Take this cluster out of its shared budget, and keep the books so far",
	.flags = FLAGS({ "force", 'f', NULL, "leave although the database cannot be reached" }),
	.run = run,
};
