/* The simulator against worked examples and against slow, plain versions of its own parts. */
#include <math.h>
#include <stdio.h>

#include "common/base/text.h"
#include "common/fairshare/ranking.h"
#include "test/unit/support.h"
#include "tools/simulate/outcome.h"

static void submit(struct trace *trace, const char *account, const char *user, int64_t when,
		   int64_t cores, int64_t run_s, int64_t limit_s)
{
	struct trace_record record = { .id = (int64_t)trace->jobs.count,
				       .array_task = -1,
				       .submit = when,
				       .start = -1,
				       .cores = cores,
				       .run_s = run_s,
				       .limit_s = limit_s,
				       .account = account,
				       .user = user };
	struct fault fault;

	assert_true(trace_add(trace, &record, &fault));
}

static struct workload *finish(struct trace *trace, int64_t cores, struct sharing sharing)
{
	struct machine *machine = machine_of_cores(trace, cores);

	trace_finish(trace, machine->need_of_shape);
	return workload_create(trace, machine, sharing);
}

static void discard(struct workload *workload, struct trace *trace)
{
	machine_destroy((struct machine *)workload->machine);
	workload_destroy(workload);
	trace_free(trace);
}

static struct outcome by_fifo(const struct workload *workload)
{
	return outcome_of("", (struct trial){ .costs = costs_create(workload, NULL),
					      .scheduling = PLAIN_EASY,
					      .ranker = fifo_create() });
}

static struct outcome by_fairtree(const struct workload *workload, int64_t half_life_s,
				  int64_t period_s)
{
	struct trial trial = { .costs = costs_create(workload, NULL), .scheduling = PLAIN_EASY };

	trial.ranker = fairtree_create(trial.costs, half_life_s, period_s, true);
	return outcome_of("", trial);
}

static int64_t pick(uint64_t *seed, int64_t count)
{
	*seed = hash_number(*seed, 0);
	return (int64_t)((*seed >> 16) % (uint64_t)count);
}

/* Nine users in three accounts overload 16 cores. In steps of 9 s, no amount needs rounding. */
static struct workload *random_workload(struct trace *trace, uint64_t seed, int jobs,
					struct sharing sharing)
{
	static const char *const names[] = { "a", "b", "c", "d", "e", "f", "g", "h", "i" };
	int64_t now = 0;

	for (int i = 0; i < jobs; i++) {
		int64_t user = pick(&seed, 1 + pick(&seed, 9));
		int64_t run_s = 9 * (1 + pick(&seed, 3000));
		int64_t cores = 1 + pick(&seed, 1 + pick(&seed, 16));

		now += pick(&seed, 2) ? 9 * pick(&seed, 1200) : 0;
		submit(trace, names[user % 3], names[user], now, cores, run_s,
		       run_s * (1 + pick(&seed, 3)));
	}
	return finish(trace, 16, sharing);
}

/* Backfill with nothing left out, on the priorities that the plugin's own path gives. */
struct plain {
	const struct workload *workload;
	struct scheduling scheduling;
	struct wallet_set *wallet_set;
	struct ranking ranking;
	job_vec jobs, order;
	job_vec taken; /* running jobs and reservations, from `started` for `limit_s` */
	int64_t *starts;
};

static int64_t plain_free_cores(const struct plain *plain, int64_t when)
{
	int64_t cores = plain->workload->machine->cpus;

	VEC_EACH (job, plain->taken)
		if (job->started <= when && job->started + job->limit_s > when)
			cores -= job->rate / MICRO;
	return cores;
}

static bool plain_fits(const struct plain *plain, const struct job *job, int64_t start)
{
	bool fits = plain_free_cores(plain, start) >= job->rate / MICRO;

	VEC_EACH (other, plain->taken)
		if (fits && other->started > start && other->started < start + job->limit_s)
			fits = plain_free_cores(plain, other->started) >= job->rate / MICRO;
	return fits;
}

