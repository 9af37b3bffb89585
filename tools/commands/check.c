/* check: audits the ledger and reports the controller's health. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "tools/commands/command.h"
#include "tools/site/audit.h"
#include "tools/site/snapshot.h"

/* Also the exit status, as monitoring systems take it. */
enum verdict { FINE, WARNING, FAILURE };

static const char *const verdict_names[] = { "ok", "warning", "failure" };

enum { LEAST_WEIGHT = 1000000, VIEW_STALE_S = 120 };

__attribute__((format(printf, 4, 5))) static void
report(json_object *result, enum verdict verdict, const char *subject, const char *format, ...)
{
	json_object *row = add_row(get_item(result, "checks"));
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	put_text(row, "check", subject);
	put_text(row, "status", verdict_names[verdict]);
	put_text(row, "detail", text);
	if (verdict >= get_count(result, "exit_status")) {
		put_text(result, "status", verdict_names[verdict]);
		put_count(result, "exit_status", verdict);
	}
}

static void check_settings(json_object *result, const struct site *site)
{
	if (!site->settings)
		report(result, FAILURE, "settings", "%s", site->settings_fault.text);
	else
		report(result, FINE, "settings",
		       site->settings_exist ? "%s is sound"
					    : "there is no %s, so the defaults apply",
		       site->settings_path);
}

static void check_partitions(json_object *result, const struct site *site,
			     const struct snapshot *snapshot)
{
	struct hardware *hardware = site_hardware(site, snapshot->store);

	VEC_EACH (name, snapshot->settings->tariffs.partition_names.list)
		if (hardware->partitions.count && strcmp(*name, "DEFAULT") != 0 &&
		    !hardware_partition(hardware, *name))
			report(result, WARNING, "settings",
			       "[partition %s] is not one of Slurm's partitions, so its tariff "
			       "prices no job",
			       *name);
	hardware_destroy(hardware);
}

static void check_store(json_object *result, struct store *store, bool thorough)
{
	struct fault first;
	struct stat file;
	int64_t entries;

	if (!stat(store->path, &file) && (file.st_mode & 077))
		report(result, WARNING, "ledger", "others can open %s; run: chmod 600 on it",
		       store->path);
	if (!thorough)
		return;
	store_verify(store);

	size_t wrong = audit_totals(store, &entries, &first);

	if (wrong && !store->failed)
		report(result, FAILURE, "journal", "%zu totals differ from the journal: %s", wrong,
		       first.text);
	else if (!store->failed)
		report(result, FINE, "journal", "%ld entries add up to every total", (long)entries);
}

static void check_slurm_conf(json_object *result, const struct site_facts *facts,
			     const struct policy *policy)
{
	if (policy->exhausted == EXHAUSTED_REFUSE && !facts->has_submit_plugin)
		report(result, WARNING, "slurm.conf",
		       "exhausted = refuse only holds jobs; add sledger to JobSubmitPlugins");
	if (!facts->sets_priorities) {
		report(result, FINE, "slurm.conf",
		       "PriorityType is not priority/sledger: jobs are charged, but never ordered, "
		       "demoted or held");
		return;
	}
	if (facts->fairshare_weight < LEAST_WEIGHT)
		report(result, WARNING, "slurm.conf",
		       "PriorityWeightFairshare=%ld is too coarse to order a queue; set 10000000",
		       (long)facts->fairshare_weight);
	else if (facts->other_weights > facts->fairshare_weight)
		report(result, WARNING, "slurm.conf",
		       "the other priority weights add up to %ld, and drown "
		       "PriorityWeightFairshare",
		       (long)facts->other_weights);
	if (!facts->backfill_continues)
		report(result, WARNING, "slurm.conf",
		       "each change of priorities ends a backfill pass; add bf_continue to "
		       "SchedulerParameters");
}

static void check_controller(json_object *result, const struct snapshot *snapshot)
{
	static const char *const subjects[AILMENTS] = { "settings", "store",	"books",  "segment",
							"view",	    "recovery", "charges" };
	const struct view_header *header = &snapshot->view.header;

	if (!snapshot->controller) {
		report(result, snapshot->tree_is_slurms ? WARNING : FINE, "slurmctld",
		       snapshot->tree_is_slurms
			       ? "it is not running with jobcomp/sledger on this host"
			       : "none has used this ledger yet");
		return;
	}
	if (!snapshot->live || snapshot->now - header->at > VIEW_STALE_S) {
		report(result, WARNING, "slurmctld",
		       "it is running, but has published no recent values; see its log");
		return;
	}
	report(result, FINE, "slurmctld",
	       "%lu running and %lu pending jobs; the last refresh took %.1f ms",
	       (unsigned long)header->running, (unsigned long)header->pending,
	       1000 * header->health.refresh_s);
	for (size_t i = 0; i < AILMENTS; i++)
		if (*header->health.ailments[i].text)
			report(result, i == AILS_RECOVERY || i == AILS_SETTINGS ? WARNING : FAILURE,
			       subjects[i], "%s", header->health.ailments[i].text);
	check_slurm_conf(result, &header->facts, &snapshot->settings->policy);
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct snapshot snapshot;

	put_list(result, "checks");
	check_settings(result, site);
	/* Trying out a settings file needs no ledger. */
	if (site->settings_given && !site->ledger_given && !site_has_ledger(site))
		return true;

	bool opened = snapshot_open(&snapshot, site, NULL, false, fault);

	if (opened) {
		put_text(result, "ledger", site->ledger_path);
		put_text(result, "segment", snapshot.segment);
		check_partitions(result, site, &snapshot);
		check_store(result, snapshot.store, !request_text(request, "quick"));
		check_controller(result, &snapshot);
		if (snapshot.unsaved.count)
			report(result, FINE, "segment",
			       "%zu charges wait in shared memory to be written",
			       snapshot.unsaved.count);
	}
	if (!opened || !snapshot_close(&snapshot, true, fault))
		report(result, FAILURE, "ledger", "%s", fault->text);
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
	.summary = "Audit the journal against all totals, and report health",
	.details = "Exits with 0 if all is well, 1 for a warning and 2 for a failure.",
	.flags = FLAGS({ "quick", 0, NULL, "health only; the audit reads the whole ledger" }),
	.run = run,
	.print = print,
};
