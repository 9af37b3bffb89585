/* reconcile: holds the ledger against slurmdbd's record of runs, and mends it on request. */
#include <string.h>

#include "common/base/job_name.h"
#include "common/base/moment.h"
#include "common/base/text.h"
#include "common/ledger/catalog.h"
#include "common/ledger/journal.h"
#include "tools/commands/list.h"
#include "tools/commands/support/changing.h"
#include "tools/commands/support/reading.h"
#include "tools/slurm/sacct/history.h"

/* A run that has only just ended may not have reached slurmdbd. */
enum { SETTLING_S = 60, FINDINGS_MAX = 100000 };

struct comparison {
	struct snapshot snapshot;
	struct prices prices;
	const char *cluster; /* ours, or NULL */
	time_t start, end;   /* runs that ended in between */
	time_t first_seen, last_seen;
	struct names clusters, users;
	bool lacks_user; /* some extra run is of a user of whom sacct has nothing */
	VEC(bool) seen;	 /* by the charge's id */
	bool has_no_history, priced_today;
	int64_t foreign_runs;
	int64_t runs;
	entry_vec fixes;
	json_object *findings;
	struct fault *fault;
};

/* `right` is the run as it should stand, and `added` what that adds to its payer's use. Takes
 * `detail`. */
static void add_finding(struct comparison *comparison, const char *problem,
			const struct entry *right, micro_su added, char *detail)
{
	json_object *row = add_row(comparison->findings);

	put_text(row, "problem", problem);
	put_text(row, "job", job_name_text(right->job_id, right->array_id, right->array_task).text);
	put_count(row, "job_id", right->job_id);
	put_time(row, "start", right->started);
	put_text(row, "account", right->names[ACCOUNT]);
	put_money(row, "su", added);
	put_text(row, "detail", detail);
	put_text(row, "unit", unit_name(right->names[UNIT]));
	free(detail);
}

/* Its reason is the last finding's. */
static bool add_fix(struct comparison *comparison, struct entry right, struct fault *fault)
{
	json_object *row = json_object_array_get_idx(
		comparison->findings, json_object_array_length(comparison->findings) - 1);
	char *reason = text_format("reconciled: %s", get_text(row, "detail"));

	right.names[REASON] = reason;
	entry_keep(&right);
	VEC_PUSH(comparison->fixes, right);
	free(reason);
	return comparison->fixes.count <= FINDINGS_MAX ||
	       FAIL(fault,
		    "over %d runs differ; use import for missing history, or a shorter range",
		    FINDINGS_MAX);
}

/* sacct rounds memory to two places of a large unit, and has GPUs only where Slurm tracks them. */
static bool same_resources(const struct entry *charge, const struct sacct_job *job)
{
	return charge->cpus == job->held.cpus &&
	       (!job->has_tres ||
		(charge->nodes == job->held.nodes &&
		 (charge->gpus == job->held.gpus ||
		  (!job->held.gpus && charge->source != FROM_IMPORT)) &&
		 llabs(charge->memory_mib - job->held.memory_mib) <= charge->memory_mib / 100));
}

static bool same_payer(const struct entry *charge, const struct sacct_job *job)
{
	return (!*job->names[ACCOUNT] || !strcmp(job->names[ACCOUNT], charge->names[ACCOUNT])) &&
	       (!*job->names[USER] || !strcmp(job->names[USER], charge->names[USER]));
}

