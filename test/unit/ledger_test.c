/* The store and the segment. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "common/ledger/entry_fields.h"
#include "common/ledger/journal.h"
#include "common/ledger/load.h"
#include "common/ledger/sql.h"
#include "common/segment/segment.h"
#include "test/unit/support.h"

static const time_t APRIL_2027 = 1806537600;

static struct ledger *begin(const char *path)
{
	struct fault fault;
	struct ledger *ledger = ledger_open(path, LEDGER_CREATE, &fault);

	assert_non_null(ledger);
	ledger_begin(ledger, LEDGER_WRITE);
	return ledger;
}

static void finish(struct ledger *ledger, char *path)
{
	struct fault fault;

	assert_true(ledger_end(ledger, &fault));
	ledger_close(ledger);
	scratch_remove(path);
}

static bool charge(struct ledger *ledger, int64_t job_id, time_t started, time_t ended,
		   int64_t batch)
{
	struct entry entry = charge_of(job_id, started, ended, SU(128));

	return journal_charge(ledger, &entry, batch);
}

static micro_su used_at(struct ledger *ledger, time_t when)
{
	struct tree *tree = tree_of("a/alice");
	struct policy policy = policy_of("");

	totals_write(ledger, 60);

	struct allocations *all = ledger_load_allocations(
		ledger, tree, (struct ledger_part){ ROOT, false, NULL }, &policy,
		allocations_days(&policy, &ledger->calendar, when));

	allocations_finish(all);
	micro_su used = all->balances[at(tree, "a", "alice")].used;

	allocations_destroy(all);
	tree_destroy(tree);
	return used;
}

TEST(overlapping_runs_of_a_job_are_one_and_an_id_used_again_is_another)
{
	char *path = scratch_path();
	struct ledger *ledger = begin(path);

	assert_true(charge(ledger, 7, APRIL_2027, APRIL_2027 + HOUR, 0));
	assert_false(charge(ledger, 7, APRIL_2027, APRIL_2027 + 2 * HOUR, 0));
	assert_false(charge(ledger, 7, APRIL_2027 + 1, APRIL_2027 + HOUR, 0));
	assert_true(charge(ledger, 7, APRIL_2027 + HOUR, APRIL_2027 + 2 * HOUR, 0));
	assert_true(charge(ledger, 7, APRIL_2027 + 50 * DAY, APRIL_2027 + 50 * DAY + HOUR, 0));
	assert_int_equal(used_at(ledger, APRIL_2027), SU(384));
	finish(ledger, path);
}

TEST(a_run_across_a_quarters_end_is_split)
{
	char *path = scratch_path();
	struct ledger *ledger = begin(path);

	charge(ledger, 1, APRIL_2027 - 2 * HOUR, APRIL_2027 + 2 * HOUR, 0);
	assert_int_equal(used_at(ledger, APRIL_2027 - 1), SU(256));
	assert_int_equal(used_at(ledger, APRIL_2027), SU(256));
	finish(ledger, path);
}

TEST(an_unfinished_imports_copy_of_a_run_gives_way_to_the_controllers)
{
	char *path = scratch_path();
	struct ledger *ledger = begin(path);

	ledger->is_staging = true;
	charge(ledger, 1, APRIL_2027, APRIL_2027 + HOUR, 1);
	charge(ledger, 2, APRIL_2027, APRIL_2027 + HOUR, 1);
	assert_int_equal(used_at(ledger, APRIL_2027), 0);
	assert_true(charge(ledger, 1, APRIL_2027, APRIL_2027 + HOUR, 0));
	sql_run(ledger, "INSERT INTO published (batch) VALUES (1)", NO_ARGS);
	assert_int_equal(used_at(ledger, APRIL_2027), SU(256));
	finish(ledger, path);
}

TEST(wallets_from_a_checkpoint_equal_those_from_the_whole_journal)
{
	char *path = scratch_path();
	struct ledger *ledger = begin(path);
	struct tree *tree = tree_of("a/alice b");
	struct policy policy = policy_of("[fairshare]\ndebt_half_life = 7-0");
	struct allocations *all = no_allocations(tree, &policy, APRIL_2027);
	struct bookmark bookmark;
	micro_su settled[3];
	uint64_t seed = 1;

	for (int64_t job = 1; job <= 200; job++) {
		time_t started = APRIL_2027 + random_below(&seed, 9 * DAY) + job % 2 * 10 * DAY;

		charge(ledger, job, started, started + 1 + random_below(&seed, DAY), 0);
	}
	for (size_t i = 0; i < COUNT_OF(settled); i++) {
		time_t now = APRIL_2027 + (i == 1 ? 10 : 20) * DAY;

		/* At the checkpoint, the later half had not happened. */
		sql_run(ledger, "SAVEPOINT earlier", NO_ARGS);
		if (i == 1) {
			sql_run(ledger, "DROP TRIGGER journal_never_shrinks", NO_ARGS);
			sql_run(ledger, "DELETE FROM journal WHERE at > ?", ARGS(NUM(now)));
		}

		struct wallet_set *wallet_set = ledger_load_wallets(
			ledger, all, SU(100),
			(struct live_use){ &(entry_vec){ 0 }, &(job_vec){ 0 }, now }, &bookmark);

		sql_run(ledger, "ROLLBACK TO earlier", NO_ARGS);
		settled[i] = wallet_settled(&wallet_set->wallets[1], &policy, now);
		if (i == 1)
			ledger_save_wallets(ledger, wallet_set, bookmark, now);
		wallet_set_destroy(wallet_set);
	}
	assert_true(settled[0] < 0);
	assert_near(settled[2], settled[0], 1000);
	allocations_destroy(all);
	tree_destroy(tree);
	finish(ledger, path);
}

