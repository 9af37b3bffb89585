#include "tools/commands/report/job_standing.h"

#include <string.h>

#include "common/base/job_name.h"
#include "common/base/text.h"
#include "tools/commands/support/spendable.h"
#include "tools/output/result.h"

static void load_books(struct job_books *books)
{
	if (books->all)
		return;
	books->all = snapshot_allocations(books->snapshot, ROOT, books->snapshot->days);
	books->funds = snapshot_funds(books->snapshot, books->all, 0);
}

void job_books_free(struct job_books *books)
{
	if (books->all)
		funds_destroy(books->funds);
	allocations_destroy(books->all);
}

/* A new time limit for a whole array would also cut the tasks that run. */
static bool can_be_shortened_alone(const struct snapshot *snapshot, const struct job *job)
{
	VEC_EACH (other, snapshot->running)
		if (job->array_id && job->array_task == NOWHERE && other->array_id == job->array_id)
			return false;
	return !job->part;
}

/* An array is let in task by task, so it is the next task that must fit. */
static void put_shortfall(json_object *row, struct job_books *books, const struct job *job)
{
	struct claim claim = claim_of_job(job, books->snapshot->now);

	claim.amount = job->payment;
	load_books(books);
	struct limit_answer answer =
		spendable_answer(books->all, books->funds, books->access, claim);

	if (funds_binding_limit(books->funds, claim, BY_ALL_LEASES).position == NOWHERE ||
	    answer.spendable.limit.position == NOWHERE)
		return;
	if (!answer.is_hidden && (job->flags & NOT_ADMITTED) &&
	    can_be_shortened_alone(books->snapshot, job))
		answer.fitting_s = job->fitting_s;
	char *text = shortfall_text(&answer);

	put_spendable(row, &answer);
	put_text(row, "shortfall", text);
	put_flag(row, "is_stopped",
		 !answer.is_hidden && answer.spendable.limit.kind == LIMIT_OF_STOP);
	if (answer.fitting_s)
		put_count(row, "fitting_limit_s", answer.fitting_s);
	free(text);
}

static void put_demotion(json_object *row, struct job_books *books, const struct job *job)
{
	const struct tree *tree = books->snapshot->tree;

	load_books(books);
	const struct balance *balances =
		&books->all->balances[allocation_at(books->all, job->unit, ROOT)];
	uint32_t cause = balances_demoted(balances, tree, job->association);

	if (cause == NOWHERE || !access_sees(books->access, cause))
		put_text(row, "demotion",
			 "It is behind all other jobs, because an allocation that it draws on has "
			 "been used up.");
	else if (!balances[cause].allocation)
		put_format(row, "demotion", "It is behind all other jobs until %s has a grant.",
			   tree_name(tree, cause));
	else
		put_format(row, "demotion",
			   "It is behind all other jobs until more is granted, because %s has used "
			   "%s of its %s %s.",
			   tree_name(tree, cause), money_brief(balances[cause].used).text,
			   money_brief(balances[cause].allocation).text,
			   result_unit_label(get_text(row, "unit")));
}

static void put_payment(json_object *row, const struct snapshot *snapshot, const struct job *job)
{
	const struct policy *policy = &snapshot->settings->policy;

	put_money(row, "price", money_scale(job->payment, job->tasks, 1));
	put_money(row, "su_per_hour", job->rate);
	put_count(row, "limit_s", job->limit_s);
	put_count(row, "tasks", job->tasks);
	if (job->phase == PHASE_PENDING) {
		put_money(row, "paid", job_unspent(job, policy, snapshot->now));
		return;
	}
	put_money(row, "paid", job->payment);
	if (job_details(job)->limit_cut_from_s)
		put_count(row, "limit_cut_from_s", job_details(job)->limit_cut_from_s);
	put_money(row, "used", job_spent(job, snapshot->now));
	put_money(row, "unspent", job_unspent(job, policy, snapshot->now));
}

void job_standing_put(json_object *row, struct job_books *books, const struct job *job)
{
	static const char *const states[] = { [PHASE_PENDING] = "pending",
					      [PHASE_RUNNING] = "running",
					      [PHASE_SUSPENDED] = "suspended" };
	const struct policy *policy = &books->snapshot->settings->policy;
	const struct association *whose = tree_at(books->snapshot->tree, job->association);
	bool is_judged = job->phase == PHASE_PENDING && policy_enforces(policy);

	put_count(row, "job_id", job->id);
	put_text(row, "job", job_name_text(job->id, job->array_id, job->array_task).text);
	put_text(
		row, "unit",
		unit_name(job->unit < policy->units.count ? policy->units.at[job->unit].name : ""));
	put_text(row, "state", states[job->phase]);
	put_text(row, "account", whose->account);
	put_name(row, "user", whose->user);
	put_payment(row, books->snapshot, job);
	put_flag(row, "demoted", is_judged && (job->flags & DEMOTED));
	put_count(row, "tasks_waiting", is_judged ? job->tasks_waiting : 0);
	put_flag(row, "held_for_allocation", is_judged && (job->flags & HELD_BY_US));
	if (get_flag(row, "held_for_allocation") || get_count(row, "tasks_waiting"))
		put_shortfall(row, books, job);
	else if (get_flag(row, "demoted"))
		put_demotion(row, books, job);
}

static void tell_payment(json_object *result)
{
	const char *unit = result_unit_label(get_text(result, "unit"));
	micro_su paid = get_money(result, "paid");
	struct text_stream stream;
	FILE *line = text_stream_open(&stream);

	if (paid == get_money(result, "price") && get_flag(result, "enforced"))
		fprintf(line, "It paid %s %s", money_brief(paid).text, unit);
	else
		fprintf(line, "It can cost %s %s", get_brief(result, "price").text, unit);
	fprintf(line, " of account %s: %s %s an hour for its limit of %s",
		get_text(result, "account"), get_brief(result, "su_per_hour").text, unit,
		duration_text(get_count(result, "limit_s")).text);
	if (get_count(result, "tasks") > 1)
		fprintf(line, ", for each of %s tasks", get_text(result, "tasks"));
	if (paid && paid < get_money(result, "price"))
		fprintf(line,
			". So far %s of that is paid, and the other tasks wait for the allocation",
			money_brief(paid).text);
	char *text = text_stream_close(&stream);

	add_note(result, "%s. It is charged only for the time that it runs.", text);
	free(text);
}

void job_standing_tell(json_object *result)
{
	const char *unit = result_unit_label(get_text(result, "unit"));

	if (get_item(result, "limit_cut_from_s"))
		add_note(result,
			 "Its time limit was cut from %s to %s, since what Slurm gave it costs "
			 "more than its allocation could pay.",
			 duration_text(get_count(result, "limit_cut_from_s")).text,
			 duration_text(get_count(result, "limit_s")).text);
	if (get_item(result, "price"))
		tell_payment(result);
	if (get_item(result, "used"))
		add_note(result, "It has used %s %s so far. If it ended now, %s would be returned.",
			 get_brief(result, "used").text, unit, get_brief(result, "unspent").text);
}
