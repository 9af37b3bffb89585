/* explain: why a job stands where it does, and what would change that. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/base/job_name.h"
#include "common/base/moment.h"
#include "common/base/text.h"
#include "tools/commands/list.h"
#include "tools/commands/report/wait_reason.h"
#include "tools/commands/support/access.h"

struct inquiry {
	const struct site *site;
	const struct request *request;
	struct job_name name;
	struct snapshot *snapshot;
	struct access access;
	struct wallets wallets;
	const struct job *job;
	struct job one_task;	  /* of an array's record, if that is what was asked about */
	struct waiting_job guess; /* for when squeue does not answer */
	json_object *result;
};

static const struct job *find_job(const struct inquiry *inquiry)
{
	struct job_name name = inquiry->name;
	const job_vec *lists[] = { &inquiry->snapshot->pending, &inquiry->snapshot->running };
	const struct job *found = NULL;

	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		VEC_EACH (job, *lists[i]) {
			const struct association *whose =
				tree_at(inquiry->access.tree, job->association);
			/* Tasks that have not started are one record. */
			bool may_be_in_it =
				!found && job->array_id == name.id && job->array_task == NOWHERE;

			if (!access_sees_jobs(&inquiry->access,
					      *whose->user ? whose->parent : NOWHERE, whose->user))
				continue;
			if (job_name_matches(name, job->id, job->array_id, job->array_task))
				return job;
			found = may_be_in_it ? job : found;
		}
	}
	return found;
}

static const char *unit_of(const struct inquiry *inquiry)
{
	const struct unit_list *units = &inquiry->snapshot->settings->policy.units;

	return unit_label(inquiry->job->unit < units->count ? units->at[inquiry->job->unit].name
							    : "");
}

static void tell_payment(const struct inquiry *inquiry)
{
	const struct job *job = inquiry->job;
	const struct policy *policy = &inquiry->snapshot->settings->policy;
	micro_su payment = money_scale(job->payment, job->tasks, 1);
	bool waits = job->flags & NOT_ADMITTED;
	bool due = job->phase != PHASE_PENDING || (policy->payment == PAYMENT_AT_SUBMIT && !waits);
	char *tasks =
		job->tasks > 1 ? text_format(", for each of %u tasks", job->tasks) : text_copy("");

	put_money(inquiry->result, "paid", due ? payment : 0);
	put_money(inquiry->result, "su_per_hour", job->rate);
	put_count(inquiry->result, "limit_s", job->limit_s);
	add_note(inquiry->result,
		 "It %s %s %s: %s %s an hour for its limit of %s%s. What it does not use is "
		 "returned.",
		 due	 ? "paid"
		 : waits ? "will pay, once that fits its allocation,"
			 : "will pay, at its start,",
		 money_brief(payment).text, unit_of(inquiry), money_brief(job->rate).text,
		 unit_of(inquiry), duration_text(job->limit_s).text, tasks);
	free(tasks);
}

static void tell_use(const struct inquiry *inquiry)
{
	const struct snapshot *snapshot = inquiry->snapshot;
	micro_su spent = job_spent(inquiry->job, snapshot->now);

	put_money(inquiry->result, "used", spent);
	add_note(inquiry->result,
		 "It has used %s %s so far. If it ended now, %s would be returned.",
		 money_brief(spent).text, unit_of(inquiry),
		 money_brief(job_unspent(inquiry->job, &snapshot->settings->policy, snapshot->now))
			 .text);
}

static double factor_of(const struct inquiry *inquiry, const struct job *job)
{
	return standing_factor(&inquiry->snapshot->settings->policy, job->standing,
			       job->flags & DEMOTED);
}

