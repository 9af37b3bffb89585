/*
 * The books always count every run that has ended: it is in the ledger's snapshot, or in the charge
 * queue as it stood at that moment, or has been taken in as news since, and never in two of those.
 * For example, a run of 10 ends while a grant of 100 is being loaded. Its charge is not in the
 * snapshot, so it comes as news at the next refresh, and 90 is left.
 */
#include "plugins/controller/ledger_sync.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/ledger/catalog.h"
#include "common/ledger/control.h"
#include "common/ledger/load.h"
#include "common/ledger/sharing.h"
#include "plugins/controller/run_recall.h"

/* Of the CPU, at most, for other clusters' use. Old knowledge of that is safe. */
static const double PEER_SHARE = 0.05;

enum { CHECKPOINT_EVERY_S = 60, LONGEST_SEARCH_S = 3600, SLURM_SAVES_WITHIN_S = 60 };

/* The most that has to be done before the books are up to date. Each takes in the ones before. */
enum due {
	DUE_NOTHING,
	DUE_BALANCES,	/* only other clusters have news */
	DUE_EVERYTHING, /* the wallets too */
	DUE_NEW_TREE,	/* the tree lacks accounts of other clusters, or the prices have changed */
};

struct ledger_sync {
	struct session *session;
	struct ledger *ledger;
	struct books books;
	enum due due;
	struct calendar calendar;
	micro_su cluster_rate;
	double retry_at, next_look;
	double booted_at; /* by the wall clock, so it moves only when that is stepped */

	/* From the start. */
	time_t started_at;
	struct view last_view; /* the last controller's, until the first rebase */
	time_t recalled_at;    /* its time, until the runs since then have been added */
	time_t judged_until;   /* by the last controller */
	time_t unseen_from;
	bool has_lost_runs; /* the search for them has ended, and they have been loaded */

	/* Other clusters. */
	struct tree *peer_accounts; /* or NULL */
	int64_t peer_revision, accounts_revision;
	double next_peer_load;

	/* For what we write. */
	struct bookmark bookmark;
	int64_t epoch; /* our own, when the wallets were loaded */
	time_t checkpoint_at;
	bool has_unsaved_step; /* the checkpoint is by the clock as it was before */
	time_t judged_at; /* a refresh that judged every run, and that the ledger is yet to be told
			     of */
	bool catalog_is_due;
};

static void fall_due(struct ledger_sync *sync, enum due due)
{
	sync->due = GREATER(sync->due, due);
}

static bool was_loaded(const struct ledger_sync *sync)
{
	return sync->books.state != BOOKS_UNKNOWN && sync->books.state != BOOKS_RECALLED;
}

static bool begin(struct ledger_sync *sync)
{
	struct fault fault;

	if (sync->session->store->is_fenced || clock_seconds() < sync->retry_at)
		return false;
	if (store_keep_open(sync->session->store, &sync->ledger, LEDGER_WRITE, &fault))
		return true;
	health_board_report(sync->session->health, ISSUE_LEDGER_LOAD, &fault);
	sync->retry_at = clock_seconds() + 1;
	return false;
}

static bool end(struct ledger_sync *sync)
{
	struct fault fault;
	bool done = ledger_end(sync->ledger, &fault);

	if (!done && ledger_condition(sync->ledger) != LEDGER_LOCKED) {
		health_board_report(sync->session->health, ISSUE_LEDGER_LOAD, &fault);
		sync->retry_at = clock_seconds() + 1;
	}
	return done;
}

/* Its balances and lags are of no use where another host may have had the cluster since. */
static void read_last_view(const struct store *store, struct view *view)
{
	bool is_latest = !store->is_shared_between_hosts;

	view_read(store->segment_path, geteuid(), (struct view_parts){ .wallets = is_latest },
		  view);
	view->header.knows_balances &= is_latest;
}

struct ledger_sync *ledger_sync_create(struct session *session)
{
	struct ledger_sync *sync = NEW(struct ledger_sync, 1);
	bool has_own_limits;

