#include "plugins/controller/job_write.h"

#include "common/allocation/limit_words.h"
#include "common/base/text.h"
#include "plugins/controller/job_reading.h"
#include "plugins/controller/priority_gate.h"

/* In one refresh. The rest wait for a later one. */
enum { REWORDED_MAX = 1000, REVIEWED_MAX = 400 };

/* A waiting job is reviewed this often, and less often where there are many jobs. */
enum { REVIEW_EVERY_S = 5, REVIEWS_PER_SECOND = 100 };

/* A job that is to be written to. */
struct due {
	uint32_t position;
	char *why; /* it is to wait */
	int64_t seconds_left;
};

typedef VEC(struct due) due_vec;

struct pass {
	struct job_table *table;
	const struct verdict *verdict;
	enum ctld_locks locks;
	/* `record` is NULL if the job has gone. */
	void (*write)(struct pass *pass, const struct due *due, struct job_record *record);
	sledger_rewrite *rewrite; /* NULL in a trial, and under LOCKS_TO_REVIEW_JOBS */
	bool has_freed, has_written;
};

/* Returns how many it got through. */
static size_t write_slice(struct pass *pass, const struct due *dues, size_t count)
{
	struct job_table *table = pass->table;
	bool needs_gate = pass->locks == LOCKS_TO_WRITE_JOBS;
	/* A review may end other jobs, so no record is kept across one. */
	size_t most = needs_gate ? HANDFUL : 1;
	struct job_record *records[HANDFUL];
	uint32_t ids[HANDFUL];
	size_t done = 0;

	job_table_take_events(table);
	pass->rewrite = needs_gate ? priority_gate_enter() : NULL;
	do {
		size_t handful = LESSER(count - done, most);

		for (size_t i = 0; i < handful; i++)
			ids[i] = table->jobs.items[dues[done + i].position].id;
		ctld_find_jobs(ids, handful,
			       pass->verdict->all_terms ? TO_SUM_ALL_TERMS : TO_SUM_PRIORITY,
			       records);
		for (size_t i = 0; i < handful; i++, done++)
			pass->write(pass, &dues[done], records[i]);
	} while (done < count && slice_has_time(table->locked_at));
	if (needs_gate)
		priority_gate_leave();
	if (pass->has_written)
		ctld_note_jobs_changed();
	pass->has_written = false;
	return done;
}

/* Frees the list. */
static void write_each(struct pass *pass, due_vec dues)
{
	for (size_t done = 0; done < dues.count && job_table_lock(pass->table, pass->locks);) {
		done += write_slice(pass, dues.items + done, dues.count - done);
		job_table_unlock(pass->table, pass->locks);
	}
	VEC_EACH (due, dues)
		free(due->why);
	free(dues.items);
}

static void note_restraint(struct job_table *table, uint32_t position, struct job_record *record,
			   bool was_unchanged)
{
	struct tracking *tracking = &table->tracking.items[position];
	struct job *job = &table->jobs.items[position];
	struct job_facts facts = see_job(record, time(NULL)).facts;

	tracking->is_report_due |= tracking->restraint != facts.restraint;
	tracking->restraint = facts.restraint;
	tracking->tasks_free = facts.tasks_free;
	tracking->label_hash = (uint32_t)hash_text(0, facts.label);
	if (facts.restraint == KEPT_WAITING)
		job->flags |= HELD_BY_US;
	else
		job->flags &= (uint16_t)~HELD_BY_US;
	if (was_unchanged)
		tracking->fingerprint = ctld_job_fingerprint(record);
	else
		job_table_name(table, position);
}

/* Stopping jobs. */

/* As `balance` has them: what is kept for jobs that cannot run is there for any other. */
static struct funds *funds_as_shown(const struct verdict *verdict)
{
	if (verdict->booked->policy.payment == PAYMENT_AT_SUBMIT)
		return verdict->ranking->unpaid_funds;
	return verdict->ranking->funds;
}