static bool add_difference(struct comparison *comparison, const struct sacct_job *job,
			   const struct entry *charge, struct fault *fault)
{
	struct ledger *ledger = comparison->snapshot.ledger;
	bool same = same_resources(charge, job);
	struct pricing pricing =
		pricing_for(prices_of_run(&comparison->prices, job->started, job->job_id),
			    job->names[PARTITION], "");
	struct price price = tariff_price(&pricing, &job->held);
	micro_su net = journal_net_charge(ledger, charge);
	struct entry_detail detail;
	struct entry priced;

	history_charge(job, &comparison->prices, &priced, &detail);
	comparison->priced_today |= !same && comparison->has_no_history;
	struct entry right = same ? *charge : priced;

	right.corrects_id = charge->id;
	right.elapsed_s = job->elapsed_s;
	/* Time that the controller knew not to charge stays free. */
	right.charged_s = charge->charged_s < charge->elapsed_s
				  ? LESSER(job->elapsed_s, charge->charged_s)
				  : job->elapsed_s;
	price.rate = right.rate;
	right.su = journal_is_refunded(ledger, charge) ? 0 : price_over(price, right.charged_s);
	for (enum entry_name name = CLUSTER; name <= QOS; name++)
		right.names[name] = *job->names[name] && (name == ACCOUNT || name == USER)
					    ? job->names[name]
					    : charge->names[name];
	if (same_payer(charge, job)) {
		add_finding(comparison, "different", &right, right.su - net,
			    text_format("%ld CPUs, %ld MiB, %ld GPUs for %ld s, not %ld, %ld, %ld "
					"for %ld s",
					(long)right.cpus, (long)right.memory_mib, (long)right.gpus,
					(long)right.elapsed_s, (long)charge->cpus,
					(long)charge->memory_mib, (long)charge->gpus,
					(long)charge->elapsed_s));
	} else {
		add_finding(comparison, "different", charge, -net,
			    text_format("charged to %s in %s, which gets it back",
					charge->names[USER], charge->names[ACCOUNT]));
		add_finding(comparison, "different", &right, right.su,
			    text_format("belongs to %s in %s", right.names[USER],
					right.names[ACCOUNT]));
	}
	return add_fix(comparison, right, fault);
}

static bool compare(struct comparison *comparison, const struct sacct_job *job, int64_t id,
		    struct fault *fault)
{
	struct ledger *ledger = comparison->snapshot.ledger;
	struct entry_detail detail;
	struct entry charge;

	if (!id) {
		history_charge(job, &comparison->prices, &charge, &detail);
		comparison->priced_today |= comparison->has_no_history;
		add_finding(comparison, "missing", &charge, charge.su,
			    text_format("%ld CPUs for %ld s, never charged", (long)charge.cpus,
					(long)charge.elapsed_s));
		return add_fix(comparison, charge, fault);
	}
	charge = journal_as_corrected(ledger, id);
	/* Where Slurm reported a run's end again, the first end stands and slurmdbd has the last.
	 */
	bool done = (same_resources(&charge, job) && same_payer(&charge, job) &&
		     (charge.elapsed_s == job->elapsed_s ||
		      journal_has_repeat(ledger, charge.job_id, job->ended))) ||
		    add_difference(comparison, job, &charge, fault);

	entry_release(&charge);
	return done;
}

static bool visit(const struct sacct_job *job, void *context, struct fault *fault)
{
	struct comparison *comparison = context;
	struct ledger *ledger = comparison->snapshot.ledger;
	struct entry run = history_run(job);

	if (job->outcome == SACCT_NEVER_RAN || !job->started)
		return true;
	if (job->cut_names)
		return FAIL(fault, "the table cuts a name short; " SACCT_EXPORT_UNCUT);
	names_add(&comparison->users, job->names[USER]);
	ledger_begin(ledger, LEDGER_READ);

	size_t id = (size_t)journal_find_run(ledger, &run, 0);
	bool done = true;

	if ((!id && history_is_foreign(job, comparison->cluster)) ||
	    journal_is_of_peer(ledger, &run)) {
		comparison->foreign_runs++;
	} else if (id < comparison->seen.count && (!id || !comparison->seen.items[id])) {
		comparison->seen.items[id] = true;
		if (job->outcome == SACCT_FINISHED && job->ended >= comparison->start &&
		    job->ended < comparison->end) {
			comparison->runs++;
			comparison->first_seen = LESSER(comparison->first_seen, job->ended);
			comparison->last_seen = GREATER(comparison->last_seen, job->ended);
			names_add(&comparison->clusters, job->names[CLUSTER]);
			done = (!id && job->ended + 2 > comparison->snapshot.now) ||
			       compare(comparison, job, (int64_t)id, fault);
		}
	}
	return ledger_end(ledger, fault) && done;
}

