#include "plugins/controller/roster.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "plugins/controller/holds.h"

/* A slice ends after SLICE_S. Records are fetched a few at a time, so that cache misses overlap. */
static const double SLICE_S = 0.0005;
enum { HANDFUL = 32 };

/* Readers share the job lock but not the list, for which we would wait out a whole state save. */
static const slurmctld_lock_t reading = { .job = WRITE_LOCK, .part = READ_LOCK };
static const slurmctld_lock_t writing = { .job = WRITE_LOCK, .node = READ_LOCK, .part = READ_LOCK };

bool roster_lock(struct roster *roster, slurmctld_lock_t locks, double *since)
{
	if (roster->session->stopping || slurmctld_config.shutdown_time)
		return false;
	lock_slurmctld(locks);
	*since = clock_seconds();
	if (!roster->session->stopping && !slurmctld_config.shutdown_time && job_list)
		return true;
	unlock_slurmctld(locks);
	return false;
}

void roster_unlock(struct roster *roster, slurmctld_lock_t locks, double since)
{
	double held = clock_seconds() - since;

	unlock_slurmctld(locks);
	roster->lock_held_s += held;
	roster->lock_longest_s = GREATER(roster->lock_longest_s, held);
	/* Without a pause we would take the lock again before a waiting thread woke. */
	clock_pause(0.00005);
}

/* Reasons that say only that other jobs come first. */
static bool is_stuck(const job_record_t *record, time_t now)
{
	switch (record->state_reason) {
	case WAIT_NO_REASON:
		return record->details->begin_time > now || record->details->dependency;
	case WAIT_PRIORITY:
	case WAIT_RESOURCES:
	case FAIL_DEFER:
		return false;
	default:
		return true;
	}
}

static uint64_t fingerprint(const job_record_t *record)
{
	uint32_t reason = record->state_reason;
	uint64_t print = hash_number((uint64_t)record->job_state << 32 | record->time_limit,
				     (uint64_t)record->assoc_id << 32 | record->qos_id);

	if (!IS_JOB_PENDING(record))
		return hash_number(hash_number(hash_number(print, (uint64_t)record->start_time),
					       (uint64_t)record->suspend_time),
				   (uint64_t)record->resize_time) |
		       1;
	if (reason == WAIT_RESOURCES || reason == FAIL_DEFER)
		reason = WAIT_PRIORITY;
	print = hash_number(print, (uint64_t)reason << 32 | (uint64_t)record->direct_set_prio << 1 |
					   !record->priority);
	if (record->array_recs)
		print = hash_number(print, (uint64_t)record->array_recs->task_cnt << 32 |
						   record->array_recs->tot_run_tasks) +
			record->array_recs->max_run_tasks * 2UL;
	/* A held job can be changed, and lose our label, with no hook. */
	if (!record->priority)
		print = hash_number(
			hash_text(print, record->state_desc),
			hash_text(hash_text(0, record->tres_req_str), record->partition));
	return print | 1;
}

struct scan {
	struct roster *roster;
	const struct tree *tree;
	bool thorough;
	time_t search_from, now;
	uint32_t expected; /* jobs mostly come in the order of the last scan */
};

static uint32_t enrol(struct roster *roster, uint32_t job_id)
{
	uint32_t position = id_index_find(&roster->position_of_job, job_id);

	if (position == NOWHERE) {
		position = (uint32_t)roster->jobs.count;
		id_index_set(&roster->position_of_job, job_id, position);
		VEC_PUSH(roster->jobs, (struct job){ .id = job_id });
		VEC_PUSH(roster->watches, (struct watch){ .factor = -1 });
	}
	return position;
}

