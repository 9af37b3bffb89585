#include "plugins/controller/run_table.h"

#include "plugins/controller/guard.h"

struct run_table {
	struct guard guard;
	VEC(struct run_state) runs;
	struct id_index run_of_job;
	uint32_t starts;
};

struct run_table *run_table_create(void)
{
	struct run_table *table = NEW(struct run_table, 1);

	table->guard = (struct guard)GUARD(RANK_RUNS);
	return table;
}

void run_table_destroy(struct run_table *table)
{
	id_index_free(&table->run_of_job);
	free(table->runs.items);
	free(table);
}

/* A new one has no start. */
static struct run_state *find(struct run_table *table, uint32_t job_id)
{
	uint32_t position = id_index_find(&table->run_of_job, job_id);

	if (position != NOWHERE)
		return &table->runs.items[position];
	id_index_set(&table->run_of_job, job_id, (uint32_t)table->runs.count);
	VEC_PUSH(table->runs, (struct run_state){ .job_id = job_id });
	return &table->runs.items[table->runs.count - 1];
}

struct run_state run_table_note(struct run_table *table, const struct job_facts *job)
{
	/* During a resize, its time is already the end of the run and not its start. */
	time_t run_started = job->is_resizing ? job->started : GREATER(job->started, job->resized);

	guard_take(&table->guard);
	struct run_state *run = find(table, job->id);

	/* Slurm moves a job's start to when its nodes have booted. */
	table->starts += run->job_started != job->started && !run->is_booting;
	if (run->job_started != job->started || run->run_started < run_started) {
		*run = (struct run_state){ job->id, job->started, run_started, .is_seen = true };
		/* Exact unless it was suspended since the resize; the ledger then knows better. */
		if (run_started > job->started)
			run->ran_before_s = job->suspended > run_started
						    ? LESSER(run_started - job->started,
							     job->ran_until_suspended_s)
						    : seconds_run(job, run_started);
	}
	run->most_limit_s = job->limit_s ? GREATER(run->most_limit_s, job->limit_s) : INT64_MAX;
	run->is_seen = true;
	struct run_state copy = *run;

	guard_release(&table->guard);
	return copy;
}

void run_table_put(struct run_table *table, struct run_state run)
{
	guard_take(&table->guard);
	*find(table, run.job_id) = run;
	guard_release(&table->guard);
}

time_t run_table_job_started(struct run_table *table, uint32_t job_id)
{
	guard_take(&table->guard);
	time_t started = find(table, job_id)->job_started;

	guard_release(&table->guard);
	return started;
}

void run_table_correct(struct run_table *table, time_t started, struct run_state known)
{
	guard_take(&table->guard);
	struct run_state *run = find(table, known.job_id);

	if (run->run_started == started) {
		run->is_charged |= known.is_charged;
		run->run_started = known.run_started;
		if (known.ran_before_s)
			run->ran_before_s = known.ran_before_s;
		if (known.rate_before)
			run->rate_before = known.rate_before;
		if (known.nodes_before)
			run->nodes_before = known.nodes_before;
	}
	guard_release(&table->guard);
}

uint32_t run_table_take_starts(struct run_table *table)
{
	guard_take(&table->guard);
	uint32_t starts = table->starts;

	table->starts = 0;
	guard_release(&table->guard);
	return starts;
}

void run_table_prune(struct run_table *table)
{
	uint32_t kept = 0;

	guard_take(&table->guard);
	id_index_clear(&table->run_of_job);
	VEC_EACH (run, table->runs) {
		if (!run->is_seen)
			continue;
		run->is_seen = false;
		id_index_set(&table->run_of_job, run->job_id, kept);
		table->runs.items[kept++] = *run;
	}
	table->runs.count = kept;
	guard_release(&table->guard);
}