TEST(wallets_from_the_totals_of_days_are_close_to_those_from_each_run)
{
	struct tree *tree = tree_of("a/alice b");
	struct policy policy = policy_of("");
	time_t now = time(NULL);
	struct allocations *all = no_allocations(tree, &policy, now);
	struct bookmark bookmark;
	micro_su settled[2];

	/* The same use, as 600 runs and as 60,000. */
	for (int fine = 0; fine < 2; fine++) {
		char *path = scratch_path();
		struct ledger *ledger = begin(path);
		int64_t length = fine ? 72 : 7200;

		for (int64_t job = 1; job * length <= 50 * DAY; job++)
			charge(ledger, job, now - job * length, now - (job - 1) * length, 0);
		totals_write(ledger, 60);
		struct wallet_set *wallet_set = ledger_load_wallets(
			ledger, all, SU(100),
			(struct live_use){ &(entry_vec){ 0 }, &(job_vec){ 0 }, now }, &bookmark);

		settled[fine] = wallet_settled(&wallet_set->wallets[1], &policy, now);
		assert_int_equal(wallet_set->wallets[1].burn, 0);
		wallet_set_destroy(wallet_set);
		finish(ledger, path);
	}
	assert_true(settled[0] < 0);
	assert_near(settled[1], settled[0], (double)-settled[0] / 200);
	allocations_destroy(all);
	tree_destroy(tree);
}

TEST(a_damaged_slot_of_the_backlog_is_counted_and_the_rest_are_kept)
{
	char *path = scratch_path();
	struct fault fault;
	int file = backlog_create(path, 42, &(entry_vec){ 0 }, &fault);

	for (size_t i = 0; i < 3; i++)
		assert_true(backlog_put(
			file, i, (struct entry[]){ charge_of((int64_t)i + 1, 0, HOUR, SU(5)) }));
	assert_int_equal(pwrite(file, "x", 1, 2 * 1024 + 40), 1);

	struct backlog backlog = backlog_read(path, getuid());

	assert_int_equal(backlog.ledger_id, 42);
	assert_int_equal(backlog.damaged, 1);
	assert_int_equal(backlog.charges.count, 2);
	assert_int_equal(backlog.charges.items[1].job_id, 3);
	assert_string_equal(backlog.charges.items[1].names[USER], "alice");
	entries_release(&backlog.charges);
	close(file);
	scratch_remove(path);
}

static atomic_int accepted;

static void *race(void *path)
{
	struct fault fault;
	struct ledger *ledger = ledger_open(path, LEDGER_WRITE, &fault);

	for (int64_t job = 1; ledger && job <= 40; job++) {
		ledger_begin(ledger, LEDGER_WRITE);

		bool is_new = charge(ledger, job, APRIL_2027, APRIL_2027 + HOUR, 0);

		accepted += ledger_end(ledger, &fault) && is_new;
	}
	ledger_close(ledger);
	return NULL;
}

TEST(writers_that_race_charge_each_run_once)
{
	char *path = scratch_path();
	struct fault fault;
	struct ledger *ledger = ledger_open(path, LEDGER_CREATE, &fault);
	pthread_t threads[3];

	for (size_t i = 0; i < COUNT_OF(threads); i++)
		pthread_create(&threads[i], NULL, race, path);
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		pthread_join(threads[i], NULL);
	ledger_begin(ledger, LEDGER_READ);
	assert_int_equal(accepted, 40);
	assert_int_equal(used_at(ledger, APRIL_2027), SU(40 * 128));
	finish(ledger, path);
}