static void describe(struct scan *scan, const job_record_t *record, struct job *job)
{
	struct session *session = scan->roster->session;
	struct mark *mark = IS_JOB_PENDING(record) ? NULL : session_mark(session, record);
	uint32_t association = id_index_find(&scan->tree->ids, record->assoc_id);
	bool remembered =
		(job->flags & HELD_BY_US) || id_index_find(&scan->roster->holds, record->job_id) ==
						     (uint32_t)record->details->submit_time;

	if (mark)
		mark->booting = IS_JOB_POWER_UP_NODE(record);
	records_job(session_prices(session), record, mark, job);
	if (association == NOWHERE && record->account)
		association = tree_find(scan->tree, record->account, "", "");
	job->association = association == NOWHERE ? ROOT : association;
	if (mark && mark->charged)
		job->phase = PHASE_GONE;
	if (mark)
		return;
	if (!record->priority)
		job->flags |= holds_is_ours(record, remembered) ? HELD_BY_US : HELD_BY_OTHERS;
	else if (record->direct_set_prio)
		job->flags |= PRIORITY_FIXED;
	if (!record->priority || is_stuck(record, scan->now))
		job->flags |= STUCK;
}

static void visit_ended(struct scan *scan, const job_record_t *record)
{
	struct session *session = scan->roster->session;

	if (scan->search_from && record->end_time >= scan->search_from)
		hooks_charge(session, record, false);
	if (record->start_time)
		session_mark(session, record)->charged = true;
}

static void visit(struct scan *scan, const job_record_t *record)
{
	struct roster *roster = scan->roster;

	if (IS_JOB_FINISHED(record)) {
		if (scan->thorough)
			visit_ended(scan, record);
		return;
	}
	if (!record->details || IS_JOB_REVOKED(record))
		return;
	bool as_expected = scan->expected < roster->jobs.count &&
			   roster->jobs.items[scan->expected].id == record->job_id;
	uint32_t position = as_expected ? scan->expected : enrol(roster, record->job_id);
	struct watch *watch = &roster->watches.items[position];
	uint64_t print = fingerprint(record);

	scan->expected = position + 1;
	watch->scan = roster->scans;
	/* Backfill writes back priorities that it read before it last gave up the lock. */
	if (watch->priority != record->priority && IS_JOB_PENDING(record)) {
		watch->priority = record->priority;
		watch->factor = -1;
		roster->changed = true;
	}
	if (print != watch->fingerprint || scan->thorough) {
		watch->fingerprint = print;
		describe(scan, record, &roster->jobs.items[position]);
		roster->changed = true;
	}
}

/* Before each slice, so that a job which a hook has just held is known to be ours. */
static void take_touched(struct roster *roster)
{
	VEC_EACH (touch, roster->session->touched) {
		uint32_t position = enrol(roster, touch->job_id);

		roster->watches.items[position] =
			(struct watch){ .factor = -1, .scan = roster->scans };
		if (touch->held)
			roster->jobs.items[position].flags |= HELD_BY_US;
		roster->changed = roster->hooked = true;
	}
	roster->session->touched.count = 0;
}

static void prefetch(const job_record_t *record)
{
	__builtin_prefetch(&record->array_recs);
	__builtin_prefetch(&record->details);
	__builtin_prefetch(&record->job_id);
	__builtin_prefetch(&record->job_state);
	__builtin_prefetch(&record->priority);
	__builtin_prefetch(&record->qos_id);
	__builtin_prefetch(&record->state_reason);
	__builtin_prefetch(&record->time_limit);
}

/* Returns whether there is more. */
static bool scan_slice(struct scan *scan, list_cursor *cursor, double since)
{
	const job_record_t *records[HANDFUL];
	size_t count;

	records_lock();
	pthread_mutex_lock(&scan->roster->session->lock);
	take_touched(scan->roster);
	do {
		for (count = 0; count < HANDFUL && (records[count] = list_next(cursor)); count++)
			prefetch(records[count]);
		for (size_t i = 0; i < count; i++)
			visit(scan, records[i]);
	} while (count == HANDFUL && clock_seconds() - since < SLICE_S);
	pthread_mutex_unlock(&scan->roster->session->lock);
	records_unlock();
	return count == HANDFUL;
}

