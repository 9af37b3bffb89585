/* What stock's thread does each period under Fair Tree, less the ranking: Slurm's own usage. */
#include "common/base/index.h"
#include "plugins/controller/ctld.h"
#include "plugins/controller/slice.h"
#include "plugins/priority/stock.h"

static bool may_have_usage(const job_record_t *job)
{
	if (IS_JOB_PENDING(job))
		return (slurm_conf.priority_flags & PRIORITY_FLAGS_CALCULATE_RUNNING) &&
		       job->start_time;
	return !IS_JOB_FINISHED(job);
}

/* Returns whether there is more. */
static bool search_slice(list_cursor *cursor, id_vec *found)
{
	double since = clock_seconds();
	const job_record_t *jobs[HANDFUL];
	size_t count;

	do {
		for (count = 0; count < HANDFUL && (jobs[count] = list_next(cursor)); count++)
			__builtin_prefetch(&jobs[count]->job_state);
		for (size_t i = 0; i < count; i++)
			if (may_have_usage(jobs[i]))
				VEC_PUSH(*found, jobs[i]->job_id);
	} while (count == HANDFUL && slice_has_time(since));
	return count == HANDFUL;
}

/*
 * Usage goes in under one hold of the lock, as late as can be: a job that ends between that and
 * stock's noting the time is counted twice toward Slurm's limits. So the jobs are found first, in
 * slices. One that starts meanwhile has used nothing by `start`.
 */
static void apply_usage(list_t *jobs, time_t start)
{
	id_vec found = { 0 };

	lock_slurmctld(PRIORITY_LOCKS);
	list_cursor *cursor = list_iterator_create(jobs);

	while (search_slice(cursor, &found)) {
		unlock_slurmctld(PRIORITY_LOCKS);
		slice_pause();
		lock_slurmctld(PRIORITY_LOCKS);
	}
	list_iterator_destroy(cursor);
	VEC_EACH (id, found) {
		job_record_t *job = find_job_record(*id);

		if (job)
			decay_apply_new_usage(job, &start);
	}
	unlock_slurmctld(PRIORITY_LOCKS);
	free(found.items);
}

/* sshare's NormUsage and EffectvUsage. */
static int show_usage(void *item, void *unused)
{
	slurmdb_assoc_rec_t *association = item;
	const slurmdb_assoc_rec_t *parent = association->usage->fs_assoc_ptr;

	(void)unused;
	if (association == assoc_mgr_root_assoc)
		return 0;
	set_assoc_usage_norm(association);
	association->usage->usage_efctv =
		parent && parent->usage->usage_raw > 0
			? association->usage->usage_raw / parent->usage->usage_raw
			: 0;
	return 0;
}

void fair_tree_decay(list_t *jobs, time_t start)
{
	assoc_mgr_lock_t association_locks = { .assoc = WRITE_LOCK };

	apply_usage(jobs, start);
	assoc_mgr_lock(&association_locks);
	if (assoc_mgr_assoc_list && assoc_mgr_root_assoc)
		list_for_each(assoc_mgr_assoc_list, show_usage, NULL);
	assoc_mgr_unlock(&association_locks);
	sledger_refresh_all(start);
}
