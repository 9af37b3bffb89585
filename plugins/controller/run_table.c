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
	VEC_EACH (run, table->runs)
		free(run->past);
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

static void forget_spans(struct run_state *run)
{
	free(run->past);
	run->past = NULL;
}

static bool is_at_rest(const struct job_facts *job)
{
	return job->phase == PHASE_SUSPENDED ||
	       (job->phase != PHASE_RUNNING && job->ended == job->suspended);
}

/*
 * Slurm keeps only the time of the latest suspension or resumption, and the seconds run until the
 * latest suspension. So seconds that are news lie just before the first, or after the resumption
 * that we saw last.
 */
static void note_suspension(struct run_state *run, const struct job_facts *job)
{
	int64_t new_s = job->ran_until_suspended_s - run->ran_before_s;
	time_t earliest = GREATER(run->resumed, run->run_started);

	if (job->suspended <= run->run_started)
		return;
	if (!run->past)
		run->past = NEW(struct run_spans, 1);
	for (size_t i = 0; i < run->past->count; i++) {
		new_s -= run->past->at[i].ran_s;
		earliest = GREATER(earliest, run->past->at[i].to);
	}
	if (is_at_rest(job)) {
		run_spans_add(run->past, GREATER(job->suspended - new_s, earliest), job->suspended);
	} else {
		run_spans_add(run->past, earliest, LESSER(earliest + new_s, job->suspended));
		run->resumed = job->suspended;
	}
}

struct run_spans run_spans_until(const struct run_state *run, const struct job_facts *job,
				 time_t when)
{
	struct run_spans spans = run->past ? *run->past : (struct run_spans){ 0 };

	if (!job->suspended || !is_at_rest(job))
		run_spans_add(&spans, GREATER(run->run_started, job->suspended), when);
	return spans;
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
		forget_spans(run);
		*run = (struct run_state){ .job_id = job->id,
					   .job_started = job->started,
					   .run_started = run_started };
		/* Exact unless it was suspended since the resize; the ledger then knows better. */
		if (run_started > job->started)
			run->ran_before_s = job->suspended > run_started
						    ? LESSER(run_started - job->started,
							     job->ran_until_suspended_s)
						    : seconds_run(job, run_started);
	}
	run->most_limit_s = job->limit_s ? GREATER(run->most_limit_s, job->limit_s) : INT64_MAX;
	run->is_seen = true;
	note_suspension(run, job);
	struct run_state copy = *run;

	guard_release(&table->guard);
	return copy;
}

void run_table_put(struct run_table *table, struct run_state run)
{
	guard_take(&table->guard);
	struct run_state *kept = find(table, run.job_id);

	if (kept->run_started != run.run_started)
		forget_spans(kept);
	run.past = kept->past;
	*kept = run;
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
		if (!run->is_seen) {
			forget_spans(run);
			continue;
		}
		run->is_seen = false;
		id_index_set(&table->run_of_job, run->job_id, kept);
		table->runs.items[kept++] = *run;
	}
	table->runs.count = kept;
	guard_release(&table->guard);
}
