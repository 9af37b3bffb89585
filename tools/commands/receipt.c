/* receipt: what a run has cost, for the end of a batch job's output. */
#include <stdio.h>

#include "common/base/job_name.h"
#include "common/ledger/journal.h"
#include "common/settings/periods.h"
#include "tools/commands/list.h"
#include "tools/commands/support/spendable.h"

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

struct inquiry {
	const struct site *site;
	const struct request *request;
	struct job_name name;
	json_object *result;
};

static const struct job *find_running(const struct snapshot *snapshot, struct job_name name)
{
	VEC_EACH (job, snapshot->running) {
		if (name.task < 0 && job->id == name.id)
			return job;
		if (name.task >= 0 &&
		    job_name_matches(name, job->id, job->array_id, job->array_task))
			return job;
	}
	return NULL;
}

/* The run under way as the charge that it would be now, or else the latest charge. To be released.
 */
static bool find_run(const struct snapshot *snapshot, struct job_name name,
		     const struct job *running, struct entry *run)
{
	struct run_so_far so_far;

	if (running && job_as_charge(&so_far, running, snapshot->tree,
				     &snapshot->settings->policy.units, snapshot->now)) {
		*run = so_far.entry;
		run->paid = running->payment;
		run->limit_s = running->limit_s;
		run->limit_cut_from_s = job_details(running)->limit_cut_from_s;
		entry_keep(run);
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

static void put_run(json_object *result, const struct entry *run)
{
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
	if (run->limit_cut_from_s) {
		put_count(result, "limit_s", run->limit_s);
		put_count(result, "limit_cut_from_s", run->limit_cut_from_s);
	}
}

static void put_balance(json_object *result, const struct allocations *all, size_t unit,
			uint32_t position, micro_su to_be_returned)
{
	const struct balance *balance = &all->balances[allocation_at(all, unit, position)];
	struct period period = all->days.period;

	put_text(result, "limited_by", tree_name(all->tree, position));
	put_text(result, "period",
		 policy_period_text(&all->policy, period.month, period.months).text);
	put_text(result, "term", allocations_term(all, balance).text);
	put_money(result, "allocation", balance->allocation);
	put_money(result, "available", money_add(balance_available(balance), to_be_returned));
}

/* What the owner's next job can spend, once a run that is under way has given back the rest. */
static void put_next_job(json_object *result, const struct snapshot *snapshot,
			 const struct access *access, const struct allocations *all,
			 struct claim next, const struct job *running)
{
	struct funds *funds = snapshot_funds(snapshot, all, 0);
	json_object *words = json_object_new_object();

	if (running)
		funds_give_back(funds, claim_of_job(running, snapshot->now));
	struct limit_answer answer = spendable_answer(all, funds, access, next);

	put_spendable(words, &answer);
	put_shared(result, "spendable", get_item(words, "spendable"));
	put_shared(result, "spendable_text", get_item(words, "spendable_text"));
	json_object_put(words);
	funds_destroy(funds);
}

static void put_what_is_left(json_object *result, const struct snapshot *snapshot,
			     const struct access *access, const struct entry *run,
			     const struct job *running)
{
	const struct policy *policy = &snapshot->settings->policy;
	uint32_t account = tree_find(snapshot->tree, run->names[ACCOUNT], "", "");

	if (account == NOWHERE)
		return;
	struct allocations *all = snapshot_allocations(snapshot, ROOT, snapshot->days);
	struct claim next = { .association = tree_member(snapshot->tree, account, run->names[USER]),
			      .unit = (uint8_t)(unit_find(&policy->units, run->names[UNIT]) %
						UNITS_MAX),
			      .start = snapshot->now };
	uint32_t tightest = balances_tightest(&all->balances[allocation_at(all, next.unit, ROOT)],
					      snapshot->tree, next.association);

	if (tightest != NOWHERE && access_sees(access, tightest))
		put_balance(result, all, next.unit, tightest,
			    running ? job_unspent(running, policy, snapshot->now) : 0);
	if (all->stops_jobs)
		put_next_job(result, snapshot, access, all, next, running);
	allocations_destroy(all);
}

static bool look(struct snapshot *snapshot, void *context, struct fault *fault)
{
	const struct inquiry *inquiry = context;
	struct access access = access_for(snapshot, inquiry->site, inquiry->request);
	const struct job *running = find_running(snapshot, inquiry->name);
	struct entry found = { 0 };
	bool known =
		find_run(snapshot, inquiry->name, running, &found) &&
		access_sees_jobs(&access, tree_find(snapshot->tree, found.names[ACCOUNT], "", ""),
				 found.names[USER]);

	if (known) {
		put_run(inquiry->result, &found);
		put_what_is_left(inquiry->result, snapshot, &access, &found, running);
		put_flag(inquiry->result, "live", snapshot->live);
		snapshot_describe_mode(snapshot, inquiry->result);
	}
	entry_release(&found);
	access_free(&access);
	return known || FAIL_AS(fault, FAULT_UNKNOWN, "job %s has not run, or is not yours to see",
				request_text(inquiry->request, "job"));
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	const char *text = request_text(request, "job");
	struct inquiry inquiry = { .site = site, .request = request, .result = result };

	return job_name_parse(text ? text : "", &inquiry.name, fault) &&
	       snapshot_find_job(site, true, look, &inquiry, fault);
}

static void print(json_object *result, const struct request *request)
{
	const char *unit = result_unit_label(get_text(result, "unit"));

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
	if (get_item(result, "limit_cut_from_s"))
		printf("\nsledger: its time limit was cut from %s to %s, since what Slurm gave it "
		       "cost more than its allocation could pay",
		       duration_text(get_count(result, "limit_cut_from_s")).text,
		       duration_text(get_count(result, "limit_s")).text);
	if (get_item(result, "spendable_text"))
		printf("\nsledger: %s", get_text(result, "spendable_text"));
	else if (get_item(result, "limited_by"))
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
