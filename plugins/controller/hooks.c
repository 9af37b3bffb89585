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

/* The refresher may not yet have seen a new partition, weight or factor. */
static void catch_up(struct session *session, const part_record_t *partition,
		     const slurmdb_qos_rec_t *qos)
{
	struct prices *prices = &session->prices;

	if (partition && partition->node_bitmap &&
	    !hardware_partition(prices->hardware, partition->name)) {
		hardware_destroy(prices->hardware);
		prices->hardware = records_hardware();
	}
	if (!records_billing_is_known(prices_latest(prices)->billing, partition, qos))
		session_take_billing(session, records_billing());
}

/* Returns what is left of the run's payment. */
static micro_su queue_charge(struct session *session, struct entry *charge, bool is_repeat,
			     bool just_ended)
{
	if (!money_valid(charge->su)) {
		fault_set(&session->health.issues[ISSUE_CHARGE],
			  "job %ld was not charged: it comes to over 10^12 SU; check the tariff",
			  (long)charge->job_id);
		error("sledger: %s", session->health.issues[ISSUE_CHARGE].text);
		return 0;
	}
	if (!is_repeat && !just_ended)
		charge->source = FROM_RECOVERY;
	session_queue_charge(session, charge);
	if (is_repeat || !just_ended)
		return 0;
	VEC_PUSH(session->ended, *charge);
	entry_keep(&session->ended.items[session->ended.count - 1]);
	return GREATER(charge->paid - charge->su, 0);
}

static bool has_run(const job_record_t *job)
{
	return job->start_time && job->nodes && *job->nodes && job->tres_alloc_str &&
	       !IS_JOB_REVOKED(job);
}

micro_su hooks_charge(struct session *session, const job_record_t *job, bool just_ended)
{
	micro_su returned = 0;
	struct entry charge;
	struct job unused;

	if (!has_run(job))
		return 0;
	catch_up(session, job->part_ptr, job->qos_ptr);
	struct mark *mark = session_mark(session, job);

	/* Requeueing a job that has ended logs its end again; the store only takes note of that. */
	if ((just_ended || !mark->charged) &&
	    records_charge(&session->prices, job, mark, &charge)) {
		returned = queue_charge(session, &charge, mark->charged, just_ended);
		entry_release(&charge);
	} else if (just_ended && !mark->charged) {
		records_started(&session->prices, job, mark, &unused);
		returned = unused.payment;
	}
	mark->charged = !IS_JOB_RESIZING(job);
	if (IS_JOB_RESIZING(job)) {
		mark->run_started = job->resize_time;
		mark->ran_before = records_seconds_run(job, job->resize_time);
	}
	return mark->charged ? returned : 0;
}

static void note_change(struct session *session, const job_record_t *record, uint32_t association,
			struct touch touch)
{
	touch.job_id = record->job_id;
	touch.change.association_id =
		association == NOWHERE ? 0 : tree_at(session->desk.tree, association)->id;
	desk_apply(&session->desk, touch.change);
	VEC_PUSH(session->touched, touch);
}

/* What a job that is cancelled in the queue had paid. */
static micro_su queued_payment(const struct session *session, const job_record_t *record,
			       struct claim *claim)
{
	struct job job;

	if (has_run(record) || !record->details ||
	    (holds_is_ours(record, false) && !holds_has_label(record, HOLD_UNDECIDED)))
		return 0;
	records_pending(&session->prices, record, time(NULL), &job);
	*claim = claim_of_job(&job, time(NULL));
	return job_unspent(&job, session_policy(session), 0);
}

/*
 * A return counts against refusals at once, so that a user can cancel a job and submit another. It
 * makes room only at the next refresh, so an error here can let a job be held, but not overdraw.
 */
void sledger_job_ended(job_record_t *job)
{
	struct session *session = enter();

	if (!session)
		return;
	micro_su returned = hooks_charge(session, job, true);

	struct claim claim = { 0 };

	if (returned) {
		struct job run;

		records_started(&session->prices, job, session_mark(session, job), &run);
		claim = claim_of_job(&run, time(NULL));
	}
	if (session_policy(session)->exhausted == EXHAUSTED_REFUSE)
		returned += queued_payment(session, job, &claim);
	note_change(session, job, desk_find(&session->desk, job->assoc_id, job->account),
		    (struct touch){ .change = { .claim = claim, .paid = -returned } });
	leave(session);
}

/* What job_submit/sledger saw just before, on this thread. 0 tasks without that plugin. */
static _Thread_local struct {
	int64_t tasks;
	micro_su earlier_parts[UNITS_MAX]; /* the payment of a heterogeneous job so far */
} quoted;

