/*
 * Gives the next tasks of an array records of their own.
 *
 * Slurm starts as many of an array's tasks as fit, in one go and at one priority. So an array would
 * take every place that comes free at once. Tasks that have been split off, as Slurm itself does
 * for some dependencies, each have their own priority, and others' jobs can stand between them.
 * Nothing is lost if sledger is then removed.
 */
#include "plugins/controller/roster.h"

enum { SPLITS_AT_ONCE = 512 };

/* A task's new id is taken under the federation's lock. */
static const slurmctld_lock_t splitting = {
	.conf = READ_LOCK, .job = WRITE_LOCK, .node = READ_LOCK, .part = READ_LOCK, .fed = READ_LOCK
};

static bool may_start_soon(const struct job *job)
{
	return job->phase == PHASE_PENDING &&
	       !(job->flags & (NOT_ADMITTED | HELD_BY_US | HELD_BY_OTHERS));
}

/* Under the older orders, colleagues' arrays are left as they are. */
static uint32_t rival_of(const struct wallet_set *wallet_set, const struct job *job)
{
	return wallet_set->policy.order == ORDER_TURN
		       ? job->association
		       : tree_top(wallet_set->tree, job->association);
}

/* The partitions in which more than one has jobs waiting. */
static uint64_t find_contested(const struct roster *roster, const struct wallet_set *wallet_set)
{
	uint64_t *wanted = NEW(uint64_t, tree_size(wallet_set->tree));
	uint64_t contested = 0;
	uint64_t any = 0;

	VEC_EACH (job, roster->jobs) {
		if (!may_start_soon(job))
			continue;
		wanted[rival_of(wallet_set, job)] |= job->partitions;
	}
	for (uint32_t i = 0; i < tree_size(wallet_set->tree); i++) {
		contested |= any & wanted[i];
		any |= wanted[i];
	}
	free(wanted);
	return contested;
}

static bool is_splittable(const job_record_t *record)
{
	return record && IS_JOB_PENDING(record) && !IS_JOB_COMPLETING(record) &&
	       !IS_JOB_REVOKED(record) && record->priority && !record->direct_set_prio &&
	       record->details && !record->details->dependency && !record->burst_buffer &&
	       record->array_task_id == NO_VAL && record->array_recs &&
	       record->array_recs->task_id_bitmap && record->array_recs->task_cnt > 1;
}

/* Returns how many it split off. */
static int64_t split_tasks(struct roster *roster, uint32_t job_id, int64_t count)
{
	int64_t done = 0;
	bool goes_on = true;
	double since;

	while (goes_on && done < count && roster_lock(roster, splitting, &since)) {
		do {
			job_record_t *record = find_job_record(job_id);

			if (!(goes_on = is_splittable(record)))
				break;
			job_array_pre_sched(record);
			SPLIT_OFF_TASK(record);
			last_job_update = time(NULL);
		} while (++done < count && slice_has_time(since));
		roster_unlock(roster, splitting, since);
	}
	return done;
}

static bool is_array(const struct job *job)
{
	return job->tasks > 1 && job->tasks_allowed > 1 && job->rate > 0 && may_start_soon(job);
}

/* The tasks that have records of their own, in a chain for each association. */
struct chains {
	uint32_t *first, *next; /* positions among the jobs, plus one */
};

static struct chains chain_tasks(const struct roster *roster, const struct wallet_set *wallet_set)
{
	struct chains chains = { NEW(uint32_t, tree_size(wallet_set->tree)),
				 NEW(uint32_t, roster->jobs.count) };

	for (uint32_t i = 0; i < roster->jobs.count; i++) {
		const struct job *job = &roster->jobs.items[i];

		if (may_start_soon(job) && job->array_id && job->array_task != NOWHERE) {
			chains.next[i] = chains.first[job->association];
			chains.first[job->association] = i + 1;
		}
	}
	return chains;
}

/* The window is taken by the array's own tasks, and by its owner's others that compete with it. */
static int64_t window_left(const struct roster *roster, struct chains chains,
			   const struct job *array, int64_t window)
{
	for (uint32_t at = chains.first[array->association]; at && window > 0;
	     at = chains.next[at - 1]) {
		const struct job *task = &roster->jobs.items[at - 1];

		window -= task->array_id == array->array_id ||
			  ((task->partitions & array->partitions) &&
			   !((task->flags ^ array->flags) & STUCK));
	}
	return window;
}

void roster_split_arrays(struct roster *roster, const struct wallet_set *wallet_set)
{
	int64_t allowed = SPLITS_AT_ONCE;
	bool has_arrays = false;

	VEC_EACH (job, roster->jobs)
		has_arrays |= is_array(job);
	if (!has_arrays || wallet_set->policy.order == ORDER_WALLET)
		return;
	struct chains chains = chain_tasks(roster, wallet_set);
	bool *has_split = NEW(bool, tree_size(wallet_set->tree));
	uint64_t contested = find_contested(roster, wallet_set);

	VEC_EACH (job, roster->jobs) {
		if (!is_array(job) || !(job->partitions & contested) || has_split[job->association])
			continue;
		/* No more than would fill the cluster, or than its throttle would start. */
		int64_t window = LESSER(
			wallet_set->policy.array_window,
			1 + wallet_set->wallets[ROOT].recovery /
					GREATER(job_in_su(job, &wallet_set->policy, job->rate), 1));
		int64_t wanted =
			window_left(roster, chains, job, LESSER(window, job->tasks_allowed));
		int64_t done = split_tasks(roster, job->id, LESSER(wanted, allowed));

		/* Its owner's other arrays wait for the next scan, which finds the new tasks. */
		has_split[job->association] = done;
		allowed -= done;
	}
	roster->hooked |= allowed < SPLITS_AT_ONCE;
	free(has_split);
	free(chains.first);
	free(chains.next);
}
