/* Wallets, and the set that keeps them in step with jobs. */
#include "common/fairshare/ranking.h"
#include "test/unit/support.h"

static const time_t T0 = 1800000000;

static micro_su value_of(struct wallet_set *wallet_set, const struct job *job, time_t now)
{
	job_vec jobs = { (struct job *)job, job != NULL, 1 };

	wallet_set_follow(wallet_set, &jobs, now);
	wallet_set_apply(wallet_set);
	return wallet_settled(&wallet_set->wallets[1], &wallet_set->policy, now) -
	       (job ? job_unspent(job, &wallet_set->policy, now) : 0);
}

TEST(a_job_pays_at_submit_and_gets_back_what_it_overpaid)
{
	struct tree *tree = tree_of("a/alice");
	struct policy policy = policy_of("[fairshare]\ncap = 100:00:00");
	struct wallet_set *wallet_set = wallet_set_create(tree, &policy, T0);
	struct job job = { .id = 1,
			   .association = 2,
			   .tasks = 1,
			   .phase = PHASE_PENDING,
			   .rate = SU(4),
			   .payment = SU(40) };
	struct entry charge = charge_of(1, T0 + 2 * HOUR, T0 + 5 * HOUR, SU(4));

	wallet_set_share_out(wallet_set, SU(10), NULL, T0);
	wallet_set_move(wallet_set, (struct movement){ T0, 2, 0, -SU(500) });
	assert_int_equal(value_of(wallet_set, &job, T0), SU(460));
	job.phase = PHASE_RUNNING;
	job.started = job.since = charge.started;
	assert_int_equal(value_of(wallet_set, &job, charge.started), SU(480));
	assert_int_equal(value_of(wallet_set, &job, charge.ended), SU(510));
	wallet_set_settle(wallet_set, &charge, charge.ended);
	assert_int_equal(value_of(wallet_set, NULL, charge.ended), SU(538));
	wallet_set_destroy(wallet_set);
	tree_destroy(tree);
}

TEST(an_idle_wallet_stops_at_its_cap_and_a_clock_that_steps_back_changes_nothing)
{
	struct policy policy = policy_of("");
	struct wallet wallet = {
		.settled = -SU(1000000), .at = T0, .recovery = SU(10), .cap = SU(1680)
	};

	assert_int_equal(wallet_settled(&wallet, &policy, T0 + 3653 * DAY), wallet.cap);

	micro_su later = wallet_settled(&wallet, &policy, T0 + HOUR);

	wallet_credit(&wallet, &policy, T0 - HOUR, 0);
	assert_int_equal(wallet_settled(&wallet, &policy, T0 - HOUR), -SU(1000000));
	assert_int_equal(wallet_settled(&wallet, &policy, T0 + HOUR), later);
}

TEST(a_run_while_the_clock_was_ahead_takes_its_cost_and_brings_no_recovery)
{
	struct tree *tree = tree_of("a/alice");
	struct policy policy = policy_of("[fairshare]\ncap = 100:00:00");
	struct entry charge = charge_of(1, T0 + 2 * DAY, T0 + 2 * DAY + HOUR, SU(4));
	struct job job = { .id = 1,
			   .association = 2,
			   .phase = PHASE_RUNNING,
			   .rate = SU(4),
			   .started = charge.started,
			   .since = charge.started };

	/* It was seen running never, only then, or also when the clock was right again. */
	for (int looks = 0; looks < 3; looks++) {
		struct wallet_set *wallet_set = wallet_set_create(tree, &policy, T0);

		wallet_set_share_out(wallet_set, SU(10), NULL, T0);
		wallet_set_move(wallet_set, (struct movement){ T0, 2, 0, -SU(500) });
		wallet_set_shift(wallet_set, 2 * DAY);
		if (looks > 0)
			assert_int_equal(value_of(wallet_set, &job, charge.started), SU(500));
		wallet_set_shift(wallet_set, -2 * DAY);
		if (looks > 1)
			assert_int_equal(value_of(wallet_set, &job, T0), SU(500));
		wallet_set_settle(wallet_set, &charge, T0);
		assert_int_equal(value_of(wallet_set, NULL, T0), SU(496));
		assert_int_equal(value_of(wallet_set, NULL, T0 + HOUR), SU(506));
		wallet_set_destroy(wallet_set);
	}
	tree_destroy(tree);
}