static int64_t plain_reservation(const struct plain *plain, const struct job *job)
{
	int64_t first = INT64_MAX;

	VEC_EACH (other, plain->taken)
		if (plain_fits(plain, job, other->started + other->limit_s))
			first = LESSER(first, other->started + other->limit_s);
	return first;
}

static int by_priority(const void *left, const void *right)
{
	return job_compare(left, right);
}

/* Leaves the waiting jobs in `order`, with their places in `jobs` for ids. */
static void plain_order(struct plain *plain, int64_t now)
{
	struct allocations *booked =
		no_allocations(plain->workload->tree, &plain->wallet_set->policy, now);

	ranking_update(&plain->ranking, plain->wallet_set, booked, &plain->jobs, now, now);
	allocations_destroy(booked);
	plain->order.count = plain->taken.count = 0;
	VEC_EACH (job, plain->jobs) {
		struct job copy = *job;

		copy.id = (uint32_t)(job - plain->jobs.items);
		copy.standing = standing_factor(&plain->wallet_set->policy, job->standing, false) +
				plain->scheduling.age_weight *
					fmin((double)(now - job->started) / (7.0 * DAY), 1) +
				plain->scheduling.size_weight * money_in_su(job->rate) /
					(double)plain->workload->machine->cpus;
		if (job->phase == PHASE_PENDING)
			VEC_PUSH(plain->order, copy);
		else
			VEC_PUSH(plain->taken, copy);
	}
	VEC_SORT(plain->order, by_priority);
}

static void plain_pass(struct plain *plain, int64_t now)
{
	int64_t reservations = plain->scheduling.reservations;

	plain_order(plain, now);
	VEC_EACH (copy, plain->order) {
		struct job *job = &plain->jobs.items[copy->id];

		if (plain_fits(plain, job, now)) {
			job->phase = PHASE_RUNNING;
			job->started = job->since = plain->starts[job->id] = now;
			wallet_set_move(plain->wallet_set,
					(struct movement){ now, job->association, job->rate, 0 });
			VEC_PUSH(plain->taken, *job);
		} else if (reservations-- > 0) {
			copy->started = plain_reservation(plain, job);
			VEC_PUSH(plain->taken, *copy);
		}
	}
	/* A refresh follows the starts, and notes who runs what. */
	plain_order(plain, now);
}

static int64_t plain_end(const struct plain *plain, const struct job *job)
{
	return job->phase == PHASE_RUNNING ? job->started + plain->workload->jobs[job->id].run_s
					   : INT64_MAX;
}

static int64_t *plain_replay(const struct workload *workload, struct scheduling scheduling,
			     const struct policy *policy)
{
	struct plain plain = { workload, scheduling, wallet_set_create(workload->tree, policy, 0),
			       .starts = NEW(int64_t, workload->count) };

	wallet_set_share_out(plain.wallet_set, workload->machine->cpus * MICRO, NULL, 0);
	for (uint32_t next = 0; next < workload->count || plain.jobs.count;) {
		int64_t now = next < workload->count ? workload->jobs[next].submit : INT64_MAX;
		size_t kept = 0;

		VEC_EACH (job, plain.jobs)
			now = LESSER(now, plain_end(&plain, job));
		VEC_EACH (job, plain.jobs) {
			if (plain_end(&plain, job) == now)
				wallet_set_move(
					plain.wallet_set,
					(struct movement){ now, job->association, -job->rate, 0 });
			else
				plain.jobs.items[kept++] = *job;
		}
		plain.jobs.count = kept;
		for (; next < workload->count && workload->jobs[next].submit == now; next++) {
			const struct trace_job *job = &workload->jobs[next];

			VEC_PUSH(plain.jobs,
				 (struct job){ .id = next,
					       .association = workload_payer(workload, next),
					       .tasks = 1,
					       .tasks_allowed = 1,
					       .limit_s = job->limit_s,
					       .phase = PHASE_PENDING,
					       .partitions = 1,
					       .rate = job->cores * MICRO,
					       .payment =
						       money_over(job->cores * MICRO, job->limit_s),
					       .started = now,
					       .since = now });
		}
		plain_pass(&plain, now);
	}
	wallet_set_destroy(plain.wallet_set);
	ranking_free(&plain.ranking);
	free(plain.jobs.items);
	free(plain.order.items);
	free(plain.taken.items);
	return plain.starts;
}