static void tell_ahead(const struct inquiry *inquiry, uint32_t top)
{
	const struct tree *tree = inquiry->access.tree;
	const struct job *job = inquiry->job;
	double factor = factor_of(inquiry, job);
	int64_t own = 0;
	int64_t colleagues = 0;
	int64_t others = 0;
	micro_su paid = 0;

	VEC_EACH (other, inquiry->snapshot->pending) {
		double its = factor_of(inquiry, other);

		if ((other->flags & STUCK & ~job->flags) ||
		    !(other->partitions & job->partitions) || its < factor ||
		    (its == factor && other->id >= job->id))
			continue;
		if (tree_top(tree, other->association) != top) {
			others++;
			continue;
		}
		++*(other->association == job->association ? &own : &colleagues);
		if (other->association != job->association && !access_sees(&inquiry->access, top))
			continue;
		paid = money_add(paid, money_scale(other->payment,
						   other->association == job->association
							   ? other->tasks_allowed
							   : 1,
						   1));
	}
	put_count(inquiry->result, "own_jobs_ahead", own);
	put_count(inquiry->result, "colleagues_jobs_ahead", colleagues);
	put_count(inquiry->result, "other_jobs_ahead", others);
	put_money(inquiry->result, "paid_ahead", paid);
	if (own + colleagues + others)
		add_note(inquiry->result,
			 "Ahead of it by fair share stand %ld of its owner's jobs and %ld of "
			 "colleagues', which paid %s SU from that wallet, and %ld from other "
			 "wallets.",
			 (long)own, (long)colleagues, money_brief(paid).text, (long)others);
}

static void tell_recovery(const struct inquiry *inquiry, uint32_t top)
{
	const struct wallet_set *wallet_set = inquiry->wallets.wallet_set;
	const struct wallet *wallet = &wallet_set->wallets[top];
	time_t now = inquiry->snapshot->now;
	time_t full = wallet_reaches(wallet, &wallet_set->policy, now, wallet->cap);
	time_t solvent = wallet_reaches(wallet, &wallet_set->policy, now, 0);

	put_time(inquiry->result, "full_at", wallet->recovery ? full : 0);
	if (!wallet->recovery)
		add_note(inquiry->result, "That wallet has no shares, so it never recovers.");
	else if (full <= now)
		add_note(inquiry->result, "It lacks only what queued and running jobs have paid.");
	else if (solvent > now)
		add_note(inquiry->result,
			 "If nothing more ran, that wallet would be out of debt at %s, and full at "
			 "%s.",
			 moment_text(solvent).text, moment_text(full).text);
	else
		add_note(inquiry->result, "If nothing more ran, that wallet would be full at %s.",
			 moment_text(full).text);
}

static void tell_shorter_limit(const struct inquiry *inquiry, micro_su recovery)
{
	const struct job *job = inquiry->job;
	const struct policy *policy = &inquiry->snapshot->settings->policy;
	micro_su saved = money_scale(job->payment, job->tasks, 2);
	double standing = job->standing;

	if (policy->order == ORDER_WALLET && policy->payment == PAYMENT_AT_SUBMIT && recovery)
		standing += standing_of(saved, recovery);
	put_money(inquiry->result, "half_limit_saves", saved);
	if (standing > job->standing)
		add_note(inquiry->result,
			 "With half the limit it would pay %s %s less, its factor would be %.4f, "
			 "and it would fit more gaps in backfill.",
			 money_brief(saved).text, unit_of(inquiry),
			 standing_factor(policy, standing, job->flags & DEMOTED));
	else
		add_note(inquiry->result,
			 "With half the limit it would pay %s %s less, which lifts its wallet's "
			 "later jobs, and it would fit more gaps in backfill. Its own factor would "
			 "stay.",
			 money_brief(saved).text, unit_of(inquiry));
}

