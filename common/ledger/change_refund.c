/*
 * refund: gives back all or a part of what runs were charged.
 *
 * A part is what a run is to have been refunded in all, so no run is ever refunded more than it
 * cost, however often it is named. For example, a run of 100 falls in two outages. Refunding 50%
 * for each gives back 50 once, and refunding it whole after that gives back the other 50.
 */
#include <string.h>
#include <strings.h>

#include "common/base/hostlist.h"
#include "common/ledger/change_frame.h"

/* No job waits this long between two runs, so the id has been used again. */
static const time_t ANOTHER_JOB_AFTER_S = 90 * DAY;

/* As sacct's --state takes them. A run that has ended has one of these. */
static const struct {
	const char *name, *code;
} end_states[] = {
	{ "BOOT_FAIL", "BF" },	    { "CANCELLED", "CA" }, { "COMPLETED", "CD" },
	{ "DEADLINE", "DL" },	    { "FAILED", "F" },	   { "NODE_FAIL", "NF" },
	{ "OUT_OF_MEMORY", "OOM" }, { "PREEMPTED", "PR" }, { "REQUEUED", "RQ" },
	{ "RESIZING", "RS" },	    { "TIMEOUT", "TO" },
};

struct search {
	struct refund_order order;
	struct names nodes, states;
	struct ledger *ledger;

	entry_vec charges;
	int64_t surveyed_id; /* the last entry that the survey could see */
	size_t unknown;	     /* runs whose nodes or state were asked for, and are not recorded */
	struct short_text first_unknown;
	bool ran_elsewhere;
};

static void add_node(const char *name, void *names)
{
	names_add(names, name);
}

static bool add_state(struct search *search, const char *word, struct fault *fault)
{
	for (size_t i = 0; i < COUNT_OF(end_states); i++) {
		if (!strcasecmp(word, end_states[i].name) ||
		    !strcasecmp(word, end_states[i].code)) {
			names_add(&search->states, end_states[i].name);
			return true;
		}
	}
	return FAIL_IN(fault, "state",
		       "no run ends in the state \"%s\"; write one such as NODE_FAIL, FAILED, "
		       "CANCELLED or TIMEOUT",
		       word);
}

static bool read_filters(struct search *search, struct fault *fault)
{
	const struct refund_order *order = &search->order;
	const char *states = order->states;
	char word[32];

	if (order->nodes &&
	    (!hostlist_each(order->nodes, add_node, &search->nodes) || !search->nodes.list.count))
		return FAIL_IN(fault, "nodes",
			       "nodes cannot be \"%s\"; write a list such as nid[1-8,12]",
			       order->nodes);
	while (text_next_item(&states, ", ", word, sizeof(word)))
		if (!add_state(search, word, fault))
			return false;
	return !order->states || search->states.list.count || add_state(search, "", fault);
}

struct overlap {
	const struct names *nodes;
	bool is_found;
};

static void look_for_node(const char *name, void *context)
{
	struct overlap *overlap = context;

	overlap->is_found |= names_find(overlap->nodes, name) != NOWHERE;
}

static bool ran_on_the_nodes(const struct search *search, const struct entry *charge)
{
	struct overlap overlap = { .nodes = &search->nodes };

	hostlist_each(charge->names[NODE_LIST], look_for_node, &overlap);
	return overlap.is_found;
}

/* The earlier pieces of a resized run ended as its last piece did. */
static bool ended_in_the_states(const struct search *search, const struct entry *charge)
{
	if (names_find(&search->states, charge->names[END_STATE]) != NOWHERE)
		return true;
	if (strcmp(charge->names[END_STATE], "RESIZING") != 0)
		return false;
	sqlite3_stmt *rows = sql_query(
		search->ledger,
		"SELECT end_state FROM entries WHERE job_id = ? AND started >= ? AND cluster = ? "
		"AND "
		"kind = " SQL_CHARGE " AND end_state != 'RESIZING' ORDER BY started LIMIT 1",
		ARGS(NUM(charge->job_id), NUM(charge->started), TEXT(charge->names[CLUSTER])));

	return sql_row(search->ledger, rows) &&
	       names_find(&search->states, sql_text(rows, 0)) != NOWHERE;
}

static bool is_in_time(const struct refund_order *order, const struct entry *charge)
{
	if (order->job_count)
		return !order->start || charge->started == order->start;
	return charge->started < order->end && charge->ended >= order->start;
}

static bool is_on_cluster(const struct search *search, const struct entry *charge)
{
	if (search->order.cluster)
		return !strcasecmp(search->order.cluster, charge->names[CLUSTER]);
	return !journal_is_of_peer(search->ledger, charge);
}

