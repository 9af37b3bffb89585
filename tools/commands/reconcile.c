/*
 * reconcile: holds the ledger against slurmdbd's record of runs, and mends it on request.
 *
 * Absence is no evidence. slurmdbd may have purged a run, be behind, or have failed to answer, and
 * sacct says none of that. So a charge that sacct lacks is listed and left, unless an administrator
 * asks for it to be credited. All that one --fix writes is one batch, which revoke takes back.
 */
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
	struct past past;
	enum unpriced unpriced;
	bool credits_extra;
	const char *cluster; /* ours, or NULL */
	time_t start, end;   /* runs that ended in between */
	time_t first_seen, last_seen;
	struct names clusters, users;
	bool lacks_user; /* some extra run is of a user of whom sacct has nothing */
	VEC(bool) seen;	 /* by the charge's id */
	int64_t runs, foreign_runs;
	int64_t extras_left, unpriced_left;
	entry_vec fixes;
	json_object *findings;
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

static bool has_room(const struct comparison *comparison, struct fault *fault)
{
	return json_object_array_length(comparison->findings) <= FINDINGS_MAX ||
	       FAIL(fault,
		    "over %d runs differ; use import for missing history, or a shorter range",
		    FINDINGS_MAX);
}

/* Its reason is the last finding's. */
static void add_fix(struct comparison *comparison, struct entry right)
{
	json_object *row = json_object_array_get_idx(
		comparison->findings, json_object_array_length(comparison->findings) - 1);
	char *reason = text_format("reconciled: %s", get_text(row, "detail"));

	right.names[REASON] = reason;
	entry_keep(&right);
	VEC_PUSH(comparison->fixes, right);
	free(reason);
}

/* sacct rounds memory to two places of a large unit, and has GPUs only where Slurm tracks them. */
static bool same_resources(const struct entry *charge, const struct sacct_job *job)
{
	const struct resources *recorded = &job->held;

	if (charge->cpus != recorded->cpus)
		return false;
	if (!job->has_tres)
		return true;
	return charge->nodes == recorded->nodes &&
	       (!recorded->gpus || charge->gpus == recorded->gpus) &&
	       llabs(charge->memory_mib - recorded->memory_mib) <= charge->memory_mib / 100;
}

static bool same_payer(const struct entry *charge, const struct sacct_job *job)
{
	return (!*job->names[ACCOUNT] || !strcmp(job->names[ACCOUNT], charge->names[ACCOUNT])) &&
	       (!*job->names[USER] || !strcmp(job->names[USER], charge->names[USER]));
}

/* A run of sacct's, with the price that it has by its record. */
struct sighting {
	const struct sacct_job *job;
	struct recorded_run priced;
	bool is_priced; /* for certain, or by a guess that has been asked for */
	struct fault doubt;
};

static void leave_unpriced(struct comparison *comparison, const char *problem,
			   const struct sighting *seen)
{
	comparison->unpriced_left++;
	add_finding(comparison, problem, &seen->priced.charge, 0, text_copy(seen->doubt.text));
}

/* A run that has only the wrong seconds or payer keeps its stored rate. */
static struct entry as_it_should_be(const struct sighting *seen, const struct entry *charge)
{
	const struct sacct_job *job = seen->job;
	struct entry right = same_resources(charge, job) ? *charge : seen->priced.charge;
	struct price price = seen->priced.price;

	right.corrects_id = charge->id;
	right.elapsed_s = job->elapsed_s;
	right.charged_s = seen->priced.charge.charged_s;
	if (job->elapsed_s == charge->elapsed_s)
		right.charged_s = charge->charged_s;
	/* Time that the controller knew not to charge stays free. */
	else if (charge->charged_s < charge->elapsed_s)
		right.charged_s = LESSER(job->elapsed_s, charge->charged_s);
	/* sacct can lack the name of the reservation that made it free. */
	if (*charge->names[RESERVATION_NAME] && !*job->names[RESERVATION_NAME]) {
		right.names[RESERVATION_NAME] = charge->names[RESERVATION_NAME];
		if (!charge->rate)
			right.rate = 0;
	}
	price.rate = right.rate;
	right.su = price_over(price, right.charged_s);
	for (enum entry_name name = CLUSTER; name <= QOS; name++)
		right.names[name] = charge->names[name];
	for (enum entry_name name = ACCOUNT; name <= USER; name++)
		if (*job->names[name])
			right.names[name] = job->names[name];
	return right;
}

