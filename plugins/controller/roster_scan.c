/* Reads slurmctld's jobs into the roster. */
#include "common/base/text.h"
#include "plugins/controller/holds.h"
#include "plugins/controller/hooks.h"
#include "plugins/controller/roster.h"

/* Readers share the job lock but not the list, for which we would wait out a whole state save. */
static const slurmctld_lock_t reading = { .job = WRITE_LOCK, .part = READ_LOCK };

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
		print = hash_number(hash_number(hash_text(print, record->state_desc),
						(uint64_t)record->details->max_nodes),
				    hash_text(hash_text((uint64_t)record->details->begin_time,
							record->tres_req_str),
					      record->partition));
	return print | 1;
}

struct scan {
	struct roster *roster;
	const struct tree *tree;
	bool thorough;
	time_t search_from, now;
	uint32_t topped; /* the association whose least nice value is `top_nice` */
	int32_t top_nice;
	uint32_t expected; /* jobs mostly come in the order of the last scan */
};

static void describe(struct scan *scan, const job_record_t *record, struct job *job)
{
	struct session *session = scan->roster->session;
	struct mark *mark = IS_JOB_PENDING(record) ? NULL : session_mark(session, record);
	uint32_t association = id_index_find(&scan->tree->ids, record->assoc_id);
	bool remembered =
		(job->flags & HELD_BY_US) || id_index_find(&scan->roster->holds, record->job_id) ==
						     (uint32_t)record->details->submit_time;

	if (mark) {
		mark->booting = IS_JOB_POWER_UP_NODE(record);
		records_started(&session->prices, record, mark, job);
	} else {
		records_pending(&session->prices, record, scan->now, job);
	}
	if (association == NOWHERE)
		association = tree_find_account(scan->tree, record->account);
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

/*
 * "scontrol top" sets nice values that would swap two priorities by themselves, and we also order a
 * user's jobs by nice. To count once, it is cut down to just enough to change that order.
 */
static void tame_top(struct scan *scan, const struct job *job, const job_record_t *record)
{
	enum { LEAST_NICE = -1000 };
	int32_t nice = job->nice;

	if (records_nice(record) < nice && scan->topped != job->association) {
		scan->topped = job->association;
		scan->top_nice = nice;
		VEC_EACH (other, scan->roster->jobs)
			if (other->association == job->association && other->phase == PHASE_PENDING)
				scan->top_nice = LESSER(scan->top_nice, other->nice);
	}
	if (records_nice(record) < nice)
		nice = LESSER(nice, GREATER(scan->top_nice - 1, LEAST_NICE));
	record->details->nice = (uint32_t)((int64_t)NICE_OFFSET + nice);
	if (record->prio_factors)
		record->prio_factors->nice = record->details->nice;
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
	uint32_t position = as_expected ? scan->expected : roster_enrol(roster, record->job_id);
	struct watch *watch = &roster->watches.items[position];
	uint64_t print = fingerprint(record);
	struct job *job = &roster->jobs.items[position];

	scan->expected = position + 1;
	/*
	 * An array's id again: a task that started behind the cursor has taken its first record.
	 * The count that we have still includes that task.
	 */
	if (watch->scan == roster->scans && watch->fingerprint && job->tasks > 1)
		return;
	watch->scan = roster->scans;
	/* Backfill writes back priorities that it read before it last gave up the lock. */
	if (watch->priority != record->priority && IS_JOB_PENDING(record)) {
		if (watch->priority && record->priority && !job_is_under_way(job) &&
		    records_nice(record) != job->nice) {
			job->association = id_index_find(&scan->tree->ids, record->assoc_id);
			tame_top(scan, job, record);
			watch->fingerprint = 0;
		}
		watch->priority = record->priority;
		watch->factor = -1;
		roster->changed = true;
	}
	if (print != watch->fingerprint || scan->thorough) {
		watch->fingerprint = print;
		describe(scan, record, job);
		/* Its reason may have been lost, or have the wrong figure. */
		if (job->flags & HELD_BY_US)
			watch->factor = -1;
		roster->changed = true;
	}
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

/* Jobs that were touched before the scan begins count as seen only if it finds them. */
static list_cursor *begin(struct roster *roster)
{
	pthread_mutex_lock(&roster->session->lock);
	roster_take_touched(roster);
	pthread_mutex_unlock(&roster->session->lock);
	roster->scans++;
	roster->hooked = false;
	return list_iterator_create(job_list);
}

/* Returns whether there is more. */
static bool scan_slice(struct scan *scan, list_cursor *cursor, double since)
{
	const job_record_t *records[HANDFUL];
	size_t count;

	records_lock();
	pthread_mutex_lock(&scan->roster->session->lock);
	roster_take_touched(scan->roster);
	do {
		count = slice_take(cursor, records, prefetch);
		for (size_t i = 0; i < count; i++)
			visit(scan, records[i]);
	} while (count == HANDFUL && slice_has_time(since));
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

static void drop_scanned_changes(struct roster *roster)
{
	size_t kept = 0;

	VEC_EACH (touch, roster->unscanned) {
		uint32_t position = id_index_find(&roster->position_of_job, touch->job_id);

		if (position != NOWHERE && !roster->watches.items[position].fingerprint)
			roster->unscanned.items[kept++] = *touch;
	}
	roster->unscanned.count = kept;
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
	struct scan scan = { roster, tree, thorough, search_from, time(NULL), NOWHERE, 0, 0 };
	list_cursor *cursor = NULL;
	double since;

	roster->changed = false;
	/*
	 * Slurm's lists keep their iterators valid when items go, so ours can outlast the lock. If
	 * the controller stops first, the list frees it.
	 */
	for (bool more = true; more;) {
		if (!roster_lock(roster, reading, &since))
			return false;
		if (!cursor)
			cursor = begin(roster);
		more = scan_slice(&scan, cursor, since);
		if (!more)
			list_iterator_destroy(cursor);
		roster_unlock(roster, reading, since);
	}
	drop_unseen_jobs(roster);
	drop_scanned_changes(roster);
	id_index_free(&roster->holds);
	if (thorough)
		drop_unseen_marks(roster->session);
	return true;
}
