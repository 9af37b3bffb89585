/* Jobs that admission lets in, when they have run, against a plain drawing of their use. */
#include <string.h>

#include "common/base/text.h"
#include "common/base/zone.h"
#include "common/ledger/catalog.h"
#include "common/ledger/change.h"
#include "common/ledger/journal.h"
#include "test/unit/support.h"

enum {
	ACCOUNTS = 5,
	USERS = 2,
	DAYS = 365,
	GRANTS = 12,
	FIRST_DAY = 20089 /* 2025-01-01 */,
	SEEDS = 120
};

static const char *const accounts[ACCOUNTS] = { "a", "b", "c", "d", "e" };
static const char *const users[USERS] = { "ann", "bob" };
static const int quarters[] = { 0, 90, 181, 273, 365, 455 };

struct plain_grant {
	int64_t id;
	int account, first, last;
	bool is_periodic;
	micro_su amount, drawn;
};

struct world {
	uint64_t seed;
	struct ledger *ledger;
	struct settings *settings;
	int parents[ACCOUNTS]; /* -1 for the root */
	time_t midnights[DAYS + 40];
	micro_su use[ACCOUNTS][USERS][DAYS + 40];
	VEC(struct plain_grant) grants;
	entry_vec runs;
};

static int draw(struct world *world, int bound)
{
	return (int)random_below(&world->seed, bound);
}

static struct change change_in(const struct world *world)
{
	return (struct change){ world->ledger,
				{ world->settings, .is_chosen = true },
				.author = "test" };
}

static void make_world(struct world *world)
{
	static const char *const zones[] = { "UTC", "Europe/Berlin", "America/Santiago",
					     "Australia/Lord_Howe", "Asia/Kolkata" };
	static const char *const carries[] = { "0%", "0%", "50%", "100%", "once" };
	struct tree *tree = tree_create();
	struct fault fault;

	setenv("TZ", zones[draw(world, COUNT_OF(zones))], 1);
	tzset();
	zone_use(NULL);
	const char *carry = carries[draw(world, COUNT_OF(carries))];
	char *text = text_format("[allocation]\nexhausted = hold\ncarry_over = %s\nlapsed = %s",
				 carry, draw(world, 2) ? "exhausted" : "unlimited");

	world->settings = settings_parse(text, "", &fault);
	free(text);
	for (int day = 0; day < (int)COUNT_OF(world->midnights); day++)
		world->midnights[day] =
			mktime(&(struct tm){ .tm_year = 125, .tm_mday = day + 1, .tm_isdst = -1 });
	for (int i = 0; i < ACCOUNTS; i++) {
		world->parents[i] = draw(world, i + 1) - 1;
		tree_add(tree, (struct association){ accounts[i],
						     .parent_account =
							     world->parents[i] < 0
								     ? "root"
								     : accounts[world->parents[i]],
						     .shares = 1 });
		for (int user = 0; user < USERS; user++)
			tree_add(tree,
				 (struct association){ accounts[i], users[user], .shares = 1 });
	}
	tree_finish(tree);
	assert_non_null(world->ledger = ledger_open(":memory:", LEDGER_SCRATCH, &fault));
	ledger_begin(world->ledger, LEDGER_WRITE);
	catalog_save_tree(world->ledger, tree);
	assert_true(ledger_end(world->ledger, &fault));
	tree_destroy(tree);
}

static void add_grant(struct world *world, struct change *change)
{
	static const char *const periods[] = { "2025Q1", "2025Q2", "2025Q3", "2025Q4" };
	struct plain_grant grant = { .account = draw(world, ACCOUNTS),
				     .first = draw(world, DAYS),
				     .amount = SU(1 + draw(world, 30000)) };
	struct grant_order order = { accounts[grant.account], .amount = grant.amount };
	int quarter = draw(world, 8);
	struct fault fault;

	grant.last = grant.first + draw(world, 200);
	if ((grant.is_periodic = quarter < 4)) {
		order.period = periods[quarter];
		grant.first = quarters[quarter];
		grant.last = quarters[quarter + 1] - 1;
	} else {
		order.first_day = FIRST_DAY + grant.first;
		order.last_day = FIRST_DAY + grant.last;
	}
	assert_true(ledger_grant(change, (struct grant_orders){ &order, .count = 1 }, &fault));
	grant.id = change->batch;
	VEC_PUSH(world->grants, grant);
}

/* The rate is a whole number of micro-SU a second, so that no rounding comes into it. */
static void book(struct world *world, const struct entry *run)
{
	for (int day = 0; day + 1 < (int)COUNT_OF(world->midnights); day++) {
		time_t seconds = LESSER(run->ended, world->midnights[day + 1]) -
				 GREATER(run->started, world->midnights[day]);

		world->use[*run->names[ACCOUNT] - 'a'][*run->names[USER] == 'b'][day] +=
			GREATER(seconds, 0) * (run->rate / HOUR);
	}
}

static void add_run(struct world *world, int account, time_t started, time_t seconds, micro_su rate)
{
	struct entry run =
		charge_of((int64_t)world->runs.count + 1, started, started + seconds, rate);
	struct fault fault;

	run.names[ACCOUNT] = accounts[account];
	run.names[USER] = users[draw(world, USERS)];
	ledger_begin(world->ledger, LEDGER_WRITE);
	assert_true(journal_charge(world->ledger, &run, 0));
	assert_true(ledger_end(world->ledger, &fault));
	book(world, &run);
	VEC_PUSH(world->runs, run);
}

static micro_su use_under(const struct world *world, int top, int day)
{
	micro_su use = 0;

	for (int account = 0; account < ACCOUNTS; account++)
		for (int at = account; at >= 0; at = world->parents[at])
			use += at == top ? world->use[account][0][day] + world->use[account][1][day]
					 : 0;
	return use;
}