	sync->session = session;
	sync->due = DUE_EVERYTHING;
	sync->started_at = time(NULL);
	read_last_view(session->store, &sync->last_view);
	sync->unseen_from = SEARCH_LATER;
	if (begin(sync)) {
		struct ledger *ledger = sync->ledger;

		ledger_begin(ledger, LEDGER_READ);
		sync->books.tree = catalog_load_tree(ledger);
		sync->calendar = *ledger_calendar(ledger);
		time_t first_served = ledger_state(ledger).first_served;

		has_own_limits = ledger_may_stop_jobs(ledger);
		sync->judged_until = ledger_runs_judged_until(ledger);
		if (end(sync))
			sync->unseen_from = first_served;
	} else {
		has_own_limits = ledger_file_is_old(session->store->path);
		sync->books.tree = tree_create();
		calendar_from_local_zone(&sync->calendar);
	}
	tree_finish(sync->books.tree);
	sync->last_view.header.stops_jobs |= has_own_limits;
	/* A controller that never knew the balances may not have searched either. */
	if (!sync->unseen_from ||
	    (sync->unseen_from == SEARCH_LATER && sync->last_view.header.knows_balances))
		sync->unseen_from = sync->last_view.header.at;
	if (!sync->judged_until && sync->last_view.header.at)
		sync->judged_until = sync->last_view.header.at - SLURM_SAVES_WITHIN_S;
	if (!sync->judged_until || sync->judged_until > sync->started_at)
		sync->judged_until = sync->started_at;
	return sync;
}

time_t ledger_sync_unseen_from(const struct ledger_sync *sync)
{
	return sync->unseen_from;
}

time_t ledger_sync_judged_until(const struct ledger_sync *sync)
{
	return sync->judged_until;
}

const struct books *ledger_sync_books(const struct ledger_sync *sync)
{
	return &sync->books;
}

bool ledger_sync_needs_rebase(const struct ledger_sync *sync)
{
	return sync->due == DUE_NEW_TREE;
}

bool ledger_sync_follow_clock(struct ledger_sync *sync)
{
	double booted_at = clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME);
	time_t step = (time_t)llround(booted_at - sync->booted_at);

	sync->booted_at = booted_at;
	if (!sync->books.wallet_set || llabs(step) <= MINUTE)
		return false;
	ctld_log(LOG_AS_INFO, "the clock has stepped by %ld s; wallets stay as they were",
		 (long)step);
	wallet_set_shift(sync->books.wallet_set, step);
	sync->checkpoint_at = 0;
	sync->has_unsaved_step = true;
	return true;
}

/* Where the two agree, time() is what Slurm reads. */
time_t ledger_sync_now(const struct ledger_sync *sync)
{
	time_t now = time(NULL);
	time_t unstepped = (time_t)(sync->booted_at + clock_read(CLOCK_BOOTTIME));

	return llabs(now - unstepped) > MINUTE ? unstepped : now;
}

static void book_charge(struct allocations *booked, const struct entry *charge)
{
	balances_add_charge(booked, booked->balances, charge);
	leases_add_charge(booked, charge);
}

static void add_as_retired(struct tree *tree, const struct tree *old)
{
	VEC_EACH (each, old->associations)
		if (!*each->user)
			tree_add(tree, (struct association){ .account = each->account,
							     .parent_account = each->parent_account,
							     .retired = true });
}

struct tree *ledger_sync_rebase(struct ledger_sync *sync, struct tree *tree,
				const struct policy *policy, micro_su cluster_rate, time_t now)
{
	if (sync->peer_accounts)
		add_as_retired(tree, sync->peer_accounts);
	add_as_retired(tree, sync->books.tree);
	tree_finish(tree);
	struct books old = sync->books;

	sync->books = books_blank(tree, policy, &sync->calendar, now);
	if (old.wallet_set) {
		books_carry_over(&sync->books, &old, cluster_rate, now);
	} else {
		books_recall(&sync->books, &sync->last_view, cluster_rate, now);
		sync->recalled_at = sync->last_view.header.at;
		view_free(&sync->last_view);
	}
	wallet_set_destroy(old.wallet_set);
	allocations_destroy(old.booked);
	sync->cluster_rate = cluster_rate;
	sync->due = DUE_EVERYTHING;
	sync->catalog_is_due = true;
	return old.tree;
}

