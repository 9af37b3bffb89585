/*
 * No time is counted twice after a crash. Slurm saves its jobs only every few seconds, so it may
 * believe that a job still runs whose end we have charged, and we forget each resize. For example,
 * a job began at 10:00, and the ledger has its first size until 11:00. Its run then begins at
 * 11:00.
 */
#include "plugins/controller/run_recall.h"

#include "common/ledger/catalog.h"
#include "common/ledger/journal.h"

static void recall_run(struct ledger *ledger, struct job_table *table, struct job *job)
{
	struct run_table *runs = table->session->runs;
	struct entry run = { .job_id = job->id,
			     .array_id = job->array_id,
			     .array_task = job->array_task,
			     .started = job->started,
			     .ended = time(NULL) + 1,
			     .names = NO_NAMES };
	bool is_charged = journal_skip_resizes(ledger, &run, 0);
	time_t job_started = run_table_job_started(runs, job->id);
	struct run_state known = { .job_id = job->id,
				   .run_started = run.started,
				   .is_charged = is_charged };

	if (run.started != job_started) {
		struct earlier_pieces earlier = catalog_earlier_pieces(ledger, &run);

		known.ran_before_s = earlier.seconds;
		known.rate_before = earlier.rate;
		known.nodes_before = earlier.nodes;
	}
	run_table_correct(runs, job->started, known);
	bool is_too_dear = known.nodes_before && job->rate > known.rate_before;

	if (is_charged || run.started != job->started || is_too_dear) {
		job->phase = PHASE_GONE;
		job_table_name(table, (uint32_t)(job - table->jobs.items));
	}
}

void runs_recall(struct ledger *ledger, struct job_table *table, const entry_vec *unsaved)
{
	VEC_EACH (charge, *unsaved)
		job_table_strike(table, charge);
	VEC_EACH (job, table->jobs)
		if (job_is_under_way(job))
			recall_run(ledger, table, job);
}