/* A new array looks like one job here, and could start many tasks before the refresher saw it. */
static int64_t most_tasks(const job_record_t *record, const struct job *job, bool is_new)
{
	if (!is_new || !record->batch_flag)
		return job->tasks;
	return quoted.tasks ? quoted.tasks : GREATER(slurm_conf.max_array_sz, 1);
}

/* A job that may not fit waits for the refresher's word. */
static bool must_wait(const struct session *session, const job_record_t *record, struct claim claim)
{
	bool may_stop = policy_holds_jobs(session_policy(session)) ||
			(session->desk.tree ? session->desk.room != NULL : session->has_own_limits);

	if (!may_stop || !claim.amount)
		return false;
	if (claim.association == NOWHERE)
		return record->assoc_ptr || !session->desk.tree;
	return !desk_has_room(&session->desk, claim);
}

static struct touch pay(struct session *session, const job_record_t *record, uint32_t association,
			bool is_new, struct rank *rank)
{
	const struct policy *policy = session_policy(session);
	struct touch touch = { 0 };
	struct job job;

	records_pending(&session->prices, record, time(NULL), &job);
	micro_su most = money_scale(job.payment, most_tasks(record, &job, is_new), 1);

	job.association = association;
	touch.change.claim = claim_of_job(&job, time(NULL));
	touch.change.claim.amount = most;
	if (association != NOWHERE && (is_new || !record->priority))
		rank->factor = desk_place(&session->desk, policy, &job);
	rank->band = band_of(association != NOWHERE && desk_is_demoted(&session->desk, &job),
			     session->desk.any_demoted);
	touch.held = must_wait(session, record, touch.change.claim);
	touch.is_ranked = !touch.held;
	touch.nice = job.nice;
	if (!touch.held)
		touch.change.admitted = most;
	/* Without the flag it may be a --test-only, which pays nothing. */
	if (is_new && record->batch_flag && policy->payment == PAYMENT_AT_SUBMIT &&
	    (!touch.held || (quoted.tasks && policy->exhausted == EXHAUSTED_REFUSE)))
		touch.change.paid = quoted.tasks ? most : job.payment;
	return touch;
}

struct rank sledger_job_submitted(job_record_t *record, bool *hold)
{
	struct session *session = record->details ? enter() : NULL;
	bool is_new = record->priority == NO_VAL;
	struct rank rank = { 0 };
	struct touch touch = { 0 };

	*hold = false;
	if (!session)
		return rank;
	uint32_t association = desk_find(&session->desk, record->assoc_id, record->account);

	catch_up(session, record->part_ptr, record->qos_ptr);
	if (is_new && !prices_latest(&session->prices)->first_job)
		prices_latest(&session->prices)->first_job = record->job_id;
	if (!is_new && record->prio_factors && slurm_conf.priority_weight_fs)
		rank.factor = record->prio_factors->priority_fs / slurm_conf.priority_weight_fs;
	if (IS_JOB_PENDING(record) && !record->direct_set_prio)
		touch = pay(session, record, association, is_new, &rank);
	quoted.tasks = 0;
	if ((*hold = touch.held))
		holds_label(record, HOLD_UNDECIDED);
	note_change(session, record, association, touch);
	leave(session);
	return rank;
}

static void tell_cost(const struct prices *prices, const struct submission *submission,
		      const struct estimate *estimate, micro_su payment, time_t earliest,
		      char **message)
{
	const char *unit = unit_label(prices_at(prices, earliest).units->at[estimate->unit].name);
	micro_su later = estimate->price.rate;
	time_t rise = prices_later_rise(prices, &submission->request, earliest, &later);

	xstrfmtcat(*message, "this job costs at most %s %s (%s %s/h for %s",
		   money_ceiling(payment).text, unit, money_ceiling(estimate->price.rate).text,
		   unit, duration_text(estimate->limit_s).text);
	if (submission->tasks > 1)
		xstrfmtcat(*message, ", %ld tasks", (long)submission->tasks);
	xstrcat(*message, ")");
	if (estimate->unpriced)
		xstrfmtcat(*message, "; that is for whole nodes, since we cannot price %s",
			   estimate->unpriced);
	else if (estimate->packed_rate < estimate->price.rate &&
		 !submission->request.demand.max_nodes)
		xstrfmtcat(*message, "; with -N %ld it would be %s %s/h",
			   (long)estimate->fewest_nodes, money_ceiling(estimate->packed_rate).text,
			   unit);
	if (rise)
		xstrfmtcat(*message, "; up to %s %s/h if it starts on or after %s",
			   money_ceiling(later).text, unit, date_text(rise).text);
}