static void add_difference(struct comparison *comparison, const struct sighting *seen,
			   const struct entry *charge)
{
	struct entry right = as_it_should_be(seen, charge);
	struct ledger *ledger = comparison->snapshot.ledger;
	micro_su net = journal_net_charge(ledger, charge);
	int64_t refunded = LESSER(journal_refunded_part(ledger, charge), MICRO);
	micro_su due = right.su - money_scale(right.su, refunded, MICRO);

	if (same_payer(charge, seen->job)) {
		add_finding(comparison, "different", &right, due - net,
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
		add_finding(comparison, "different", &right, due,
			    text_format("belongs to %s in %s", right.names[USER],
					right.names[ACCOUNT]));
	}
	add_fix(comparison, right);
}

static void add_missing(struct comparison *comparison, const struct sighting *seen)
{
	const struct entry *charge = &seen->priced.charge;

	if (!seen->is_priced) {
		leave_unpriced(comparison, "missing", seen);
		return;
	}
	add_finding(comparison, "missing", charge, charge->su,
		    text_format("%ld CPUs for %ld s, never charged", (long)charge->cpus,
				(long)charge->elapsed_s));
	add_fix(comparison, *charge);
}

static bool was_seen_to_end(const struct entry *charge)
{
	return *charge->names[END_STATE] && charge->source == FROM_CONTROLLER;
}

/* slurmdbd miscounts the time suspended of a job that is resized while it is suspended. */
static bool same_seconds(const struct entry *charge, const struct sacct_job *job)
{
	if (was_seen_to_end(charge) && charge->started == job->started &&
	    charge->ended == job->ended)
		return true;
	return charge->elapsed_s == job->elapsed_s;
}

static bool follows_a_run(struct ledger *ledger, const struct sacct_job *job)
{
	struct entry second_before = sacct_job_entry(job);

	second_before.started = job->started - 1;
	second_before.ended = job->started;
	return journal_find_run(ledger, &second_before, 0);
}

/*
 * What the controller saw of a run stands. slurmdbd can write over its row with a second report of
 * its end, with whatever next befalls a requeued job, or with the end and the resources of the
 * job's next run. And a job that was resized and then requeued has its next run recorded from that
 * resize on. Each time, the row takes in time that the job spent in the queue.
 */
static bool is_written_over(struct ledger *ledger, const struct entry *charge,
			    const struct sacct_job *job)
{
	if (journal_has_repeat(ledger, charge->job_id, job->ended))
		return true;
	if (!was_seen_to_end(charge))
		return false;
	if (job->started == charge->started)
		return job->ended > charge->ended;
	return job->started < charge->started && job->ended >= charge->ended &&
	       follows_a_run(ledger, job);
}

static void compare_with_charge(struct comparison *comparison, const struct sighting *seen,
				int64_t id)
{
	struct ledger *ledger = comparison->snapshot.ledger;
	const struct sacct_job *job = seen->job;
	struct entry charge = journal_as_corrected(ledger, id);
	bool is_same = same_resources(&charge, job) && same_payer(&charge, job) &&
		       same_seconds(&charge, job);

	if (!is_same && !is_written_over(ledger, &charge, job)) {
		if (seen->is_priced || same_resources(&charge, job))
			add_difference(comparison, seen, &charge);
		else
			leave_unpriced(comparison, "different", seen);
	}
	entry_release(&charge);
}

/* `id` is that of its charge, or 0. */
static void compare(struct comparison *comparison, const struct sacct_job *job, int64_t id)
{
	struct sighting seen = { .job = job };

	comparison->runs++;
	comparison->first_seen = LESSER(comparison->first_seen, job->ended);
	comparison->last_seen = GREATER(comparison->last_seen, job->ended);
	names_add(&comparison->clusters, job->names[CLUSTER]);
	seen.is_priced = recorded_run_price(&comparison->prices, &comparison->past, job,
					    comparison->unpriced == UNPRICED_AS_RECORDED,
					    &seen.priced, &seen.doubt) ||
			 comparison->unpriced >= UNPRICED_GUESSED;
	if (id)
		compare_with_charge(comparison, &seen, id);
	/* The controller may not have written the charge of one that has only just ended. */
	else if (job->ended + 2 <= comparison->snapshot.now)
		add_missing(comparison, &seen);
}

static bool visit(const struct sacct_job *job, void *context, struct fault *fault)
{
	struct comparison *comparison = context;
	struct ledger *ledger = comparison->snapshot.ledger;
	struct entry run = sacct_job_entry(job);

	if (job->outcome == SACCT_NEVER_RAN || !job->started)
		return true;
	if (job->cut_names)
		return FAIL(fault, "the table cuts a name short; " SACCT_EXPORT_UNCUT);
	names_add(&comparison->users, job->names[USER]);
	ledger_begin(ledger, LEDGER_READ);
	size_t id = (size_t)journal_find_run(ledger, &run, 0);

	if ((!id && sacct_job_is_foreign(job, comparison->cluster)) ||
	    journal_is_of_peer(ledger, &run)) {
		comparison->foreign_runs++;
	} else if (id < comparison->seen.count && (!id || !comparison->seen.items[id])) {
		comparison->seen.items[id] = true;
		if (job->outcome == SACCT_FINISHED && job->ended >= comparison->start &&
		    job->ended < comparison->end)
			compare(comparison, job, (int64_t)id);
	}
	return ledger_end(ledger, fault) && has_room(comparison, fault);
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
		if (comparison->credits_extra)
			add_fix(comparison, right);
		else
			comparison->extras_left++;
	}
	entry_release(&charge);
	return json_object_array_length(comparison->findings) <= FINDINGS_MAX;
}