/* It also notes the time limit that would fit, for `explain`. */
static char *reason_to_wait(const struct verdict *verdict, struct job *job)
{
	struct funds *funds = funds_as_shown(verdict);
	struct limit_answer answer = { .all = verdict->booked,
				       .claim = claim_of_job(job, verdict->now) };

	if (!(job->flags & NOT_ADMITTED))
		return text_copy(LABEL_UNDECIDED);
	if (verdict->awaits_exchange)
		return text_copy(
			"the shared budget has not been read yet, so the allocation is unknown");
	if (verdict->ranking->admits_none)
		return text_copy("the ledger cannot be read, so the allocation is unknown");
	answer.claim.amount = job->payment;
	answer.spendable = funds_spendable(funds, answer.claim);
	bool fits_alone = answer.spendable.limit.position == NOWHERE ||
			  (answer.spendable.limit.kind == LIMIT_OF_GRANTS &&
			   answer.claim.amount <= answer.spendable.amount);

	if (!job->part && !fits_alone && answer.spendable.limit.kind != LIMIT_OF_LEASE)
		answer.fitting_s = funds_longest_fit(funds, answer.claim,
						     money_over(job->rate, job->minimum_s));
	job->fitting_s = (uint32_t)answer.fitting_s;
	/* Whoever can see the job can read its reason. */
	if (verdict->usage_is_private)
		return text_copy("waits for its allocation; sledger explain says why");
	if (fits_alone && (job->flags & CANNOT_RUN))
		return text_copy("past a limit of its partition, QOS or association");
	if (fits_alone && job->part)
		return text_copy("with its other parts, needs more than is left");
	if (fits_alone)
		return text_copy("needs more than is left for all its tasks");
	return shortfall_text(&answer);
}

/* The ranking kept no money for these, so the submit cache must. */
static void note_early_starts(struct pass *pass, uint32_t position, uint32_t started)
{
	const struct job *job = &pass->table->jobs.items[position];
	struct job_event event = { .job_id = job->id };

	if (started <= job_tasks_admitted(job))
		return;
	event.change.association_id = tree_at(pass->verdict->booked->tree, job->association)->id;
	event.change.claim = claim_of_job(job, pass->verdict->now);
	event.change.admitted = job_payment_for(job, started - job_tasks_admitted(job));
	VEC_PUSH(pass->table->unread.events, event);
}

static void stop_job(struct pass *pass, const struct due *due, struct job_record *record)
{
	struct job_table *table = pass->table;
	struct tracking *tracking = &table->tracking.items[due->position];
	uint32_t tasks = table->jobs.items[due->position].tasks;
	struct job_facts facts = { 0 };

	if (record)
		facts = see_job(record, pass->verdict->now).facts;
	if (facts.phase != PHASE_PENDING || !pass->rewrite || facts.is_held || facts.is_blocked ||
	    facts.has_fixed_priority) {
		note_early_starts(pass, due->position, tracking->tasks_free);
		job_table_name(table, due->position);
		return;
	}
	/* A hook has admitted it since, as it now is. */
	if (tracking->is_named && !tracking->tasks_free && facts.restraint == UNRESTRAINED &&
	    tracking->restraint == UNRESTRAINED)
		return;
	bool is_unchanged = ctld_job_fingerprint(record) == tracking->fingerprint;

	note_early_starts(pass, due->position,
			  LESSER(tracking->tasks_free, tasks - LESSER(tasks, facts.tasks)));
	ctld_keep_waiting(record, due->why);
	note_restraint(table, due->position, record, is_unchanged);
	if (!facts.priority) {
		tracking->priority = ctld_job_priority(record);
		tracking->factor = -1;
	}
	pass->has_written = true;
}

/* Could Slurm start more of it than has been admitted? An array gets its throttle afterwards. */
static bool is_too_free(const struct job *job, const struct tracking *tracking)
{
	if (job->flags & NOT_ADMITTED)
		return tracking->restraint != KEPT_WAITING;
	return tracking->tasks_free > job_tasks_admitted(job);
}

void job_write_stops(struct job_table *table, const struct verdict *verdict)
{
	struct pass pass = {
		.table = table, .verdict = verdict, .locks = LOCKS_TO_WRITE_JOBS, .write = stop_job
	};
	due_vec dues = { 0 };
	int reworded = 0;

	if (!verdict->ranking->funds)
		return;
	/* It starts where the last rewording stopped, so that each job's turn comes. */
	for (size_t step = 0, first = table->reword_from; step < table->jobs.count; step++) {
		uint32_t i = (uint32_t)((first + step) % table->jobs.count);
		struct job *job = &table->jobs.items[i];
		struct tracking *tracking = &table->tracking.items[i];

		if (job->phase != PHASE_PENDING || (job->flags & HELD_BY_OTHERS))
			continue;
		bool must_stop = is_too_free(job, tracking);

		tracking->is_label_due |= verdict->reasons_are_stale || verdict->all_terms;
		bool must_reword = (job->flags & NOT_ADMITTED) && tracking->is_label_due;

		if (!must_stop && (!must_reword || reworded == REWORDED_MAX))
			continue;
		if (!must_stop && ++reworded == REWORDED_MAX)
			table->reword_from = i + 1;
		char *why = reason_to_wait(verdict, job);

		tracking->is_label_due = false;
		if (must_stop || tracking->label_hash != (uint32_t)hash_text(0, why))
			VEC_PUSH(dues, (struct due){ .position = i, .why = why });
		else
			free(why);
	}
	write_each(&pass, dues);
}

