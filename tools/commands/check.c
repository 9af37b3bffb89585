/* check: audits the ledger and reports the controller's health. */
#include <string.h>
#include <sys/stat.h>

#include "common/base/text.h"
#include "common/ledger/catalog.h"
#include "common/ledger/spare.h"
#include "common/ledger/totals.h"
#include "tools/commands/list.h"
#include "tools/commands/report/new_limits.h"
#include "tools/commands/support/advice.h"
#include "tools/commands/support/clusters.h"
#include "tools/commands/support/reading.h"
#include "tools/finance/reservation_check.h"
#include "tools/finance/seal_check.h"
#include "tools/watch/watch_check.h"

static void check_settings(json_object *result, const struct site *site)
{
	if (!site->settings)
		advice_report(result, FAILURE, "settings", "%s", site->settings_fault.text);
	else if (site->settings->withdrawn)
		advice_report(result, WARNING, "settings", "%s", site->settings->withdrawn);
	else
		advice_report(result, FINE, "settings",
			      site->settings_exist ? "%s is sound"
						   : "there is no %s, so the defaults apply",
			      site->settings_path);
}

/* Of a running controller's configuration if there is one, and otherwise of slurm.conf. */
static void check_configuration(json_object *result, const struct site *site,
				const struct snapshot *snapshot)
{
	bool live = snapshot && snapshot->live;
	const struct settings *settings = snapshot ? snapshot->settings : site->settings;
	struct prices prices = site_prices(
		site, snapshot && (live || !site->knows_slurm) ? snapshot->ledger : NULL, settings);

	advise_on_tariffs(result, &prices);
	if (live || (site->knows_slurm && prices.hardware->partitions.count))
		advise_on_slurm(result, &prices,
				live ? &snapshot->view.header.facts : &site->slurm.facts);
	prices_free(&prices);
}

static void check_store(json_object *result, struct ledger *ledger, bool thorough)
{
	struct fault first;
	struct stat file;
	int64_t entries;

	if (!stat(ledger_path(ledger), &file) && (file.st_mode & 077))
		advice_report(result, WARNING, "ledger", "others can open %s; run: chmod 600 on it",
			      ledger_path(ledger));
	if (!catalog_check_prices(ledger, &first))
		advice_report(result, FAILURE, "prices", "%s", first.text);
	if (!spare_check(ledger, &first))
		advice_report(result, WARNING, "restore", "%s", first.text);
	if (!thorough)
		return;
	ledger_verify(ledger);

	size_t wrong = totals_audit(ledger, &entries, &first);

	if (wrong && ledger_condition(ledger) == LEDGER_SOUND)
		advice_report(result, FAILURE, "journal", "%s", first.text);
	else if (ledger_condition(ledger) == LEDGER_SOUND)
		advice_report(result, FINE, "journal", "%ld entries add up to every total",
			      (long)entries);
}

/* Of the last row: since when it has been so, if that is known. */
static void put_since(json_object *result, time_t since)
{
	json_object *checks = get_item(result, "checks");

	put_time(json_object_array_get_idx(checks, json_object_array_length(checks) - 1), "since",
		 since);
}

static void check_controller(json_object *result, const struct snapshot *snapshot)
{
	static const char *const subjects[HEALTH_ISSUES] = { "settings", "store",  "books",
							     "segment",	 "view",   "recovery",
							     "charges",	 "writer", "refresher" };
	const struct view_header *header = &snapshot->view.header;

	if (!snapshot->controller && !catalog_has_tree(snapshot->ledger)) {
		advice_report(result, FINE, "slurmctld", "no slurmctld has used this ledger yet");
		return;
	}
	if (!snapshot->controller) {
		advice_report(result, WARNING, "slurmctld",
			      "slurmctld is not running with jobcomp/sledger on this host");
		put_since(result, header->at);
		return;
	}
	if (!snapshot->live) {
		advice_report(
			result, WARNING, "slurmctld",
			"slurmctld is running, but has published no recent values; see its log");
		put_since(result, header->at);
		return;
	}
	advice_report(
		result, FINE, "slurmctld",
		"slurmctld has %lu running and %lu pending jobs; the last refresh took %.1f ms",
		(unsigned long)header->running, (unsigned long)header->pending,
		1000 * header->health.refresh_s);
	for (size_t i = 0; i < HEALTH_ISSUES; i++)
		if (*header->health.issues[i].text)
			advice_report(result,
				      i == ISSUE_LOST_RUNS || i == ISSUE_SETTINGS ? WARNING
										  : FAILURE,
				      subjects[i], "%s", header->health.issues[i].text);
}

/* The site's page makes the quick checks at each visit, and they seldom need the tree. */
static bool open_snapshot(struct snapshot *snapshot, const struct site *site, bool is_quick,
			  struct fault *fault)
{
	if (!snapshot_open(snapshot, site, (struct extent){ .without_tree = is_quick }, fault))
		return false;
	if (!is_quick || !new_limits_are_checked(snapshot))
		return true;
	return snapshot_close(snapshot, true, fault) &&
	       snapshot_open(snapshot, site, WHOLE_SITE, fault);
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct snapshot snapshot;

	put_list(result, "checks");
	check_settings(result, site);
	if (site->settings && !site_has_ledger(site))
		check_configuration(result, site, NULL);
	/* Trying out a settings file needs no ledger. */
	if (site->settings_given && !site->ledger_given && !site_has_ledger(site))
		return true;

	bool opened = open_snapshot(&snapshot, site, request_text(request, "quick"), fault);

	if (opened) {
		put_text(result, "ledger", site->ledger_path);
		put_text(result, "segment", snapshot.segment);
		check_configuration(result, site, &snapshot);
		check_store(result, snapshot.ledger, !request_text(request, "quick"));
		seals_check(result, snapshot.ledger, request_text(request, "seal"),
			    !request_text(request, "quick"));
		if (!request_text(request, "quick"))
			reservations_check(result, site, &snapshot);
		if (!watch_check(result, site, &snapshot))
			check_controller(result, &snapshot);
		if (!request_text(request, "quick"))
			watch_check_budgets(result, site, &snapshot);
		check_new_limits(result, &snapshot);
		clusters_check(result, site, &snapshot);
		if (snapshot.unsaved.count)
			advice_report(result, FINE, "segment",
				      "%zu charges wait in shared memory to be written",
				      snapshot.unsaved.count);
	}
	if (!opened || !snapshot_close(&snapshot, true, fault))
		advice_report(result, FAILURE, "ledger", "%s", fault->text);
	if (!request->remote)
		clusters_check_database(result, site);
	return true;
}

static void print(json_object *result, const struct request *request)
{
	table_print(
		get_item(result, "checks"),
		COLUMNS({ "check", CELL_TEXT }, { "status", CELL_TEXT }, { "detail", CELL_TEXT }),
		request);
}

const struct command check_command = {
	.name = "check",
	.summary = "Audit the ledger, and report health and doubtful settings",
	.details = "Exits with 0 if all is well, 1 for a warning and 2 for a failure.",
	.flags = FLAGS({ "quick", 0, NULL, "health only; the audit reads the whole ledger" },
		       { "seal", 0, "HEX",
			 "say whether the entries still give this seal, which close printed" }),
	.run = run,
	.print = print,
};