static bool is_valid(const struct plain_grant *grant, int account, int day)
{
	return grant->account == account && grant->first <= day && day <= grant->last;
}

static int by_last_day(const void *left, const void *right)
{
	const struct plain_grant *a = left;
	const struct plain_grant *b = right;

	return a->last != b->last ? COMPARE(a->last, b->last) : COMPARE(a->id, b->id);
}

/* What the quarter before left goes on as a grant with the id 0. */
static size_t carry_into(const struct world *world, int account, int quarter,
			 struct plain_grant *grants, size_t count)
{
	int64_t part = world->settings->policy.carry_over;
	micro_su left = 0;

	for (size_t i = 0; i < count; i++)
		if (grants[i].is_periodic && is_valid(&grants[i], account, quarters[quarter] - 1) &&
		    (grants[i].id || part != CARRY_ONCE))
			left += grants[i].amount - grants[i].drawn;
	left = part == CARRY_ONCE ? left : money_scale(left, part, MICRO);
	grants[count] = (struct plain_grant){
		0, account, quarters[quarter], quarters[quarter + 1] - 1, true, left, 0
	};
	count += left > 0;
	qsort(grants, count, sizeof(*grants), by_last_day);
	return count;
}

static size_t live_through(const struct world *world, int account, int last_day,
			   struct plain_grant *grants)
{
	size_t count = world->grants.count;

	for (size_t i = 0; i < count; i++)
		grants[i] = world->grants.items[i];
	for (int day = 0, quarter = 0; day <= last_day; day++) {
		micro_su rest = use_under(world, account, day);
		struct plain_grant *last = NULL;

		if (day == quarters[quarter])
			count = carry_into(world, account, quarter++, grants, count);
		for (struct plain_grant *grant = grants; grant < grants + count; grant++) {
			micro_su part =
				is_valid(grant, account, day)
					? LESSER(rest, GREATER(grant->amount - grant->drawn, 0))
					: 0;

			grant->drawn += part;
			rest -= part;
			last = is_valid(grant, account, day) ? grant : last;
		}
		if (last)
			last->drawn += rest;
	}
	return count;
}

static struct allocations *read_on(const struct world *world, struct snapshot *snapshot,
				   struct extent extent)
{
	struct fault fault;

	assert_true(snapshot_take(snapshot, world->ledger, LEDGER_READ,
				  &(struct settings_file){ world->settings, .is_chosen = true },
				  extent, &fault));
	snapshot->days.last = CALENDAR_DAYS;
	struct allocations *all = snapshot_allocations(snapshot, ROOT, snapshot->days);

	assert_true(ledger_end(world->ledger, &fault));
	return all;
}

static void end_world(struct world *world)
{
	ledger_close(world->ledger);
	settings_destroy(world->settings);
	free(world->grants.items);
	free(world->runs.items);
	free(world);
}

static micro_su overdraft_by(const struct world *world, int last_day)
{
	micro_su total = 0;

	for (int account = 0; account < ACCOUNTS; account++) {
		struct plain_grant grants[GRANTS + 8];

		for (size_t i = live_through(world, account, last_day, grants); i--;)
			total += GREATER(grants[i].drawn - grants[i].amount, 0);
	}
	return total;
}

TEST(jobs_that_are_admitted_overdraw_nothing_when_they_run_as_they_were_judged)
{
	int outcomes[2] = { 0 };

	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct world *world = NEW(struct world, 1);
		struct snapshot snapshot;

		world->seed = seed;
		make_world(world);
		for (int i = 0; i < GRANTS; i++) {
			struct change change = change_in(world);

			add_grant(world, &change);
			change_release(&change);
		}
		int today = draw(world, DAYS - 80);
		struct allocations *all =
			read_on(world, &snapshot, (struct extent){ .day = FIRST_DAY + today });
		struct admission *admission = admission_create(all, all->balances);

		for (int i = 0; i < 40; i++) {
			int account = draw(world, ACCOUNTS);
			struct claim claim = { at(all->tree, accounts[account], "ann"),
					       .start = world->midnights[today] +
							draw(world, 60 * (int)DAY) };
			micro_su rate = HOUR * (1 + draw(world, 10000));

			claim.seconds = 1 + draw(world, 14 * (int)DAY);
			claim.amount = money_over(rate, claim.seconds);
			bool fits =
				admission_binding_limit(admission, claim, NULL).position == NOWHERE;

			outcomes[fits]++;
			if (!fits)
				continue;
			admission_take(admission, claim);
			add_run(world, account, claim.start, claim.seconds, rate);
		}
		assert_int_equal(overdraft_by(world, DAYS - 1), 0);
		admission_destroy(admission);
		allocations_destroy(all);
		snapshot_release(&snapshot);
		end_world(world);
	}
	assert_true(outcomes[0] > 5 * SEEDS && outcomes[1] > 5 * SEEDS);
}

TEST(the_calendar_agrees_with_the_c_library_on_every_day)
{
	for (int day = 0; day < CALENDAR_DAYS; day++) {
		struct tm date;

		gmtime_r(&(time_t){ day * DAY }, &date);
		assert_int_equal(month_of(day), (date.tm_year - 70) * 12 + date.tm_mon);
		assert_int_equal(first_day_of(month_of(day)), day - date.tm_mday + 1);
	}
	assert_int_equal(first_day_of(CALENDAR_MONTHS), CALENDAR_DAYS);
}

RUN_TESTS(IT(the_calendar_agrees_with_the_c_library_on_every_day),
	  IT(jobs_that_are_admitted_overdraw_nothing_when_they_run_as_they_were_judged))
