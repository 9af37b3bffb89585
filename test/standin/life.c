/* One process of a controller: from its start until it is stopped or killed, or the test ends. */
#include <signal.h>
#include <sqlite3.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/ledger/change.h"
#include "plugins/controller/refresher.h"
#include "plugins/controller/threads.h"
#include "plugins/controller/writer.h"
#include "test/standin/world.h"

/* In place of the threads, where the seed is to choose the order of their steps. */
static struct {
	struct session *session;
	struct writer *writer;
	struct refresher *refresher;
	bool writer_is_busy, refresher_is_busy;
} steps;

static sqlite3 *blocker;

struct threads *__real_threads_start(struct session *session);
void __real_threads_stop(struct threads *threads);

struct threads *__wrap_threads_start(struct session *session)
{
	if (world->has_threads)
		return __real_threads_start(session);
	steps.session = session;
	steps.writer = writer_create(session);
	steps.refresher = refresher_create(session);
	return NULL;
}

void __wrap_threads_stop(struct threads *threads)
{
	if (threads) {
		__real_threads_stop(threads);
		return;
	}
	steps.session->is_stopping = true;
	refresher_destroy(steps.refresher);
	writer_finish(steps.writer);
}

/* A hook that has queued a charge and is yet to tell the cache. It counts as having the job lock.
 */
static struct {
	struct submit_cache *cache;
	struct job_facts facts;
	struct money_change change;
} slow_hook;

void __real_submit_cache_note_end(struct submit_cache *cache, const struct job_facts *facts,
				  struct money_change change);

void finish_slow_hook(void)
{
	if (!slow_hook.cache)
		return;
	__real_submit_cache_note_end(slow_hook.cache, &slow_hook.facts, slow_hook.change);
	slow_hook.cache = NULL;
}

void __wrap_submit_cache_note_end(struct submit_cache *cache, const struct job_facts *facts,
				  struct money_change change)
{
	if (!world->is_slow) {
		__real_submit_cache_note_end(cache, facts, change);
		return;
	}
	finish_slow_hook();
	slow_hook.cache = cache;
	slow_hook.facts = *facts;
	slow_hook.change = change;
}

static void step_writer(void)
{
	if (world->has_threads || steps.writer_is_busy)
		return;
	steps.writer_is_busy = true;
	writer_step(steps.writer);
	steps.writer_is_busy = false;
}

static void step_refresher(void)
{
	if (world->has_threads || steps.refresher_is_busy)
		return;
	steps.refresher_is_busy = true;
	refresher_step(steps.refresher);
	steps.refresher_is_busy = false;
	world->may_purge = charge_queue_gap(steps.session->charges).jobs_are_searched;
}

/* A sync is where the watchdog must notice a slow disk. The other thread could only wait there. */
void let_others_in(bool is_in_ledger)
{
	if (world->has_threads || !world->lets_others_in)
		return;
	if (is_in_ledger && world->disk == DISK_SLOW) {
		health_board_find_stalls(steps.session->health);
		if (!world->stalls_logged)
			fail("a sync of 8 s is not in the log");
	}
	if (!choose(400))
		_exit(LIFE_KILLED);
	if (world->is_slow && !choose(10))
		host_pass((double)choose(120));
	for (int64_t events = choose(5) - 1; events > 0; events--)
		slurm_event();
	if (!is_in_ledger && !choose(8))
		step_writer();
}

static void pass_a_second(void)
{
	host_pass(1);
	if (world->has_threads)
		usleep(2000);
	step_writer();
	step_refresher();
}

static void write_settings(void)
{
	static const char *const orders[] = { "turn", "turn", "wallet" };
	char *path = ctld_settings_path();
	FILE *file = fopen(path, "w");

	fprintf(file, "; %d\n[fairshare]\norder = %s\n[allocation]\nexhausted = %s\n",
		world->steps_left, orders[world->seed % 3], world->refuses ? "refuse" : "hold");
	fclose(file);
	free(path);
	world->configured = time(NULL);
}

static void reconfigure(void)
{
	is_bystander = true;
	write_settings();
	is_bystander = false;
	sledger_open();
}

