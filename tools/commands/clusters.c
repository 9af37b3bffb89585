/* clusters: who shares the budget, and how old our knowledge of each is. */
#include "tools/commands/support/clusters.h"
#include "tools/commands/list.h"
#include "tools/commands/support/reading.h"

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct snapshot snapshot;

	(void)request;
	if (!snapshot_open(&snapshot, site, (struct extent){ .without_tree = true }, fault))
		return false;
	char *last_fault = sharing_load_fault(snapshot.ledger);

	put_name(result, "cluster", snapshot.cluster ? snapshot.cluster : "");
	put_flag(result, "shared", snapshot.state.is_shared);
	put_time(result, "exchanged_at", sharing_load_state(snapshot.ledger).exchanged_at);
	put_list(result, "clusters");
	clusters_describe(&snapshot, result);
	json_object_object_del(result, "notes");
	if (!snapshot.state.is_shared)
		add_note(result, "This cluster shares no budget.");
	if (*last_fault)
		add_note(result, "The exchange with the shared database waits; an administrator "
				 "should run sledger check.");
	free(last_fault);
	return snapshot_close(&snapshot, true, fault);
}

static void print(json_object *result, const struct request *request)
{
	if (json_object_array_length(get_item(result, "clusters")) || table_is_parsable(request))
		table_print(get_item(result, "clusters"),
			    COLUMNS({ "cluster", CELL_TEXT }, { "state", CELL_TEXT },
				    { "heard_at", CELL_TIME }, { "age_s=age", CELL_DURATION }),
			    request);
	else if (json_object_get_boolean(get_item(result, "shared")))
		puts("No other cluster shares this budget yet.");
}

const struct command clusters_command = {
	.name = "clusters",
	.summary = "List the other clusters of a shared budget, and when each was last heard from",
	.flags = NO_FLAGS,
	.served = true,
	.run = run,
	.print = print,
};
