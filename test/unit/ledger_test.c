/* The store and the segment. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "common/ledger/books.h"
#include "common/ledger/journal.h"
#include "common/ledger/segment.h"
#include "test/unit/support.h"

static const time_t APRIL_2027 = 1806537600;

static struct store *begin(const char *path)
{
	struct fault fault;
	struct store *store = store_open(path, STORE_CREATE, &fault);

	assert_non_null(store);
	store_begin(store, STORE_WRITE);
	return store;
}

static void finish(struct store *store, char *path)
{
	struct fault fault;

	assert_true(store_end(store, &fault));
	store_close(store);
	scratch_remove(path);
}

static bool charge(struct store *store, int64_t job_id, time_t started, time_t ended, int64_t batch)
{
	struct entry entry = charge_of(job_id, started, ended, SU(128));

	return journal_charge(store, &entry, batch);
}

static micro_su used_at(struct store *store, time_t when)
{
	struct tree *tree = tree_of("a/alice");
	struct policy policy = policy_of("");

	store_write_totals(store);

	struct balance *balances =
		books_balances(store, tree, &policy, period_at(&store->calendar, when, 3),
			       &(entry_vec){ 0 }, &(job_vec){ 0 }, when);
	micro_su used = balances[at(tree, "a", "alice")].used;

	free(balances);
	tree_destroy(tree);
	return used;
}

TEST(overlapping_runs_of_a_job_are_one_and_an_id_used_again_is_another)
{
	char *path = scratch_path();
	struct store *store = begin(path);

	assert_true(charge(store, 7, APRIL_2027, APRIL_2027 + HOUR, 0));
	assert_false(charge(store, 7, APRIL_2027, APRIL_2027 + 2 * HOUR, 0));
	assert_false(charge(store, 7, APRIL_2027 + 1, APRIL_2027 + HOUR, 0));
	assert_true(charge(store, 7, APRIL_2027 + HOUR, APRIL_2027 + 2 * HOUR, 0));
	assert_true(charge(store, 7, APRIL_2027 + 50 * DAY, APRIL_2027 + 50 * DAY + HOUR, 0));
	assert_int_equal(used_at(store, APRIL_2027), SU(384));
	finish(store, path);
}

TEST(a_run_across_a_quarters_end_is_split)
{
	char *path = scratch_path();
	struct store *store = begin(path);

	charge(store, 1, APRIL_2027 - 2 * HOUR, APRIL_2027 + 2 * HOUR, 0);
	assert_int_equal(used_at(store, APRIL_2027 - 1), SU(256));
	assert_int_equal(used_at(store, APRIL_2027), SU(256));
	finish(store, path);
}

TEST(an_unfinished_imports_copy_of_a_run_gives_way_to_the_controllers)
{
	char *path = scratch_path();
	struct store *store = begin(path);

	charge(store, 1, APRIL_2027, APRIL_2027 + HOUR, 1);
	charge(store, 2, APRIL_2027, APRIL_2027 + HOUR, 1);
	assert_int_equal(used_at(store, APRIL_2027), 0);
	assert_true(charge(store, 1, APRIL_2027, APRIL_2027 + HOUR, 0));
	sql_run(store, "INSERT INTO published (batch) VALUES (1)", NO_ARGS);
	assert_int_equal(used_at(store, APRIL_2027), SU(256));
	finish(store, path);
}

TEST(wallets_from_a_checkpoint_equal_those_from_the_whole_journal)
{
	char *path = scratch_path();
	struct store *store = begin(path);
	struct tree *tree = tree_of("a/alice b");
	struct policy policy = policy_of("[fairshare]\ndebt_half_life = 7-0");
	struct bookmark bookmark;
	micro_su settled[3];
	uint64_t seed = 1;

	for (int64_t job = 1; job <= 200; job++) {
		time_t started = APRIL_2027 + random_below(&seed, 9 * DAY) + job % 2 * 10 * DAY;

		charge(store, job, started, started + 1 + random_below(&seed, DAY), 0);
	}
	for (size_t i = 0; i < COUNT_OF(settled); i++) {
		time_t now = APRIL_2027 + (i == 1 ? 10 : 20) * DAY;

		/* At the checkpoint, the later half had not happened. */
		sql_run(store, "SAVEPOINT earlier", NO_ARGS);
		if (i == 1) {
			sql_run(store, "DROP TRIGGER journal_never_shrinks", NO_ARGS);
			sql_run(store, "DELETE FROM journal WHERE at > ?", ARGS(NUM(now)));
		}

		struct bank *bank = books_bank(store, tree, &policy, SU(100), NULL,
					       &(entry_vec){ 0 }, &(job_vec){ 0 }, now, &bookmark);

		sql_run(store, "ROLLBACK TO earlier", NO_ARGS);
		settled[i] = wallet_settled(&bank->wallets[1], &policy, now);
		if (i == 1)
			books_checkpoint(store, bank, bookmark, now);
		bank_destroy(bank);
	}
	assert_true(settled[0] < 0);
	assert_near(settled[2], settled[0], 1000);
	tree_destroy(tree);
	finish(store, path);
}

TEST(a_damaged_slot_of_the_backlog_is_counted_and_the_rest_are_kept)
{
	char *path = scratch_path();
	struct fault fault;
	int file = backlog_create(path, 42, &(entry_vec){ 0 }, &fault);

	for (size_t i = 0; i < 3; i++)
		assert_true(backlog_put(
			file, i, (struct entry[]){ charge_of((int64_t)i + 1, 0, HOUR, SU(5)) }));
	assert_int_equal(pwrite(file, "x", 1, 2 * 512 + 40), 1);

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
	struct store *store = store_open(path, STORE_WRITE, &fault);

	for (int64_t job = 1; store && job <= 40; job++) {
		store_begin(store, STORE_WRITE);

		bool is_new = charge(store, job, APRIL_2027, APRIL_2027 + HOUR, 0);

		accepted += store_end(store, &fault) && is_new;
	}
	store_close(store);
	return NULL;
}

TEST(writers_that_race_charge_each_run_once)
{
	char *path = scratch_path();
	struct fault fault;
	struct store *store = store_open(path, STORE_CREATE, &fault);
	pthread_t threads[3];

	for (size_t i = 0; i < COUNT_OF(threads); i++)
		pthread_create(&threads[i], NULL, race, path);
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		pthread_join(threads[i], NULL);
	store_begin(store, STORE_READ);
	assert_int_equal(accepted, 40);
	assert_int_equal(used_at(store, APRIL_2027), SU(40 * 128));
	finish(store, path);
}

RUN_TESTS(IT(overlapping_runs_of_a_job_are_one_and_an_id_used_again_is_another),
	  IT(a_run_across_a_quarters_end_is_split),
	  IT(an_unfinished_imports_copy_of_a_run_gives_way_to_the_controllers),
	  IT(wallets_from_a_checkpoint_equal_those_from_the_whole_journal),
	  IT(a_damaged_slot_of_the_backlog_is_counted_and_the_rest_are_kept),
	  IT(writers_that_race_charge_each_run_once))
