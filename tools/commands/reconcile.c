/* reconcile: holds the ledger against slurmdbd's record of runs, and mends it on request. */
#include <string.h>

#include "common/base/text.h"
#include "common/ledger/catalog.h"
#include "common/ledger/journal.h"
#include "tools/commands/command.h"
#include "tools/sacct/history.h"
#include "tools/site/job_name.h"
#include "tools/site/snapshot.h"
#include "tools/text/moment.h"

/* A run that has only just ended may not have reached slurmdbd. */
enum { SETTLING_S = 60, FINDINGS_MAX = 100000, ENTRIES_AT_ONCE = 20000, FIXES_AT_ONCE = 2000 };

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
};

/* Takes `detail`, which becomes the fix's reason. */
static bool add_finding(struct comparison *comparison, const char *problem, struct entry fix,
			char *detail, struct fault *fault)
{
	json_object *row = add_row(comparison->findings);
	char *reason = text_format("reconciled: %s", detail);

	put_text(row, "problem", problem);
	put_text(row, "job", job_name_text(fix.job_id, fix.array_id, fix.array_task).text);
	put_count(row, "job_id", fix.job_id);
	put_time(row, "start", fix.started);
	put_text(row, "account", fix.names[ACCOUNT]);
	put_money(row, "su", fix.kind == ENTRY_CHARGE ? fix.su : -fix.su);
	put_text(row, "detail", detail);
	fix.names[REASON] = reason;
	entry_keep(&fix);
	VEC_PUSH(comparison->fixes, fix);
	free(reason);
	free(detail);
	return comparison->fixes.count <= FINDINGS_MAX ||
	       FAIL(fault,
		    "over %d runs differ; use import for missing history, or a shorter range",
		    FINDINGS_MAX);
}