static bool lacks_no_run(const struct ledger_sync *sync)
{
	struct charge_gap gap = charge_queue_gap(sync->session->charges);

	return gap.jobs_are_searched && !gap.from;
}

static void load_peer_accounts(struct ledger_sync *sync, int64_t revision)
{
	tree_destroy(sync->peer_accounts);
	sync->peer_accounts = tree_create();
	sharing_add_peer_accounts(sync->ledger, sync->peer_accounts);
	if (ledger_condition(sync->ledger) == LEDGER_SOUND)
		sync->accounts_revision = revision;
	VEC_EACH (account, sync->peer_accounts->associations) {
		uint32_t ours = tree_find(sync->books.tree, account->account, "", "");

		if (ours == NOWHERE || (tree_at(sync->books.tree, ours)->retired &&
					strcmp(tree_at(sync->books.tree, ours)->parent_account,
					       account->parent_account) != 0))
			fall_due(sync, DUE_NEW_TREE);
	}
}

/* A ledger on a shared disk can be changed from another host, which nothing announces. */
bool ledger_sync_is_behind(struct ledger_sync *sync, time_t now)
{
	if (!sync->books.wallet_set || (!wakeup_has_ledger_news(sync->session->refresher) &&
					clock_seconds() < sync->next_look))
		return false;
	sync->next_look = clock_seconds() + (sync->has_lost_runs ? 1 : 0);
	if (!begin(sync))
		return false;
	ledger_begin(sync->ledger, LEDGER_READ);
	struct ledger_state state = ledger_state(sync->ledger);

	if (state.accounts_revision != sync->accounts_revision)
		load_peer_accounts(sync, state.accounts_revision);
	if (state.peer_revision != sync->peer_revision && clock_seconds() >= sync->next_peer_load)
		fall_due(sync, DUE_BALANCES);
	if ((!sync->has_lost_runs && lacks_no_run(sync)) ||
	    state.revision != sync->books.revision || sync->epoch != sync->session->store->epoch ||
	    calendar_day(&sync->calendar, now) != sync->books.booked->days.today)
		fall_due(sync, DUE_EVERYTHING);
	bool is_behind = end(sync) && sync->due != DUE_NOTHING;

	/* A connection that was opened read-only keeps the writer's next one so too. */
	if (!sync->session->store->epoch) {
		ledger_close(sync->ledger);
		sync->ledger = NULL;
	}
	return is_behind;
}

/*
 * A checkpoint claims that all use before its time is counted, so it waits for the search for lost
 * runs. If slurmdbd stays away for long, the wallets do without the few runs that only it knows.
 */
static bool may_checkpoint(const struct ledger_sync *sync, time_t now)
{
	return was_loaded(sync) && sync->epoch && sync->epoch == sync->session->store->epoch &&
	       (sync->has_lost_runs || now - sync->started_at > LONGEST_SEARCH_S);
}

static void note_checkpoint(struct ledger_sync *sync, time_t now)
{
	sync->checkpoint_at = now;
	sync->has_unsaved_step = false;
}

static void settle_wallets(struct ledger_sync *sync, const struct job_table *table,
			   const entry_vec *ended, time_t now)
{
	VEC_EACH (charge, *ended)
		wallet_set_settle(sync->books.wallet_set, charge, now);
	wallet_set_follow(sync->books.wallet_set, &table->jobs, now);
	wallet_set_apply(sync->books.wallet_set);
}

static void settle_balances(struct ledger_sync *sync, struct job_table *table,
			    const entry_vec *ended)
{
	VEC_EACH (charge, *ended) {
		job_table_strike(table, charge);
		book_charge(sync->books.booked, charge);
	}
}

static struct allocations *load_balances(struct ledger_sync *sync, const struct job_table *table,
					 const entry_vec *unsaved, time_t now)
{
	const struct policy *policy = &sync->books.wallet_set->policy;
	struct allocations *booked = ledger_load_allocations(
		sync->ledger, sync->books.tree, (struct ledger_part){ .top = ROOT }, policy,
		allocations_days(policy, ledger_calendar(sync->ledger), now));

	VEC_EACH (charge, *unsaved) {
		allocations_add_charge(booked, charge);
		leases_add_charge(booked, charge);
	}
	allocations_add_running(booked, &table->jobs, now, false);
	allocations_finish(booked);
	return booked;
}