TEST(debt_halves_in_a_half_life_unless_there_is_none)
{
	struct policy fading = policy_of("[fairshare]\ndebt_half_life = 2-0");
	struct policy linear = policy_of("[fairshare]\ndebt_half_life = none");
	struct wallet wallet = { .settled = -SU(800), .at = T0 };

	assert_near(wallet_settled(&wallet, &fading, T0 + 4 * DAY), -SU(200), 1);
	assert_int_equal(wallet_settled(&wallet, &linear, T0 + 4 * DAY), -SU(800));
}

TEST(recovery_follows_shares_or_the_allocation)
{
	struct tree *tree = tree_of("a=3 b c=0 a/alice a/bob=parent");
	struct policy policy = policy_of("[fairshare]\nrecovery = allocation");
	struct wallet_set *wallet_set = wallet_set_create(tree, &policy, T0);
	micro_su granted[6] = { UNSET, UNSET, UNSET, UNSET, UNSET, UNSET };

	granted[at(tree, "b", "")] = SU(7);
	wallet_set_share_out(wallet_set, SU(400), granted, T0);
	assert_int_equal(wallet_set->wallets[at(tree, "a", "alice")].recovery, SU(300));
	assert_int_equal(wallet_set->wallets[at(tree, "b", "")].recovery, SU(7));
	assert_int_equal(tree_at(tree, at(tree, "a", "bob"))->wallet, at(tree, "a", ""));
	assert_near(standing_factor(&policy,
				    standing_of(0, wallet_set->wallets[at(tree, "c", "")].recovery),
				    false),
		    0, 0);
	wallet_set_destroy(wallet_set);
	tree_destroy(tree);
}

enum { RUNS = 60, QUEUED = 20, SPAN_S = 20 * 86400 };

struct outcome {
	micro_su charged, settled;
	double standings[QUEUED];
};

/* A random history, of which the wallets hear at random moments that `pace` decides. */
static struct outcome live_through(uint64_t seed, uint64_t pace, const char *settings,
				   micro_su debit)
{
	static const char *const owners[][2] = { { "a", "alice" },
						 { "a", "carol" },
						 { "b", "bob" } };
	struct tree *tree = tree_of("a=2 a/alice a/carol b/bob");
	struct policy policy = policy_of(settings);
	struct wallet_set *wallet_set = wallet_set_create(tree, &policy, T0);
	struct entry runs[RUNS];
	struct outcome outcome = { 0 };
	struct ranking ranking = { 0 };
	job_vec jobs = { 0 };
	time_t end = T0 + SPAN_S + 3 * DAY;

	wallet_set_share_out(wallet_set, SU(300), NULL, T0);
	wallet_set_move(wallet_set, (struct movement){ T0, ROOT, 0, -debit });
	for (int i = 0; i < RUNS; i++) {
		time_t started = T0 + 1 + random_below(&seed, SPAN_S);
		const char *const *owner = owners[random_below(&seed, 3)];

		runs[i] = charge_of(i + 1, started, started + 1 + random_below(&seed, 2 * DAY),
				    SU(1) + random_below(&seed, SU(400)));
		runs[i].names[ACCOUNT] = owner[0];
		runs[i].names[USER] = owner[1];
		outcome.charged += runs[i].su;
	}
	for (time_t before = T0, now; before < end; before = now) {
		now = before + 1 + random_below(&pace, 3 * DAY);
		now = LESSER(now, end);
		jobs.count = 0;
		for (const struct entry *run = runs; run < runs + RUNS; run++) {
			if (before < run->ended && run->ended <= now)
				wallet_set_settle(wallet_set, run, now);
			else if (run->started <= now && now < run->ended)
				VEC_PUSH(jobs,
					 (struct job){ .id = (uint32_t)run->job_id,
						       .association = at(tree, run->names[ACCOUNT],
									 run->names[USER]),
						       .phase = PHASE_RUNNING,
						       .rate = run->rate,
						       .started = run->started,
						       .since = run->started });
		}
		wallet_set_follow(wallet_set, &jobs, now);
		wallet_set_apply(wallet_set);
	}
	for (uint32_t i = 0; i < QUEUED; i++)
		VEC_PUSH(jobs,
			 (struct job){ .id = 100 + i,
				       .association = at(tree, owners[i % 3][0], owners[i % 3][1]),
				       .tasks = 1,
				       .phase = PHASE_PENDING,
				       .partitions = 1,
				       .payment = random_below(&seed, SU(900)) });
	struct allocations *booked = no_allocations(tree, &policy, end);

	ranking_update(&ranking, wallet_set, booked, &jobs, end, end);
	allocations_destroy(booked);
	for (size_t i = 0; i < QUEUED; i++)
		outcome.standings[i] = jobs.items[i].standing;
	outcome.settled = wallet_settled(&wallet_set->wallets[ROOT], &policy, end) -
			  wallet_set->wallets[ROOT].cap;
	ranking_free(&ranking);
	free(jobs.items);
	wallet_set_destroy(wallet_set);
	tree_destroy(tree);
	return outcome;
}