static void drop_unseen_jobs(struct roster *roster)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < roster->jobs.count; i++) {
		if (roster->watches.items[i].scan != roster->scans)
			continue;
		roster->jobs.items[kept] = roster->jobs.items[i];
		roster->watches.items[kept++] = roster->watches.items[i];
	}
	if (kept == roster->jobs.count)
		return;
	roster->jobs.count = roster->watches.count = kept;
	roster->changed = true;
	id_index_clear(&roster->position_of_job);
	for (uint32_t i = 0; i < kept; i++)
		id_index_set(&roster->position_of_job, roster->jobs.items[i].id, i);
}

static void drop_unseen_marks(struct session *session)
{
	uint32_t kept = 0;

	pthread_mutex_lock(&session->lock);
	id_index_clear(&session->mark_of_job);
	VEC_EACH (mark, session->marks) {
		if (!mark->seen)
			continue;
		mark->seen = false;
		id_index_set(&session->mark_of_job, mark->job_id, kept);
		session->marks.items[kept++] = *mark;
	}
	session->marks.count = kept;
	pthread_mutex_unlock(&session->lock);
}

bool roster_scan(struct roster *roster, const struct tree *tree, bool thorough, time_t search_from)
{
	struct scan scan = { roster, tree, thorough, search_from, time(NULL), 0 };
	list_cursor *cursor = NULL;
	double since;

	roster->scans++;
	roster->changed = roster->hooked = false;
	/*
	 * Slurm's lists keep their iterators valid when items go, so ours can outlast the lock. If
	 * the controller stops first, the list frees it.
	 */
	for (bool more = true; more;) {
		if (!roster_lock(roster, reading, &since))
			return false;
		if (!cursor)
			cursor = list_iterator_create(job_list);
		more = scan_slice(&scan, cursor, since);
		if (!more)
			list_iterator_destroy(cursor);
		roster_unlock(roster, reading, since);
	}
	drop_unseen_jobs(roster);
	id_index_free(&roster->holds);
	if (thorough)
		drop_unseen_marks(roster->session);
	return true;
}

void roster_forget_positions(struct roster *roster)
{
	VEC_EACH (job, roster->jobs) {
		job->phase = PHASE_GONE;
		job->association = ROOT;
	}
}

void roster_strike(struct roster *roster, const struct entry *charge)
{
	uint32_t position = id_index_find(&roster->position_of_job, (uint32_t)charge->job_id);
	struct job *job = position == NOWHERE ? NULL : &roster->jobs.items[position];

	if (job && (job->phase == PHASE_PENDING ? job->started <= charge->started
						: job->started == charge->started)) {
		job->phase = PHASE_GONE;
		roster->watches.items[position].fingerprint = 0;
	}
}

struct rewriting {
	const struct bank *bank;
	const struct outlook *outlook;
	struct period period;
	time_t terms_at;
	bool all_terms, lifted, wrote;
};

static bool place_hold(const struct rewriting *pass, const struct job *job, job_record_t *record)
{
	const struct tree *tree = pass->bank->tree;
	uint32_t account = allocation_tightest(pass->outlook->balances, tree, job->association);
	char *why =
		text_format("needs %s SU, more than %s has left in %s",
			    money_brief(money_scale(job->payment, job->tasks, 1)).text,
			    tree_at(tree, account == NOWHERE ? job->association : account)->account,
			    period_text(pass->period.month, pass->period.months).text);
	bool changed = holds_place(record, text_make_printable(why));

	free(why);
	return changed;
}

static float factor_of(const struct rewriting *pass, const struct job *job)
{
	return (float)standing_factor(&pass->bank->policy, job->standing, job->flags & DEMOTED);
}

/* The record may have changed since the scan, so it has the last word. */
static void write_job(struct rewriting *pass, sledger_rewrite *rewrite, struct job *job,
		      struct watch *watch, job_record_t *record)
{
	uint32_t before = record->priority;
	bool ours = holds_is_ours(record, job->flags & HELD_BY_US);
	bool changed = false;

