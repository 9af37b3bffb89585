/* What an account gets from a full cluster over weeks, by its shares and whatever it tries. */
#include <math.h>
#include <stdio.h>

#include "common/fairshare/ranking.h"
#include "test/unit/support.h"

enum { CORES = 48, DAYS = 60, STEP_S = 900 };

/* How an account fills the queue. What is left out is as an ordinary account does it. */
struct habit {
	const char *name;
	int64_t cores, run_s, limit_percent, queued;
	int64_t users; /* over how many it spreads its jobs; past two they are in sub-accounts */
	int64_t idle_jobs;   /* that wait for ever, with `idle_flags` */
	int64_t resubmits_s; /* how often it cancels all that waits */
	uint8_t idle_flags;
	bool newest_first; /* by nice */
	bool is_array;	   /* so Slurm gives all its waiting jobs the priority of the first */
};

struct cluster {
	struct tree *tree;
	struct wallet_set *wallet_set;
	struct ranking ranking;
	struct habit habits[3];
	job_vec jobs;
	VEC(time_t) ends; /* by id: the run time, and from its start the end */
	double received[3];
	uint64_t seed;
};

static const char *const ACCOUNTS[] = { "a", "b", "c" };

static struct tree *accounts(uint32_t shares_of_a, uint32_t idle_shares)
{
	struct tree *tree = tree_create();

	for (size_t i = 0; i < COUNT_OF(ACCOUNTS); i++) {
		tree_add(tree, (struct association){ .account = ACCOUNTS[i],
						     .shares = i ? 1 : shares_of_a });
		tree_add(tree,
			 (struct association){ .account = ACCOUNTS[i], .user = "u", .shares = 1 });
	}
	tree_add(tree, (struct association){ .account = "idle", .shares = idle_shares });
	tree_add(tree, (struct association){ .account = "a", .user = "v", .shares = 1 });
	for (size_t i = 0; i < 2; i++) {
		tree_add(tree, (struct association){ .account = i ? "a1" : "a2",
						     .parent_account = "a",
						     .shares = 1 });
		tree_add(tree, (struct association){
				       .account = i ? "a1" : "a2", .user = "u", .shares = 1 });
	}
	tree_finish(tree);
	return tree;
}

static int side_of(const struct cluster *cluster, const struct job *job)
{
	return *tree_at(cluster->tree, tree_top(cluster->tree, job->association))->account - 'a';
}

static struct job *submit(struct cluster *cluster, int side, time_t now)
{
	static const char *const owners[][2] = {
		{ "a", "u" }, { "a", "v" }, { "a1", "u" }, { "a2", "u" }
	};
	const struct habit *habit = &cluster->habits[side];
	const char *const *owner = owners[random_below(&cluster->seed, habit->users)];
	int64_t run_s = habit->run_s + STEP_S * (random_below(&cluster->seed, 3) - 1);
	int64_t limit_s = run_s * habit->limit_percent / 100;

	VEC_PUSH(cluster->jobs,
		 (struct job){ .id = (uint32_t)cluster->ends.count,
			       .association = at(cluster->tree, side ? ACCOUNTS[side] : owner[0],
						 owner[1]),
			       .tasks = 1,
			       .tasks_allowed = 1,
			       .nice = habit->newest_first ? -(int32_t)cluster->ends.count : 0,
			       .limit_s = (uint32_t)limit_s,
			       .phase = PHASE_PENDING,
			       .partitions = 1,
			       .rate = habit->cores * MICRO,
			       .payment = money_over(habit->cores * MICRO, limit_s),
			       .started = now,
			       .since = now });
	VEC_PUSH(cluster->ends, run_s);
	return &cluster->jobs.items[cluster->jobs.count - 1];
}

static bool can_start(const struct cluster *cluster, const struct job *job)
{
	return job->phase == PHASE_PENDING && cluster->ends.items[job->id];
}

/* Ends and cancels jobs, and fills each account's queue again. Returns the free cores. */
static int64_t turn_over(struct cluster *cluster, time_t now)
{
	int64_t waiting[3] = { 0 };
	int64_t cores = CORES;
	size_t kept = 0;

	VEC_EACH (job, cluster->jobs) {
		int side = side_of(cluster, job);
		int64_t resubmits_s = cluster->habits[side].resubmits_s;

		if (job->phase == PHASE_RUNNING && cluster->ends.items[job->id] <= now) {
			wallet_set_move(cluster->wallet_set,
					(struct movement){ now, job->association, -job->rate, 0 });
		} else if (!can_start(cluster, job) || !resubmits_s || now % resubmits_s) {
			waiting[side] += can_start(cluster, job);
			cores -= job->phase == PHASE_RUNNING ? job->rate / MICRO : 0;
			cluster->jobs.items[kept++] = *job;
		}
	}
	cluster->jobs.count = kept;
	for (int side = 0; side < 3; side++)
		while (waiting[side]++ < cluster->habits[side].queued)
			submit(cluster, side, now);
	return cores;
}

static void join_array(struct cluster *cluster)
{
	const struct job *first = NULL;

	VEC_EACH (job, cluster->jobs) {
		if (!can_start(cluster, job) || !cluster->habits[side_of(cluster, job)].is_array)
			continue;
		if (!first)
			first = job;
		job->standing = first->standing;
	}
}

