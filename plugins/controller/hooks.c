/*
 * What runs under Slurm's locks when a job is quoted, submitted, started or ended.
 *
 * A hook touches only memory and the segment, and never walks the queue. Where it cannot tell that
 * a job fits, it has the job wait for the refresher's word, so an error here costs a wait and never
 * an overdraft. For example, an account has 100 SU. A job of 60 is admitted here. A second one
 * waits, and the refresher then gives it a reason, or lets it start if a grant has come meanwhile.
 */
#include <string.h>

#include "common/base/text.h"
#include "plugins/controller/charging.h"
#include "plugins/controller/lifecycle.h"

struct hook {
	struct session *session;
	const struct prices *prices;
	time_t now;
};

static bool enter(struct hook *hook)
{
	if (!(hook->session = lifecycle_session()))
		return false;
	ctld_lock_associations();
	hook->prices = price_store_borrow(hook->session->prices);
	hook->now = time(NULL);
	return true;
}

static void leave(const struct hook *hook)
{
	price_store_give_back(hook->session->prices);
	ctld_unlock_associations();
	session_release(hook->session);
}

void sledger_refresh_all(time_t when)
{
	struct session *session = lifecycle_session();

	if (!session)
		return;
	session->terms_due = when;
	wakeup_ring(session->refresher);
	session_release(session);
}

void sledger_job_started(struct job_record *record)
{
	struct hook hook;

	if (!enter(&hook))
		return;
	struct seen_job seen = see_job(record, hook.now);

	submit_cache_note(hook.session->cache, &seen.facts, (struct money_change){ 0 });
	leave(&hook);
}

/* A job that waits for the refresher's word has paid the hook, although it is not yet admitted. */
static uint32_t tasks_paid_for(const struct job_facts *facts)
{
	bool is_undecided = facts->restraint == STOPPED_FOR_NOW ||
			    (facts->label && !strcmp(facts->label, LABEL_UNDECIDED));

	return is_undecided ? facts->tasks_allowed : facts->tasks_free;
}

/* What a job that is cancelled in the queue had paid matters only where jobs are refused. */
static struct money_change cancel(const struct hook *hook, const struct seen_job *seen)
{
	const struct policy *policy = prices_policy(hook->prices);
	const struct job_facts *facts = &seen->facts;

	if (policy->exhausted != EXHAUSTED_REFUSE || !facts->has_request || facts->cannot_run ||
	    !tasks_paid_for(facts))
		return (struct money_change){ 0 };
	struct job job = price_queued_job(hook->prices, seen, hook->now);

	job_admit_tasks(&job, tasks_paid_for(facts));
	return (struct money_change){ .claim = claim_of_job(&job, hook->now),
				      .paid = -job_unspent(&job, policy, 0) };
}

void sledger_job_ended(struct job_record *record)
{
	struct hook hook;

	if (!enter(&hook))
		return;
	struct seen_job seen = see_job(record, hook.now);

	if (seen.facts.has_run)
		submit_cache_note_end(hook.session->cache, &seen.facts,
				      charge_run(hook.session, hook.prices, &seen, true));
	else
		submit_cache_note(hook.session->cache, &seen.facts, cancel(&hook, &seen));
	leave(&hook);
	ctld_note_job_ended(record);
}

/* What job_submit/sledger saw just before, on this thread. 0 tasks without that plugin. */
static _Thread_local struct {
	int64_t tasks, tasks_at_once;
	micro_su parts[UNITS_MAX]; /* the payment of a heterogeneous job so far */
} quoted;

static struct arrival arrival_of(const struct hook *hook, const struct seen_job *seen)
{
	const struct job_facts *facts = &seen->facts;
	struct arrival arrival = { .job = price_queued_job(hook->prices, seen, hook->now),
				   .most_tasks = facts->tasks,
				   .sure_tasks = facts->tasks };

	if (!facts->is_new)
		return arrival;
	/* A new array looks like one job here, and could start many tasks before it was read. */
	if (facts->is_batch && quoted.tasks)
		arrival.most_tasks = arrival.sure_tasks = quoted.tasks;
	else if (facts->is_batch)
		arrival.most_tasks = GREATER(ctld_config().array_size_max, 1);
	if (quoted.tasks && prices_policy(hook->prices)->exhausted == EXHAUSTED_REFUSE)
		arrival.owed_tasks = quoted.tasks_at_once;
	return arrival;
}