	if (IS_JOB_PENDING(record) && (job->flags & NOT_ADMITTED) && rewrite &&
	    (ours || (before && !record->direct_set_prio))) {
		changed = place_hold(pass, job, record);
		job->flags |= HELD_BY_US;
	} else if (IS_JOB_PENDING(record) && ours && (job->flags & HELD_BY_US)) {
		holds_lift(record);
		job->flags &= (uint8_t)~HELD_BY_US;
		pass->lifted = true;
		if (!rewrite)
			set_job_prio(record);
	}
	watch->factor = factor_of(pass, job);
	if (rewrite && record->priority)
		rewrite(record, watch->factor, pass->terms_at, pass->all_terms || !before);
	watch->priority = record->priority;
	if (changed || record->priority != before)
		pass->wrote = true;
}

static bool is_due(const struct rewriting *pass, bool sets_priorities, const struct job *job,
		   const struct watch *watch)
{
	if (!sets_priorities)
		return job->flags & HELD_BY_US;
	if (job->phase != PHASE_PENDING)
		return pass->all_terms && job->phase != PHASE_GONE;
	if (job->flags & (HELD_BY_US | NOT_ADMITTED))
		return watch->factor < 0 || !(job->flags & HELD_BY_US) ||
		       !(job->flags & NOT_ADMITTED) || pass->all_terms;
	return !(job->flags & HELD_BY_OTHERS) &&
	       (pass->all_terms || watch->factor != factor_of(pass, job));
}

/* Returns how many of the positions it got through. */
static size_t write_slice(struct roster *roster, struct rewriting *pass, const uint32_t *positions,
			  size_t count, double since)
{
	struct session *session = roster->session;
	job_record_t *records[HANDFUL];
	size_t done = 0;

	pthread_mutex_lock(&session->lock);
	take_touched(roster);
	sledger_rewrite *rewrite = session->rewrite;

	/* We cannot keep `lock`: stock's code takes the association locks, which come first. */
	session->rewriting = rewrite != NULL;
	pthread_mutex_unlock(&session->lock);
	while (!done || (done < count && clock_seconds() - since < SLICE_S)) {
		size_t handful = LESSER(count - done, (size_t)HANDFUL);

		for (size_t i = 0; i < handful; i++)
			if ((records[i] =
				     find_job_record(roster->jobs.items[positions[done + i]].id)))
				prefetch(records[i]);
		for (size_t i = 0; i < handful; i++)
			if (records[i])
				__builtin_prefetch(records[i]->prio_factors);
		for (size_t i = 0; i < handful; i++, done++) {
			struct watch *watch = &roster->watches.items[positions[done]];

			/* Without a fingerprint it has been through a hook since the scan. */
			if (records[i] && watch->fingerprint)
				write_job(pass, rewrite, &roster->jobs.items[positions[done]],
					  watch, records[i]);
		}
	}
	session->rewriting = false;
	if (pass->wrote)
		last_job_update = roster->wrote_at = time(NULL);
	pass->wrote = false;
	return done;
}

void roster_write(struct roster *roster, const struct bank *bank, const struct outlook *outlook,
		  struct period period, time_t terms_at, bool all_terms)
{
	struct rewriting pass = { bank, outlook, period, terms_at, all_terms, false, false };
	VEC(uint32_t) due = { 0 };
	double since;

	pthread_mutex_lock(&roster->session->lock);
	bool sets_priorities = roster->session->rewrite;

	pthread_mutex_unlock(&roster->session->lock);
	for (uint32_t i = 0; i < roster->jobs.count; i++) {
		struct job *job = &roster->jobs.items[i];

		if (job->phase != PHASE_PENDING)
			job->standing = outlook->next_standing[job->association];
		if (is_due(&pass, sets_priorities, job, &roster->watches.items[i]))
			VEC_PUSH(due, i);
	}
	for (size_t done = 0; done < due.count && roster_lock(roster, writing, &since);) {
		done += write_slice(roster, &pass, due.items + done, due.count - done, since);
		roster_unlock(roster, writing, since);
	}
	free(due.items);
	if (pass.lifted)
		queue_job_scheduler();
}

void roster_free(struct roster *roster)
{
	free(roster->jobs.items);
	free(roster->watches.items);
	id_index_free(&roster->position_of_job);
	id_index_free(&roster->holds);
}