static void tell_obstacles(struct inquiry *inquiry)
{
	const struct snapshot *snapshot = inquiry->snapshot;
	const struct job *job = inquiry->job;
	const struct allocations *all = inquiry->wallets.allocations;
	const struct balance *balances = &all->balances[allocation_at(all, job->unit, ROOT)];
	uint32_t tightest = balances_tightest(balances, snapshot->tree, job->association);
	uint32_t exhausted = balances_demoted(balances, snapshot->tree, job->association);

	put_flag(inquiry->result, "demoted", job->flags & DEMOTED);
	put_flag(inquiry->result, "held_for_allocation", job->flags & HELD_BY_US);
	if ((job->flags & DEMOTED) && exhausted != NOWHERE)
		add_note(inquiry->result,
			 "Account %s has used its allocation, so the job is behind all others "
			 "until a grant or %s.",
			 tree_at(snapshot->tree, exhausted)->account,
			 moment_text(balances[exhausted].until).text);
	if ((job->flags & HELD_BY_US) && tightest != NOWHERE) {
		char *whose = text_format(*tree_at(snapshot->tree, tightest)->user
						  ? "the cap on %s's part of the allocation"
						  : "the allocation of %s",
					  tree_name(snapshot->tree, tightest));

		put_text(inquiry->result, "short_of", whose);
		free(whose);
	}
	snprintf(inquiry->guess.reason, sizeof(inquiry->guess.reason), "%s",
		 job->flags & HELD_BY_OTHERS ? "Held"
		 : job->flags & STUCK	     ? "Stuck"
					     : "Queued");
	if (job->flags & PRIORITY_FIXED)
		add_note(inquiry->result,
			 "An administrator has fixed its priority, so the factor has no effect.");
	if (!snapshot->view.header.facts.sets_priorities)
		add_note(inquiry->result,
			 "This site does not use priority/sledger, so the factor has no effect.");
}

static void tell_place(struct inquiry *inquiry)
{
	const struct job *job = inquiry->job;
	uint32_t top = tree_top(inquiry->access.tree, job->association);
	const struct association *owner = tree_at(inquiry->access.tree, top);
	const struct wallet *wallet = &inquiry->wallets.wallet_set->wallets[top];
	const char *name = *owner->user ? owner->user : owner->account;
	micro_su value = wallets_value(&inquiry->wallets, top, inquiry->snapshot->now);

	put_text(inquiry->result, "wallet", name);
	put_number(inquiry->result, "factor", factor_of(inquiry, job), 6);
	add_note(inquiry->result,
		 "Its fair-share factor is %.4f, of at most 1. The wallet of %s decides that.",
		 factor_of(inquiry, job), name);
	if (inquiry->snapshot->settings->policy.order == ORDER_TURN && isfinite(job->standing)) {
		put_time(inquiry->result, "waiting_since", job->since);
		put_time(inquiry->result, "turn",
			 inquiry->snapshot->view.header.at - llround(job->standing * HOUR));
		add_note(inquiry->result,
			 "Its turn is %s, and the earliest turn goes first. Waiting brings it "
			 "forward; what that wallet runs, has queued ahead and has lately had puts "
			 "it back.",
			 moment_text(get_count(inquiry->result, "turn")).text);
	}
	if (access_sees(&inquiry->access, top)) {
		put_money(inquiry->result, "value", value);
		put_money(inquiry->result, "recovery_per_hour", wallet->recovery);
		add_note(inquiry->result,
			 "That wallet has %s of at most %s SU after all payments, and recovers %s "
			 "SU an hour.",
			 money_brief(value).text, money_brief(wallet->cap).text,
			 money_brief(wallet->recovery).text);
		tell_recovery(inquiry, top);
	}
	tell_ahead(inquiry, top);
	tell_obstacles(inquiry);
	tell_shorter_limit(inquiry, wallet->recovery);
}

static void tell(struct inquiry *inquiry)
{
	static const char *const states[] = { [PHASE_PENDING] = "pending",
					      [PHASE_RUNNING] = "running",
					      [PHASE_SUSPENDED] = "suspended" };
	const struct job *job = inquiry->job;
	const struct association *whose = tree_at(inquiry->access.tree, job->association);

	put_count(inquiry->result, "job_id", job->id);
	put_text(inquiry->result, "job",
		 job_name_text(job->id, job->array_id, job->array_task).text);
	put_text(inquiry->result, "unit",
		 unit_name(strcmp(unit_of(inquiry), "SU") ? unit_of(inquiry) : ""));
	put_text(inquiry->result, "state", states[job->phase]);
	put_text(inquiry->result, "account", whose->account);
	put_name(inquiry->result, "user", whose->user);
	put_null(inquiry->result, "reason");
	put_null(inquiry->result, "place");
	put_null(inquiry->result, "expected_start");
	if (job->phase == PHASE_PENDING)
		add_note(inquiry->result, "It belongs to %s, in account %s.", whose->user,
			 whose->account);
	else
		add_note(inquiry->result, "Job %s, of %s in account %s, is %s.",
			 get_text(inquiry->result, "job"), whose->user, whose->account,
			 states[job->phase]);
	tell_payment(inquiry);
	if (job->phase != PHASE_PENDING) {
		tell_use(inquiry);
		return;
	}
	inquiry->wallets = snapshot_wallets(inquiry->snapshot, inquiry->site);
	tell_place(inquiry);
	wallets_free(&inquiry->wallets);
}