static void check_against_plain(uint64_t seed, int jobs, struct sharing sharing,
				struct scheduling scheduling, struct policy policy)
{
	struct trace trace = { 0 };
	struct workload *workload = random_workload(&trace, seed, jobs, sharing);
	struct trial trial = { .costs = costs_create(workload, NULL), .scheduling = scheduling };

	trial.ranker = wallets_create(trial.costs, &policy, NULL);
	struct outcome outcome = outcome_of("", trial);
	int64_t *expected = plain_replay(workload, scheduling, &policy);

	assert_true(outcome.mean_wait_s > HOUR);
	assert_memory_equal(outcome.starts, expected, workload->count * sizeof(*expected));
	free(expected);
	outcome_free(&outcome);
	discard(workload, &trace);
}

/* Long queues are flat here: where an account's users compete, their later jobs go in batches. */
static void a_replay_starts_jobs_as_the_plugins_order_of_the_whole_queue_would(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 12; seed++) {
		struct policy policy = policy_of("");

		check_against_plain(seed, 600, (struct sharing){ .flat = true, .by_use = seed % 2 },
				    PLAIN_EASY, policy);
		check_against_plain(seed, 120, (struct sharing){ .by_use = seed % 2 }, PLAIN_EASY,
				    policy);
		policy.order = ORDER_WALLET;
		check_against_plain(seed, 150,
				    (struct sharing){ .flat = seed < 6, .by_use = seed % 2 },
				    PLAIN_EASY, policy);
	}
}

static void reservations_and_weights_work_as_in_a_plain_pass_over_the_whole_queue(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 12; seed++)
		check_against_plain(seed, 120, (struct sharing){ .flat = seed % 2 },
				    (struct scheduling){ seed % 3 ? 0.25 : 0, seed % 4 ? 0 : 0.1,
							 2 + 2 * (int64_t)seed },
				    policy_of(""));
}

static void the_plugins_order_holds_under_nested_accounts_with_parent_and_zero_shares(void **state)
{
	static const struct {
		const char *account, *user, *parent;
		uint32_t shares;
	} rows[] = {
		{ "a", "", "both", 3 }, { "b", "", "both", 1 }, { "a", "d", "", SHARES_OF_PARENT },
		{ "b", "e", "", 5 },	{ "c", "f", "", 0 },
	};
	struct shares shares = { 0 };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(rows); i++)
		VEC_PUSH(shares.rows,
			 (struct share){ text_copy(rows[i].account), text_copy(rows[i].user),
					 text_copy(rows[i].parent), rows[i].shares, 0 });
	for (uint64_t seed = 0; seed < 20; seed++)
		check_against_plain(seed, 120, (struct sharing){ .listed = &shares }, PLAIN_EASY,
				    policy_of(""));
	shares_free(&shares);
}

static void a_job_fills_a_gap_only_if_it_cannot_delay_the_reservation(void **state)
{
	static const int64_t expected[] = { 0, 100, 2, 200, 4 };
	struct trace trace = { 0 };

	(void)state;
	submit(&trace, "a", "a", 0, 5, 100, 100);
	submit(&trace, "a", "a", 1, 9, 100, 100); /* reserved for 100, with a core to spare */
	submit(&trace, "a", "a", 2, 2, 50, 98);	  /* ends in time */
	submit(&trace, "a", "a", 3, 2, 10, 500);  /* would too, but its limit does not say so */
	submit(&trace, "a", "a", 4, 1, 500, 500); /* takes the spare core */

	struct workload *workload = finish(&trace, 10, (struct sharing){ 0 });
	struct outcome outcome = by_fifo(workload);

	assert_memory_equal(outcome.starts, expected, sizeof(expected));
	assert_near(outcome.mean_wait_s, (99 + 197) / 5.0, 1e-9);
	assert_int_equal(outcome.longest_wait_s, 197);
	assert_near(outcome.utilization, (500 + 900 + 100 + 20 + 500) / 5040.0, 1e-9);
	assert_near(outcome.bounded_slowdown, (3 + 1.99 + 20.7) / 5, 1e-9);
	outcome_free(&outcome);
	discard(workload, &trace);
}

