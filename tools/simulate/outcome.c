#include "tools/simulate/outcome.h"

#include <math.h>

#include "common/base/text.h"

/* In a slowdown, a shorter run counts as this long. */
#define SHORTEST_RUN_S 10.0

static bool is_top_level(const struct tree *tree, uint32_t position)
{
	const struct association *association = tree_at(tree, position);

	return position != ROOT && tree_at(tree, association->parent)->wallet == ROOT &&
	       (association->wallet == position || *association->user);
}

size_t busiest_wallets(const struct workload *workload, uint32_t *wallets, size_t most)
{
	size_t count = 0;

	for (uint32_t i = 0; i < tree_size(workload->tree); i++) {
		if (!is_top_level(workload->tree, i) || workload->use[i] <= 0)
			continue;

		size_t at = count;

		for (; at && workload->use[wallets[at - 1]] < workload->use[i]; at--)
			if (at < most)
				wallets[at] = wallets[at - 1];
		if (at < most)
			wallets[at] = i;
		count += count < most;
	}
	return count;
}

static int ascending(const void *left, const void *right)
{
	return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static void add_job(struct job_totals *totals, const struct costs *costs, uint32_t job,
		    int64_t start)
{
	const struct workload *workload = costs->workload;
	const struct trace_job *run = &workload->jobs[job];
	const struct cost *cost = &costs->of[job];
	const struct need *need = &workload->machine->needs.items[workload_need(workload, job)];

	if (start == NEVER) {
		totals->not_run++;
		return;
	}
	waits_add(&totals->waits, run, start);
	totals->charged = money_add(totals->charged, cost->in_su.charge);
	totals->charged_in[cost->unit] =
		money_add(totals->charged_in[cost->unit], cost->own.charge);
	for (int resource = 0; resource < RESOURCES; resource++)
		totals->used[resource] += (double)need->whole.of[resource] * run->run_s;
}

static void add_up(struct outcome *outcome, const struct costs *costs)
{
	const struct workload *workload = costs->workload;

	outcome->totals = NEW(struct job_totals, tree_size(workload->tree));
	outcome->partitions = NEW(struct job_totals, workload->machine->partitions.count);
	for (uint32_t job = 0; job < workload->count; job++) {
		int64_t start = outcome->starts[job];

		add_job(&outcome->partitions[workload_partition(workload, job)], costs, job, start);
		for (uint32_t at = workload_payer(workload, job); at != NOWHERE;
		     at = tree_at(workload->tree, at)->parent)
			add_job(&outcome->totals[at], costs, job, start);
	}
}

static void measure_waits(struct outcome *outcome, const struct workload *workload)
{
	VEC(int64_t) waits = { 0 };
	double slowdowns = 0;

	outcome->last_end = workload->jobs[0].submit + 1;
	for (uint32_t i = 0; i < workload->count; i++) {
		const struct trace_job *job = &workload->jobs[i];
		int64_t wait_s = outcome->starts[i] - job->submit;

		if (outcome->starts[i] == NEVER)
			continue;
		VEC_PUSH(waits, wait_s);
		slowdowns +=
			fmax((double)(wait_s + job->run_s) / fmax(job->run_s, SHORTEST_RUN_S), 1);
		outcome->last_end = GREATER(outcome->last_end, outcome->starts[i] + job->run_s);
	}
	if (!waits.count)
		return;
	VEC_SORT(waits, ascending);
	outcome->mean_wait_s = mean_wait(outcome->totals[ROOT].waits);
	outcome->p99_wait_s = waits.items[(waits.count * 99 - 1) / 100];
	outcome->longest_wait_s = waits.items[waits.count - 1];
	outcome->bounded_slowdown = slowdowns / (double)waits.count;
	free(waits.items);
}

struct span {
	int64_t start, end;
};

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct span *)left)->start, ((const struct span *)right)->start);
}

/* After the last submission, the time in which jobs only wait for their next grant is left out. */
static int64_t seconds_in_service(const struct outcome *outcome, const struct workload *workload)
{
	int64_t until = workload->jobs[workload->count - 1].submit;
	int64_t seconds = until - workload->jobs[0].submit;
	VEC(struct span) late = { 0 };

	for (uint32_t i = 0; i < workload->count; i++) {
		struct span run = { .start = outcome->starts[i],
				    .end = outcome->starts[i] + workload->jobs[i].run_s };

		if (run.start != NEVER && run.end > until)
			VEC_PUSH(late, run);
	}
	VEC_SORT(late, by_start);
	VEC_EACH (run, late) {
		if (run->end > until) {
			seconds += run->end - GREATER(run->start, until);
			until = run->end;
		}
	}
	free(late.items);
	return GREATER(seconds, 1);
}

