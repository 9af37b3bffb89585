/* import: charges the runs in a site's sacct history. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/job_name.h"
#include "common/base/moment.h"
#include "common/base/text.h"
#include "common/ledger/catalog.h"
#include "common/ledger/journal.h"
#include "common/ledger/staging.h"
#include "tools/commands/list.h"
#include "tools/slurm/sacct/history.h"

enum { LISTED_MAX = 100 };

struct import {
	const struct site *site;
	bool dry, zone_given, from_file;
	time_t first_served;
	int64_t in_future;
	char *author;
	enum unpriced unpriced;
	struct ledger *ledger; /* the site's; may be NULL in a dry run */
	struct prices prices;
	struct past past;
	struct tree *tree;
	struct staging staging;

	int64_t runs, duplicates, unfinished, never_ran, by_cpus, without_account;
	int64_t unpriced_runs;
	struct fault first_unpriced;
	micro_su su, refunded;
	struct names unknown_accounts, other_clusters, runaways;
};

static void list(struct names *names, const char *name)
{
	if (names->list.count < LISTED_MAX)
		names_add(names, name);
}

/* An export from another time zone has the controller's runs again, at other times. */
static void refuse_shifted_run(const struct import *import, const struct entry *charge)
{
	if (import->zone_given || !import->first_served ||
	    charge->ended < import->first_served - DAY ||
	    !journal_has_shifted_run(import->ledger, charge))
		return;
	ledger_refuse(
		import->staging.ledger,
		"slurmctld has charged job %ld for as long a run at another hour, so the file "
		"seems to be from another time zone; name its zone with --timezone",
		(long)charge->job_id);
}

static void count(const struct entry *charge, bool is_new, void *context)
{
	struct import *import = context;

	import->duplicates += !is_new;
	if (!is_new)
		return;
	refuse_shifted_run(import, charge);
	import->in_future += charge->ended > time(NULL) + HOUR;
	import->runs++;
	import->su = money_add(import->su, entry_in_su(charge, charge->su));
	if (charge->refund_due)
		import->refunded = money_add(import->refunded, entry_in_su(charge, charge->su));
}

static bool prices_by_partition(const struct import *import)
{
	return prices_at(&import->prices, INT64_MAX).tariffs->partitions.count ||
	       import->prices.hardware->partitions.count;
}

/* A dry run's total is right as long as the name sets no price. */
static bool has_whole_names(const struct import *import, const struct sacct_job *job,
			    struct fault *fault)
{
	struct price_book book = prices_at(&import->prices, INT64_MAX);
	unsigned needed = 0;

	if (!import->dry)
		needed |= 1U << CLUSTER | 1U << ACCOUNT | 1U << USER;
	if (prices_by_partition(import))
		needed |= 1U << PARTITION;
	if (book.tariffs->qos_factors.count || billing_has_factors(book.billing))
		needed |= 1U << QOS;
	return !(job->cut_names & needed) ||
	       FAIL(fault, "the table cuts a name short (\"%s\"); " SACCT_EXPORT_UNCUT,
		    job->names[__builtin_ctz(job->cut_names & needed)]);
}

static void note_names(struct import *import, const struct sacct_job *job)
{
	uint32_t account = tree_find(import->tree, job->names[ACCOUNT], "", "");

	if (!*job->names[ACCOUNT])
		import->without_account++;
	else if (tree_size(import->tree) > 1 &&
		 (account == NOWHERE || tree_at(import->tree, account)->retired))
		list(&import->unknown_accounts, job->names[ACCOUNT]);
	if (sacct_job_is_foreign(job, import->site->slurm.cluster))
		list(&import->other_clusters, job->names[CLUSTER]);
}

static bool is_charged_already(const struct import *import, const struct entry *charge)
{
	struct fault ignored;

	if (!import->ledger)
		return false;
	ledger_begin(import->ledger, LEDGER_READ);
	bool is_charged = journal_find_run(import->ledger, charge, 0);

	return ledger_end(import->ledger, &ignored) && is_charged;
}

