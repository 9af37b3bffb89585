/* The order of the queue, and which jobs an allocation admits. */
#include <string.h>

#include "common/fairshare/ranking.h"
#include "test/unit/support.h"

static const time_t T0 = 1800000000;

/* Each of the three accounts recovers 128 SU an hour. */
struct scene {
	struct tree *tree;
	struct wallet_set *wallet_set;
	struct allocations *booked;
	struct ranking ranking;
	job_vec jobs;
};

static struct scene *scene_with(const char *settings)
{
	struct scene *scene = NEW(struct scene, 1);
	struct policy policy = policy_of(settings);

	scene->tree = tree_of("a/alice a/carol sub<a sub/erin b/bob c/dave");
	scene->wallet_set = wallet_set_create(scene->tree, &policy, T0);
	scene->booked = no_allocations(scene->tree, &policy, T0);
	wallet_set_share_out(scene->wallet_set, SU(384), NULL, T0);
	return scene;
}

static void scene_destroy(struct scene *scene)
{
	ranking_free(&scene->ranking);
	free(scene->jobs.items);
	allocations_destroy(scene->booked);
	wallet_set_destroy(scene->wallet_set);
	tree_destroy(scene->tree);
	free(scene);
}

static struct job *submit(struct scene *scene, const char *account, const char *user, double su)
{
	VEC_PUSH(scene->jobs, (struct job){ .id = (uint32_t)scene->jobs.count + 1,
					    .association = at(scene->tree, account, user),
					    .tasks = 1,
					    .tasks_allowed = 1,
					    .phase = PHASE_PENDING,
					    .partitions = 1,
					    .rate = SU(128),
					    .payment = SU(su),
					    .started = T0,
					    .since = T0 });
	return &scene->jobs.items[scene->jobs.count - 1];
}

static const struct job *draw_up(struct scene *scene, time_t now)
{
	ranking_update(&scene->ranking, scene->wallet_set, scene->booked, &scene->jobs, now, now);
	return scene->jobs.items;
}

/* How the job's top-level wallet has placed it. */
static struct turn_step top_step(const struct scene *scene, size_t job, time_t now)
{
	turn_step_vec steps =
		queue_explain(scene->tree, &scene->wallet_set->policy, scene->ranking.inputs,
			      scene->jobs.items, scene->jobs.count, &scene->jobs.items[job], now);
	struct turn_step top = steps.items[steps.count - 1];

	assert_int_equal(top.wallet, tree_top(scene->tree, scene->jobs.items[job].association));
	assert_near(turn_standing(top.terms), scene->jobs.items[job].standing, 0);
	free(steps.items);
	return top;
}

/* The payments ahead of it, in hours of its account's recovery. */
static double hours_behind(const struct scene *scene, size_t job)
{
	return money_in_su(top_step(scene, job, T0).paid_ahead) / 128;
}

static void limit(struct scene *scene, const char *account, double su)
{
	struct balance *balance = &scene->booked->balances[at(scene->tree, account, "")];

	balance->allocation = SU(su);
	balance->limited = true;
}

TEST(a_job_stands_behind_earlier_payments_and_not_its_own)
{
	struct scene *scene = scene_with("");

	submit(scene, "b", "bob", 1280);
	submit(scene, "b", "bob", 128);
	submit(scene, "b", "bob", 256)->nice = -1;
	draw_up(scene, T0);
	assert_near(hours_behind(scene, 2), 0, 1e-9);
	assert_near(hours_behind(scene, 0), 2, 1e-9);
	assert_near(hours_behind(scene, 1), 12, 1e-9);
	scene_destroy(scene);
}

TEST(users_reorder_only_their_own_accounts_jobs)
{
	struct scene *scene = scene_with("");

	for (int i = 0; i < 1000; i++)
		submit(scene, "a", "alice", 128);
	submit(scene, "a", "carol", 128);
	submit(scene, "sub", "erin", 128);
	submit(scene, "b", "bob", 128);
	draw_up(scene, T0);
	assert_near(hours_behind(scene, 1000), 1, 1e-9);
	assert_near(hours_behind(scene, 1001), 2, 1e-9);
	assert_near(hours_behind(scene, 1), 3, 1e-9);
	assert_near(hours_behind(scene, 1002), 0, 1e-9);
	scene_destroy(scene);
}

TEST(only_jobs_that_can_start_in_the_same_partition_stand_ahead)
{
	struct scene *scene = scene_with("");

	submit(scene, "b", "bob", 128)->flags = STUCK;
	submit(scene, "b", "bob", 256)->partitions = 2;
	submit(scene, "b", "bob", 512);
	submit(scene, "b", "bob", 128)->partitions = 3;
	draw_up(scene, T0);
	assert_near(hours_behind(scene, 2), 0, 1e-9);
	assert_near(hours_behind(scene, 3), 4, 1e-9);
	scene_destroy(scene);
}

