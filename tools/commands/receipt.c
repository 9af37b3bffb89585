/* receipt: what a run has cost, for the end of a batch job's output. */
#include <stdio.h>

#include "common/base/job_name.h"
#include "common/ledger/journal.h"
#include "tools/commands/list.h"
#include "tools/commands/support/access.h"

/* An array's own id is also that of its last task. */
static bool take_charge(const struct entry *entry, void *context)
{
	struct entry *run = context;

	if (entry->kind != ENTRY_CHARGE || (run->job_id && entry->job_id != run->job_id))
		return true;
	*run = *entry;
	entry_keep(run);
	return false;
}

/* The run under way, as the charge that it would be now; else the job's latest charge. To be
 * released. */
static bool find_run(struct snapshot *snapshot, struct job_name name, struct entry *run,
		     micro_su *still_held)
{
	VEC_EACH (job, snapshot->running) {
		const struct association *whose = tree_at(snapshot->tree, job->association);

		if (name.task < 0
			    ? job->id != name.id
			    : !job_name_matches(name, job->id, job->array_id, job->array_task))
			continue;
		*run = (struct entry){ .job_id = job->id,
				       .su = job_spent(job, snapshot->now),
				       .paid = job->payment,
				       .rate = job->rate,
				       .charged_s = job_ran(job, snapshot->now),
				       .names = NO_NAMES };
		run->names[ACCOUNT] = whose->account;
		run->names[USER] = whose->user;
		run->names[UNIT] = snapshot->settings->policy.units.at[job->unit].name;
		entry_keep(run);
		*still_held = job_unspent(job, &snapshot->settings->policy, snapshot->now);
		return true;
	}

	*run = (struct entry){ .job_id = name.task < 0 ? name.id : 0 };
	journal_each(snapshot->ledger,
		     (struct journal_search){ .end = INT64_MAX,
					      .job = name,
					      .without_peers = true,
					      .latest_first = true },
		     take_charge, run);
	return run->id;
}

static void put_receipt(json_object *result, const struct snapshot *snapshot,
			const struct access *access, const struct entry *run, micro_su still_held)
{
	uint32_t account = tree_find(snapshot->tree, run->names[ACCOUNT], "", "");

	put_count(result, "job_id", run->job_id);
	put_text(result, "account", run->names[ACCOUNT]);
	put_money(result, "su", run->su);
	put_text(result, "unit", unit_name(run->names[UNIT]));
	put_money(result, "su_per_hour", run->rate);
	put_count(result, "charged_s", run->charged_s);
	if (run->paid != UNSET) {
		put_money(result, "paid", run->paid);
		put_money(result, "returned", run->paid - run->su);
	}

	struct allocations *all = snapshot_allocations(snapshot, ROOT, snapshot->days);
	const struct balance *balances = &all->balances[allocation_at(
		all, unit_find(&all->policy.units, run->names[UNIT]) % UNITS_MAX, ROOT)];
	uint32_t tightest =
		account == NOWHERE
			? NOWHERE
			: balances_tightest(balances, snapshot->tree,
					    tree_member(snapshot->tree, account, run->names[USER]));

	if (tightest != NOWHERE && access_sees(access, tightest)) {
		put_text(result, "limited_by", tree_name(snapshot->tree, tightest));
		put_text(result, "period",
			 period_text(snapshot->days.period.month, snapshot->days.period.months)
				 .text);
		put_text(result, "term", allocations_term(all, &balances[tightest]).text);
		put_money(result, "allocation", balances[tightest].allocation);
		put_money(result, "available",
			  money_add(balance_available(&balances[tightest]), still_held));
	}
	put_flag(result, "live", snapshot->live);
	allocations_destroy(all);
}

struct inquiry {
	const struct site *site;
	const struct request *request;
	struct job_name name;
	json_object *result;
};

static bool look(struct snapshot *snapshot, void *context, struct fault *fault)
{
	const struct inquiry *inquiry = context;
	struct access access = access_for(snapshot, inquiry->site, inquiry->request);
	struct entry found = { 0 };
	micro_su still_held = 0;
	bool known =
		find_run(snapshot, inquiry->name, &found, &still_held) &&
		access_sees_jobs(&access, tree_find(snapshot->tree, found.names[ACCOUNT], "", ""),
				 found.names[USER]);

	if (known)
		put_receipt(inquiry->result, snapshot, &access, &found, still_held);
	entry_release(&found);
	access_free(&access);
	return known || FAIL(fault, "job %s has not run, or is not yours to see",
			     request_text(inquiry->request, "job"));
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	const char *text = request_text(request, "job");
	struct inquiry inquiry = { .site = site, .request = request, .result = result };

	return job_name_parse(text ? text : "", &inquiry.name, fault) &&
	       snapshot_find_job(site, false, look, &inquiry, fault);
}

static void print(json_object *result, const struct request *request)
{
	const char *unit = unit_label(get_text(result, "unit"));

	if (table_is_parsable(request)) {
		table_print(result,
			    COLUMNS({ "job_id", CELL_NUMBER }, { "account", CELL_TEXT },
				    { "charged_s", CELL_DURATION }, { "paid", CELL_MONEY },
				    { "su", CELL_MONEY }, { "returned", CELL_MONEY },
				    { "available", CELL_MONEY }, { "unit", CELL_UNIT }),
			    request);
		return;
	}
	printf("sledger: job %s cost %s %s (%s %s/h for %s)", get_text(result, "job_id"),
	       get_brief(result, "su").text, unit, get_brief(result, "su_per_hour").text, unit,
	       duration_text(get_count(result, "charged_s")).text);
	if (get_money(result, "returned") > 0)
		printf("; %s of the %s paid is returned", get_brief(result, "returned").text,
		       get_brief(result, "paid").text);
	if (get_item(result, "limited_by"))
		printf("\nsledger: %s has %s of %s %s available %s", get_text(result, "limited_by"),
		       get_brief(result, "available").text, get_brief(result, "allocation").text,
		       unit, get_text(result, "term"));
	putchar('\n');
}

const struct command receipt_command = {
	.name = "receipt",
	.operands = "JOB",
	.summary = "Show what a job's run has cost, and what its account has left",
	.details = "A running job is shown as if it ended now.",
	.flags = NO_FLAGS,
	.served = true,
	.run = run,
	.print = print,
};