static bool take_run(struct import *import, const struct sacct_job *job, struct fault *fault)
{
	struct recorded_run run;
	struct entry *charge = &run.charge;
	struct fault doubt;

	if (!recorded_run_price(&import->prices, &import->past, job,
				import->unpriced == UNPRICED_AS_RECORDED, &run, &doubt) &&
	    !is_charged_already(import, charge)) {
		if (import->unpriced == UNPRICED_REFUSED)
			return FAIL_IN(fault, "unpriced", "%s. Or " UNPRICED_ADVICE, doubt.text);
		if (!import->unpriced_runs++)
			import->first_unpriced = doubt;
		if (import->unpriced == UNPRICED_SKIPPED)
			return true;
		charge->names[REASON] = "imported, at a price that is a guess";
	}
	import->by_cpus += run.price.basis == BY_CPUS_ALONE;
	charge->names[AUTHOR] = import->author;
	if (!*charge->names[REASON])
		charge->names[REASON] = "imported";
	note_names(import, job);
	if (!money_valid(charge->su))
		return FAIL(fault, "the run comes to over 10^12 SU");
	if (charge->started && (charge->job_id || charge->array_id))
		return staging_add(&import->staging, charge, fault);
	/* Only a dry run takes a row that cannot be told from another. */
	charge->ended = 0;
	count(charge, true, import);
	return true;
}

static bool visit(const struct sacct_job *job, void *context, struct fault *fault)
{
	struct import *import = context;

	if (!import->from_file && sacct_job_is_foreign(job, import->site->slurm.cluster))
		return true;
	import->unfinished += job->outcome == SACCT_UNFINISHED;
	import->never_ran += job->outcome == SACCT_NEVER_RAN;
	if (job->outcome == SACCT_UNFINISHED && job->limit_s != UNSET &&
	    job->elapsed_s > job->limit_s + HOUR)
		list(&import->runaways,
		     job_name_text(job->job_id, job->array_id, job->array_task).text);
	if (job->outcome != SACCT_FINISHED)
		return true;
	return has_whole_names(import, job, fault) && take_run(import, job, fault);
}

static void put_names(json_object *result, const char *key, const struct names *names,
		      const char *sentence)
{
	json_object *items = put_list(result, key);
	char *joined = text_copy("");

	VEC_EACH (name, names->list) {
		char *longer = text_format("%s%s%s", joined, *joined ? ", " : "",
					   text_make_printable(*name));

		json_object_array_add(items, json_object_new_string(*name));
		free(joined);
		joined = longer;
	}
	if (*joined)
		add_note(result, "%s: %s", sentence, joined);
	free(joined);
}

static void put_tally(json_object *result, const struct import *import, int64_t steps)
{
	put_count(result, "runs", import->runs);
	put_money(result, "su", import->su);
	put_money(result, "refunded", import->refunded);
	put_count(result, "duplicates", import->duplicates);
	put_count(result, "skipped", import->unfinished + import->never_ran);
	put_count(result, "unfinished", import->unfinished);
	put_count(result, "never_ran", import->never_ran);
	put_count(result, "steps", steps);
	put_count(result, "priced_by_cpus", import->by_cpus);
	put_flag(result, "dry_run", import->dry);
	put_count(result, "unpriced", import->unpriced_runs);
	if (import->unpriced_runs)
		add_note(result, "%ld runs are %s; the first because %s.",
			 (long)import->unpriced_runs,
			 import->unpriced == UNPRICED_SKIPPED ? "left out" : "charged by a guess",
			 import->first_unpriced.text);
	if (import->in_future)
		add_note(result,
			 "%ld runs end in the future; is the file from another time zone? See "
			 "--timezone.",
			 (long)import->in_future);
	if (import->by_cpus)
		add_note(result,
			 "The size of a node is unknown for %ld runs, so they cost CPUs x hours; "
			 "describe their partitions in sledger.conf to price them otherwise.",
			 (long)import->by_cpus);
	if (import->without_account && !import->dry)
		add_note(result, "%ld runs have no account, and go to \"" SACCT_NO_ACCOUNT "\".",
			 (long)import->without_account);
	put_names(result, "unknown_accounts", &import->unknown_accounts,
		  "Charged, though Slurm has no such account now");
	put_names(result, "other_clusters", &import->other_clusters,
		  "Charged, though they ran on another cluster");
	put_names(result, "runaways", &import->runaways,
		  "Not charged: still running long past their limits (see sacctmgr show "
		  "runawayjobs)");
	if (import->dry)
		add_note(result, "This was a dry run: nothing is charged.");
}

/* A dry run with other settings than those on record shows what they would come to. */
static bool tries_settings(const struct import *import)
{
	return import->dry && import->site->settings_given &&
	       strcmp(import->site->settings->text,
		      prices_latest(&import->prices)->settings->text) != 0;
}

static bool read_catalog(struct import *import, struct fault *fault)
{
	struct ledger *ledger = import->ledger;

	if (ledger) {
		ledger_begin(ledger, LEDGER_READ);
		import->first_served = ledger_state(ledger).first_served;
	}
	history_prices(import->site, ledger, import->site->settings, &import->prices,
		       &import->past);
	if (tries_settings(import))
		prices_replace_settings(&import->prices, import->site->settings);
	import->tree = ledger ? catalog_load_tree(ledger) : tree_create();
	tree_finish(import->tree);
	return !ledger || ledger_end(ledger, fault);
}