static bool find_extras(struct comparison *comparison, struct fault *fault)
{
	struct ledger *ledger = comparison->snapshot.ledger;
	struct journal_search search = {
		.start = comparison->start,
		.end = LESSER(comparison->end, comparison->snapshot.now - SETTLING_S),
		.in_parts = true,
	};

	ledger_begin(ledger, LEDGER_READ);
	journal_each(ledger, search, look_for_extra, comparison);
	return ledger_end(ledger, fault) && has_room(comparison, fault);
}

static bool reconcile(struct comparison *comparison, const struct site *site,
		      const struct request *request, json_object *result, struct fault *fault)
{
	struct ledger *ledger = comparison->snapshot.ledger;
	struct sacct_reading reading = { .needs = NEEDS_JOB_ID | NEEDS_START,
					 .visit = visit,
					 .context = comparison };
	const char *zone = request_text(request, "timezone");
	bool from_file = request_text(request, "file");

	history_prices(site, ledger, comparison->snapshot.settings, &comparison->prices,
		       &comparison->past);
	comparison->credits_extra = request_text(request, "credit-extra");
	comparison->cluster = site->slurm.cluster;
	comparison->seen.count = (size_t)journal_last_id(ledger) + 1;
	comparison->seen.items = NEW(bool, comparison->seen.count);
	comparison->start = from_file ? 0 : comparison->snapshot.days.period.start;
	comparison->end = comparison->snapshot.now + 1;
	comparison->first_seen = INT64_MAX;
	if (!from_file && site->slurm.cluster)
		names_add(&comparison->clusters, site->slurm.cluster);
	if (!ledger_end(ledger, fault) ||
	    !history_unpriced(request, &comparison->unpriced, fault) ||
	    (zone && !moment_use_zone(zone, fault)) ||
	    !request_time(request, "start", &comparison->start, fault) ||
	    !request_time(request, "end", &comparison->end, fault) ||
	    !history_read(request, comparison->start, comparison->end, &reading, fault))
		return false;
	history_note_silence(result, &reading, comparison->end);
	/* A file says nothing about the time before its first run or after its last. */
	if (from_file && !request_text(request, "start"))
		comparison->start = comparison->first_seen;
	if (from_file && !request_text(request, "end"))
		comparison->end = comparison->last_seen + 1;
	if (!find_extras(comparison, fault))
		return false;
	if (request_text(request, "fix") && comparison->credits_extra && from_file &&
	    comparison->lacks_user && !request_text(request, "force"))
		return FAIL(fault, "the file has no run at all of some users, whose charges would "
				   "be credited; if it is sacct's whole record, pass --force");
	return true;
}