static double deficit_of_two_jobs(int64_t when)
{
	struct trace trace = { 0 };

	submit(&trace, "a", "a", when, 4, HOUR, HOUR);
	submit(&trace, "b", "b", when, 4, HOUR, HOUR);

	struct workload *workload = finish(&trace, 4, (struct sharing){ 0 });
	struct outcome outcome = by_fifo(workload);

	outcome_free(&outcome);
	discard(workload, &trace);
	return outcome.daily_deficit;
}

static void a_user_who_waits_is_due_half_the_cores_meanwhile(void **state)
{
	(void)state;
	assert_near(deficit_of_two_jobs(0), 2.0 / 8, 1e-9);
	assert_near(deficit_of_two_jobs(DAY - HOUR / 2), 2.0 / 8, 1e-9);
}

/* Finds each level of weighted max-min by bisection, and passes the due down the tree. */
static void plain_share_out(const struct tree *tree, uint32_t parent, const double *demand,
			    double *due)
{
	double low = 0;
	double high = due[parent];

	for (int round = 0; round < 80; round++) {
		double level = (low + high) / 2;
		double sum = 0;

		for (uint32_t i = parent + 1; i < tree_at(tree, parent)->end;
		     i = tree_at(tree, i)->end) {
			due[i] = fmin(demand[i], level * tree_at(tree, i)->shares);
			sum += due[i];
		}
		if (sum < due[parent])
			low = level;
		else
			high = level;
	}
	for (uint32_t i = parent + 1; i < tree_at(tree, parent)->end; i = tree_at(tree, i)->end)
		plain_share_out(tree, i, demand, due);
}

enum { SMALL_TREE = 16 };

/* Adds what is owed from `now` to the next event or midnight, and returns that time. */
static int64_t plain_stretch(const struct workload *workload, const int64_t *starts, int64_t now,
			     double *owed)
{
	double demand[SMALL_TREE] = { 0 };
	double running[SMALL_TREE] = { 0 };
	int64_t next = (now / DAY + 1) * DAY;

	for (uint32_t i = 0; i < workload->count; i++) {
		const struct trace_job *job = &workload->jobs[i];
		int64_t event = now < job->submit ? job->submit
				: now < starts[i] ? starts[i]
						  : starts[i] + job->run_s;

		if (event <= now)
			continue;
		next = LESSER(next, event);
		for (uint32_t at = workload_payer(workload, i); now >= job->submit && at != NOWHERE;
		     at = tree_at(workload->tree, at)->parent) {
			demand[at] += job->cores;
			running[at] += now >= starts[i] ? job->cores : 0;
		}
	}

	double due[SMALL_TREE] = { running[ROOT] };

	plain_share_out(workload->tree, ROOT, demand, due);
	for (uint32_t i = 0; i < SMALL_TREE; i++)
		owed[i] += (due[i] - running[i]) * (double)(next - now);
	return next;
}