/* `fix` has the right figures and charge; it becomes the adjustment that gets the ledger there. */
static void make_adjustment(struct store *store, const struct entry *charge, struct entry *fix)
{
	fix->kind = ENTRY_ADJUST;
	fix->mends = charge->id;
	fix->su = journal_is_refunded(store, charge) ? 0
						     : journal_net_charge(store, charge) - fix->su;
	fix->refund_due = false;
	fix->job_id = charge->job_id;
	fix->started = charge->started;
	fix->ended = charge->ended;
	memcpy(fix->names, charge->names, sizeof(fix->names));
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

/* `fix` is an adjustment of the wrong payer's use. This adds the two that move what is left. */
static bool move_charge(struct comparison *comparison, const struct sacct_job *job,
			const struct entry *charge, struct entry fix, struct fault *fault)
{
	struct store *store = comparison->snapshot.store;
	micro_su net = journal_net_charge(store, charge);
	micro_su right = net - fix.su;

	fix.su = net;
	if (!add_finding(comparison, "different", fix,
			 text_format("charged to %s in %s, which gets it back", charge->names[USER],
				     charge->names[ACCOUNT]),
			 fault))
		return false;
	fix.su = -right;
	fix.names[ACCOUNT] = *job->names[ACCOUNT] ? job->names[ACCOUNT] : charge->names[ACCOUNT];
	fix.names[USER] = *job->names[USER] ? job->names[USER] : charge->names[USER];
	return add_finding(comparison, "different", fix,
			   text_format("belongs to %s in %s", fix.names[USER], fix.names[ACCOUNT]),
			   fault);
}

static bool compare(struct comparison *comparison, const struct sacct_job *job, int64_t id,
		    struct fault *fault)
{
	struct store *store = comparison->snapshot.store;
	struct entry charge = id ? journal_as_corrected(store, id) : (struct entry){ 0 };
	bool same = id && same_resources(&charge, job);
	struct entry fix;

	/*
	 * Where Slurm reported a run's end again, the first end stands and slurmdbd has the last.
	 */
	if (same && same_payer(&charge, job) &&
	    (charge.elapsed_s == job->elapsed_s ||
	     sql_run(store, "SELECT 1 FROM repeats WHERE job_id = ? AND ended = ?",
		     ARGS(NUM(charge.job_id), NUM(job->ended)))))
		return true;

	comparison->priced_today |= !same && comparison->has_no_history;
	history_charge(job, &comparison->prices, &fix);
	if (!id)
		return add_finding(comparison, "missing", fix,
				   text_format("%ld CPUs for %ld s, never charged", (long)fix.cpus,
					       (long)fix.elapsed_s),
				   fault);

	struct pricing pricing =
		pricing_for(prices_of_run(&comparison->prices, job->started, job->job_id),
			    job->names[PARTITION], "");
	struct price price = tariff_price(&pricing, &job->held);

	price.rate = fix.rate = same ? charge.rate : fix.rate;
	/* Time that the controller knew not to charge stays free. */
	fix.charged_s = charge.charged_s < charge.elapsed_s && charge.elapsed_s
				? LESSER(job->elapsed_s, charge.charged_s)
				: job->elapsed_s;
	fix.su = price_over(price, fix.charged_s);
	make_adjustment(store, &charge, &fix);
	if (!same_payer(&charge, job))
		return move_charge(comparison, job, &charge, fix, fault);
	return add_finding(
		comparison, "different", fix,
		text_format("%ld CPUs, %ld MiB, %ld GPUs for %ld s, not %ld, %ld, %ld for %ld s",
			    (long)fix.cpus, (long)fix.memory_mib, (long)fix.gpus,
			    (long)fix.elapsed_s, (long)charge.cpus, (long)charge.memory_mib,
			    (long)charge.gpus, (long)charge.elapsed_s),
		fault);
}

static bool visit(const struct sacct_job *job, void *context, struct fault *fault)
{
	struct comparison *comparison = context;
	struct store *store = comparison->snapshot.store;
	struct entry run = history_run(job);

	if (job->outcome == SACCT_NEVER_RAN || !job->started)
		return true;
	if (job->cut_names)
		return FAIL(fault, "the table cuts a name short; " SACCT_EXPORT_UNCUT);
	names_add(&comparison->users, job->names[USER]);
	store_begin(store, STORE_READ);

	size_t id = (size_t)journal_find_run(store, &run, 0);
	bool done = true;

	if (!id && history_is_foreign(job, comparison->cluster)) {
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
	return store_end(store, fault) && done;
}

static bool is_compared(const struct comparison *comparison, const char *cluster)
{
	return !*cluster || names_find(&comparison->clusters, cluster) != NOWHERE ||
	       names_find(&comparison->clusters, "") != NOWHERE;
}

static bool find_extras(struct comparison *comparison, struct fault *fault)
{
	struct store *store = comparison->snapshot.store;
	time_t end = LESSER(comparison->end, comparison->snapshot.now - SETTLING_S);
	bool done = true;

	store_begin(store, STORE_READ);
	for (size_t from = 0; done && from < comparison->seen.count;
	     from += ENTRIES_AT_ONCE, store_let_others_in(store)) {
		sqlite3_stmt *rows = sql_query(
			store,
			"SELECT id, cluster FROM entries WHERE id >= ? AND id < ?"
			" AND ended >= ? AND ended < ? AND kind = " SQL_CHARGE,
			ARGS(NUM(from), NUM(LESSER(from + ENTRIES_AT_ONCE, comparison->seen.count)),
			     NUM(comparison->start), NUM(end)));

		while (done && sql_row(store, rows)) {
			if (comparison->seen.items[sql_number(rows, 0)] ||
			    !is_compared(comparison, sql_text(rows, 1)))
				continue;

			struct entry charge = journal_as_corrected(store, sql_number(rows, 0));
			struct entry fix = charge;

			fix.su = fix.elapsed_s = fix.charged_s = 0;
			make_adjustment(store, &charge, &fix);
			comparison->lacks_user |=
				fix.su &&
				names_find(&comparison->users, charge.names[USER]) == NOWHERE &&
				names_find(&comparison->users, "") == NOWHERE;
			if (fix.su)
				done = add_finding(comparison, "extra", fix,
						   text_copy("charged, but sacct has no such run"),
						   fault);
		}
	}
	return store_end(store, fault) && done;
}

static bool apply(struct comparison *comparison, struct fault *fault)
{
	struct store *store = comparison->snapshot.store;
	char *author = request_author();
	bool done = true;

	sql_run(store, "PRAGMA query_only = OFF", NO_ARGS);
	for (size_t from = 0; done && from < comparison->fixes.count; from += FIXES_AT_ONCE) {
		store_begin(store, STORE_WRITE);
		for (size_t i = from; i < LESSER(from + FIXES_AT_ONCE, comparison->fixes.count);
		     i++) {
			struct entry fix = comparison->fixes.items[i];

			fix.names[AUTHOR] = author;
			if (fix.kind == ENTRY_CHARGE) {
				journal_charge(store, &fix, 0);
				/*
				 * The wallets' checkpoint does not have this run, so they start
				 * afresh.
				 */
				meta_raise(store, "late_charges");
				continue;
			}
			fix.source = FROM_ADMIN;
			fix.at = time(NULL);
			fix.paid = UNSET;
			journal_append(store, &fix, 0);
		}
		meta_raise(store, "revision");
		done = store_end(store, fault);
	}
	free(author);
	return done;
}

/* Those that controllers have recorded, or else today's. */
static void load_prices(struct comparison *comparison, const struct site *site)
{
	struct prices today =
		site_prices(site, comparison->snapshot.store, comparison->snapshot.settings);

	catalog_load_price_lists(comparison->snapshot.store, &comparison->prices);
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
	struct store *store = comparison->snapshot.store;
	struct sacct_reading reading = { .needs = NEEDS_JOB_ID | NEEDS_START,
					 .visit = visit,
					 .context = comparison };
	const char *zone = request_text(request, "timezone");
	bool from_file = request_text(request, "file");

	load_prices(comparison, site);
	comparison->cluster = site->slurm.cluster;
	comparison->seen.count = (size_t)sql_run(store, "SELECT max(id) FROM journal", NO_ARGS) + 1;
	comparison->seen.items = NEW(bool, comparison->seen.count);
	comparison->start = from_file ? 0 : comparison->snapshot.period.start;
	comparison->end = comparison->snapshot.now + 1;
	comparison->first_seen = INT64_MAX;
	if (!from_file && site->slurm.cluster)
		names_add(&comparison->clusters, site->slurm.cluster);
	if (!store_end(store, fault) || (zone && !moment_use_zone(zone, fault)) ||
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
	return !request_text(request, "fix") || apply(comparison, fault);
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	static const char *const problems[] = { "missing", "extra", "different" };
	struct comparison comparison = { .findings = put_list(result, "findings") };
	bool fix = request_text(request, "fix");

	if (!snapshot_open(&comparison.snapshot, site, NULL, false, fault))
		return false;

	bool done = reconcile(&comparison, site, request, fault);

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
		 comparison.fixes.count,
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
	store_begin(comparison.snapshot.store, STORE_READ);
	return snapshot_close(&comparison.snapshot, done, fault);
}

static void print(json_object *result, const struct request *request)
{
	if (json_object_array_length(get_item(result, "findings")) || table_is_parsable(request))
		table_print(get_item(result, "findings"),
			    COLUMNS({ "problem", CELL_TEXT }, { "job", CELL_TEXT },
				    { "start", CELL_TIME }, { "account", CELL_TEXT },
				    { "su", CELL_MONEY }, { "detail", CELL_TEXT }),
			    request);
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
		HISTORY_FLAGS),
	.run = run,
	.print = print,
};