/* Of the jobs whose users had no other, queued or running, when they submitted them. */
static double first_job_wait(const struct outcome *outcome, const struct workload *workload)
{
	int64_t *busy_until = NEW(int64_t, tree_size(workload->tree));
	struct waits waits = { 0 };

	for (uint32_t i = 0; i < workload->count; i++) {
		const struct trace_job *job = &workload->jobs[i];
		int64_t *until = &busy_until[workload_payer(workload, i)];

		if (outcome->starts[i] == NEVER)
			continue;
		if (*until <= job->submit)
			waits_add(&waits, job, outcome->starts[i]);
		*until = GREATER(*until, outcome->starts[i] + job->run_s);
	}
	free(busy_until);
	return mean_wait(waits);
}

struct user_waits {
	double core_seconds;
	struct waits waits;
};

static int least_use_first(const void *left, const void *right)
{
	return COMPARE(((const struct user_waits *)left)->core_seconds,
		       ((const struct user_waits *)right)->core_seconds);
}

/* Each of the half of the users who used least counts once, however many jobs they had. */
static double light_user_wait(const struct outcome *outcome, const struct workload *workload)
{
	const struct trace *trace = workload->trace;
	struct user_waits *users = NEW(struct user_waits, trace->owners.count);
	struct names names = { 0 };
	struct waits of_each = { 0 };

	for (uint32_t i = 0; i < workload->count; i++) {
		const struct trace_job *job = &workload->jobs[i];
		struct user_waits *user =
			&users[names_add(&names, trace->owners.items[job->owner].user)];

		user->core_seconds += core_seconds(job);
		waits_add(&user->waits, job, outcome->starts[i]);
	}
	memory_sort(users, names.list.count, sizeof(*users), least_use_first);
	for (size_t i = 0; i < GREATER(names.list.count / 2, 1); i++) {
		of_each.jobs += users[i].waits.jobs > 0;
		of_each.seconds += mean_wait(users[i].waits);
	}
	names_free(&names);
	free(users);
	return mean_wait(of_each);
}

static void measure_fairness(struct outcome *outcome, const struct costs *costs,
			     const struct schedule *schedule)
{
	const struct tree *tree = costs->workload->tree;

	outcome->fairness = deficit_measure(costs, schedule);
	double delivered = outcome->fairness[ROOT].received;

	for (uint32_t i = 0; delivered > 0 && i < tree_size(tree); i++) {
		const struct fairness *fairness = &outcome->fairness[i];

		if (*tree_at(tree, i)->user) {
			outcome->daily_deficit += fairness->deficit / delivered;
			outcome->weekly_deficit += fairness->weekly_deficit / delivered;
		}
		if (is_top_level(tree, i))
			outcome->top_level_deficit += fairness->deficit / delivered;
	}
}

struct outcome outcome_of(const char *name, struct trial trial)
{
	const struct workload *workload = trial.costs->workload;
	struct outcome outcome = { .name = text_copy(name),
				   .units = ONLY_SU,
				   .has_values = trial.ranker->value };

	if (trial.costs->prices)
		outcome.units = prices_latest(trial.costs->prices)->settings->policy.units;
	outcome.watch.count = busiest_wallets(workload, outcome.watch.wallets, WATCHED_MAX);
	struct schedule schedule = replay(&trial, &outcome.watch);

	outcome.starts = schedule.starts;
	add_up(&outcome, trial.costs);
	measure_waits(&outcome, workload);
	outcome.first_job_wait_s = first_job_wait(&outcome, workload);
	outcome.light_user_wait_s = light_user_wait(&outcome, workload);
	measure_fairness(&outcome, trial.costs, &schedule);
	outcome.in_service_s = seconds_in_service(&outcome, workload);
	outcome.utilization = outcome.totals[ROOT].used[CPUS] / (double)workload->machine->cpus /
			      (double)outcome.in_service_s;
	if (trial.ranker->factors) {
		outcome.factors = NEW(double, tree_size(workload->tree));
		trial.ranker->factors(trial.ranker, outcome.factors, outcome.last_end);
	}
	if (trial.gate)
		VEC_EACH (run_out, gate_books(trial.gate)->run_outs)
			VEC_PUSH(outcome.run_outs, *run_out);
	free(schedule.admissions);
	trial.ranker->destroy(trial.ranker);
	gate_destroy(trial.gate);
	costs_destroy(trial.costs);
	return outcome;
}

void outcome_free(struct outcome *outcome)
{
	free(outcome->name);
	free(outcome->starts);
	free(outcome->fairness);
	free(outcome->totals);
	free(outcome->partitions);
	free(outcome->run_outs.items);
	free(outcome->factors);
}
