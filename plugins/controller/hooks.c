/*
 * What runs under Slurm's locks when a job is quoted, submitted, started or ended.
 *
 * A hook touches only memory and the segment, and never walks the queue. Where it cannot tell that
 * a job fits, it holds the job for the refresher's word, so an error here costs a wait and never an
 * overdraft. For that reason a return counts against refusals at once, but makes room only at the
 * next refresh.
 */
#include <string.h>

#include "common/allocation/sbatch_line.h"
#include "common/base/text.h"
#include "plugins/controller/charging.h"
#include "plugins/controller/holds.h"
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

/* What a job that is cancelled in the queue had paid matters only where jobs are refused. */
static struct money_change cancel(const struct hook *hook, const struct seen_job *seen)
{
	const struct policy *policy = prices_policy(hook->prices);

	if (policy->exhausted != EXHAUSTED_REFUSE || !seen->facts.has_request ||
	    (hold_is_ours(&seen->facts, false) && strcmp(seen->facts.label, HOLD_UNDECIDED) != 0))
		return (struct money_change){ 0 };
	struct job job = price_queued_job(hook->prices, seen, hook->now);

	return (struct money_change){ .claim = claim_of_job(&job, hook->now),
				      .paid = -job_unspent(&job, policy, 0) };
}

void sledger_job_ended(struct job_record *record)
{
	struct hook hook;

	if (!enter(&hook))
		return;
	struct seen_job seen = see_job(record, hook.now);

	submit_cache_note(hook.session->cache, &seen.facts,
			  seen.facts.has_run ? charge_run(hook.session, hook.prices, &seen, true)
					     : cancel(&hook, &seen));
	leave(&hook);
}

/* What job_submit/sledger saw just before, on this thread. 0 tasks without that plugin. */
static _Thread_local struct {
	int64_t tasks;
	micro_su parts[UNITS_MAX]; /* the payment of a heterogeneous job so far */
} quoted;

/* A new array looks like one job here, and could start many tasks before the refresher saw it. */
static int64_t most_tasks(const struct job_facts *facts)
{
	if (!facts->is_new || !facts->is_batch)
		return facts->tasks;
	return quoted.tasks ? quoted.tasks : GREATER(ctld_config().array_size_max, 1);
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
	if (facts->phase == PHASE_PENDING && !facts->has_fixed_priority)
		*hold = !submit_cache_admit(
			session->cache, prices_policy(hook.prices), facts,
			(struct arrival){ price_queued_job(hook.prices, &seen, hook.now),
					  most_tasks(facts), quoted.tasks },
			&rank);
	else
		submit_cache_note(session->cache, facts, (struct money_change){ 0 });
	quoted.tasks = 0;
	if (*hold)
		ctld_label_job(record, HOLD_UNDECIDED);
	leave(&hook);
	return rank;
}

static bool judge(const struct hook *hook, const struct submission *submission, FILE *line)
{
	const struct policy *policy = prices_policy(hook->prices);
	struct quoted_job job = { &submission->request, submission->tasks,
				  .earliest = GREATER(hook->now, submission->begins) };
	const struct estimate *estimate = &job.estimate;
	char *balance;

	prices_estimate(hook->prices, job.request, hook->now, job.earliest, &job.estimate);
	job.payment = money_scale(price_over(estimate->price, estimate->limit_s), job.tasks, 1);
	if (!submission->is_later_part)
		memset(quoted.parts, 0, sizeof(quoted.parts));
	micro_su whole = quoted.parts[estimate->unit] =
		money_add(quoted.parts[estimate->unit], job.payment);
	bool is_accepted = submit_cache_judge(
		hook->session->cache, policy, submission,
		(struct claim){ NOWHERE, estimate->unit, estimate->units, job.payment ? whole : 0,
				job.earliest, estimate->limit_s },
		&balance);

	fputs(is_accepted ? "sledger: " : "sledger: refused: ", line);
	sbatch_line_write_cost(line, hook->prices, &job);
	if (submission->is_later_part)
		fprintf(line, "; with its earlier parts, %s %s", money_ceiling(whole).text,
			unit_label(policy->units.at[estimate->unit].name));
	if (balance)
		fprintf(line, "; %s", balance);
	free(balance);
	return is_accepted;
}

bool sledger_quote(const struct job_descriptor *request, char **line)
{
	struct submission submission;
	struct text_stream stream;
	bool is_accepted = true;
	struct hook hook;

	*line = NULL;
	if (!enter(&hook))
		return true;
	quoted.tasks = 0;
	if (ctld_submission(request, hook.now, &submission)) {
		price_store_catch_up(hook.session->prices, submission.billing);
		is_accepted = judge(&hook, &submission, text_stream_open(&stream));
		*line = text_stream_close(&stream);
		quoted.tasks = is_accepted ? submission.tasks : 0;
	}
	leave(&hook);
	return is_accepted;
}