TEST(the_backlog_keeps_every_field_and_a_long_node_list)
{
	char *path = scratch_path();
	char *nodes = NEW(char, NODE_LIST_MAX + 1);
	struct entry full = { .refund_due = true };
	entry_vec charges = { 0 };
	struct fault fault;

	for (size_t i = 0; i < ENTRY_FIELDS; i++) {
		if (entry_fields[i].is_name)
			entry_set_text(&full, &entry_fields[i], entry_fields[i].name);
		else
			entry_set_number(&full, &entry_fields[i], -(int64_t)i - 1);
	}
	full.kind = ENTRY_CHARGE;
	full.source = FROM_RECOVERY;
	full.names[NODE_LIST] = memset(nodes, 'n', NODE_LIST_MAX);
	VEC_PUSH(charges, full);
	VEC_PUSH(charges, charge_of(2, 100, 200, SU(1)));
	close(backlog_create(path, 7, &charges, &fault));
	struct backlog read = backlog_read(path, geteuid());

	assert_int_equal(read.charges.count, 2);
	assert_int_equal(read.damaged, 0);
	assert_true(read.charges.items[0].refund_due);
	for (size_t i = 0; i < 2; i++)
		assert_int_equal(tally_hash(&read.charges.items[i]), tally_hash(&charges.items[i]));
	entries_release(&read.charges);
	VEC_FREE(charges);
	free(nodes);
	scratch_remove(path);
}

enum { DAYS_SEEN = 40 };

struct days_seen {
	micro_su used[DAYS_SEEN];
	int64_t elapsed_s;
};

static void see_day(const struct entry *entry, struct day_use use, void *context)
{
	struct days_seen *seen = context;

	(void)entry;
	seen->used[use.day - APRIL_2027 / DAY] += use.used;
	seen->elapsed_s += use.elapsed_s;
}

static struct days_seen days_of(const struct entry *entry)
{
	struct days_seen seen = { 0 };
	struct calendar calendar;

	calendar_from_local_zone(&calendar);
	entry_each_day(entry, &calendar, see_day, &seen);
	return seen;
}

TEST(a_suspended_run_counts_on_the_days_on_which_it_ran)
{
	struct entry run = charge_of(1, APRIL_2027 + 22 * HOUR, APRIL_2027 + 2 * DAY + 2 * HOUR, 0);
	struct run_spans spans = { 0 };
	struct spans_text text;

	run.su = SU(30);
	run_spans_add(&spans, run.started, run.started + HOUR);
	run_spans_add(&spans, run.ended - 2 * HOUR, run.ended);
	entry_set_spans(&run, &spans, &text);
	struct days_seen seen = days_of(&run);

	assert_int_equal(seen.used[0], SU(10));
	assert_int_equal(seen.used[1], 0);
	assert_int_equal(seen.used[2], SU(20));
}

TEST(however_often_a_run_is_suspended_its_days_add_up_and_its_opposite_cancels_them)
{
	for (uint64_t seed = 1; seed <= 300; seed++) {
		uint64_t dice = seed;
		struct entry run =
			charge_of(1, APRIL_2027 + random_below(&dice, DAY), APRIL_2027, 0);
		struct run_spans spans = { 0 };
		struct spans_text text;
		micro_su sum = 0;

		run.id = 1;
		run.su = random_below(&dice, SU(1000));
		run.elapsed_s = 0;
		run.ended = run.started;
		for (int64_t left = 1 + random_below(&dice, 60); left; left--) {
			time_t from = run.ended + random_below(&dice, 10 * HOUR);

			run.ended = from + 1 + random_below(&dice, 4 * HOUR);
			run.elapsed_s += run.ended - from;
			run_spans_add(&spans, from, run.ended);
		}
		entry_set_spans(&run, &spans, &text);
		struct entry opposite = entry_opposite(&run);
		struct days_seen seen = days_of(&run);
		struct days_seen taken_back = days_of(&opposite);

		for (int day = 0; day < DAYS_SEEN; day++) {
			assert_true(seen.used[day] >= 0);
			assert_int_equal(seen.used[day], -taken_back.used[day]);
			sum += seen.used[day];
		}
		assert_int_equal(sum, run.su);
		assert_int_equal(seen.elapsed_s, run.elapsed_s);
		assert_int_equal(taken_back.elapsed_s, -run.elapsed_s);
	}
}

RUN_TESTS(IT(the_backlog_keeps_every_field_and_a_long_node_list),
	  IT(a_suspended_run_counts_on_the_days_on_which_it_ran),
	  IT(however_often_a_run_is_suspended_its_days_add_up_and_its_opposite_cancels_them),
	  IT(overlapping_runs_of_a_job_are_one_and_an_id_used_again_is_another),
	  IT(a_run_across_a_quarters_end_is_split),
	  IT(an_unfinished_imports_copy_of_a_run_gives_way_to_the_controllers),
	  IT(wallets_from_a_checkpoint_equal_those_from_the_whole_journal),
	  IT(wallets_from_the_totals_of_days_are_close_to_those_from_each_run),
	  IT(a_damaged_slot_of_the_backlog_is_counted_and_the_rest_are_kept),
	  IT(writers_that_race_charge_each_run_once))