static void the_deficit_is_each_days_shortfall_from_weighted_max_min(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 8; seed++) {
		struct trace trace = { 0 };
		struct workload *workload =
			random_workload(&trace, seed, 200,
					(struct sharing){ .flat = seed < 4, .by_use = seed % 2 });
		struct outcome outcome = by_fifo(workload);
		double deficit = 0;

		for (int64_t midnight = 0; midnight < outcome.last_end; midnight += DAY) {
			double owed[SMALL_TREE] = { 0 };

			for (int64_t now = midnight; now < midnight + DAY;)
				now = plain_stretch(workload, outcome.starts, now, owed);
			for (uint32_t i = 0; i < tree_size(workload->tree); i++)
				deficit += *tree_at(workload->tree, i)->user ? fmax(owed[i], 0) : 0;
		}
		assert_true(deficit > 0);
		assert_near(outcome.daily_deficit, deficit / workload->use[ROOT], 1e-7);
		outcome_free(&outcome);
		discard(workload, &trace);
	}
}

/* On one core a runs, then b. Whose next job goes first? */
static bool fairtree_prefers_a(int64_t a_ran, int64_t b_ran, int64_t half_life_s, int64_t period_s)
{
	struct trace trace = { 0 };

	submit(&trace, "a", "a", 0, 1, a_ran, 0);
	submit(&trace, "b", "b", a_ran, 1, b_ran, 0);
	submit(&trace, "b", "b", a_ran + 1, 1, 1, 0);
	submit(&trace, "a", "a", a_ran + 2, 1, 1, 0);

	struct workload *workload = finish(&trace, 1, (struct sharing){ 0 });
	struct outcome outcome = by_fairtree(workload, half_life_s, period_s);
	bool a_first = outcome.starts[3] < outcome.starts[2];

	outcome_free(&outcome);
	discard(workload, &trace);
	return a_first;
}

static void fairtree_halves_old_usage_each_half_life(void **state)
{
	(void)state;
	assert_false(fairtree_prefers_a(1000, 999, 0, 1));
	/*
	 * Of a very long run 1/2 is left after a half-life, and a run of that length has got to
	 * 1/2.
	 */
	assert_false(fairtree_prefers_a(100000, 999, 1000, 1));
	assert_true(fairtree_prefers_a(100000, 1001, 1000, 1));
}

static void fairtree_sees_usage_only_as_of_its_last_calculation(void **state)
{
	(void)state;
	assert_true(fairtree_prefers_a(200, 300, 0, 250));
	assert_false(fairtree_prefers_a(200, 300, 0, 300));
}

static void fairtree_ranks_all_of_a_better_account_above_all_of_a_worse(void **state)
{
	struct trace trace = { 0 };

	(void)state;
	submit(&trace, "light", "heavy", 0, 1, 90, 0);
	submit(&trace, "worn", "idle", 0, 1, 1, 0);
	submit(&trace, "worn", "twin1", 0, 1, 50, 0);
	submit(&trace, "worn", "twin2", 0, 1, 50, 0);

	struct workload *workload = finish(&trace, 4, (struct sharing){ 0 });
	struct outcome outcome = by_fairtree(workload, 0, 1);
	static const double expected[] = { 1, 0.75, 0.5, 0.5 };

	for (uint32_t job = 0; job < workload->count; job++)
		assert_near(outcome.factors[workload_payer(workload, job)], expected[job], 1e-12);
	outcome_free(&outcome);
	discard(workload, &trace);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_job_fills_a_gap_only_if_it_cannot_delay_the_reservation),
		cmocka_unit_test(
			a_replay_starts_jobs_as_the_plugins_order_of_the_whole_queue_would),
		cmocka_unit_test(
			the_plugins_order_holds_under_nested_accounts_with_parent_and_zero_shares),
		cmocka_unit_test(
			reservations_and_weights_work_as_in_a_plain_pass_over_the_whole_queue),
		cmocka_unit_test(a_user_who_waits_is_due_half_the_cores_meanwhile),
		cmocka_unit_test(the_deficit_is_each_days_shortfall_from_weighted_max_min),
		cmocka_unit_test(fairtree_halves_old_usage_each_half_life),
		cmocka_unit_test(fairtree_sees_usage_only_as_of_its_last_calculation),
		cmocka_unit_test(fairtree_ranks_all_of_a_better_account_above_all_of_a_worse),

	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