static bool look(struct snapshot *snapshot, void *context, struct fault *fault)
{
	struct inquiry *inquiry = context;
	const char *text = request_text(inquiry->request, "job");

	inquiry->snapshot = snapshot;
	inquiry->access = access_for(snapshot, inquiry->site, inquiry->request);
	inquiry->job = find_job(inquiry);
	if (inquiry->job && inquiry->name.task >= 0 && inquiry->job->array_task == NOWHERE) {
		inquiry->one_task = *inquiry->job;
		inquiry->one_task.array_task = (uint32_t)inquiry->name.task;
		inquiry->one_task.tasks = 1;
		inquiry->job = &inquiry->one_task;
	}
	if (inquiry->job) {
		tell(inquiry);
		snapshot_describe(snapshot, inquiry->result);
	}
	access_free(&inquiry->access);
	return inquiry->job || FAIL(fault,
				    "job %s is not queued or running, or is not yours to see; for "
				    "one that has ended, try: sledger statement -j %s",
				    text, text);
}

/* The ledger is closed by now, since squeue may take seconds. */
static bool tell_reason(const struct inquiry *inquiry, struct fault *fault)
{
	struct job_name name = inquiry->name;
	struct waiting_job job;

	name.id = name.task < 0 ? get_count(inquiry->result, "job_id") : name.id;
	if (!get_count(inquiry->result, "live") || !squeue_ask(name, &job)) {
		job = inquiry->guess;
		add_note(inquiry->result, "squeue did not answer, so Slurm's own reason, place and "
					  "start are unknown.");
	} else if (!job.is_waiting && inquiry->job == &inquiry->one_task) {
		return FAIL(fault,
			    "array %ld has no waiting task %ld; for one that has ended, try: "
			    "sledger statement -j %s",
			    (long)name.id, (long)name.task, get_text(inquiry->result, "job"));
	} else if (!job.is_waiting) {
		job = (struct waiting_job){ .reason = "Started" };
	}
	wait_reason_put(inquiry->result, &job);
	return true;
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	const char *text = request_text(request, "job");
	struct inquiry inquiry = { .site = site, .request = request, .result = result };

	return job_name_parse(text ? text : "", &inquiry.name, fault) &&
	       snapshot_find_job(site, true, look, &inquiry, fault) &&
	       (strcmp(get_text(result, "state"), "pending") != 0 || tell_reason(&inquiry, fault));
}

static void print(json_object *result, const struct request *request)
{
	if (table_is_parsable(request))
		table_print(result,
			    COLUMNS({ "job_id", CELL_NUMBER }, { "state", CELL_TEXT },
				    { "account", CELL_TEXT }, { "user", CELL_TEXT },
				    { "paid", CELL_MONEY }, { "wallet", CELL_TEXT },
				    { "value", CELL_MONEY }, { "factor", CELL_NUMBER },
				    { "paid_ahead", CELL_MONEY }, { "full_at", CELL_TIME },
				    { "reason", CELL_TEXT }, { "place", CELL_NUMBER },
				    { "expected_start", CELL_TIME }),
			    request);
}

const struct command explain_command = {
	.name = "explain",
	.operands = "JOB",
	.summary = "Say why a job waits, and what its owner can do",
	.flags = NO_FLAGS,
	.served = true,
	.run = run,
	.print = print,
};
