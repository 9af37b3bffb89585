/*
 * Seeded histories must give the same balances, statements and verdicts in the model, the command
 * and the controller's cache. Usage: books_test [FIRST SEED [SEEDS]]; VERBOSE=1 shows the history.
 */
#include <math.h>
#include <string.h>

#include "common/base/text.h"
#include "test/books/world.h"
#include "tools/output/result.h"

enum { STEPS = 40, KINDS_OF_EVENT = 17, MARGIN = 1000 /* for a member's part, which is rounded */ };

static uint64_t first_seed = 1;
static uint64_t seeds = 100;
static struct names events_seen;
static int64_t verdicts[2], closed_statements;

#define SAME(got, wanted) check_within(world, (double)(got), (double)(wanted), 0, #got)
#define CLOSE(got, wanted) check_within(world, (double)(got), (double)(wanted), MARGIN, #got)

static void check_within(const struct world *world, double got, double wanted, double margin,
			 const char *what)
{
	if (fabs(got - wanted) > margin)
		fail_msg("seed %lu, on %s: %s is %.0f, and the model has %.0f",
			 (unsigned long)world->seed, world_date(world->model.today).text, what, got,
			 wanted);
}

static json_object *row_named(json_object *rows, const char *key, const char *name)
{
	JSON_EACH (row, rows)
		if (!strcmp(get_text(row, key), name))
			return row;
	return NULL;
}

static void compare_row(struct world *world, json_object *row, struct model_balance wanted)
{
	SAME(get_item(row, "allocation") != NULL, wanted.is_limited);
	SAME(get_money(row, "allocation"), wanted.allocation);
	SAME(get_money(row, "used"), wanted.used);
	for (int member = 0; member < MEMBERS; member++)
		CLOSE(get_money(row_named(get_item(row, "users"), "user", member_names[member]),
				"used"),
		      wanted.member_used[member]);
}

/* The figure that a user is shown is exactly where the model draws the line. */
static void compare_spendable(struct world *world, json_object *user, struct model_job *job)
{
	bool is_limited = get_item(user, "spendable");
	int64_t spendable = is_limited ? get_money(user, "spendable") : SU(1e9);
	int64_t *cost = &job->cost[world->model.today];

	*cost = spendable - MARGIN;
	if (*cost > 0)
		SAME(model_admits(&world->model, job), true);
	*cost = spendable + MARGIN;
	SAME(model_admits(&world->model, job), !is_limited);
}

static void compare_today(struct world *world, int account, int unit)
{
	struct model_balance wanted =
		model_balance(&world->model, account, unit, world->model.today);
	json_object *result = world_command(world, "balance %s --unit %s", account_names[account],
					    unit_names[unit]);
	json_object *row =
		row_named(get_item(result, "accounts"), "account", account_names[account]);
	const struct balance *cached = &world->ranking.balances[allocation_at(
		world->booked, (size_t)unit, at(world->tree, account_names[account], ""))];
	struct model_job job = { .account = account,
				 .unit = unit,
				 .member = world_draw(world, MEMBERS) };

	compare_row(world, row, wanted);
	SAME(cached->limited, wanted.is_limited);
	SAME(cached->allocation, wanted.allocation);
	SAME(cached->used, wanted.used);
	SAME(cached->paid, get_money(row, "held"));
	for (int member = 0; member < MEMBERS; member++)
		CLOSE(cached[1 + member].used, wanted.member_used[member]);
	compare_spendable(
		world, row_named(get_item(row, "users"), "user", member_names[job.member]), &job);
	json_object_put(result);
}

static void compare_earlier_day(struct world *world, int account, int unit)
{
	int day = world_draw(world, world->model.today + 1);
	json_object *result =
		world_command(world, "balance %s --unit %s --at %s", account_names[account],
			      unit_names[unit], world_date(day).text);

	compare_row(world,
		    row_named(get_item(result, "accounts"), "account", account_names[account]),
		    model_balance(&world->model, account, unit, day));
	json_object_put(result);
}

static json_object *statement_of(struct world *world, int account, int month)
{
	return world_command(world, "statement %s --period %s --summary", account_names[account],
			     world_month(month).text);
}

static void compare_statement(struct world *world, int account, int unit)
{
	int month = world_draw(world, model_month(world->model.today) + 1);
	struct model_statement wanted = model_statement(&world->model, account, unit, month);
	json_object *result = statement_of(world, account, month);
	json_object *row = row_named(get_item(result, "summaries"), "unit", unit_names[unit]);

	assert_non_null(result);
	SAME(get_money(row, "opening"), wanted.opening);
	SAME(get_money(row, "lapsed"), wanted.lapsed);
	SAME(get_money(row, "carried"), wanted.carried);
	SAME(get_money(row, "overdraft_lapsed"), wanted.overdraft_lapsed);
	SAME(get_money(row, "grants"), wanted.grants);
	SAME(get_money(row, "charges") + get_money(row, "running") + get_money(row, "refunds"),
	     -wanted.use);
	SAME(get_money(row, "closing"), wanted.closing);
	json_object_put(result);
}