static bool passes_filters(struct search *search, const struct entry *charge)
{
	bool by_nodes = search->order.nodes;
	bool by_state = search->order.states;
	bool has_nodes = *charge->names[NODE_LIST];
	bool has_state = *charge->names[END_STATE];

	if ((by_nodes && has_nodes && !ran_on_the_nodes(search, charge)) ||
	    (by_state && has_state && !ended_in_the_states(search, charge)))
		return false;
	if ((!by_nodes || has_nodes) && (!by_state || has_state))
		return true;
	if (!search->unknown++)
		search->first_unknown =
			job_name_text(charge->job_id, charge->array_id, charge->array_task);
	return false;
}

static bool take_charge(const struct entry *entry, void *context)
{
	struct search *search = context;
	struct entry copy = *entry;

	if (entry->kind != ENTRY_CHARGE || !is_in_time(&search->order, entry))
		return true;
	if (!is_on_cluster(search, entry)) {
		search->ran_elsewhere = true;
	} else if (passes_filters(search, entry)) {
		entry_keep(&copy);
		VEC_PUSH(search->charges, copy);
	}
	return search->charges.count <= CHANGE_ENTRIES_MAX;
}

static bool is_within_limit(struct work *work, const struct search *search)
{
	return search->charges.count <= CHANGE_ENTRIES_MAX ||
	       FAIL(work->fault, "that is over %d runs; refund them in parts", CHANGE_ENTRIES_MAX);
}

static int by_start(const void *left, const void *right)
{
	const struct entry *a = left;
	const struct entry *b = right;

	if (a->started != b->started)
		return COMPARE(a->started, b->started);
	return COMPARE(a->id, b->id);
}

/* Of the charges from `first` on. */
static bool check_one_job(struct search *search, size_t first, struct job_name job,
			  struct fault *fault)
{
	struct short_text name = job_name_text(job.id, job.task < 0 ? 0 : job.id, job.task);
	size_t count = search->charges.count - first;

	if (!count)
		return FAIL_AS_IN(fault, FAULT_UNKNOWN, "job",
				  "the ledger has no such charge for job %s%s", name.text,
				  search->ran_elsewhere
					  ? " on this cluster; name another with --cluster"
					  : "");
	struct entry *charges = search->charges.items + first;

	memory_sort(charges, count, sizeof(*charges), by_start);
	for (size_t i = 1; i < count; i++) {
		const struct entry *before = &charges[i - 1];

		if (strcmp(charges[i].names[USER], before->names[USER]) != 0 ||
		    strcmp(charges[i].names[CLUSTER], before->names[CLUSTER]) != 0 ||
		    charges[i].started - before->ended > ANOTHER_JOB_AFTER_S)
			return FAIL_IN(
				fault, "start",
				"more than one job has had the id %s, with runs that started "
				"at %s and %s; choose one with --start",
				name.text, moment_text(before->started).text,
				moment_text(charges[i].started).text);
	}
	return true;
}

static bool find_jobs(struct work *work, struct search *search)
{
	for (size_t i = 0; i < search->order.job_count; i++) {
		struct job_name job = search->order.jobs[i];
		size_t first = search->charges.count;

		search->ran_elsewhere = false;
		journal_each(work->ledger, (struct journal_search){ .end = INT64_MAX, .job = job },
			     take_charge, search);
		if (!is_within_limit(work, search) ||
		    !check_one_job(search, first, job, work->fault))
			return false;
	}
	return true;
}

/* A run may have ended long after the window, so this reads to the journal's end. */
static bool survey_window(struct work *work, const void *context)
{
	struct search *search = *(struct search *const *)context;

	search->surveyed_id = journal_last_id(work->ledger);
	journal_each(work->ledger,
		     (struct journal_search){ .start = search->order.start,
					      .end = INT64_MAX,
					      .only_earlier_from = search->order.end,
					      .in_parts = true },
		     take_charge, search);
	return is_within_limit(work, search);
}

static void note_running_jobs(struct work *work, const struct search *search)
{
	size_t running = 0;

	VEC_EACH (job, work->snapshot.running)
		running += job->started < search->order.end;
	if (running && !search->order.cluster)
		work_note(work,
			  "%zu %s that began before the end of that time %s not been charged yet. "
			  "Repeat this refund later to take %s in.",
			  running, running == 1 ? "job" : "jobs", running == 1 ? "has" : "have",
			  running == 1 ? "it" : "them");
}

