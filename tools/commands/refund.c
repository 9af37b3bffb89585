/* refund: gives back what a job was charged. */
#include <string.h>

#include "common/ledger/journal.h"
#include "tools/commands/command.h"
#include "tools/site/change.h"
#include "tools/site/job_name.h"
#include "tools/text/moment.h"

/* No job waits this long between two runs, so the id has been used again. */
static const time_t ANOTHER_JOB_AFTER_S = 90 * DAY;

static bool is_one_job(const entry_vec *charges, const char *job, struct fault *fault)
{
	VEC_EACH (charge, *charges) {
		const struct entry *before = charge == charges->items ? charge : charge - 1;

		if (strcmp(charge->names[USER], before->names[USER]) != 0 ||
		    strcmp(charge->names[CLUSTER], before->names[CLUSTER]) != 0 ||
		    charge->started - before->ended > ANOTHER_JOB_AFTER_S)
			return FAIL(fault,
				    "more than one job has had the id %s, with runs that started "
				    "at %s and %s; choose one with --start",
				    job, moment_text(before->started).text,
				    moment_text(charge->started).text);
	}
	return true;
}

static bool refund(struct change *change, const entry_vec *charges, const char *job,
		   struct fault *fault)
{
	struct store *store = change->snapshot.store;

	if (!charges->count)
		return FAIL(fault, "the ledger has no such charge for job %s", job);
	VEC_EACH (charge, *charges) {
		struct entry entry = journal_as_corrected(store, charge->id);

		if (journal_is_refunded(store, charge))
			continue;
		entry.kind = ENTRY_REFUND;
		entry.su = journal_net_charge(store, charge);
		entry.mends = charge->id;
		entry.names[REASON] = "";
		change_append(change, entry);
	}
	return json_object_array_length(change->entries) ||
	       FAIL(fault, "job %s has been refunded already", job);
}

static bool make(struct change *change, struct fault *fault)
{
	struct store *store = change->snapshot.store;
	const char *job = request_text(change->request, "job");
	entry_vec charges = { 0 };
	struct job_name name;
	struct entry entry;
	time_t start = 0;

	if (!job_name_parse(job, &name, fault) ||
	    !request_time(change->request, "start", &start, fault))
		return false;
	/* The controller would commit these in a moment, and then finds them there. */
	VEC_EACH (charge, change->snapshot.unsaved)
		if (job_name_matches(name, charge->job_id, charge->array_id, charge->array_task))
			journal_charge(store, charge, 0);

	sqlite3_stmt *rows =
		sql_query(store,
			  "SELECT * FROM entries WHERE kind = " SQL_CHARGE " AND " JOB_NAME_SQL
			  " AND ?3 IN (0, started) ORDER BY +started",
			  ARGS(NUM(name.id), NUM(name.task), NUM(start)));

	while (journal_next(store, rows, &entry)) {
		entry_keep(&entry);
		VEC_PUSH(charges, entry);
	}

	bool done = is_one_job(&charges, job, fault) && refund(change, &charges, job, fault);

	entries_release(&charges);
	return done;
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	return change_run(site, request, make, NULL, result, fault);
}

const struct command refund_command = {
	.name = "refund",
	.operands = "JOB",
	.summary = "Give back a job's charges, to its allocation and its wallets",
	.details = "An array's id refunds all its tasks; a heterogeneous job's parts are 123+0, "
		   "123+1 and so on.\nFor part of a charge, use adjust.",
	.flags = FLAGS({ "start", 'S', "TIME", "only the run that started then" }, REASON_FLAG),
	.run = run,
	.print = change_print,
};
