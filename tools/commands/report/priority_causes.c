/*
 * The hours are the order's own terms (common/fairshare/turn.h), for the top-level wallet, since
 * that one gives the job its priority. They are only regrouped: what the jobs ahead add to load and
 * to debt is one cause, because the owner can do something about it.
 */
#include "tools/commands/report/priority_causes.h"

#include <math.h>
#include <string.h>

#include "common/base/text.h"
#include "common/fairshare/order.h"
#include "tools/output/result.h"

enum { CAUSES_TOLD = 3 };

struct study {
	json_object *result;
	const struct snapshot *snapshot;
	const struct access *access;
	const struct job *job;
	uint32_t top;
	struct wallet_input *inputs; /* parallel to the tree */
};

static double factor_of(const struct study *study, const struct job *job)
{
	return standing_factor(&study->snapshot->settings->policy, job->standing,
			       job->flags & DEMOTED);
}

static bool is_ahead(const struct study *study, const struct job *other)
{
	const struct job *job = study->job;

	if ((other->flags & STUCK & ~job->flags) || !(other->partitions & job->partitions))
		return false;
	if (factor_of(study, other) != factor_of(study, job))
		return factor_of(study, other) > factor_of(study, job);
	return other->id < job->id;
}

static void count_ahead(const struct study *study)
{
	const struct tree *tree = study->access->tree;
	bool sees_top = access_sees(study->access, study->top);
	int64_t own = 0;
	int64_t colleagues = 0;
	int64_t others = 0;
	int64_t tasks = 0;
	micro_su paid = 0;

	VEC_EACH (other, study->snapshot->pending) {
		if (!is_ahead(study, other))
			continue;
		tasks += other->tasks;
		if (other->association == study->job->association) {
			own++;
			paid = money_add(paid,
					 money_scale(other->payment, other->tasks_allowed, 1));
		} else if (tree_top(tree, other->association) == study->top) {
			colleagues++;
			paid = money_add(paid, sees_top ? other->payment : 0);
		} else {
			others++;
		}
	}
	put_count(study->result, "own_jobs_ahead", own);
	put_count(study->result, "colleagues_jobs_ahead", colleagues);
	put_count(study->result, "other_jobs_ahead", others);
	put_count(study->result, "tasks_ahead", tasks);
	put_money(study->result, "paid_ahead", paid);
}

static json_object *add_cause(const struct study *study, const char *kind, double hours)
{
	json_object *cause = add_row(get_item(study->result, "causes"));

	put_text(cause, "kind", kind);
	put_number(cause, "hours", hours, 2);
	return cause;
}

static const char *plural(int64_t count)
{
	return count == 1 ? "" : "s";
}

static struct short_text su_text(double amount)
{
	return money_grouped(money_round(amount), amount < 10 * (double)MICRO ? 2 : 0);
}

static void add_queue_cause(const struct study *study, double hours)
{
	const char *name = tree_name(study->access->tree, study->top);
	const char *user = tree_at(study->access->tree, study->job->association)->user;
	long own = (long)get_count(study->result, "own_jobs_ahead");
	long others = (long)get_count(study->result, "colleagues_jobs_ahead");
	json_object *cause = add_cause(study, "queue", hours);

	if (own && others)
		put_format(cause, "text",
			   "it stands behind %ld job%s of %s's own and %ld more under %s", own,
			   plural(own), user, others, name);
	else if (own)
		put_format(cause, "text", "it stands behind %ld job%s of %s's own", own,
			   plural(own), user);
	else if (others)
		put_format(cause, "text", "it stands behind %ld other job%s under %s", others,
			   plural(others), name);
	else
		put_format(cause, "text", "it stands behind other jobs under %s", name);
}

static void add_debt_cause(const struct study *study, double hours)
{
	const struct wallet_input *input = &study->inputs[study->top];
	double debt = (double)(input->cap - input->value);

	put_format(add_cause(study, "past_use", hours), "text",
		   "%s has used %s SU that its wallet has yet to get back, at %s SU an hour",
		   tree_name(study->access->tree, study->top), su_text(debt).text,
		   su_text((double)input->recovery).text);
}