static void take_wallets(struct ledger_sync *sync, struct wallet_set *wallet_set,
			 struct ledger_state state, time_t now)
{
	lags_advance(&sync->books.wallet_set->lags, now);
	wallet_set_take_lags(wallet_set, sync->books.wallet_set);
	wallet_set_destroy(sync->books.wallet_set);
	sync->books.wallet_set = wallet_set;
	sync->epoch = sync->session->store->epoch;
	sync->books.revision = state.revision;
	sync->books.ledger_id = state.id;
	sync->books.stored_epoch = state.epoch;
	sync->checkpoint_at = 0;
}

/* What a start reads, if the ledger was locked or unreadable then. The next refresh must then look
 * at every job before the books are loaded. */
static void recall_start(struct ledger_sync *sync, time_t first_served)
{
	if (price_store_recall(sync->session->prices, sync->ledger)) {
		fall_due(sync, DUE_NEW_TREE);
		session_read_settings(sync->session, &(struct fault){ 0 });
	}
	if (sync->unseen_from == SEARCH_LATER && ledger_condition(sync->ledger) == LEDGER_SOUND) {
		sync->unseen_from = first_served;
		fall_due(sync, DUE_NEW_TREE);
	}
}

static bool awaits_exchange(struct ledger_sync *sync)
{
	const struct settings *settings =
		prices_latest(price_store_borrow(sync->session->prices))->settings;
	bool is_to_share = settings->shared_options;

	price_store_give_back(sync->session->prices);
	return is_to_share && sharing_awaits_first_exchange(sync->ledger);
}

static void reload(struct ledger_sync *sync, struct job_table *table, time_t now)
{
	struct ledger *ledger = sync->ledger;
	bool is_complete = lacks_no_run(sync);
	bool keeps_wallets = false;
	double start = clock_seconds();
	struct bookmark bookmark;
	entry_vec ended;

	/* The wallets can be replayed from an older checkpoint, so a locked ledger stops no read.
	 */
	if (sync->due >= DUE_EVERYTHING && may_checkpoint(sync, now)) {
		store_begin_write(sync->session->store, ledger);
		ledger_save_wallets(ledger, sync->books.wallet_set, sync->bookmark, now);
		if (end(sync))
			note_checkpoint(sync, now);
		/* A replay would count the step as time that has passed. */
		keeps_wallets = sync->has_unsaved_step;
	}
	entry_vec unsaved = charge_queue_snapshot(sync->session->charges, ledger, &ended);
	struct ledger_state state = ledger_state(ledger);

	settle_balances(sync, table, &ended);
	if (!was_loaded(sync)) {
		recall_start(sync, state.first_served);
		runs_recall(ledger, table, &unsaved);
	}
	if (state.accounts_revision != sync->accounts_revision)
		load_peer_accounts(sync, state.accounts_revision);
	enum books_state reached = awaits_exchange(sync) ? BOOKS_AWAIT_EXCHANGE : BOOKS_LOADED;
	struct allocations *booked = load_balances(sync, table, &unsaved, now);
	struct live_use live = { .unsaved = &unsaved,
				 .jobs = &table->jobs,
				 .now = ledger_sync_now(sync) };
	struct wallet_set *wallet_set = NULL;

	if (sync->due == DUE_EVERYTHING && !keeps_wallets)
		wallet_set =
			ledger_load_wallets(ledger, booked, sync->cluster_rate, live, &bookmark);
	/* Another cluster's lease in an account that the tree lacks would not count toward its
	 * parent. */
	bool is_loaded =
		end(sync) && sync->due != DUE_NEW_TREE && sync->unseen_from != SEARCH_LATER;

	allocations_destroy(is_loaded ? sync->books.booked : booked);
	if (is_loaded) {
		sync->books.booked = booked;
		sync->calendar = booked->calendar;
		sync->peer_revision = state.peer_revision;
		sync->next_peer_load = start + (clock_seconds() - start) / PEER_SHARE;
	}
	if (is_loaded && wallet_set) {
		take_wallets(sync, wallet_set, state, now);
		sync->bookmark = bookmark;
		sync->books.state = reached;
		sync->has_lost_runs |= is_complete;
	} else {
		wallet_set_destroy(wallet_set);
		settle_wallets(sync, table, &ended, now);
	}
	if ((is_loaded && !keeps_wallets) || sync->due == DUE_BALANCES)
		sync->due = DUE_NOTHING;
	entries_release(&ended);
	entries_release(&unsaved);
}