/* With PrivateData, a user learns nothing of the accounts above their own. */
static void tell_balance(const struct allocations *all, struct claim claim, struct lack lack,
			 char **message)
{
	const struct association *owner = tree_at(all->tree, claim.association);
	size_t unit = lack.position == NOWHERE ? claim.unit : lack.unit;
	const struct balance *balances = &all->balances[allocation_at(all, unit, ROOT)];
	uint32_t own = *owner->user ? owner->parent : NOWHERE;
	uint32_t shown = lack.position != NOWHERE
				 ? lack.position
				 : balances_tightest(balances, all->tree, claim.association);
	char *text = NULL;

	if (records_usage_is_private() && shown != own && shown != owner->member) {
		shown = lack.position == NOWHERE ? own : NOWHERE;
		text = lack.position == NOWHERE ? NULL
						: text_copy("that is more than is available");
	}
	if (shown != NOWHERE && lack.position != NOWHERE &&
	    (lack.is_ungranted || !balances[shown].limited ||
	     claim.amount <= balance_available(&balances[shown]))) {
		char *why = lack_text(all, lack);

		text = text_format("%s%s", lack.is_ungranted ? "" : "that is ", why);
		free(why);
	} else if (shown != NOWHERE && balances[shown].limited) {
		text = text_format("%s%s has %s of %s %s available %s", tree_name(all->tree, shown),
				   shown == owner->member && *owner->user ? "'s cap" : "",
				   money_brief(balance_available(&balances[shown])).text,
				   money_brief(balances[shown].allocation).text,
				   unit_label(all->policy.units.at[unit].name),
				   allocations_term(all, &balances[shown]).text);
	}
	if (text)
		xstrfmtcat(*message, "; %s", text_make_printable(text));
	free(text);
}

static int judge(const struct session *session, const job_desc_msg_t *request,
		 const struct submission *submission, char **message)
{
	const struct desk *desk = &session->desk;
	time_t now = time(NULL);
	time_t earliest = GREATER(now, records_begin(request->begin_time, now));
	struct estimate estimate;

	prices_estimate(&session->prices, &submission->request, now, earliest, &estimate);
	micro_su payment =
		money_scale(price_over(estimate.price, estimate.limit_s), submission->tasks, 1);
	bool is_later_part = request->het_job_offset && request->het_job_offset != NO_VAL;
	if (!is_later_part)
		memset(quoted.earlier_parts, 0, sizeof(quoted.earlier_parts));
	quoted.earlier_parts[estimate.unit] =
		money_add(quoted.earlier_parts[estimate.unit], payment);
	struct claim claim = { desk_find(desk, submission->association_id, request->account),
			       estimate.unit,
			       estimate.units,
			       payment ? quoted.earlier_parts[estimate.unit] : 0,
			       earliest,
			       estimate.limit_s };
	bool is_known =
		claim.association != NOWHERE && claim.unit < desk->allocations->policy.units.count;
	struct lack lack = is_known && desk->unpaid_room &&
					   session_policy(session)->exhausted == EXHAUSTED_REFUSE
				   ? room_lack(desk->unpaid_room, claim)
				   : (struct lack){ .position = NOWHERE };
	bool refused = lack.position != NOWHERE;

	xstrfmtcat(*message, "%ssledger: %s", *message ? "\n" : "", refused ? "refused: " : "");
	tell_cost(&session->prices, submission, &estimate, payment, earliest, message);
	if (is_later_part)
		xstrfmtcat(*message, "; with its earlier parts, %s %s",
			   money_ceiling(quoted.earlier_parts[claim.unit]).text,
			   unit_label(session_policy(session)->units.at[claim.unit].name));
	if (is_known)
		tell_balance(desk->allocations, claim, lack, message);
	return refused ? ESLURM_ACCOUNTING_POLICY : SLURM_SUCCESS;
}

int sledger_quote(const job_desc_msg_t *request, char **message)
{
	struct session *session = message ? enter() : NULL;
	struct submission submission;
	int result = SLURM_SUCCESS;

	if (!session)
		return result;
	quoted.tasks = 0;
	if (records_submission(request, &submission)) {
		catch_up(session, submission.partition, submission.qos);
		result = judge(session, request, &submission, message);
		quoted.tasks = result == SLURM_SUCCESS ? submission.tasks : 0;
	}
	leave(session);
	return result;
}
