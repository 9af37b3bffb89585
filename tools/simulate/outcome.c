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

static void measure_waits(struct outcome *outcome, const struct workload *workload)
{
	int64_t *waits = NEW(int64_t, workload->count);
	double slowdowns = 0;

	outcome->waits = NEW(struct waits, tree_size(workload->tree));
	for (uint32_t i = 0; i < workload->count; i++) {
		const struct trace_job *job = &workload->jobs[i];

		waits[i] = outcome->starts[i] - job->submit;
		slowdowns +=
			fmax((double)(waits[i] + job->run_s) / fmax(job->run_s, SHORTEST_RUN_S), 1);
		outcome->last_end = GREATER(outcome->last_end, outcome->starts[i] + job->run_s);
		for (uint32_t at = workload_payer(workload, i); at != NOWHERE;
		     at = tree_at(workload->tree, at)->parent) {
			outcome->waits[at].jobs++;
			outcome->waits[at].seconds += (double)waits[i];
		}
	}
	memory_sort(waits, workload->count, sizeof(*waits), ascending);
	outcome->mean_wait_s = mean_wait(outcome->waits[ROOT]);
	outcome->p99_wait_s = waits[((size_t)workload->count * 99 - 1) / 100];
	outcome->longest_wait_s = waits[workload->count - 1];
	outcome->bounded_slowdown = slowdowns / workload->count;
	free(waits);
}

/* Of the jobs whose users had no other, queued or running, when they submitted them. */
static double first_job_wait(const struct outcome *outcome, const struct workload *workload)
{
	int64_t *busy_until = NEW(int64_t, tree_size(workload->tree));
	struct waits waits = { 0 };

	for (uint32_t i = 0; i < workload->count; i++) {
		int64_t *until = &busy_until[workload_payer(workload, i)];

		if (*until <= workload->jobs[i].submit)
			waits = (struct waits){
				waits.jobs + 1, waits.seconds + (double)(outcome->starts[i] -
									 workload->jobs[i].submit)
			};
		*until = GREATER(*until, outcome->starts[i] + workload->jobs[i].run_s);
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
	double sum = 0;

	for (uint32_t i = 0; i < workload->count; i++) {
		const struct trace_job *job = &workload->jobs[i];
		struct user_waits *user =
			&users[names_add(&names, trace->owners.items[job->owner].user)];

		user->core_seconds += core_seconds(job);
		user->waits.jobs++;
		user->waits.seconds += (double)(outcome->starts[i] - job->submit);
	}
	size_t light = GREATER(names.list.count / 2, 1);

	memory_sort(users, names.list.count, sizeof(*users), least_use_first);
	for (size_t i = 0; i < light; i++)
		sum += mean_wait(users[i].waits);
	names_free(&names);
	free(users);
	return sum / (double)light;
}

static void measure_fairness(struct outcome *outcome, const struct workload *workload)
{
	outcome->fairness = deficit_measure(workload, outcome->starts);
	for (uint32_t i = 0; i < tree_size(workload->tree); i++) {
		double deficit = outcome->fairness[i].deficit / workload->use[ROOT];

		if (*tree_at(workload->tree, i)->user) {
			outcome->daily_deficit += deficit;
			outcome->weekly_deficit +=
				outcome->fairness[i].weekly_deficit / workload->use[ROOT];
		}
		if (is_top_level(workload->tree, i))
			outcome->top_level_deficit += deficit;
	}
}

struct outcome outcome_of(const struct workload *workload, struct scheduling scheduling,
			  const char *name, struct ranker *ranker)
{
	struct outcome outcome = { .name = text_copy(name), .has_values = ranker->value };

	outcome.watch.count = busiest_wallets(workload, outcome.watch.wallets, WATCHED_MAX);
	outcome.starts = replay(workload, scheduling, ranker, &outcome.watch);
	measure_waits(&outcome, workload);
	outcome.first_job_wait_s = first_job_wait(&outcome, workload);
	outcome.light_user_wait_s = light_user_wait(&outcome, workload);
	measure_fairness(&outcome, workload);
	outcome.utilization = workload->use[ROOT] / (double)workload->cores /
			      (double)(outcome.last_end - workload->jobs[0].submit);
	if (ranker->factors) {
		outcome.factors = NEW(double, tree_size(workload->tree));
		ranker->factors(ranker, outcome.factors, outcome.last_end);
	}
	ranker->destroy(ranker);
	return outcome;
}

void outcome_free(struct outcome *outcome)
{
	free(outcome->name);
	free(outcome->starts);
	free(outcome->fairness);
	free(outcome->waits);
	free(outcome->factors);
}
