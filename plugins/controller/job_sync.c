/*
 * Reads the jobs that hooks have named, and the records that Slurm has made since the last time,
 * whose ids follow on. Two counts show whether that was all: Slurm's of starts, and each array's of
 * its queued tasks. A start that is not accounted for is searched for among the queued jobs, newest
 * first, and anything that is still missing by a walk through all of Slurm's records.
 *
 * A sync ends only in a slice that leaves nothing named. So at that moment the table has every
 * payment that a hook has taken, and every task of an array once.
 */
#include "plugins/controller/job_sync.h"

#include "plugins/controller/charging.h"
#include "plugins/controller/job_reading.h"

enum { WALKS_MAX = 2 };

struct sync {
	struct job_table *table;
	const struct tree *tree;
	const struct prices *prices; /* during a slice */
	bool is_thorough;
	time_t search_from, now;

	int64_t missing_starts, missing_tasks;
	size_t unsearched; /* queued jobs from this position on have been looked at for a start */
	bool may_have_new; /* records, which this slice has not yet looked for */
	bool is_walking;
	bool must_search; /* a job may have started behind the walk */
	int walks;
	struct job_walk *walk;
	uint32_t expected; /* a walk mostly meets jobs in the table's order */

	uint32_t topped; /* the association whose least nice value is `top_nice` */
	int32_t top_nice;
};

/*
 * "scontrol top" sets nice values that would swap two priorities by themselves, and we also order a
 * user's jobs by nice. To count once, it is cut down to just enough to change that order.
 */
static void tame_top(struct sync *sync, const struct job *job, struct seen_job *seen)
{
	enum { LEAST_NICE = -1000 };
	uint32_t association = id_index_find(&sync->tree->ids, seen->facts.association_id);
	bool has_risen = seen->facts.nice < job->nice;

	if (has_risen && sync->topped != association) {
		sync->topped = association;
		sync->top_nice = job->nice;
		VEC_EACH (other, sync->table->jobs)
			if (other->association == association && other->phase == PHASE_PENDING)
				sync->top_nice = LESSER(sync->top_nice, other->nice);
	}
	seen->facts.nice = job->nice;
	if (has_risen)
		seen->facts.nice = LESSER(job->nice, GREATER(sync->top_nice - 1, LEAST_NICE));
	ctld_set_nice(seen->record, seen->facts.nice);
}

/* Its count of tasks, or what its throttle allows, has changed with one of them. */
static void name_array(struct job_table *table, uint32_t array_id, uint32_t task_id)
{
	uint32_t position = array_id && array_id != task_id
				    ? id_index_find(&table->position_of_job, array_id)
				    : NOWHERE;

	if (position != NOWHERE && !table->tracking.items[position].is_absent)
		job_table_name(table, position);
}

static void read_live(struct sync *sync, struct job_record *record, uint32_t position,
		      uint64_t fingerprint)
{
	struct job_table *table = sync->table;
	struct tracking *tracking = &table->tracking.items[position];
	struct job *job = &table->jobs.items[position];
	bool has_changed = fingerprint != tracking->fingerprint;
	/* Backfill writes back priorities that it read before it last gave up the lock. */
	bool has_moved =
		tracking->priority != ctld_job_priority(record) && ctld_job_is_pending(record);

	if (!has_changed && !has_moved && !sync->is_thorough)
		return;
	struct seen_job seen = see_job(record, sync->now);

	if (has_moved && tracking->priority && seen.facts.priority && !job_is_under_way(job) &&
	    seen.facts.nice != job->nice)
		tame_top(sync, job, &seen);
	if (job->phase == PHASE_PENDING && job->tasks > seen.facts.tasks)
		sync->missing_tasks += job->tasks - seen.facts.tasks;
	/* Our reason hides Slurm's, whose limits may have been raised since it gave that. */
	if (sync->is_thorough)
		job->flags &= (uint16_t)~CANNOT_RUN;
	job_read(table, position, sync->tree, sync->prices, &seen, sync->now);
	if (has_moved)
		tracking->factor = -1;
	tracking->priority = seen.facts.priority;
	tracking->fingerprint = fingerprint;
	table->has_changed = true;
	if (has_changed)
		name_array(table, job->array_id, job->id);
}

static void read_ended(struct sync *sync, struct job_record *record)
{
	struct session *session = sync->table->session;
	struct seen_job seen = see_job(record, sync->now);

	if (!seen.facts.has_run)
		return;
	if (sync->search_from > 0 && seen.facts.ended >= sync->search_from)
		charge_run(session, sync->prices, &seen, false);
	struct run_state run = run_table_note(session->runs, &seen.facts);

	run.is_charged |= sync->search_from != SEARCH_LATER;
	run_table_put(session->runs, run);
}

static void read_named(struct sync *sync)
{
	struct job_table *table = sync->table;
	size_t count = LESSER(table->named.count, (size_t)HANDFUL);
	struct job_record *records[HANDFUL];
	uint32_t ids[HANDFUL];

	for (size_t i = count; i--;)
		ids[i] = table->named.items[--table->named.count];
	ctld_find_jobs(ids, count, TO_SEE_STATE, records);
	for (size_t i = 0; i < count; i++) {
		uint64_t fingerprint = records[i] ? ctld_job_fingerprint(records[i]) : 0;
		uint32_t position = job_table_enrol(table, ids[i]);

		table->tracking.items[position].is_named = false;
		if (fingerprint) {
			read_live(sync, records[i], position, fingerprint);
			continue;
		}
		name_array(table, table->jobs.items[position].array_id, ids[i]);
		job_table_drop(table, position);
	}
}

/* No hook tells of a job that is submitted held, or of an array's task. Returns whether there may
 * be more. */
