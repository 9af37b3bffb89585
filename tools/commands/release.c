/* release: gives the leases of a cluster that has gone for good back to the others. */
#include "common/base/text.h"
#include "tools/clusters/membership.h"
#include "tools/commands/list.h"
#include "tools/commands/support/clusters.h"

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	if (!site->settings)
		return FAIL(fault, "%s", site->settings_fault.text);
	struct exchange exchange = site_exchange(site);
	char *cluster = text_lower(text_copy(request_text(request, "cluster")));
	json_object *rows = put_list(result, "leases");
	lease_vec leases = { 0 };
	bool done = membership_release(&exchange, cluster, request_text(request, "force"), &leases,
				       fault);

	VEC_EACH (lease, leases) {
		if (!lease->amount)
			continue;
		json_object *row = add_row(rows);

		put_text(row, "account", lease->account);
		put_name(row, "user", lease->user);
		put_money(row, "amount", lease->amount);
		put_text(row, "unit", unit_name(lease->unit));
	}
	add_note(result,
		 "%s is released, and the others may spend its leases. If it comes back, its last "
		 "charges count, and may overdraw by as much.",
		 cluster);
	leases_free(&leases);
	free(cluster);
	exchange_disconnect(&exchange);
	return done;
}

static void print(json_object *result, const struct request *request)
{
	table_print(get_item(result, "leases"),
		    COLUMNS({ "account", CELL_TEXT }, { "user", CELL_TEXT | CELL_OPTIONAL },
			    { "amount", CELL_MONEY }, { "unit", CELL_UNIT }),
		    request);
}

const struct command release_command = {
	.name = "release",
	.operands = "CLUSTER",
	.summary = "Give back the leases of a cluster that has gone for good",
	.flags = FLAGS({ "force", 'f', NULL, "release it although it has been heard from lately" }),
	.run = run,
	.print = print,
};