/* Jobs start strictly in order, so that a wide one has its reservation. */
static void start_jobs(struct cluster *cluster, int64_t cores, time_t now)
{
	for (;;) {
		struct job *first = NULL;

		VEC_EACH (job, cluster->jobs)
			if (can_start(cluster, job) && (!first || job_compare(job, first) < 0))
				first = job;
		if (!first || (cores -= first->rate / MICRO) < 0)
			return;
		cluster->received[side_of(cluster, first)] +=
			(double)(first->rate * cluster->ends.items[first->id]);
		cluster->ends.items[first->id] += now;
		first->phase = PHASE_RUNNING;
		first->started = first->since = now;
		wallet_set_move(cluster->wallet_set,
				(struct movement){ now, first->association, first->rate, 0 });
	}
}

static struct habit in_full(struct habit habit)
{
	habit.cores = habit.cores ? habit.cores : 2;
	habit.run_s = habit.run_s ? habit.run_s : 4 * HOUR;
	habit.limit_percent = habit.limit_percent ? habit.limit_percent : 200;
	habit.queued = habit.queued ? habit.queued : 16;
	habit.users = habit.users ? habit.users : 1;
	return habit;
}

/* What the first account gets, over the mean of the two others. Destroys the tree. */
static double ratio(struct tree *tree, struct habit first, struct habit others)
{
	struct policy policy = policy_of("");
	struct allocations *booked = no_allocations(tree, &policy, 0);
	struct cluster cluster = { tree, wallet_set_create(tree, &policy, 0), .seed = 1,
				   .habits = { in_full(first), in_full(others), in_full(others) } };

	wallet_set_share_out(cluster.wallet_set, CORES * MICRO, NULL, 0);
	for (int64_t i = 0; i < first.idle_jobs; i++) {
		submit(&cluster, 0, 0)->flags = first.idle_flags;
		cluster.ends.items[i] = 0;
	}
	for (time_t now = 0; now < DAYS * DAY; now += STEP_S) {
		int64_t cores = turn_over(&cluster, now);

		ranking_update(&cluster.ranking, cluster.wallet_set, booked, &cluster.jobs, now,
			       now);
		join_array(&cluster);
		start_jobs(&cluster, cores, now);
		ranking_update(&cluster.ranking, cluster.wallet_set, booked, &cluster.jobs, now,
			       now);
	}
	ranking_free(&cluster.ranking);
	free(cluster.jobs.items);
	free(cluster.ends.items);
	allocations_destroy(booked);
	wallet_set_destroy(cluster.wallet_set);
	tree_destroy(tree);
	return 2 * cluster.received[0] / (cluster.received[1] + cluster.received[2]);
}

TEST(three_shares_get_three_times_as_much_within_5_percent)
{
	static const struct habit habits[][2] = {
		{ { .name = "ordinary jobs" }, { 0 } },
		{ { "short against long", .run_s = HOUR / 2, .queued = 24 },
		  { .run_s = 12 * HOUR } },
		{ { "long against short", .run_s = 12 * HOUR }, { .run_s = HOUR / 2 } },
		{ { "few against many", .queued = 4 }, { .queued = 60 } },
		{ { "many against few", .queued = 60 }, { .queued = 2 } },
	};
	double worst = 0;

	for (size_t i = 0; i < 2 * COUNT_OF(habits); i++) {
		const struct habit *pair = habits[i / 2];
		double times = ratio(accounts(3, i % 2 * 5), pair[0], pair[1]);

		printf("%-20s %-14s %.3f\n", pair->name, i % 2 ? "half idle" : "", times);
		worst = GREATER(worst, fabs(times / 3 - 1));
	}
	assert_true(worst < 0.05);
}

TEST(no_trick_gains_5_percent_of_a_share)
{
	static const struct habit tricks[] = {
		{ "narrower jobs", .cores = 1, .queued = 32 },
		{ "shorter jobs", .run_s = HOUR / 2 },
		{ "wider jobs", .cores = 16 },
		{ "longer jobs", .run_s = 48 * HOUR },
		{ "exact limits", .limit_percent = 100 },
		{ "tenfold limits", .limit_percent = 1000 },
		{ "resubmitting each hour", .resubmits_s = HOUR },
		{ "a deep queue", .queued = 300 },
		{ "an array", .queued = 100, .is_array = true },
		{ "newest job first", .newest_first = true },
		{ "held jobs", .idle_jobs = 100, .idle_flags = STUCK | HELD_BY_OTHERS },
		{ "jobs that never start", .idle_jobs = 100 },
		{ "passing jobs that never start", .idle_jobs = 100, .newest_first = true },
		{ "two users", .users = 2 },
		{ "users and sub-accounts", .users = 4 },
	};
	double most = -1;

	for (size_t i = 0; i < COUNT_OF(tricks); i++) {
		double times = ratio(accounts(1, 0), tricks[i], (struct habit){ 0 });
		double gain = 3 * times / (times + 2) - 1;

		most = GREATER(most, gain);
		printf("%-30s %+.1f%%\n", tricks[i].name, 100 * gain);
	}
	assert_true(most < 0.05);
}

/* It takes the empty machine for two days, which is four days of its share more than it is due. */
TEST(an_array_of_long_jobs_gains_no_more_than_its_first_sweep)
{
	struct habit array = { .queued = 100, .run_s = 48 * HOUR, .is_array = true };
	double times = ratio(accounts(1, 0), array, (struct habit){ 0 });
	double gain = 3 * times / (times + 2) - 1;

	printf("an array of long jobs %+.1f%%\n", 100 * gain);
	assert_true(gain * DAYS < 4);
}

RUN_TESTS(IT(three_shares_get_three_times_as_much_within_5_percent),
	  IT(no_trick_gains_5_percent_of_a_share),
	  IT(an_array_of_long_jobs_gains_no_more_than_its_first_sweep))