TEST(the_order_does_not_depend_on_how_slurm_lists_the_jobs)
{
	static const char *const owners[][2] = {
		{ "a", "alice" }, { "a", "carol" }, { "sub", "erin" }, { "b", "bob" }
	};

	for (uint64_t round = 1, seed = 1; round <= 100; round++) {
		struct scene *scene = scene_with(round % 4 ? "" : "[fairshare]\norder = wallet");
		double standings[50];

		for (size_t i = 0; i < COUNT_OF(standings); i++) {
			const char *const *owner = owners[random_below(&seed, 4)];

			submit(scene, owner[0], owner[1], (double)random_below(&seed, 500))
				->partitions = 1 + (uint64_t)random_below(&seed, 3);
		}
		draw_up(scene, T0);
		for (size_t i = 0; i < COUNT_OF(standings); i++) {
			struct job *other = &scene->jobs.items[random_below(&seed, (int64_t)i + 1)];
			struct job job = scene->jobs.items[i];

			standings[i] = job.standing;
			scene->jobs.items[i] = *other;
			*other = job;
		}
		draw_up(scene, T0);
		VEC_EACH (job, scene->jobs)
			assert_near(job->standing, standings[job->id - 1], 0);
		scene_destroy(scene);
	}
}

/*
 * Eight nodes run hour-long jobs for 30 days. Like Slurm, it starts a leading array on all of them.
 */
static double share_of_array(const char *account, const char *user)
{
	struct scene *scene = scene_with("");
	int starts[2] = { 0 };

	wallet_set_share_out(scene->wallet_set, SU(8 * 128), NULL, T0);
	submit(scene, "a", "alice", 128)->tasks = 5000;
	scene->jobs.items[0].tasks_allowed = 5000;
	for (int i = 0; i < 50; i++)
		submit(scene, account, user, 128);
	for (time_t now = T0; now < T0 + 30 * DAY; now += HOUR) {
		draw_up(scene, now);
		for (size_t node = 0, next = 1; node < 8; node++) {
			const struct job *jobs = scene->jobs.items;
			size_t chosen = jobs[0].standing >= jobs[next].standing ? 0 : next++;
			struct job started = jobs[chosen];

			starts[chosen != 0]++;
			started.phase = PHASE_RUNNING;
			started.tasks = started.tasks_allowed = 1;
			started.since = now;
			VEC_PUSH(scene->jobs, started);
			wallet_set_move(scene->wallet_set,
					(struct movement){ .when = now,
							   .association = started.association,
							   .credit = -SU(128) });
		}
		draw_up(scene, now);
		scene->jobs.count -= 8;
	}
	scene_destroy(scene);
	return starts[0] / (double)(starts[0] + starts[1]);
}

TEST(an_array_gets_the_same_share_as_separate_jobs)
{
	assert_near(share_of_array("b", "bob"), 0.5, 0.025);
	assert_near(share_of_array("a", "carol"), 0.5, 0.025);
}

/* Of the 16 that go first, how many are alice's? She and bob each wait with 40, hers first. */
static int first_16(uint8_t flags, time_t waited_s)
{
	struct scene *scene = scene_with("");
	size_t next[] = { 0, 40 };

	for (int i = 0; i < 80; i++)
		submit(scene, i < 40 ? "a" : "b", i < 40 ? "alice" : "bob", 128)->flags = flags;

	const struct job *jobs = draw_up(scene, T0 + waited_s);

	for (int place = 0; place < 16; place++)
		next[job_compare(&jobs[next[0]], &jobs[next[1]]) > 0]++;
	scene_destroy(scene);
	return (int)next[0];
}

TEST(places_that_come_free_at_once_are_split_evenly)
{
	assert_int_equal(first_16(0, 0), 8);
	assert_int_equal(first_16(0, DAY), 8);
	assert_int_equal(first_16(STUCK, 0), 8);
	assert_int_equal(first_16(STUCK, DAY), 8);
}

TEST(a_wait_counts_in_hours_and_never_stops_counting)
{
	struct scene *scene = scene_with("");

	submit(scene, "a", "alice", 128);

	double at_first = draw_up(scene, T0)->standing;
	double previous = 0;

	assert_near(draw_up(scene, T0 + HOUR)->standing - at_first, 1, 0.03);
	for (time_t day = 1; day < 400; day *= 2) {
		double factor = standing_factor(&scene->wallet_set->policy,
						draw_up(scene, T0 + day * DAY)->standing, false);

		assert_true(factor > previous && factor < 1);
		previous = factor;
	}
	scene_destroy(scene);
}

TEST(a_newcomer_goes_before_a_flood_that_runs_and_has_waited_a_week)
{
	struct scene *scene = scene_with("");

	for (int i = 0; i < 3; i++) {
		struct job *job = submit(scene, "a", "alice", 128 * 240);

		job->phase = PHASE_RUNNING;
		wallet_set_move(scene->wallet_set,
				(struct movement){ T0, job->association, job->rate, 0 });
	}
	for (int i = 0; i < 200; i++)
		submit(scene, "a", "alice", 128);
	draw_up(scene, T0);
	submit(scene, "b", "bob", 128)->since = T0 + 7 * DAY;
	submit(scene, "a", "carol", 128)->since = T0 + 7 * DAY;

	const struct job *jobs = draw_up(scene, T0 + 7 * DAY);

	assert_true(jobs[203].standing > jobs[204].standing);
	assert_true(jobs[204].standing > jobs[3].standing);
	scene_destroy(scene);
}