/* The limits only rise, so a job that was admitted never stops fitting. */
static void raise_limit(enum payer payer)
{
	micro_su amount = (payer == P ? 12 : 5) * MICRO + choose(5 * MICRO);
	struct fault fault;

	is_bystander = true;
	char *path = text_format("%s/sledger.db", world->folder);
	struct settings *settings = settings_parse("", "", &fault);
	struct change change = {
		ledger_open(path, LEDGER_CREATE, &fault),
		{ .settings = settings, .fault = &fault, .exists = true, .is_chosen = true },
		"test",
		.force = true
	};
	struct short_text cap = money_text(world->limits[payer] + amount);

	/* With threads, the controller could use it before we noted it. */
	slurm_lock();
	world->limits[payer] += amount;
	slurm_unlock();
	if (!change.ledger ||
	    !(payer == ANN
		      ? ledger_cap(&change, (struct target){ "a", .user = "ann" }, cap.text, &fault)
		      : ledger_grant(
				&change,
				(struct grant_orders){ &(struct grant_order){ payers[payer].account,
									      .amount = amount },
						       1, NULL },
				&fault)))
		world->limits[payer] -= amount;
	change_release(&change);
	ledger_close(change.ledger);
	settings_destroy(settings);
	free(path);
	is_bystander = false;
}

static void grant(void)
{
	static const enum payer limited[] = { P, A, C, ANN };

	raise_limit(limited[choose(COUNT_OF(limited))]);
}

static void mend_disk(void)
{
	world->disk = DISK_SOUND;
	is_bystander = true;
	sqlite3_close(blocker);
	is_bystander = false;
	blocker = NULL;
}

/* Returns whether it is now locked. */
static bool lock_ledger(void)
{
	is_bystander = true;
	char *path = text_format("%s/sledger.db", world->folder);
	bool is_locked = !sqlite3_open(path, &blocker) &&
			 !sqlite3_exec(blocker, "BEGIN IMMEDIATE", NULL, NULL, NULL);

	free(path);
	is_bystander = false;
	return is_locked;
}

static void break_disk(void)
{
	int64_t kind = choose(4);

	mend_disk();
	world->disk = kind ? (enum disk)kind : DISK_SOUND;
	if ((kind ? kind != DISK_FULL : !lock_ledger()) || world->has_threads || !slurm_end_a_run())
		return;
	for (int64_t until = world->uptime_us + 10000000; world->uptime_us < until;)
		pass_a_second();
	if (!view_has_issue() && !world->is_slow)
		fail("a charge has waited for 10 s, and the view does not say so");
}

static void load_plugins(void)
{
	world->state = CTLD_NOT_READY;
	world->may_purge = world->has_threads;
	if (choose(2) ? !sledger_open() || !sledger_start_ordering(slurm_rewrite)
		      : !sledger_start_ordering(slurm_rewrite) || !sledger_open())
		fail("the plugins did not load");
	world->state = CTLD_IN_CONTROL;
	world->lets_others_in = true;
}

static void unload_plugins(void)
{
	bool jobcomp_is_first = choose(2);

	finish_slow_hook();
	world->lets_others_in = false;
	world->state = CTLD_STOPPING;
	if (jobcomp_is_first)
		sledger_close();
	sledger_stop_ordering();
	sledger_close();
}

static void hand_back_and_take_over(void)
{
	unload_plugins();
	excuse_unknown_runs(false);
	load_plugins();
}

/* It wakes when the backup has had the cluster, with charges that it must not commit. */
static void stall(void)
{
	if (!world->has_backup || world->has_threads || world->host || !steps.session->store->epoch)
		return;
	mend_disk();
	slurm_end_a_run();
	int64_t epoch = steps.session->store->epoch;

	world->lets_others_in = false;
	raise(SIGSTOP);
	is_bystander = true;
	struct ledger *ledger =
		ledger_open(steps.session->store->path, LEDGER_READ, &(struct fault){ 0 });

	ledger_begin(ledger, LEDGER_READ);
	bool is_replaced = ledger_state(ledger).epoch > epoch;

	ledger_end(ledger, &(struct fault){ 0 });
	check_new_charges();
	int64_t last_id = world->checked_id;

	world->state = CTLD_NOT_READY;
	pass_a_second();
	unload_plugins();
	check_new_charges();
	if (is_replaced && world->checked_id != last_id)
		fail("a controller that had been taken over has committed a charge");
	_exit(LIFE_KILLED);
}

/* Never to before a controller first had the ledger, since no run is looked for in that time. */
static void step_clock(void)
{
	world->latest = GREATER(world->latest, time(NULL));
	world->wall_offset_s = world->steps_clock && world->checked_id ? choose(2 * HOUR) : 0;
}

static void fail_an_allocation(void)
{
	if (!world->has_threads)
		world->allocations_left = 1 + (int)choose(300);
}

static void toggle_slurmdbd(void)
{
	world->slurmdbd_is_down = !choose(3);
}

static void pass_a_period(void)
{
	sledger_refresh_all(time(NULL));
}