TEST(below_the_cap_value_is_recovery_less_charges)
{
	for (uint64_t seed = 1; seed <= 200; seed++) {
		struct outcome outcome =
			live_through(seed, seed, "[fairshare]\ndebt_half_life = none", SU(1000000));

		assert_near(outcome.settled,
			    -SU(1000000) + money_over(SU(300), SPAN_S + 3 * DAY) - outcome.charged,
			    2 * RUNS);
	}
}

TEST(the_order_does_not_depend_on_when_refreshes_happen)
{
	for (uint64_t seed = 1; seed <= 200; seed++) {
		struct outcome one = live_through(seed, 1, "", 0);
		struct outcome other = live_through(seed, seed + 1, "", 0);

		assert_near(one.settled, other.settled, 2 * RUNS);
		for (size_t i = 0; i < QUEUED; i++)
			assert_near(one.standings[i], other.standings[i], 1e-5);
	}
}

TEST(a_job_that_slurm_drops_costs_nothing)
{
	struct tree *tree = tree_of("a/alice");
	struct policy policy = policy_of("");
	struct wallet_set *wallet_set = wallet_set_create(tree, &policy, T0);
	struct job job = { .id = 1,
			   .association = 2,
			   .phase = PHASE_RUNNING,
			   .rate = SU(50),
			   .started = T0,
			   .since = T0 };

	wallet_set_share_out(wallet_set, SU(10), NULL, T0);
	assert_int_equal(value_of(wallet_set, &job, T0 + HOUR),
			 wallet_set->wallets[1].cap - SU(40));
	assert_int_equal(value_of(wallet_set, NULL, T0 + HOUR), wallet_set->wallets[1].cap);
	wallet_set_destroy(wallet_set);
	tree_destroy(tree);
}

RUN_TESTS(IT(a_job_pays_at_submit_and_gets_back_what_it_overpaid),
	  IT(an_idle_wallet_stops_at_its_cap_and_a_clock_that_steps_back_changes_nothing),
	  IT(a_run_while_the_clock_was_ahead_takes_its_cost_and_brings_no_recovery),
	  IT(debt_halves_in_a_half_life_unless_there_is_none),
	  IT(recovery_follows_shares_or_the_allocation),
	  IT(below_the_cap_value_is_recovery_less_charges),
	  IT(the_order_does_not_depend_on_when_refreshes_happen),
	  IT(a_job_that_slurm_drops_costs_nothing))
