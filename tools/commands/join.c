/* join: brings a ledger that has grants of its own into a shared budget. */
#include "tools/clusters/membership.h"
#include "tools/commands/list.h"
#include "tools/commands/support/clusters.h"
#include "tools/commands/support/entry_row.h"

static void put_outcome(json_object *result, const struct joining *joining)
{
	json_object *grants = put_list(result, "grants");
	json_object *clusters = put_list(result, "clusters");
	size_t alike = 0;

	for (size_t i = 0; i < joining->grants.count; i++) {
		json_object *row = add_row(grants);

		entry_row_fill(&joining->grants.items[i], 0, row);
		json_object_object_del(row, "global_id");
		put_flag(row, "on_both_sides", joining->are_alike.items[i]);
		put_text(row, "outcome",
			 joining->are_alike.items[i] && !joining->adds ? "counted once" : "added");
		alike += joining->are_alike.items[i];
	}
	VEC_EACH (name, joining->clusters.list)
		put_text(add_row(clusters), "cluster", *name);
	put_flag(result, "dry_run", joining->dry_run);
	add_note(result,
		 "This ledger's %ld entries go to the shared budget, and its %ld, of which %ld are "
		 "grants, come here. Every grant is then valid on every cluster, and all use "
		 "counts against it.",
		 (long)joining->own_entries, (long)joining->shared_entries,
		 (long)joining->shared_grants);
	if (alike)
		add_note(result,
			 joining->adds ? "%zu grants are on both sides, and count twice."
				       : "%zu grants are on both sides, with the same account, "
					 "amount and dates. Ours are revoked, so that each counts "
					 "once. If each cluster had its own, pass --add.",
			 alike);
	VEC_EACH (difference, joining->differences.list)
		add_note(result, "The settings must agree: %s.", *difference);
	if (joining->dry_run)
		add_note(result, "This was a dry run: nothing is changed.");
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	if (!site->settings)
		return FAIL(fault, "%s", site->settings_fault.text);
	struct ledger *ledger = site_open_ledger(site, LEDGER_WRITE, fault);
	struct exchange exchange = site_exchange(site);
	char *author = request_author();
	struct joining joining = { author, request_text(request, "dry-run"),
				   request_text(request, "add"),
				   .force = request_text(request, "force") };
	bool done = ledger && membership_join(&exchange, ledger, &joining, fault);

	if (done)
		put_outcome(result, &joining);
	entries_release(&joining.grants);
	free(joining.are_alike.items);
	names_free(&joining.clusters);
	names_free(&joining.differences);
	free(author);
	exchange_disconnect(&exchange);
	ledger_close(ledger);
	return done;
}

static void print(json_object *result, const struct request *request)
{
	table_print(get_item(result, "grants"),
		    COLUMNS({ "id", CELL_NUMBER }, { "account", CELL_TEXT }, { "su", CELL_MONEY },
			    { "unit", CELL_UNIT }, { "period", CELL_TEXT | CELL_OPTIONAL },
			    { "from", CELL_TEXT | CELL_OPTIONAL },
			    { "until", CELL_TEXT | CELL_OPTIONAL }, { "outcome", CELL_TEXT }),
		    request);
}

const struct command join_command = {
	.name = "join",
	.summary = "Bring this ledger's grants and use into the budget that [shared] names",
	.details = "A ledger with no grants needs no command: sledgerd joins by its settings.",
	.flags = FLAGS({ "dry-run", 'n', NULL,
			 "change nothing, and show what would become of each grant" },
		       { "add", 0, NULL, "count a grant that both sides have twice" },
		       { "force", 'f', NULL, "join although some setting differs" }),
	.run = run,
	.print = print,
};