/* A refresh may stop or free a job, which the next one reads. */
static void refresh_until_still(void)
{
	for (int still = 0, steps_left = 200; still < 3; still++) {
		uint64_t digest = world->digest;

		step_refresher();
		still = world->digest == digest ? still : 0;
		if (!steps_left--)
			fail("priorities go on changing, though nothing else does");
	}
}

/* Without a walk, the view must come to have every job that could start. */
static void check_quiet_refresh(void)
{
	if (world->has_threads || !steps.session->store->was_tried ||
	    steps.session->store->is_fenced)
		return;
	world->lets_others_in = false;
	step_refresher();
	host_pass(1);
	/* On a slow disk, each refresh would take long enough to give the next one more to do. */
	world->frozen_at = time(NULL);
	refresh_until_still();
	world->frozen_at = 0;
	if (find_difference_from_view(false))
		fail("%s after a quiet refresh", find_difference_from_view(false));
	world->lets_others_in = true;
}

static void take_step(void)
{
	static void (*const rare[])(void) = { grant,
					      grant,
					      grant,
					      grant,
					      grant,
					      grant,
					      reconfigure,
					      break_disk,
					      mend_disk,
					      mend_disk,
					      mend_disk,
					      hand_back_and_take_over,
					      stall,
					      step_clock,
					      fail_an_allocation,
					      toggle_slurmdbd,
					      pass_a_period,
					      check_quiet_refresh,
					      check_quiet_refresh,
					      check_quiet_refresh };
	int64_t kind = choose(20);

	host_pass(choose(10) ? 0.05 : (double)choose(120));
	if (kind < 11)
		slurm_event();
	else if (kind < 15)
		step_refresher();
	else if (kind < 17)
		step_writer();
	else if (kind < 18)
		pass_a_second();
	else
		rare[choose(COUNT_OF(rare))]();
	check_new_charges();
}

static void await(const char *(*find_fault)(void))
{
	for (int seconds = world->has_threads ? 30000 : 300; find_fault(); seconds--) {
		if (!seconds)
			fail("at rest, %s", find_fault());
		slurm_end_overdue_runs(time(NULL));
		pass_a_second();
	}
}

static const char *find_any_difference(void)
{
	return find_difference_from_view(true);
}

static const char *find_open_gap(void)
{
	return charge_queue_gap(steps.session->charges).from
		       ? "the search for lost runs has not ended"
		       : NULL;
}

/* A reconfigure reads, prices and ranks every job afresh. No run reaches its limit meanwhile. */
static void check_full_scan_agrees(void)
{
	static uint32_t priorities[RECORDS_MAX];

	host_pass((double)GREATER(world->latest - time(NULL), 0));
	await(find_open_gap);
	slurm_end_overdue_runs(time(NULL) + 5 * MINUTE);
	for (int ticks = 0; ticks < 3; ticks++) {
		world->frozen_at = 0;
		host_pass(MINUTE + 1);
		world->frozen_at = time(NULL);
		step_writer();
		refresh_until_still();
	}
	EACH_RECORD (record)
		priorities[record->facts.id] = record->facts.priority;
	world->steps_left--;
	reconfigure();
	refresh_until_still();
	EACH_RECORD (record)
		if (record->facts.phase == PHASE_PENDING &&
		    labs((long)record->facts.priority - priorities[record->facts.id]) >
			    WEIGHT / 10000)
			fail("job %u had the priority %u, and has %u after a full scan",
			     record->facts.id, priorities[record->facts.id],
			     record->facts.priority);
}

static void come_to_rest(void)
{
	world->slurmdbd_is_down = false;
	world->lets_others_in = false;
	if (!world->has_threads)
		world->allocations_left = 0;
	mend_disk();
	await(find_uncharged_run);
	await(find_any_difference);
	await(find_needless_wait);
	if (!world->has_threads)
		check_full_scan_agrees();
}

void live(void)
{
	bool is_first = !world->configured;

	world->lets_others_in = false;
	world->frozen_at = 0; /* the last one may have been killed while the clock stood */
	ctld_log(LOG_AS_INFO, "a controller starts on host %d", world->host);
	slurm_forget_unsaved();
	write_settings();
	for (enum payer payer = 0; is_first && payer < PAYERS; payer++)
		if (payer == P || payer == A || payer == C || payer == ANN)
			raise_limit(payer);
	load_plugins();
	for (int most = world->host ? 60 : INT32_MAX; world->steps_left > 0 && most--;
	     world->steps_left--)
		take_step();
	if (!world->host)
		come_to_rest();
	unload_plugins();
	exit(world->host ? LIFE_KILLED : LIFE_ENDED);
}
