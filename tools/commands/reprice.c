/* reprice: corrects past charges to the tariffs that sledger.conf now gives for their time. */
#include "common/ledger/repricing.h"
#include "tools/commands/list.h"
#include "tools/commands/support/changing.h"
#include "tools/slurm/sacct/history.h"

static void put_outcome(json_object *result, const struct reprice_outcome *outcome)
{
	json_object *rows = put_list(result, "accounts");

	put_count(result, "runs", outcome->runs);
	put_count(result, "changed", outcome->changed);
	put_count(result, "lacking_detail", outcome->unpriced);
	VEC_EACH (each, outcome->accounts) {
		json_object *row = add_row(rows);

		put_text(row, "account", each->account);
		put_count(row, "runs", each->runs);
		put_money(row, "su", each->added);
		put_text(row, "unit", unit_name(each->unit));
	}
	add_note(result, "%ld of %ld runs have another price.", (long)outcome->changed,
		 (long)outcome->runs);
	if (outcome->unpriced)
		add_note(result, "%ld runs are left as they are; the first because %s.",
			 (long)outcome->unpriced, outcome->first_unpriced.text);
}

static bool reprice(struct change *change, const struct site *site, time_t start, time_t end,
		    json_object *result, struct fault *fault)
{
	struct reprice_outcome outcome = { 0 };
	struct prices prices;
	struct past past;
	struct reprice_order order = {
		.prices = &prices, .past = &past, .start = start, .end = end
	};

	/* Slurm's weights and factors stay those of each run's own time. */
	ledger_begin(change->ledger, LEDGER_READ);
	history_prices(site, change->ledger, site->settings, &prices, &past);
	prices_replace_settings(&prices, site->settings);
	bool done = ledger_end(change->ledger, fault);

	change->settings.is_chosen = true;
	done = done && ledger_reprice_runs(change, order, &outcome, fault);
	put_outcome(result, &outcome);
	reprice_outcome_free(&outcome);
	past_free(&past);
	prices_free(&prices);
	return done;
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct change change;
	time_t start = 0;
	time_t end = 0;

	if (!site->settings)
		return FAIL(fault, "%s", site->settings_fault.text);
	if (!request_time(request, "start", &start, fault) ||
	    !request_time(request, "end", &end, fault))
		return false;
	if (!start || start >= end)
		return FAIL(fault, "give the range with -S and a later -E");
	return change_begin(&change, site, request, fault) &&
	       change_end(&change, reprice(&change, site, start, end, result, fault), result);
}

static void print(json_object *result, const struct request *request)
{
	table_print(get_item(result, "accounts"),
		    COLUMNS({ "account", CELL_TEXT }, { "runs", CELL_NUMBER }, { "su", CELL_MONEY },
			    { "unit", CELL_UNIT }),
		    request);
	change_print_effects(result, request);
}

const struct command reprice_command = {
	.name = "reprice",
	.summary = "Correct past charges to the tariffs that sledger.conf now gives for their time",
	.details = "Each run that differs gets an adjustment. SU is what that adds to the "
		   "account's use.\nA run that has been refunded stays free. Both --start and "
		   "--end are needed.",
	.flags = FLAGS({ "start", 'S', "TIME", "runs that ended from this time" },
		       { "end", 'E', "TIME", "until just before this time" }, CHANGE_FLAGS),
	.run = run,
	.print = print,
};
