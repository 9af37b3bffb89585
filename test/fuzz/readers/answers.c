/* What Slurm's commands answer. A sample has one part for each command that its reader runs. */
#include <string.h>

#include "plugins/slurm/sacct_line.h"
#include "test/fuzz/readers/readers.h"
#include "tools/finance/reserved_nodes.h"
#include "tools/slurm/squeue.h"
#include "tools/watch/budgets.h"
#include "tools/watch/new_order.h"
#include "tools/watch/runs.h"

/* What the controller's sacct hands over. */
static bool read_sacct_line(struct sample *sample)
{
	struct sacct_job job;

	if (!sacct_line_read(sample->text, &job))
		return false;
	if (job.outcome == SACCT_FINISHED && job.ended <= job.started)
		abort();
	return true;
}

/* squeue three times: for one job, for its partitions, and for a user. */
static bool read_waiting_jobs(struct sample *sample)
{
	struct waiting_job job;
	struct waiting_job list[2];

	squeue_ask((struct job_name){ .id = 7, .task = sample->size % 2 ? 1 : -1 }, &job);
	return squeue_list(0, list, COUNT_OF(list)) > 0 && job.place;
}

static bool read_reservations(struct sample *sample)
{
	reservation_vec list = { 0 };
	struct fault fault;
	bool is_priced = false;

	reservations_read("c", SAMPLE_NOW, &list, &fault);
	VEC_EACH (reservation, list) {
		reserved_vec groups =
			reserved_nodes_price(reservation, prices_at(sample->prices, 0));
		uint32_t account;

		is_priced |=
			reservation_accounts(reservation, sample->tree, &account) && groups.count;
		free(groups.items);
	}
	reservations_free(&list);
	return is_priced;
}

/* sacctmgr's QOS, associations and users; scontrol's config and assoc_mgr; the running jobs. */
static bool read_budgets(struct sample *sample)
{
	struct slurm_budgets budgets = { 0 };
	struct fault fault;
	bool has_home = false;

	if (slurm_budgets_read_owners(&budgets, sample->conf, &fault) &&
	    slurm_limits_read(&budgets.limits, &fault)) {
		VEC_EACH (limit, budgets.limits.list) {
			has_home |= slurm_budget_home(&budgets, limit).position != NOWHERE;
			free(slurm_limit_command(limit, "c", limit->minutes));
		}
		slurm_use_counted_until(&budgets, SAMPLE_NOW);
	}
	slurm_budgets_free(&budgets);
	return has_home;
}

/* A job's reason, and scontrol's assoc_mgr. */
static bool read_limit_of_job(struct sample *sample)
{
	char *text = slurm_limit_text("a", "alice", "normal", sample_next_part(sample));
	bool is_found = text;

	free(text);
	return is_found;
}

/* sacctmgr's QOS, associations and users; scontrol's config; sshare; the waiting jobs. */
static bool read_queue(struct sample *sample)
{
	struct slurm_accounts accounts = { 0 };
	struct new_order order = { 0 };
	struct fault fault;

	if (slurm_accounts_read(&accounts, sample->conf, &fault)) {
		struct queue_reading reading = { .tree = accounts.tree,
						 .accounts = &accounts,
						 .prices = sample->prices,
						 .now = SAMPLE_NOW };

		new_order_read(&order, reading, sample->conf, &fault);
	}
	bool has_jobs = order.jobs.count;

	VEC_EACH (job, order.jobs)
		if (job->job.payment < 0)
			abort();
	new_order_free(&order);
	slurm_accounts_free(&accounts);
	return has_jobs;
}

/* sdiag, and then sacct. The ledger takes no charges, so the round ends when it would commit. */
static bool read_watched_runs(struct sample *sample)
{
	struct past past = { 0 };
	struct run_watch watch = { .ledger = memory_ledger(),
				   .state = { .whole_until = time(NULL) },
				   .cluster = "c",
				   .tree = sample->tree,
				   .prices = sample->prices,
				   .past = &past };
	struct fault fault;

	run_watch_catch_up(&watch, &fault);
	bool is_running = !watch.is_behind && watch.running.count;

	run_watch_free(&watch);
	ledger_close(watch.ledger);
	past_free(&past);
	return is_running;
}

const struct reader answer_readers[] = {
	{ 't', "controller's sacct", read_sacct_line },
	{ 'q', "squeue for explain", read_waiting_jobs },
	{ 'r', "reservations", read_reservations },
	{ 'b', "Slurm's budgets", read_budgets },
	{ 'l', "Slurm's limit on a job", read_limit_of_job },
	{ 'o', "Slurm's queue", read_queue },
	{ 'd', "sdiag and sacct for watching", read_watched_runs },
	{ 0 },
};