/* The worked example of turn.h and of the manual. */
TEST(the_terms_of_a_turn_are_those_of_the_manual)
{
	struct wallet_input input = { .recovery = SU(100),
				      .cap = SU(5000),
				      .value = SU(3800),
				      .running = 64e6,
				      .part = 64e6 };

	assert_near(turn_for_load(&input, 0), 43, 0.01);
	assert_near(turn_for_debt(&input, 0), 33.27, 0.01);
	assert_near(turn_for_age(DAY), 16.64, 0.01);
	assert_near(turn_for_width(&input, SU(16)), 5.36, 0.01);
	input.lag_s = 600;
	assert_near(turn_for_lag(&input), 16.64, 0.01);
}

TEST(a_wallet_that_was_kept_waiting_does_not_pass_a_newcomer_for_that)
{
	struct scene *scene = scene_with("");

	lags_set(&scene->wallet_set->lags, at(scene->tree, "a", ""), -(double)SU(128) * DAY);
	submit(scene, "a", "alice", 128);
	submit(scene, "b", "bob", 128);

	const struct job *jobs = draw_up(scene, T0);

	assert_near(jobs[0].standing, jobs[1].standing, 0);
	scene_destroy(scene);
}

TEST(the_limit_of_a_running_job_is_no_debt)
{
	struct scene *scene = scene_with("");

	submit(scene, "a", "alice", 128 * 1000)->phase = PHASE_RUNNING;
	submit(scene, "a", "alice", 128);
	draw_up(scene, T0);
	assert_near(top_step(scene, 1, T0).terms.debt, 0, 0);
	scene_destroy(scene);
}

TEST(withdrawn_settings_name_their_lines_and_leave_the_rest_in_force)
{
	struct fault fault;
	struct settings *settings = settings_parse(
		"[fairshare]\nOrder = Queue\ncap = 1-0\nrunning_weight = 25%", "x.conf", &fault);

	assert_non_null(settings);
	assert_int_equal(settings->policy.order, ORDER_TURN);
	assert_int_equal(settings->policy.cap_s, DAY);
	assert_non_null(strstr(settings->withdrawn, "x.conf:2: delete this line"));
	assert_non_null(strstr(settings->withdrawn, "x.conf:4: delete this line"));
	settings_destroy(settings);
}

TEST(a_running_job_counts_as_used_so_far_and_held_for_the_rest)
{
	struct scene *scene = scene_with("");
	struct job *job = submit(scene, "sub", "erin", 128 * 24);

	job->phase = PHASE_RUNNING;
	job->since = T0;
	limit(scene, "a", 10000);
	draw_up(scene, T0 + 10 * HOUR);

	const struct balance *balance = &scene->ranking.balances[at(scene->tree, "a", "")];

	assert_int_equal(balance->used, SU(1280));
	assert_int_equal(balance->paid, SU(1792));
	assert_int_equal(balance_available(balance), SU(6928));
	scene_destroy(scene);
}

TEST(jobs_are_admitted_in_queue_order_at_every_level)
{
	struct scene *scene = scene_with("[allocation]\nexhausted = hold");

	limit(scene, "a", 700);
	limit(scene, "sub", 128);
	submit(scene, "sub", "erin", 256);
	submit(scene, "sub", "erin", 128);
	submit(scene, "a", "alice", 1000);
	submit(scene, "a", "carol", 500);
	submit(scene, "a", "carol", 500);

	const struct job *jobs = draw_up(scene, T0);

	for (size_t i = 0; i < 5; i++)
		assert_int_equal(!(jobs[i].flags & NOT_ADMITTED), i % 2);
	scene_destroy(scene);
}

RUN_TESTS(IT(a_job_stands_behind_earlier_payments_and_not_its_own),
	  IT(users_reorder_only_their_own_accounts_jobs),
	  IT(only_jobs_that_can_start_in_the_same_partition_stand_ahead),
	  IT(the_order_does_not_depend_on_how_slurm_lists_the_jobs),
	  IT(an_array_gets_the_same_share_as_separate_jobs),
	  IT(places_that_come_free_at_once_are_split_evenly),
	  IT(a_wait_counts_in_hours_and_never_stops_counting),
	  IT(a_newcomer_goes_before_a_flood_that_runs_and_has_waited_a_week),
	  IT(the_terms_of_a_turn_are_those_of_the_manual),
	  IT(a_wallet_that_was_kept_waiting_does_not_pass_a_newcomer_for_that),
	  IT(the_limit_of_a_running_job_is_no_debt),
	  IT(withdrawn_settings_name_their_lines_and_leave_the_rest_in_force),
	  IT(a_running_job_counts_as_used_so_far_and_held_for_the_rest),
	  IT(jobs_are_admitted_in_queue_order_at_every_level))
