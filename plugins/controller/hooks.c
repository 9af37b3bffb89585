/* What runs under Slurm's locks when a job is submitted or ends: memory and the segment only. */
#include "plugins/controller/hooks.h"

#include <math.h>

#include "common/base/text.h"
#include "plugins/controller/holds.h"

static atomic_int hooks_running;

bool hooks_are_running(void)
{
	return hooks_running;
}

static struct session *enter(void)
{
	hooks_running++;
	struct session *session = current_session;

	if (!session) {
		hooks_running--;
		return NULL;
	}
	records_lock();
	pthread_mutex_lock(&session->lock);
	return session;
}

static void leave(struct session *session)
{
	pthread_mutex_unlock(&session->lock);
	records_unlock();
	hooks_running--;
}

void sledger_refresh_all(time_t when)
{
	struct session *session = enter();

	if (session) {
		session->terms_due = when;
		leave(session);
	}
}

static void know_partition(struct session *session, const job_record_t *job)
{
	if (job->part_ptr && job->part_ptr->node_bitmap &&
	    !hardware_partition(session->hardware, job->part_ptr->name)) {
		hardware_destroy(session->hardware);
		session->hardware = records_hardware();
	}
}

void hooks_charge(struct session *session, const job_record_t *job, bool just_ended)
{
	struct entry charge;

	if (!job->start_time || !job->nodes || !*job->nodes || !job->tres_alloc_str ||
	    IS_JOB_REVOKED(job))
		return;
	know_partition(session, job);
	struct mark *mark = session_mark(session, job);

	/* Requeueing a job that has ended logs its end again; the store only takes note of that. */
	if ((just_ended || !mark->charged) &&
	    records_charge(session_prices(session), job, mark, &charge)) {
		if (!money_valid(charge.su)) {
			fault_set(&session->health.ailments[AILS_CHARGE],
				  "job %u was not charged: it comes to over 10^12 SU; check the "
				  "tariff",
				  job->job_id);
		} else if (mark->charged) {
			session_queue_charge(session, &charge);
		} else if (just_ended) {
			session_queue_charge(session, &charge);
			entry_keep(&charge);
			VEC_PUSH(session->ended, charge);
		} else {
			charge.source = FROM_RECOVERY;
			session_queue_charge(session, &charge);
		}
	}
	mark->charged = !IS_JOB_RESIZING(job);
	if (IS_JOB_RESIZING(job)) {
		mark->run_started = job->resize_time;
		mark->ran_before = records_seconds_run(job, job->resize_time);
	}
}

void sledger_job_ended(job_record_t *job)
{
	struct session *session = enter();

	if (session) {
		hooks_charge(session, job, true);
		session->job_ended = true;
		leave(session);
	}
}

/* job_submit/sledger saw the request just before, on this thread. 0 without that plugin. */
static _Thread_local int64_t tasks_quoted;

/* A new array looks like one job here, and could start many tasks before the refresher saw it. */
static int64_t most_tasks(const job_record_t *record, const struct job *job, bool is_new)
{
	if (!is_new || !record->batch_flag)
		return job->tasks;
	return tasks_quoted ? tasks_quoted : GREATER(slurm_conf.max_array_sz, 1);
}

/* A job that may not fit waits for the refresher's word. */
static bool must_wait(struct session *session, const job_record_t *record, uint32_t association,
		      micro_su payment)
{
	if (!policy_holds_jobs(&session->settings->policy) || !payment)
		return false;
	if (association == NOWHERE)
		return record->assoc_ptr;
	return !desk_admit(&session->desk, association, payment);
}

double sledger_job_submitted(job_record_t *record, bool *hold)
{
	struct session *session = record->details ? enter() : NULL;
	bool is_new = record->priority == NO_VAL;
	double factor = 0;
	struct job job;

	*hold = false;
	if (!session)
		return 0;
	if (!is_new && record->prio_factors && slurm_conf.priority_weight_fs)
		factor = record->prio_factors->priority_fs / slurm_conf.priority_weight_fs;
	if (IS_JOB_PENDING(record) && !record->direct_set_prio) {
		const struct policy *policy = &session->settings->policy;
		uint32_t association = desk_find(&session->desk, record->assoc_id);

		know_partition(session, record);
		records_pending(session_prices(session), record, &job);
		if (association != NOWHERE && (is_new || !record->priority))
			factor = desk_place(&session->desk, policy, association, job.payment);
		/* Without the flag it may be a --test-only, which pays nothing. */
		if (association != NOWHERE && is_new && record->batch_flag &&
		    policy->payment == PAYMENT_AT_SUBMIT)
			desk_pay(&session->desk, association, job.payment);
		*hold = must_wait(session, record, association,
				  money_scale(job.payment, most_tasks(record, &job, is_new), 1));
	}
	tasks_quoted = 0;
	if (*hold)
		holds_label(record, "checking the allocation");
	VEC_PUSH(session->touched, (struct touch){ record->job_id, *hold });
	leave(session);
	return factor;
}

static int judge(const struct session *session, const struct submission *submission, char **message)
{
	const struct desk *desk = &session->desk;
	micro_su payment = money_scale(price_over(submission->price, submission->limit_s),
				       submission->tasks, 1);
	uint32_t association = desk_find(desk, submission->association_id);
	uint32_t tightest = association == NOWHERE
				    ? NOWHERE
				    : allocation_tightest(desk->balances, desk->tree, association);
	micro_su available = tightest == NOWHERE ? 0 : balance_available(&desk->balances[tightest]);
	bool refused = tightest != NOWHERE && payment && payment > available &&
		       session->settings->policy.exhausted == EXHAUSTED_REFUSE;

	xstrfmtcat(*message, "%ssledger: %sthis job costs at most %s SU (%s SU/h for %s",
		   *message ? "\n" : "", refused ? "refused: " : "", money_brief(payment).text,
		   money_brief(submission->price.rate).text,
		   duration_text(submission->limit_s).text);
	if (submission->tasks > 1)
		xstrfmtcat(*message, ", %ld tasks", (long)submission->tasks);
	xstrcat(*message, ")");
	if (tightest != NOWHERE) {
		char *account =
			text_make_printable(text_copy(tree_at(desk->tree, tightest)->account));

		xstrfmtcat(*message, "; %s has %s of %s SU available in %s", account,
			   money_brief(available).text,
			   money_brief(desk->balances[tightest].allocation).text,
			   period_text(desk->period.month, desk->period.months).text);
		free(account);
	}
	return refused ? ESLURM_ACCOUNTING_POLICY : SLURM_SUCCESS;
}

int sledger_quote(const job_desc_msg_t *request, char **message)
{
	struct session *session = message ? enter() : NULL;
	struct submission submission;
	int result = SLURM_SUCCESS;

	if (!session)
		return result;
	tasks_quoted = records_submission(session_prices(session), request, &submission)
			       ? submission.tasks
			       : 0;
	if (tasks_quoted)
		result = judge(session, &submission, message);
	leave(session);
	return result;
}