/* Returns whether the job's priority must be 0. */
static bool stop(const struct seen_job *seen)
{
	if (seen->facts.is_new)
		return !ctld_stop_new_job(seen->record);
	if (seen->facts.restraint != KEPT_WAITING)
		ctld_keep_waiting(seen->record, LABEL_UNDECIDED);
	return false;
}

struct rank sledger_job_submitted(struct job_record *record, bool *hold)
{
	struct hook hook;

	*hold = false;
	if (!enter(&hook))
		return (struct rank){ 0 };
	struct session *session = hook.session;
	struct seen_job seen = see_job(record, hook.now);
	const struct job_facts *facts = &seen.facts;
	struct rank rank = { .factor = facts->is_new ? 0 : facts->factor };

	price_store_catch_up(session->prices, ctld_job_billing(record));
	if (facts->is_new)
		price_store_note_new_job(session->prices, facts->id);
	if (facts->phase != PHASE_PENDING || facts->has_fixed_priority || facts->is_blocked)
		submit_cache_note(session->cache, facts, (struct money_change){ 0 });
	else if (!submit_cache_admit(session->cache, prices_policy(hook.prices), facts,
				     arrival_of(&hook, &seen), &rank))
		*hold = stop(&seen);
	quoted.tasks = 0;
	leave(&hook);
	return rank;
}

static int64_t tasks_at_once(const struct submission *submission)
{
	return submission->tasks_at_once ? submission->tasks_at_once : submission->tasks;
}

static enum prospect judge(const struct hook *hook, const struct submission *submission, FILE *line)
{
	const struct policy *policy = prices_policy(hook->prices);
	struct quoted_job job = { .request = &submission->request,
				  .tasks = submission->tasks,
				  .earliest = GREATER(hook->now, submission->begins) };
	const struct estimate *estimate = &job.estimate;

	prices_estimate(hook->prices, job.request, hook->now, job.earliest, &job.estimate);
	job.payment = money_scale(price_over(estimate->price, estimate->limit_s), job.tasks, 1);
	if (!submission->is_later_part)
		memset(quoted.parts, 0, sizeof(quoted.parts));
	micro_su whole = money_add(quoted.parts[estimate->unit], job.payment);
	struct asked_money asked = { .claim = { .unit = estimate->unit,
						.other_units = estimate->units &
							       (unit_set) ~(1U << estimate->unit),
						.amount = job.payment ? whole : 0,
						.start = job.earliest,
						.seconds = estimate->limit_s },
				     .tasks = job.tasks,
				     .tasks_at_once = tasks_at_once(submission),
				     .least = price_over(estimate->price, 1),
				     .is_later_part = submission->is_later_part };

	quoted.parts[estimate->unit] = whole;
	sbatch_line_write_cost(line, hook->prices, &job);
	if (submission->is_later_part)
		fprintf(line, "; with its earlier parts, %s %s", money_ceiling(whole).text,
			unit_label(policy->units.at[estimate->unit].name));
	return submit_cache_judge(hook->session->cache, policy, submission, asked, line);
}

/* A refusal always has its reason. */
static bool is_to_be_said(const struct policy *policy, enum prospect prospect)
{
	if (prospect == PROSPECT_REFUSED || policy->submit_say == SAY_ALWAYS)
		return true;
	return policy->submit_say == SAY_WARNINGS && prospect != PROSPECT_FITS;
}

bool sledger_quote(const struct job_descriptor *request, char **line)
{
	enum prospect prospect = PROSPECT_FITS;
	struct submission submission;
	struct text_stream stream;
	struct hook hook;

	*line = NULL;
	if (!enter(&hook))
		return true;
	quoted.tasks = 0;
	if (ctld_submission(request, hook.now, &submission) && submission.tasks > 0) {
		price_store_catch_up(hook.session->prices, submission.billing);
		prospect = judge(&hook, &submission, text_stream_open(&stream));
		char *words = text_stream_close(&stream);

		if (is_to_be_said(prices_policy(hook.prices), prospect))
			*line = text_format("sledger: %s%s",
					    prospect == PROSPECT_REFUSED ? "refused: " : "", words);
		free(words);
		quoted.tasks = prospect == PROSPECT_REFUSED ? 0 : submission.tasks;
		quoted.tasks_at_once = tasks_at_once(&submission);
	}
	leave(&hook);
	return prospect != PROSPECT_REFUSED;
}
