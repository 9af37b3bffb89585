/*
 * Slurm starts as many of an array's tasks as fit, in one go and at one priority. So an array would
 * take every place that comes free at once. Tasks that have been split off, as Slurm itself does
 * for some dependencies, each have their own priority, and others' jobs can stand between them.
 * Nothing is lost if sledger is then removed.
 */
#include "plugins/controller/array_split.h"

enum { SPLITS_AT_ONCE = 512 };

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
static uint64_t find_contested(const struct job_table *table, const struct wallet_set *wallet_set)
{
	uint64_t *wanted = NEW(uint64_t, tree_size(wallet_set->tree));
	uint64_t contested = 0;
	uint64_t any = 0;

	VEC_EACH (job, table->jobs) {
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

/* Returns how many it split off. */
static int64_t split_tasks(struct job_table *table, uint32_t job_id, int64_t count)
{
	int64_t done = 0;
	bool goes_on = true;

	while (goes_on && done < count && job_table_lock(table, LOCKS_TO_SPLIT_ARRAYS)) {
		while ((goes_on = ctld_split_task(job_id)) && ++done < count &&
		       slice_has_time(table->locked_at))
			;
		job_table_unlock(table, LOCKS_TO_SPLIT_ARRAYS);
	}
	if (done)
		job_table_name(table, job_table_enrol(table, job_id));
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

static struct chains chain_tasks(const struct job_table *table, const struct wallet_set *wallet_set)
{
	struct chains chains = { NEW(uint32_t, tree_size(wallet_set->tree)),
				 NEW(uint32_t, table->jobs.count) };

	for (uint32_t i = 0; i < table->jobs.count; i++) {
		const struct job *job = &table->jobs.items[i];

		if (may_start_soon(job) && job->array_id && job->array_task != NOWHERE) {
			chains.next[i] = chains.first[job->association];
			chains.first[job->association] = i + 1;
		}
	}
	return chains;
}

/* The window is taken by the array's own tasks, and by its owner's others that compete with it. */
static int64_t window_left(const struct job_table *table, struct chains chains,
			   const struct job *array, int64_t window)
{
	for (uint32_t at = chains.first[array->association]; at && window > 0;
	     at = chains.next[at - 1]) {
		const struct job *task = &table->jobs.items[at - 1];

		window -= task->array_id == array->array_id ||
			  ((task->partitions & array->partitions) &&
			   !((task->flags ^ array->flags) & STUCK));
	}
	return window;
}

void array_split(struct job_table *table, const struct wallet_set *wallet_set)
{
	int64_t allowed = SPLITS_AT_ONCE;
	bool has_arrays = false;

	VEC_EACH (job, table->jobs)
		has_arrays |= is_array(job);
	if (!has_arrays || wallet_set->policy.order == ORDER_WALLET)
		return;
	struct chains chains = chain_tasks(table, wallet_set);
	bool *has_split = NEW(bool, tree_size(wallet_set->tree));
	uint64_t contested = find_contested(table, wallet_set);

	VEC_EACH (job, table->jobs) {
		if (!is_array(job) || !(job->partitions & contested) || has_split[job->association])
			continue;
		/* No more than would fill the cluster, or than its throttle would start. */
		int64_t window = LESSER(
			wallet_set->policy.array_window,
			1 + wallet_set->wallets[ROOT].recovery /
					GREATER(job_in_su(job, &wallet_set->policy, job->rate), 1));
		int64_t wanted =
			window_left(table, chains, job, LESSER(window, job->tasks_allowed));
		int64_t done = split_tasks(table, job->id, LESSER(wanted, allowed));

		/* Its owner's other arrays wait for the next sync, which finds the new tasks. */
		has_split[job->association] = done;
		allowed -= done;
	}

	free(has_split);
	free(chains.first);
	free(chains.next);
}