static bool name_new_records(struct sync *sync)
{
	struct job_table *table = sync->table;
	struct job_record *records[HANDFUL];
	uint32_t ids[HANDFUL];

	for (uint32_t i = 0; i < HANDFUL; i++)
		ids[i] = table->next_id + i;
	ctld_find_jobs(ids, HANDFUL, TO_SEE_STATE, records);
	for (size_t i = 0; i < HANDFUL; i++) {
		if (records[i] || ids[i] <= table->newest_id)
			table->next_id = ids[i] + 1;
		if (!records[i])
			continue;
		uint32_t array_id = see_job(records[i], sync->now).facts.array_id;

		sync->missing_tasks -= array_id && array_id != ids[i];
		name_array(table, array_id, ids[i]);
		job_table_name(table, job_table_enrol(table, ids[i]));
	}
	return table->next_id != ids[0];
}

static void search_for_starts(struct sync *sync)
{
	struct job_table *table = sync->table;
	struct job_record *records[HANDFUL];
	uint32_t ids[HANDFUL];
	size_t count = 0;

	while (sync->unsearched && count < HANDFUL)
		if (table->jobs.items[--sync->unsearched].phase == PHASE_PENDING)
			ids[count++] = table->jobs.items[sync->unsearched].id;
	ctld_find_jobs(ids, count, TO_SEE_STATE, records);
	for (size_t i = 0; i < count; i++)
		if (!records[i] || !ctld_job_is_pending(records[i]))
			job_table_name(table, job_table_enrol(table, ids[i]));
}

static void begin_walk(struct sync *sync)
{
	sync->table->walks++;
	sync->walks++;
	sync->is_walking = true;
	sync->missing_tasks = 0;
	sync->expected = 0;
}

static void walk(struct sync *sync)
{
	struct job_table *table = sync->table;
	struct job_record *records[HANDFUL];
	size_t count = ctld_walk_jobs(&sync->walk, records);

	for (size_t i = 0; i < count; i++) {
		uint64_t fingerprint = ctld_job_fingerprint(records[i]);
		uint32_t id = ctld_job_id(records[i]);
		uint32_t position = sync->expected;

		if (!fingerprint && sync->is_thorough)
			read_ended(sync, records[i]);
		if (!fingerprint)
			continue;
		if (position >= table->jobs.count || table->jobs.items[position].id != id ||
		    table->tracking.items[position].is_absent)
			position = job_table_enrol(table, id);
		if (!table->newest_id)
			table->next_id = GREATER(table->next_id, id + 1);
		table->tracking.items[position].walk = table->walks;
		sync->expected = position + 1;
		read_live(sync, records[i], position, fingerprint);
	}
	sync->is_walking = sync->walk;
	if (!sync->is_walking) {
		run_table_take_starts(table->session->runs);
		sync->missing_starts = 0;
	}
}

/* Does a handful of the most pressing work. Returns whether there was any. */
static bool work(struct sync *sync)
{
	struct job_table *table = sync->table;

	sync->missing_starts -= run_table_take_starts(table->session->runs);
	/* The first walk meets every record anyway. */
	if (sync->may_have_new && !(sync->is_walking && table->walks == 1)) {
		sync->may_have_new = name_new_records(sync);
		if (sync->may_have_new)
			return true;
	}
	if (table->named.count)
		read_named(sync);
	else if (sync->is_walking)
		walk(sync);
	else if ((sync->missing_starts > 0 || sync->must_search) && sync->unsearched)
		search_for_starts(sync);
	else if ((sync->missing_starts > 0 || sync->missing_tasks > 0) && sync->walks < WALKS_MAX)
		begin_walk(sync);
	else
		return false;
	return true;
}

/* sdiag can set Slurm's count back to zero. */
static void count_starts(struct sync *sync)
{
	struct job_table *table = sync->table;
	uint32_t starts = ctld_counters().starts;

	sync->missing_starts +=
		starts >= table->starts_counted ? starts - table->starts_counted : INT32_MAX;
	if (starts != table->starts_counted) {
		sync->unsearched = table->jobs.count;
		sync->must_search |= sync->walk != NULL;
	}
	table->starts_counted = starts;
}

/* Returns whether there is more. */
static bool slice(struct sync *sync)
{
	struct job_table *table = sync->table;
	bool has_more = true;

	if (!table->has_synced)
		table->begun_at = time(NULL);
	ctld_lock_associations();
	sync->prices = price_store_borrow(table->session->prices);
	job_table_take_events(table);
	count_starts(sync);
	sync->may_have_new = true;
	do
		has_more = work(sync);
	while (has_more && slice_has_time(table->locked_at));
	price_store_give_back(table->session->prices);
	ctld_unlock_associations();
	return has_more;
}

bool job_sync(struct job_table *table, const struct tree *tree, enum sync_depth depth,
	      time_t search_from)
{
	struct sync sync = { .table = table,
			     .tree = tree,
			     .is_thorough = depth == SYNC_THOROUGH,
			     .search_from = search_from,
			     .now = time(NULL),
			     .topped = NOWHERE };

	if (depth != SYNC_CHANGES)
		begin_walk(&sync);
	for (bool has_more = true; has_more; job_table_unlock(table, LOCKS_TO_WRITE_JOBS)) {
		if (!job_table_lock(table, LOCKS_TO_WRITE_JOBS))
			return false;
		has_more = slice(&sync);
	}
	table->has_synced = true;
	table->unread.events.count = 0;
	for (uint32_t i = 0; sync.walks && i < table->jobs.count; i++)
		if (table->tracking.items[i].walk != table->walks)
			job_table_drop(table, i);
	job_table_close_up(table);
	if (sync.is_thorough)
		run_table_prune(table->session->runs);
	return true;
}