static bool is_compared(const struct comparison *comparison, const char *cluster)
{
	return !*cluster || names_find(&comparison->clusters, cluster) != NOWHERE ||
	       names_find(&comparison->clusters, "") != NOWHERE;
}

static bool look_for_extra(const struct entry *entry, void *context)
{
	struct comparison *comparison = context;
	struct ledger *ledger = comparison->snapshot.ledger;

	if (entry->kind != ENTRY_CHARGE || (size_t)entry->id >= comparison->seen.count ||
	    comparison->seen.items[entry->id] || !is_compared(comparison, entry->names[CLUSTER]) ||
	    journal_is_of_peer(ledger, entry))
		return true;
	struct entry charge = journal_as_corrected(ledger, entry->id);
	struct entry right = charge;
	micro_su net = journal_net_charge(ledger, &charge);

	right.corrects_id = charge.id;
	right.su = right.elapsed_s = right.charged_s = 0;
	if (net) {
		comparison->lacks_user |=
			names_find(&comparison->users, charge.names[USER]) == NOWHERE &&
			names_find(&comparison->users, "") == NOWHERE;
		add_finding(comparison, "extra", &right, -net,
			    text_copy("charged, but sacct has no such run"));
		add_fix(comparison, right, comparison->fault);
	}
	entry_release(&charge);
	return comparison->fixes.count <= FINDINGS_MAX;
}

static bool find_extras(struct comparison *comparison, struct fault *fault)
{
	struct ledger *ledger = comparison->snapshot.ledger;
	struct journal_search search = {
		comparison->start, LESSER(comparison->end, comparison->snapshot.now - SETTLING_S),
		.in_parts = true
	};

	comparison->fault = fault;
	ledger_begin(ledger, LEDGER_READ);
	journal_each(ledger, search, look_for_extra, comparison);
	return ledger_end(ledger, fault) && comparison->fixes.count <= FINDINGS_MAX;
}

/* Those that controllers have recorded, or else today's. */
static void load_prices(struct comparison *comparison, const struct site *site)
{
	struct prices today =
		site_prices(site, comparison->snapshot.ledger, comparison->snapshot.settings);

	catalog_load_price_lists(comparison->snapshot.ledger, &comparison->prices);
	comparison->has_no_history = !comparison->prices.lists.count;
	if (comparison->has_no_history) {
		comparison->prices = today;
		return;
	}
	comparison->prices.hardware = today.hardware;
	today.hardware = NULL;
	prices_free(&today);
}