static bool stage(struct import *import, struct ledger *ledger, const struct request *request,
		  json_object *result, struct fault *fault)
{
	struct sacct_reading reading = { .needs = import->dry ? 0 : NEEDS_JOB_ID | NEEDS_START,
					 .visit = visit,
					 .context = import };
	const char *file = request_text(request, "file");
	const char *zone = request_text(request, "timezone");
	time_t end = time(NULL) + 1;
	time_t start = 0;

	import->zone_given = zone;
	import->from_file = file;
	import->staging.count = count;
	import->staging.context = import;
	/* After the ledger is open, so that a new one has the site's zone and not the file's. */
	if ((zone && !moment_use_zone(zone, fault)) ||
	    !request_time(request, "start", &start, fault) ||
	    !request_time(request, "end", &end, fault) ||
	    !staging_begin(&import->staging, ledger, fault))
		return false;

	bool done =
		staging_end(&import->staging, history_read(request, start, end, &reading, fault),
			    import->author, file ? file : "sacct", fault);

	put_tally(result, import, reading.steps);
	history_note_silence(result, &reading, end);
	return done;
}

/* A dry run goes through a ledger of its own, which finds duplicates in bounded memory. */
static bool rehearse(struct import *import, const struct request *request, json_object *result,
		     struct fault *fault)
{
	const char *parent = getenv("TMPDIR");
	char *folder = text_format("%s/sledger.XXXXXX", parent && *parent ? parent : P_tmpdir);
	bool made = mkdtemp(folder) || FAIL(fault, "cannot make a folder like %s: %m", folder);
	char *path = text_format("%s/rehearsal", folder);
	char *lock = text_format("%s.lock", path);
	struct ledger *ledger = made ? ledger_open(path, LEDGER_SCRATCH, fault) : NULL;
	bool done = ledger && stage(import, ledger, request, result, fault);

	ledger_close(ledger);
	unlink(lock);
	unlink(path);
	rmdir(folder);
	free(lock);
	free(path);
	free(folder);
	return done;
}

static bool open_ledger(struct import *import, struct fault *fault)
{
	bool has_ledger = site_has_ledger(import->site);
	enum ledger_mode mode = has_ledger ? LEDGER_WRITE : LEDGER_CREATE;

	if (import->dry && !has_ledger)
		return true;
	import->ledger = site_open_ledger(import->site, import->dry ? LEDGER_READ : mode, fault);
	if (import->dry)
		import->staging.also_in = import->ledger;
	return import->ledger;
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct import import = { .site = site, .dry = request_text(request, "dry-run") };
	const char *file = request_text(request, "file");

	if (!file == !request_text(request, "start") || (file && request_text(request, "end")))
		return FAIL(
			fault,
			"give a file (\"-\" for standard input), or -S to have sacct run for you");
	if (!site->settings)
		return FAIL(fault, "%s", site->settings_fault.text);
	if (file && strcmp(file, "-") != 0 && access(file, R_OK))
		return FAIL(fault, "cannot read %s: %m", file);
	if (!history_unpriced(request, &import.unpriced, fault) || !open_ledger(&import, fault))
		return false;
	import.author = request_author();
	bool done = read_catalog(&import, fault);

	if (done && import.dry)
		done = rehearse(&import, request, result, fault);
	else if (done)
		done = stage(&import, import.ledger, request, result, fault);

	names_free(&import.unknown_accounts);
	names_free(&import.other_clusters);
	names_free(&import.runaways);
	tree_destroy(import.tree);
	prices_free(&import.prices);
	past_free(&import.past);
	ledger_close(import.ledger);
	free(import.author);
	return done;
}

static void print(json_object *result, const struct request *request)
{
	table_print(result,
		    COLUMNS({ "runs", CELL_NUMBER }, { "su", CELL_MONEY },
			    { "refunded", CELL_MONEY }, { "duplicates", CELL_NUMBER },
			    { "unfinished", CELL_NUMBER }, { "never_ran", CELL_NUMBER },
			    { "steps", CELL_NUMBER }),
		    request);
}

const struct command import_command = {
	.name = "import",
	.operands = "[FILE]",
	.summary = "Charge past runs from sacct, all or none, and never twice",
	.details = "FILE is sacct's output in any form, or a spreadsheet's CSV of it; gzip too; "
		   "\"-\" is standard input.\nThe best export is:\n  " SACCT_COMMAND,
	.flags = FLAGS({ "dry-run", 'n', NULL, "only add it up; needs no ledger" }, HISTORY_FLAGS),
	.run = run,
	.print = print,
};