static void put_outcome(json_object *result, const struct comparison *comparison, bool is_fixed)
{
	static const char *const problems[] = { "missing", "extra", "different" };
	size_t fixes = comparison->fixes.count;

	put_count(result, "runs", comparison->runs);
	for (size_t i = 0; i < COUNT_OF(problems); i++) {
		int64_t found = 0;

		JSON_EACH (finding, comparison->findings)
			found += !strcmp(get_text(finding, "problem"), problems[i]);
		put_count(result, problems[i], found);
	}
	put_count(result, "unpriced", comparison->unpriced_left);
	put_flag(result, "fixed", is_fixed);
	put_count(result, "exit_status",
		  (fixes && !is_fixed) || comparison->extras_left || comparison->unpriced_left);

	if (!fixes)
		add_note(result, "%ld runs compared; 0 to mend.", (long)comparison->runs);
	else
		add_note(result, "%ld runs compared; %zu to mend. %s", (long)comparison->runs,
			 fixes, is_fixed ? "They are mended." : "Pass --fix to do that.");
	if (comparison->extras_left)
		add_note(
			result,
			"%ld runs that sacct lacks stay charged, since slurmdbd may have purged or "
			"lost them. If they never ran, pass --fix --credit-extra.",
			(long)comparison->extras_left);
	if (comparison->unpriced_left)
		add_note(result,
			 "%ld runs are left as they are, since their price cannot be known. To "
			 "charge "
			 "what is known, pass --fix --unpriced guess.",
			 (long)comparison->unpriced_left);
	if (comparison->foreign_runs)
		add_note(result,
			 "%ld runs of other clusters are left out; import takes those from a file.",
			 (long)comparison->foreign_runs);
}

static bool apply_fixes(const struct comparison *comparison, const struct site *site,
			const struct request *request, json_object *result, struct fault *fault)
{
	struct change change;

	return change_begin(&change, site, request, fault) &&
	       change_end(&change, ledger_correct(&change, &comparison->fixes, fault), result);
}

static bool accept_gap(const struct site *site, json_object *result, struct fault *fault)
{
	struct ledger *ledger = site_open_ledger(site, LEDGER_WRITE, fault);

	if (!ledger)
		return false;
	ledger_begin(ledger, LEDGER_WRITE);
	catalog_accept_gap(ledger, time(NULL));
	bool done = ledger_end(ledger, fault);

	ledger_close(ledger);
	add_note(result, "slurmctld will wait no longer for slurmdbd's record of runs that have "
			 "ended by now. If an archive has them, import it.");
	return done;
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct comparison comparison = { .findings = put_list(result, "findings") };
	bool fix = request_text(request, "fix");
	bool is_dry = request_text(request, "dry-run");

	if (!snapshot_open(&comparison.snapshot, site, WHOLE_SITE, fault))
		return false;
	bool done = reconcile(&comparison, site, request, result, fault);

	if (done && fix)
		done = apply_fixes(&comparison, site, request, result, fault);
	if (done && request_text(request, "accept-gap") && !is_dry)
		done = accept_gap(site, result, fault);
	put_outcome(result, &comparison, fix && !is_dry);

	entries_release(&comparison.fixes);
	names_free(&comparison.users);
	names_free(&comparison.clusters);
	free(comparison.seen.items);
	prices_free(&comparison.prices);
	past_free(&comparison.past);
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
		   "the account's use.\nExits with 1 if the two still disagree.",
	.flags = FLAGS(
		{ "fix", 0, NULL, "mend them by journal entries, at the tariff of their time" },
		{ "credit-extra", 0, NULL, "with --fix: credit the runs that sacct lacks too" },
		{ "force", 'f', NULL, "even if the file has nothing of some users" },
		{ "accept-gap", 0, NULL, "let slurmctld give up on runs that slurmdbd has lost" },
		{ "dry-run", 'n', NULL, "with --fix: only show the balances before and after" },
		HISTORY_FLAGS),
	.run = run,
	.print = print,
};