/* The first sync has queued every run that ended after that view, some of them a second time. */
static void add_runs_since_view(struct ledger_sync *sync, entry_vec *ended)
{
	entry_vec unsaved = charge_queue_copy(sync->session->charges);
	struct id_index start_of_job = { 0 };

	VEC_EACH (charge, *ended)
		id_index_set(&start_of_job, (uint32_t)charge->job_id, (uint32_t)charge->started);
	VEC_EACH (charge, unsaved) {
		if (charge->ended < sync->recalled_at ||
		    id_index_find(&start_of_job, (uint32_t)charge->job_id) ==
			    (uint32_t)charge->started) {
			entry_release(charge);
			continue;
		}
		id_index_set(&start_of_job, (uint32_t)charge->job_id, (uint32_t)charge->started);
		VEC_PUSH(*ended, *charge);
	}
	id_index_free(&start_of_job);
	free(unsaved.items);
	sync->recalled_at = 0;
}

void ledger_sync_update(struct ledger_sync *sync, struct job_table *table, bool is_rebased,
			time_t now)
{
	entry_vec ended = charge_queue_take_news(sync->session->charges);

	if (sync->recalled_at)
		add_runs_since_view(sync, &ended);
	settle_balances(sync, table, &ended);
	/* The old wallets paid for those as they ran. */
	if (is_rebased) {
		entries_release(&ended);
		wallet_set_adopt(sync->books.wallet_set, &table->jobs,
				 sync->books.wallet_set->wallets[ROOT].at);
	}
	settle_wallets(sync, table, &ended, now);
	entries_release(&ended);
	if (sync->due != DUE_NOTHING && begin(sync))
		reload(sync, table, now);
}

/* Returns how many price lists were new. */
static size_t save_catalog(struct ledger_sync *sync)
{
	catalog_save_tree(sync->ledger, sync->books.tree);
	return price_store_save(sync->session->prices, sync->ledger);
}

/* A cut is lost in a crash until Slurm has saved it, so the ledger is told of a refresh only later.
 */
static void save_judged_until(struct ledger_sync *sync, time_t now)
{
	if (!books_are_known(&sync->books) || llabs(now - sync->judged_at) < SLURM_SAVES_WITHIN_S)
		return;
	/* A run may have begun in the second before, and after the jobs were read. */
	if (sync->judged_at)
		ledger_note_runs_judged(sync->ledger, LESSER(sync->judged_at, now) - 1);
	sync->judged_at = now;
}

void ledger_sync_save(struct ledger_sync *sync, time_t now)
{
	bool checkpoint =
		may_checkpoint(sync, now) && llabs(now - sync->checkpoint_at) >= CHECKPOINT_EVERY_S;

	if (!(checkpoint || sync->catalog_is_due) || !was_loaded(sync) ||
	    !sync->session->store->epoch || !begin(sync))
		return;
	store_begin_write(sync->session->store, sync->ledger);
	if (checkpoint) {
		ledger_save_wallets(sync->ledger, sync->books.wallet_set, sync->bookmark, now);
		save_judged_until(sync, now);
	}
	size_t price_lists = sync->catalog_is_due ? save_catalog(sync) : 0;

	if (!end(sync))
		return;
	health_board_report(sync->session->health, ISSUE_LEDGER_LOAD, NULL);
	price_store_note_saved(sync->session->prices, price_lists);
	sync->catalog_is_due = false;
	if (checkpoint)
		note_checkpoint(sync, now);
}

void ledger_sync_destroy(struct ledger_sync *sync)
{
	if (!sync)
		return;
	ledger_close(sync->ledger);
	tree_destroy(sync->peer_accounts);
	wallet_set_destroy(sync->books.wallet_set);
	allocations_destroy(sync->books.booked);
	view_free(&sync->last_view);
	tree_destroy(sync->books.tree);
	free(sync);
}