static bool reconcile(struct comparison *comparison, const struct site *site,
		      const struct request *request, struct fault *fault)
{
	struct ledger *ledger = comparison->snapshot.ledger;
	struct sacct_reading reading = { .needs = NEEDS_JOB_ID | NEEDS_START,
					 .visit = visit,
					 .context = comparison };
	const char *zone = request_text(request, "timezone");
	bool from_file = request_text(request, "file");

	load_prices(comparison, site);
	comparison->cluster = site->slurm.cluster;
	comparison->seen.count = (size_t)journal_last_id(ledger) + 1;
	comparison->seen.items = NEW(bool, comparison->seen.count);
	comparison->start = from_file ? 0 : comparison->snapshot.days.period.start;
	comparison->end = comparison->snapshot.now + 1;
	comparison->first_seen = INT64_MAX;
	if (!from_file && site->slurm.cluster)
		names_add(&comparison->clusters, site->slurm.cluster);
	if (!ledger_end(ledger, fault) || (zone && !moment_use_zone(zone, fault)) ||
	    !request_time(request, "start", &comparison->start, fault) ||
	    !request_time(request, "end", &comparison->end, fault) ||
	    !history_read(request, comparison->start, comparison->end, &reading, fault))
		return false;
	/* A file says nothing about the time before its first run or after its last. */
	if (from_file && !request_text(request, "start"))
		comparison->start = comparison->first_seen;
	if (from_file && !request_text(request, "end"))
		comparison->end = comparison->last_seen + 1;
	if (!find_extras(comparison, fault))
		return false;
	if (request_text(request, "fix") && from_file && comparison->lacks_user &&
	    !request_text(request, "force"))
		return FAIL(fault, "the file has no run at all of some users, whose charges would "
				   "be credited; if it is sacct's whole record, pass --force");
	return true;
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	static const char *const problems[] = { "missing", "extra", "different" };
	struct comparison comparison = { .findings = put_list(result, "findings") };
	bool fix = request_text(request, "fix");

	if (!snapshot_open(&comparison.snapshot, site, WHOLE_SITE, fault))
		return false;

	struct change change;
	bool done = reconcile(&comparison, site, request, fault) &&
		    (!fix || (change_begin(&change, site, request, fault) &&
			      change_end(&change, ledger_correct(&change, &comparison.fixes, fault),
					 result)));

	fix &= !request_text(request, "dry-run");
	put_count(result, "runs", comparison.runs);
	for (size_t i = 0; i < COUNT_OF(problems); i++) {
		int64_t found = 0;

		JSON_EACH (finding, comparison.findings)
			found += !strcmp(get_text(finding, "problem"), problems[i]);
		put_count(result, problems[i], found);
	}
	put_flag(result, "fixed", fix);
	put_count(result, "exit_status", comparison.fixes.count && !fix);
	add_note(result, "%ld runs compared; %zu to mend.%s", (long)comparison.runs,
		 json_object_array_length(comparison.findings),
		 !comparison.fixes.count ? ""
		 : fix			 ? " They are mended."
					 : " Pass --fix to do that.");
	entries_release(&comparison.fixes);
	if (comparison.foreign_runs)
		add_note(result,
			 "%ld runs of other clusters are left out; import takes those from a file.",
			 (long)comparison.foreign_runs);
	if (comparison.priced_today)
		add_note(result, "No controller has recorded its settings in this ledger, so runs "
				 "that had to be priced have today's tariff.");
	names_free(&comparison.users);
	names_free(&comparison.clusters);
	free(comparison.seen.items);
	prices_free(&comparison.prices);
	ledger_begin(comparison.snapshot.ledger, LEDGER_READ);
	return snapshot_close(&comparison.snapshot, done, fault);
}

static void print(json_object *result, const struct request *request)
{
	if (json_object_array_length(get_item(result, "findings")) || table_is_parsable(request))
		table_print(get_item(result, "findings"),
			    COLUMNS({ "problem", CELL_TEXT }, { "job", CELL_TEXT },
				    { "start", CELL_TIME }, { "account", CELL_TEXT },
				    { "su", CELL_MONEY }, { "detail", CELL_TEXT },
				    { "unit", CELL_UNIT }),
			    request);
	change_print_effects(result, request);
}

const struct command reconcile_command = {
	.name = "reconcile",
	.operands = "[FILE]",
	.summary = "List runs on which the ledger and sacct disagree",
	.details = "With no file it asks sacct about the current period. SU is what a fix adds to "
		   "the account's use.\nExits with 1 if anything is left to mend.",
	.flags = FLAGS(
		{ "fix", 0, NULL, "mend them by journal entries, at the tariff of their time" },
		{ "force", 'f', NULL, "even if the file has nothing of some users" },
		{ "dry-run", 'n', NULL, "with --fix: only show the balances before and after" },
		HISTORY_FLAGS),
	.run = run,
	.print = print,
};