/* Letting jobs start, and priorities. */

static bool may_be_freer(const struct job *job, const struct tracking *tracking)
{
	if (job->phase != PHASE_PENDING || tracking->restraint == UNRESTRAINED)
		return false;
	/* It goes through a hook before it can start. */
	if (job->flags & HELD_BY_OTHERS)
		return true;
	if (job->flags & NOT_ADMITTED)
		return false;
	return tracking->restraint != THROTTLED || !job->tasks_waiting ||
	       tracking->tasks_free < LESSER(job_tasks_admitted(job), job->tasks_allowed);
}

/* It must still be the job that was admitted, and no job that came since may have its money. */
static void free_job(struct pass *pass, uint32_t position, struct job_record *record)
{
	struct job_table *table = pass->table;
	struct job *job = &table->jobs.items[position];
	bool is_held = job->flags & HELD_BY_OTHERS;
	bool had_priority = ctld_job_priority(record);

	if (ctld_job_fingerprint(record) != table->tracking.items[position].fingerprint) {
		job_table_name(table, position);
		return;
	}
	if (!is_held && pass->rewrite && !(job->flags & PRIORITY_FIXED) &&
	    !submit_cache_still_has_room(table->session->cache,
					 claim_of_job(job, pass->verdict->now))) {
		job_admit_tasks(job, 0);
		job_table_name(table, position);
		return;
	}
	ctld_let_start(record, is_held ? job->tasks : job_tasks_admitted(job));
	if (!is_held && !had_priority && !pass->rewrite)
		ctld_restore_priority(record);
	note_restraint(table, position, record, false);
	pass->has_freed = pass->has_written = true;
}

static float factor_of(const struct verdict *verdict, const struct job *job)
{
	return (float)standing_factor(&verdict->booked->policy, job->standing,
				      job->flags & DEMOTED);
}

static void write_priority(struct pass *pass, const struct due *due, struct job_record *record)
{
	const struct verdict *verdict = pass->verdict;
	struct tracking *tracking = &pass->table->tracking.items[due->position];
	const struct job *job = &pass->table->jobs.items[due->position];

	if (!record || tracking->is_named)
		return;
	uint32_t before = ctld_job_priority(record);

	/* Somebody else has set it. That is the only trace of "scontrol top", so it must stay. */
	if (before != tracking->priority && ctld_job_is_pending(record)) {
		job_table_name(pass->table, due->position);
		if (!before || see_job(record, verdict->now).facts.nice != job->nice)
			return;
	}
	if (may_be_freer(job, tracking))
		free_job(pass, due->position, record);
	struct rank rank = { .factor = factor_of(verdict, job),
			     .band = band_of(job->flags & DEMOTED, verdict->ranking->any_demoted) };

	tracking->factor = (float)rank.factor;
	/* A job that had our hold has no terms yet. */
	if (pass->rewrite && ctld_job_priority(record))
		tracking->is_low = pass->rewrite(record, rank, verdict->terms_at,
						 verdict->all_terms || before <= 1);
	tracking->priority = ctld_job_priority(record);
	pass->has_written |= tracking->priority != before;
}

static bool is_priority_due(const struct verdict *verdict, const struct job *job,
			    const struct tracking *tracking)
{
	if (job->phase == PHASE_GONE || verdict->ranking->admits_all)
		return false;
	if (job->phase != PHASE_PENDING)
		return verdict->all_terms;
	/* The place of a job that cannot start matters little, and would change often. */
	if (job->flags & (NOT_ADMITTED | HELD_BY_OTHERS))
		return tracking->priority && (verdict->all_terms || tracking->factor < 0);
	return verdict->all_terms || tracking->factor != factor_of(verdict, job);
}

void job_write_priorities(struct job_table *table, const struct verdict *verdict)
{
	struct pass pass = { .table = table,
			     .verdict = verdict,
			     .locks = LOCKS_TO_WRITE_JOBS,
			     .write = write_priority };
	bool has_other_bands = verdict->ranking->any_demoted != table->any_demoted;
	due_vec dues = { 0 };

	table->any_demoted = verdict->ranking->any_demoted;
	for (uint32_t i = 0; i < table->jobs.count; i++) {
		struct job *job = &table->jobs.items[i];
		struct tracking *tracking = &table->tracking.items[i];

		if (has_other_bands && tracking->is_low)
			tracking->factor = -1;
		if (job->phase != PHASE_PENDING)
			job->standing = verdict->ranking->next_standing[job->association];
		if (may_be_freer(job, tracking) || is_priority_due(verdict, job, tracking))
			VEC_PUSH(dues, (struct due){ .position = i });
	}
	write_each(&pass, dues);
	if (pass.has_freed)
		ctld_wake_scheduler();
}