static void compare_verdict(struct world *world, struct model_job job, struct claim claim,
			    int64_t per_second)
{
	struct funds *funds = world->ranking.funds;

	claim.amount = per_second * claim.seconds;
	world_spread(world, job.cost, claim.start, claim.start + claim.seconds, per_second);
	bool fits = !funds || funds_binding_limit(funds, claim, BY_ALL_LEASES).position == NOWHERE;

	if (getenv("VERBOSE"))
		print_message("judging %s/%s in %s: %ld from %ld for %ld s\n",
			      account_names[job.account], member_names[job.member],
			      unit_names[job.unit], (long)claim.amount, (long)claim.start,
			      (long)claim.seconds);
	SAME(fits, model_admits(&world->model, &job));
	verdicts[fits]++;
}

/* A job of nothing, and one on each side of what admission says can be spent. */
static void compare_verdicts(struct world *world, int account, int unit)
{
	struct model_job job = { .account = account,
				 .unit = unit,
				 .member = world_draw(world, MEMBERS) };
	struct claim claim = { .association = at(world->tree, account_names[account],
						 member_names[job.member]),
			       .unit = (uint8_t)unit,
			       .start = world_now };
	struct spendable spendable = { .limit = NOTHING_BINDS };

	claim.seconds = HOUR + world_draw(world, 14 * (int)DAY);
	compare_verdict(world, job, claim, 0);
	if (world_draw(world, 2))
		claim.start += world_draw(world, 12 * (int)DAY);
	if (world->ranking.funds)
		spendable = funds_spendable(world->ranking.funds, claim);
	if (spendable.limit.position == NOWHERE) {
		compare_verdict(world, job, claim, MICRO);
		return;
	}
	int64_t per_second = spendable.amount / claim.seconds;

	if (per_second > 1)
		compare_verdict(world, job, claim, per_second - 1);
	compare_verdict(world, job, claim, per_second + 2);
	claim.amount = spendable.amount + 1;
	SAME(funds_binding_limit(world->ranking.funds, claim, BY_ALL_LEASES).position == NOWHERE,
	     false);
	claim.amount = spendable.amount;
	SAME(claim.amount &&
		     funds_binding_limit(world->ranking.funds, claim, BY_ALL_LEASES).position !=
			     NOWHERE,
	     false);
}

/* What the command says of a closed month, in SU and in money. To be freed. */
static char *closed_figures(struct world *world, int account, int month)
{
	json_object *statement = statement_of(world, account, month);
	json_object *usage = world_command(world, "usage %s --period %s --by account,user",
					   account_names[account], world_month(month).text);
	char *text =
		text_format("%s %s", json_object_to_json_string(get_item(statement, "summaries")),
			    json_object_to_json_string(get_item(usage, "rows")));

	assert_non_null(usage);
	json_object_put(statement);
	json_object_put(usage);
	return text;
}

static void live_through(struct world *world)
{
	char *closed[MONTHS] = { 0 };
	int watched = world_draw(world, ACCOUNTS);

	for (int step = 1; step <= STEPS; step++) {
		const char *event = history_step(world);
		int account = world_draw(world, ACCOUNTS);
		int unit = !world_draw(world, 4);

		if (event)
			names_add(&events_seen, event);
		if (event && !strcmp(event, "close"))
			closed[model_month(world->model.open_day) - 1] = closed_figures(
				world, watched, model_month(world->model.open_day) - 1);
		if (step % 4)
			continue;
		world_refresh(world);
		compare_today(world, account, unit);
		compare_verdicts(world, account, unit);
		if (step % 8)
			continue;
		compare_earlier_day(world, account, unit);
		compare_statement(world, account, unit);
	}
	for (int month = 0; month < MONTHS; month++) {
		char *now = closed[month] ? closed_figures(world, watched, month) : NULL;

		if (now && strcmp(now, closed[month]) != 0)
			fail_msg("seed %lu: a closed month has changed from\n%s\nto\n%s",
				 (unsigned long)world->seed, closed[month], now);
		closed_statements += now != NULL;
		free(closed[month]);
		free(now);
	}
}

TEST(the_model_the_command_and_the_cache_agree_and_a_closed_month_never_changes)
{
	for (uint64_t seed = first_seed; seed < first_seed + seeds; seed++) {
		struct world *world = world_create(seed);

		live_through(world);
		world_destroy(world);
	}
	print_message("%lu seeds: %ld jobs admitted and %ld not, %ld closed months read again\n",
		      (unsigned long)seeds, (long)verdicts[1], (long)verdicts[0],
		      (long)closed_statements);
	if (seeds >= 30) {
		assert_int_equal(events_seen.list.count, KINDS_OF_EVENT);
		assert_true(LESSER(verdicts[0], verdicts[1]) > 3 * (int64_t)seeds);
		assert_true(closed_statements > (int64_t)seeds / 2);
	}
	names_free(&events_seen);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = { IT(
		the_model_the_command_and_the_cache_agree_and_a_closed_month_never_changes) };

	if (count > 1)
		first_seed = strtoull(arguments[1], NULL, 10);
	if (count > 2)
		seeds = strtoull(arguments[2], NULL, 10);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
