/* Finds and changes slurmctld's job records. */
#include "plugins/slurm/fields.h"

static void prefetch_record(const job_record_t *record, enum job_use use)
{
	__builtin_prefetch(&record->job_state);
	if (use == TO_SEE_STATE)
		return;
	__builtin_prefetch(&record->direct_set_prio);
	__builtin_prefetch(&record->part_ptr_list);
	__builtin_prefetch(&record->priority);
	__builtin_prefetch(&record->prio_factors);
	__builtin_prefetch(&record->site_factor);
	if (use == TO_SUM_PRIORITY)
		return;
	__builtin_prefetch(&record->assoc_ptr);
	__builtin_prefetch(&record->details);
	__builtin_prefetch(&record->qos_ptr);
	__builtin_prefetch(&record->total_cpus);
}

static void prefetch_parts(const job_record_t *record, enum job_use use)
{
	if (record->prio_factors) {
		__builtin_prefetch(&record->prio_factors->priority_age);
		__builtin_prefetch(&record->prio_factors->priority_tres);
		__builtin_prefetch(&record->prio_factors->nice);
	}
	if (use == TO_SUM_ALL_TERMS && record->details) {
		__builtin_prefetch(&record->details->accrue_time);
		__builtin_prefetch(&record->details->nice);
	}
}

void ctld_find_jobs(const uint32_t *ids, size_t count, enum job_use use, job_record_t **records)
{
	for (size_t i = 0; i < count; i++)
		if ((records[i] = find_job_record(ids[i])))
			prefetch_record(records[i], use);
	for (size_t i = 0; use != TO_SEE_STATE && i < count; i++)
		if (records[i])
			prefetch_parts(records[i], use);
}

/* Slurm's lists keep their iterators valid when items go, and free them when they go themselves. */
size_t ctld_walk_jobs(struct job_walk **walk, job_record_t *records[HANDFUL])
{
	list_cursor *cursor = *walk ? (list_cursor *)*walk : list_iterator_create(job_list);
	size_t count;

	for (count = 0; count < HANDFUL && (records[count] = list_next(cursor)); count++) {
		const job_record_t *record = records[count];

		__builtin_prefetch(&record->array_recs);
		__builtin_prefetch(&record->details);
		__builtin_prefetch(&record->job_id);
		__builtin_prefetch(&record->job_state);
		__builtin_prefetch(&record->priority);
		__builtin_prefetch(&record->qos_id);
		__builtin_prefetch(&record->state_reason);
		__builtin_prefetch(&record->time_limit);
	}
	if (count < HANDFUL)
		list_iterator_destroy(cursor);
	*walk = count < HANDFUL ? NULL : (struct job_walk *)cursor;
	return count;
}

void ctld_set_nice(job_record_t *record, int32_t nice)
{
	record->details->nice = (uint32_t)((int64_t)NICE_OFFSET + nice);
	if (record->prio_factors)
		record->prio_factors->nice = record->details->nice;
}

void ctld_note_jobs_changed(void)
{
	last_job_update = time(NULL);
}

void ctld_wake_scheduler(void)
{
	queue_job_scheduler();
}
