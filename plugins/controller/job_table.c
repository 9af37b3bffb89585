#include "plugins/controller/job_table.h"

/* An id that is further than this from the last has wrapped round. */
enum { ID_GAP_MAX = 100000 };

uint32_t job_table_enrol(struct job_table *table, uint32_t job_id)
{
	uint32_t position = id_index_find(&table->position_of_job, job_id);

	if (position == NOWHERE) {
		position = (uint32_t)table->jobs.count;
		id_index_set(&table->position_of_job, job_id, position);
		VEC_PUSH(table->jobs, (struct job){ .id = job_id });
		VEC_PUSH(table->tracking, (struct tracking){ .factor = -1 });
	}
	struct tracking *tracking = &table->tracking.items[position];

	table->absent -= tracking->is_absent;
	tracking->is_absent = false;
	tracking->walk = table->walks;
	return position;
}

void job_table_name(struct job_table *table, uint32_t position)
{
	struct tracking *tracking = &table->tracking.items[position];

	if (!tracking->is_named)
		VEC_PUSH(table->named, table->jobs.items[position].id);
	tracking->is_named = true;
	tracking->fingerprint = 0;
}

/* The job may start before it is read. */
static void take_judgement(struct job *job, struct tracking *tracking,
			   const struct job_event *event)
{
	job->nice = event->nice;
	job->flags &= (uint16_t)~CANNOT_RUN;
	tracking->paid = event->payment_in_su;
	tracking->restraint = event->must_wait ? STOPPED_FOR_NOW : UNRESTRAINED;
}

void job_table_take_events(struct job_table *table)
{
	job_event_vec events = submit_cache_take_events(table->session->cache);

	VEC_EACH (event, events) {
		uint32_t position = job_table_enrol(table, event->job_id);

		job_table_name(table, position);
		if (event->was_judged)
			take_judgement(&table->jobs.items[position],
				       &table->tracking.items[position], event);
		table->tracking.items[position].factor = -1;
		table->tracking.items[position].priority = event->was_judged;
		if (event->change.paid || event->change.admitted)
			VEC_PUSH(table->unread.events, *event);
		if (event->has_newest_id && event->job_id - table->next_id > ID_GAP_MAX)
			table->next_id = event->job_id;
		if (event->has_newest_id)
			table->newest_id = event->job_id;
	}
	free(events.items);
}

void job_table_drop(struct job_table *table, uint32_t position)
{
	struct tracking *tracking = &table->tracking.items[position];

	table->absent += !tracking->is_absent;
	table->has_changed |= !tracking->is_absent;
	free(table->jobs.items[position].details);
	table->jobs.items[position] = (struct job){ .id = table->jobs.items[position].id };
	*tracking = (struct tracking){ .factor = -1,
				       .is_named = tracking->is_named,
				       .is_absent = true };
}

void job_table_close_up(struct job_table *table)
{
	uint32_t kept = 0;

	if (table->absent <= table->jobs.count / 16)
		return;
	id_index_clear(&table->position_of_job);
	for (uint32_t i = 0; i < table->jobs.count; i++) {
		if (table->tracking.items[i].is_absent)
			continue;
		id_index_set(&table->position_of_job, table->jobs.items[i].id, kept);
		table->jobs.items[kept] = table->jobs.items[i];
		table->tracking.items[kept++] = table->tracking.items[i];
	}
	table->jobs.count = table->tracking.count = kept;
	table->absent = 0;
}

void job_table_forget_associations(struct job_table *table)
{
	VEC_EACH (job, table->jobs) {
		job->phase = PHASE_GONE;
		job->association = ROOT;
	}
}

void job_table_strike(struct job_table *table, const struct entry *charge)
{
	uint32_t position = id_index_find(&table->position_of_job, (uint32_t)charge->job_id);
	struct job *job = position == NOWHERE ? NULL : &table->jobs.items[position];

	if (job && job->phase != PHASE_GONE &&
	    (job->phase == PHASE_PENDING ? job->started <= charge->started
					 : job->started == charge->started)) {
		job->phase = PHASE_GONE;
		job_table_name(table, position);
		id_index_set(&table->unread.charged, job->id, position);
	}
}

/* To grow a long table takes milliseconds, so that is done before a slice and not in it. */
static void make_room(struct job_table *table)
{
	size_t count = table->jobs.count + table->jobs.count / 64;

	VEC_RESERVE(table->jobs, count);
	VEC_RESERVE(table->tracking, count);
	id_index_reserve(&table->position_of_job, count);
}

bool job_table_lock(struct job_table *table, enum ctld_locks locks)
{
	make_room(table);
	if (table->session->is_stopping || !ctld_lock(locks))
		return false;
	table->locked_at = clock_seconds();
	return true;
}

void job_table_unlock(struct job_table *table, enum ctld_locks locks)
{
	double held = clock_seconds() - table->locked_at;

	ctld_unlock(locks);
	table->lock_held_s += held;
	table->lock_longest_s = GREATER(table->lock_longest_s, held);
	slice_pause();
}

void job_table_free(struct job_table *table)
{
	VEC_EACH (job, table->jobs)
		free(job->details);
	free(table->jobs.items);
	free(table->tracking.items);
	free(table->named.items);
	names_free(&table->place_names);
	free(table->unread.events.items);
	id_index_free(&table->unread.charged);
	id_index_free(&table->position_of_job);
}