static void add_hidden_cause(const struct study *study, double hours)
{
	put_format(add_cause(study, "above", hours), "text",
		   "an account above %s has been using the machine, or has jobs ahead of this one",
		   tree_at(study->access->tree, study->job->association)->account);
}

static void add_turn_causes(const struct study *study, const struct turn_step *step)
{
	const struct wallet_input *input = &study->inputs[study->top];
	const char *name = tree_name(study->access->tree, study->top);
	double load = turn_for_load(input, 0);
	double debt = turn_for_debt(input, 0);
	double queue = step->terms.load - load + step->terms.debt - debt;

	put_number(study->result, "hours_gained", step->terms.age + step->terms.width, 2);
	if (!access_sees(study->access, study->top)) {
		add_hidden_cause(study, step->terms.load + step->terms.debt + step->terms.lag);
		return;
	}
	if (load > 0)
		put_format(add_cause(study, "running", load), "text",
			   "%s's running jobs cost %s SU an hour, and its fair part of what runs "
			   "is %s",
			   name, su_text(input->running).text, su_text(input->part).text);
	if (queue > 0)
		add_queue_cause(study, queue);
	if (debt > 0)
		add_debt_cause(study, debt);
	if (step->terms.lag > 0)
		put_format(add_cause(study, "excess", step->terms.lag), "text",
			   "%s has lately had more than its fair part, or its running jobs will "
			   "take more",
			   name);
}

static const char *largest_term(const struct turn_step *step)
{
	if (step->terms.load >= fmax(step->terms.debt, step->terms.lag))
		return "its running and queued jobs";
	if (step->terms.debt >= step->terms.lag)
		return "its past use and what its queued jobs have paid";
	return "what it has lately had beyond its fair part";
}

/* A lower wallet only orders the jobs inside the account above it. It counts where others pass. */
static void put_lower_levels(const struct study *study, turn_step_vec steps)
{
	json_object *levels = put_list(study->result, "levels");

	for (size_t i = 0; i + 1 < steps.count; i++) {
		const struct turn_step *step = &steps.items[i];
		const struct turn_step *above = step + 1;
		double hours = step->terms.load + step->terms.debt + step->terms.lag;

		if (above->places_ahead <= step->places_ahead || hours < 1 ||
		    !access_sees(study->access, step->wallet))
			continue;
		json_object *level = add_row(levels);

		put_text(level, "wallet", tree_name(study->access->tree, step->wallet));
		put_number(level, "hours", hours, 2);
		put_format(level, "text",
			   "Other jobs under %s go first because %s is put back by %.0f hours "
			   "there, most of all for %s.",
			   access_sees(study->access, above->wallet)
				   ? tree_name(study->access->tree, above->wallet)
				   : "the account above",
			   get_text(level, "wallet"), hours, largest_term(step));
	}
}

static void study_turn(const struct study *study)
{
	const struct snapshot *snapshot = study->snapshot;
	turn_step_vec steps = queue_explain(
		snapshot->tree, &snapshot->settings->policy, study->inputs, snapshot->pending.items,
		snapshot->pending.count, study->job, snapshot->view.header.at);

	put_time(study->result, "waiting_since", study->job->since);
	put_time(study->result, "turn",
		 snapshot->view.header.at - llround(study->job->standing * HOUR));
	if (steps.count && steps.items[steps.count - 1].wallet == study->top)
		add_turn_causes(study, &steps.items[steps.count - 1]);
	put_lower_levels(study, steps);
	free(steps.items);
}

/* With order = wallet, a job stands by the hours of recovery that its wallet holds. */
static void study_wallet(const struct study *study)
{
	const struct wallet_input *input = &study->inputs[study->top];
	double hours = standing_of(input->cap, input->recovery) - study->job->standing;

	if (hours <= 0)
		return;
	if (access_sees(study->access, study->top))
		put_format(add_cause(study, "past_use", hours), "text",
			   "%s's wallet has yet to get back what its jobs have used and paid, at "
			   "%s SU an hour",
			   tree_name(study->access->tree, study->top),
			   su_text((double)input->recovery).text);
	else
		add_hidden_cause(study, hours);
}