static bool finish_window(struct work *work, struct search *search)
{
	sqlite3_stmt *rows = sql_query(work->ledger, "SELECT * FROM entries WHERE id > ?",
				       ARGS(NUM(search->surveyed_id)));

	for (struct entry entry; journal_next(work->ledger, rows, &entry);)
		if (!take_charge(&entry, search))
			break;
	VEC_SORT(search->charges, by_start);
	note_running_jobs(work, search);
	if (search->unknown && !search->charges.count)
		return FAIL_AS(
			work->fault, FAULT_CONFLICT,
			"the ledger does not have the nodes or the state of %zu of the runs in "
			"that time, such as job %s; find their ids with sacct, and name them",
			search->unknown, search->first_unknown.text);
	if (search->unknown)
		work_note(work,
			  "The ledger does not have the nodes or the state of %zu of the runs in "
			  "that "
			  "time, such as job %s, so they are left out. Find them with sacct, and "
			  "refund them by id.",
			  search->unknown, search->first_unknown.text);
	return is_within_limit(work, search) &&
	       (search->charges.count ||
		FAIL_AS(work->fault, FAULT_UNKNOWN, "the ledger has no such run in that time"));
}

/* What the run still costs is the part of its price that has not been refunded. */
static bool refund_run(struct work *work, const struct entry *charge, int64_t part)
{
	int64_t refunded = journal_refunded_part(work->ledger, charge);

	if (refunded >= part || work_is_revoked(work, charge->id))
		return false;
	struct entry corrected = journal_as_corrected(work->ledger, charge->id);
	struct entry refund = corrected;

	refund.kind = ENTRY_REFUND;
	refund.corrects_id = charge->id;
	refund.quantity = part - refunded;
	refund.su = money_scale(journal_net_charge(work->ledger, charge), refund.quantity,
				MICRO - refunded);
	refund.names[REASON] = "";
	if (part < MICRO)
		work_append_saying(work, refund, "%s%% refunded", money_text(part * 100).text);
	else
		work_append(work, refund);
	entry_release(&corrected);
	return true;
}

static bool make_refund(struct work *work, const void *context)
{
	struct search *search = *(struct search *const *)context;
	const struct refund_order *order = &search->order;
	size_t refunded = 0;

	if (order->job_count ? !find_jobs(work, search) : !finish_window(work, search))
		return false;
	VEC_EACH (charge, search->charges)
		refunded += refund_run(work, charge, order->part);
	size_t passed_over = search->charges.count - refunded;

	if (!refunded && order->job_count == 1) {
		struct job_name job = order->jobs[0];

		return FAIL_AS(work->fault, FAULT_CONFLICT, "job %s has been refunded already",
			       job_name_text(job.id, job.task < 0 ? 0 : job.id, job.task).text);
	}
	if (!refunded)
		return FAIL_AS(work->fault, FAULT_CONFLICT,
			       "those runs have been refunded already");
	if (passed_over)
		work_note(work, "%zu of the %zu runs had been refunded already.", passed_over,
			  search->charges.count);
	if (refunded > 1)
		work_note(work, "To undo all of this: sledger revoke b%ld", (long)work->first_id);
	return true;
}

/* What only later releases take is added only where it is given, so that stored keys still match.
 */
static uint64_t hash_order(const struct refund_order *order)
{
	uint64_t hash = ENTRY_REFUND;

	for (size_t i = 0; i < order->job_count; i++)
		hash = hash_number(hash_number(hash, (uint64_t)order->jobs[i].id),
				   (uint64_t)order->jobs[i].task);
	hash = hash_number(hash, (uint64_t)order->start);
	if (order->cluster)
		hash = hash_text(hash, order->cluster);
	if (order->part != MICRO)
		hash = hash_number(hash, (uint64_t)order->part);
	if (order->end)
		hash = hash_text(hash_text(hash_number(hash, (uint64_t)order->end), order->nodes),
				 order->states);
	return hash;
}

bool ledger_refund_runs(struct change *change, struct refund_order order, struct fault *fault)
{
	if (!order.part)
		order.part = MICRO;
	struct search search = { .order = order, .ledger = change->ledger };
	struct search *shared = &search;
	struct operation operation = { .make = make_refund,
				       .order = &shared,
				       .request = hash_order(&order),
				       .right = RIGHT_TO_CORRECT_USE,
				       .survey = order.job_count ? NULL : survey_window };
	bool done = read_filters(&search, fault) && change_run(change, operation, fault);

	names_free(&search.nodes);
	names_free(&search.states);
	entries_release(&search.charges);
	return done;
}