/* Cuts and reviews. */

static void cut_limit(struct pass *pass, const struct due *due, struct job_record *record)
{
	struct job *job = &pass->table->jobs.items[due->position];
	time_t now = time(NULL);
	struct job_facts facts = record ? see_job(record, now).facts : (struct job_facts){ 0 };

	job_table_name(pass->table, due->position);
	if (facts.phase == PHASE_GONE || facts.phase == PHASE_PENDING ||
	    GREATER(facts.started, facts.resized) != job->started)
		return;
	int64_t ran_s = facts.is_booting ? 0 : seconds_run(&facts, pass->verdict->now);

	const char *why = "costs more than it paid for";

	if (job->flags & UNLIMITED)
		why = "has no time limit";
	else if (!(job->flags & UNDERPAID))
		why = "was suspended, and would now run on days that it had not paid for";
	ctld_cut_time_limit(record, ran_s + due->seconds_left);
	ctld_log(LOG_AS_INFO,
		 "job %u %s; its time limit is cut to %s, which is what its allocation can pay",
		 job->id, why, duration_text(see_job(record, now).facts.limit_s).text);
	job->flags &= (uint16_t) ~(UNDERPAID | RESUMED);
	pass->has_written = true;
}

/* An underpaid run shows a gap in the estimate, unless what it paid is not known. */
static void note_runs_admitted(struct job_table *table, const struct verdict *verdict)
{
	const struct policy *policy = &verdict->booked->policy;

	for (uint32_t i = 0; i < table->jobs.count; i++) {
		struct job *job = &table->jobs.items[i];
		struct tracking *tracking = &table->tracking.items[i];

		if (tracking->is_named || !job_is_under_way(job))
			continue;
		job->flags &= (uint16_t)~RESUMED;
		if ((job->flags & UNLIMITED) &&
		    job_ran(job, verdict->now) + RENEWAL_NOTICE_S >= job->limit_s)
			job_table_name(table, i);
		if (!(job->flags & UNDERPAID))
			continue;
		if (tracking->paid && verdict->ranking->funds && !verdict->ranking->admits_all)
			ctld_log(LOG_AS_INFO,
				 "job %u costs more than it paid for, and still fits: %s SU for %s",
				 job->id, money_brief(job_in_su(job, policy, job->payment)).text,
				 money_brief(tracking->paid).text);
		tracking->paid = job_in_su(job, policy, job->payment);
		job->flags &= (uint16_t)~UNDERPAID;
	}
}

static void review_job(struct pass *pass, const struct due *due, struct job_record *record)
{
	struct tracking *tracking = &pass->table->tracking.items[due->position];

	tracking->reviewed_at = pass->verdict->now;
	if (!record || !ctld_job_is_pending(record))
		return;
	uint64_t before = ctld_job_fingerprint(record);

	ctld_review_waiting_job(record);
	if (ctld_job_fingerprint(record) != before) {
		job_table_name(pass->table, due->position);
		pass->has_written = true;
	}
	if (tracking->is_report_due && ctld_job_is_pending(record))
		tracking->is_report_due =
			!ctld_report_job(record) && tracking->restraint == KEPT_WAITING;
}

void job_write_reviews(struct job_table *table, const struct verdict *verdict)
{
	struct pass pass = { .table = table,
			     .verdict = verdict,
			     .locks = LOCKS_TO_REVIEW_JOBS,
			     .write = cut_limit };
	time_t gap_s = REVIEW_EVERY_S + (time_t)table->jobs.count / REVIEWS_PER_SECOND;
	due_vec cuts = { 0 };
	due_vec reviews = { 0 };

	VEC_EACH (cut, verdict->ranking->cuts)
		VEC_PUSH(cuts, (struct due){ .position = cut->position,
					     .seconds_left = cut->seconds_left });
	write_each(&pass, cuts);
	if (!verdict->ranking->admits_none)
		note_runs_admitted(table, verdict);
	for (uint32_t i = 0; i < table->jobs.count && reviews.count < REVIEWED_MAX; i++) {
		const struct tracking *tracking = &table->tracking.items[i];
		bool is_wanted = tracking->is_report_due ||
				 (tracking->has_conditions && tracking->restraint == KEPT_WAITING);

		if (table->jobs.items[i].phase == PHASE_PENDING && is_wanted &&
		    llabs(verdict->now - tracking->reviewed_at) >= gap_s)
			VEC_PUSH(reviews, (struct due){ .position = i });
	}
	pass.write = review_job;
	write_each(&pass, reviews);
}