static void put_wallet(const struct study *study, const struct wallets *wallets)
{
	const struct wallet_set *set = wallets->wallet_set;
	const struct wallet *wallet = &set->wallets[study->top];
	time_t now = study->snapshot->now;

	put_text(study->result, "wallet", tree_name(study->access->tree, study->top));
	if (!access_sees(study->access, study->top))
		return;
	put_money(study->result, "value", wallets_value(wallets, study->top, now));
	put_money(study->result, "recovery_per_hour", wallet->recovery);
	put_time(study->result, "full_at",
		 wallet->recovery ? wallet_reaches(wallet, &set->policy, now, wallet->cap) : 0);
}

static struct wallet_input *inputs_of(const struct snapshot *snapshot)
{
	struct wallet_input *inputs = NEW(struct wallet_input, tree_size(snapshot->tree));

	VEC_EACH (row, snapshot->view.wallets) {
		uint32_t position = id_index_find(&snapshot->tree->ids, row->id);

		if (position != NOWHERE)
			inputs[position] = row->input;
	}
	return inputs;
}

static int most_hours_first(const void *left, const void *right)
{
	return COMPARE(json_object_get_double(get_item(*(json_object *const *)right, "hours")),
		       json_object_get_double(get_item(*(json_object *const *)left, "hours")));
}

void priority_causes_put(json_object *result, const struct snapshot *snapshot,
			 const struct access *access, const struct wallets *wallets,
			 const struct job *job)
{
	struct study study = { .result = result,
			       .snapshot = snapshot,
			       .access = access,
			       .job = job,
			       .top = tree_top(access->tree, job->association),
			       .inputs = inputs_of(snapshot) };
	json_object *causes = put_list(result, "causes");

	put_number(result, "factor", factor_of(&study, job), 6);
	put_flag(result, "priority_fixed", job->flags & PRIORITY_FIXED);
	put_flag(result, "has_no_shares", !isfinite(job->standing));
	put_count(result, "nice", job->nice);
	put_flag(result, "has_other_weights", snapshot->view.header.facts.other_weights);
	put_wallet(&study, wallets);
	count_ahead(&study);
	if (isfinite(job->standing) && snapshot->settings->policy.order == ORDER_TURN)
		study_turn(&study);
	else if (isfinite(job->standing))
		study_wallet(&study);
	json_object_array_sort(causes, most_hours_first);
	free(study.inputs);
}

/* Returns how many were worth telling. */
static size_t tell_hours(json_object *result)
{
	size_t told = 0;

	JSON_EACH (cause, get_item(result, "causes")) {
		double hours = json_object_get_double(get_item(cause, "hours"));

		if (hours < 1 || told == CAUSES_TOLD)
			continue;
		if (!told++)
			add_note(result, "This is what lowers its priority. The hours only rank "
					 "jobs, and are not a time to wait.");
		add_note(result, "%5.0f h  %s", hours, get_text(cause, "text"));
	}
	if (told && get_count(result, "hours_gained"))
		add_note(result, "Its wait so far and its size win back %.0f of those hours.",
			 json_object_get_double(get_item(result, "hours_gained")));
	return told;
}

void priority_causes_tell(json_object *result)
{
	int64_t unexplained = get_count(result, "place") - 1 - get_count(result, "tasks_ahead");

	if (get_flag(result, "priority_fixed")) {
		add_note(result, "An administrator has fixed its priority, so fair share has no "
				 "effect on it.");
		return;
	}
	if (get_flag(result, "has_no_shares"))
		add_note(result, "Its account has no shares, so it is behind the jobs of all that "
				 "have some.");
	else if (!get_flag(result, "demoted") && !tell_hours(result) &&
		 get_count(result, "tasks_ahead"))
		add_note(result, "Nothing lowers its priority by as much as an hour. The jobs "
				 "ahead of it have waited longer, or are wider.");
	JSON_EACH (level, get_item(result, "levels"))
		add_note(result, "%s", get_text(level, "text"));
	if (get_count(result, "nice") > 0)
		add_note(result, "It has a nice value of %ld, which lowers its priority too.",
			 (long)get_count(result, "nice"));
	if (unexplained > 0 && get_flag(result, "has_other_weights"))
		add_note(result, "Some jobs are ahead of it by Slurm's other factors, such as QOS "
				 "and partition. sprio shows those.");
}
