#include "plugins/controller/ledger_sync.h"

#include <string.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/ledger/catalog.h"
#include "common/ledger/control.h"
#include "common/ledger/journal.h"
#include "common/ledger/sharing.h"

/* Of the CPU, at most, for other clusters' use. Old knowledge of that is safe. */
static const double PEER_SHARE = 0.05;

enum { CHECKPOINT_EVERY_S = 60, LONGEST_SEARCH_S = 3600 };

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

time_t ledger_sync_start(struct ledger_sync *sync, struct session *session)
{
	time_t first_served = 0;

	*sync = (struct ledger_sync){ .session = session,
				      .is_stale = true,
				      .started_at = time(NULL) };
	if (begin(sync)) {
		struct ledger *ledger = sync->ledger;

		ledger_begin(ledger, LEDGER_READ);
		sync->tree = catalog_load_tree(ledger);
		sync->calendar = *ledger_calendar(ledger);
		first_served = ledger_state(ledger).first_served;
		sync->has_own_limits = ledger_may_stop_jobs(ledger);
		end(sync);
	} else {
		sync->has_own_limits = ledger_file_is_old(session->store->path);
		sync->tree = tree_create();
		calendar_from_local_zone(&sync->calendar);
	}
	tree_finish(sync->tree);
	view_read(session->store->segment_path, geteuid(), false, &sync->last_view);
	return first_served ? first_served : sync->last_view.header.at;
}

static void book_charge(struct allocations *booked, const struct entry *charge)
{
	balances_add_charge(booked, booked->balances, charge);
	leases_add_charge(booked, charge);
}

static void take_balance(struct allocations *booked, uint32_t position, const char *unit,
			 const struct balance *known)
{
	size_t same = unit_find(&booked->policy.units, unit);
	struct balance *balance =
		same == UNITS_MAX ? NULL : &booked->balances[allocation_at(booked, same, position)];

	if (balance) {
		*balance = *known;
		balance->paid = balance->waiting = 0;
	}
}

/* Until the ledger can be read, the balances that the last controller published stand in. */
static void recall_balances(struct ledger_sync *sync, struct allocations *booked, time_t now)
{
	const struct view *view = &sync->last_view;
	const struct view_header *last = &view->header;

	sync->knows_balances = last->knows_balances && !last->is_shared;
	sync->ledger_id = last->ledger_id;
	sync->stored_epoch = last->epoch;
	booked->stops_jobs |= last->stops_jobs || sync->has_own_limits;
	for (size_t i = 0; i < last->units.count * view->wallets.count; i++)
		sync->knows_balances &= now < view->balances[i].until;
	for (size_t i = 0; i < last->units.count * view->wallets.count && sync->knows_balances;
	     i++) {
		uint32_t position = id_index_find(&booked->tree->ids,
						  view->wallets.items[i % view->wallets.count].id);

		if (position != NOWHERE)
			take_balance(booked, position, last->units.at[i / view->wallets.count].name,
				     &view->balances[i]);
	}
	sync->recalled_at = last->at;
}

/* They outlast a restart but not a reboot, which matters little since they fade so fast. */
static void recall_lags(struct ledger_sync *sync, struct wallet_set *wallet_set, time_t now)
{
	wallet_set->lags.epoch = wallet_set->lags.at = LESSER(sync->last_view.header.at, now);
	VEC_EACH (row, sync->last_view.wallets) {
		uint32_t position = id_index_find(&wallet_set->tree->ids, row->id);

		if (position != NOWHERE)
			lags_set(&wallet_set->lags, position, row->lag);
	}
	lags_advance(&wallet_set->lags, now);
	view_free(&sync->last_view);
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
	add_as_retired(tree, sync->tree);
	tree_finish(tree);
	sync->needs_rebase = false;
	struct tree *old_tree = sync->tree;
	struct wallet_set *old = sync->wallet_set;
	struct wallet_set *wallet_set = wallet_set_create(tree, policy, now);
	struct allocations *booked = allocations_create(
		tree, policy, &sync->calendar, allocations_days(policy, &sync->calendar, now));

	allocations_finish(booked);
	booked->stops_jobs |= old && sync->booked->stops_jobs;
	for (uint32_t i = 0; old && i < tree_size(old_tree); i++) {
		const struct association *each = tree_at(old_tree, i);
		uint32_t same = tree_find(tree, each->account, each->user, each->partition);

		if (same == NOWHERE)
			continue;
		for (size_t unit = 0; unit < old->policy.units.count; unit++)
			take_balance(booked, same, old->policy.units.at[unit].name,
				     &sync->booked->balances[allocation_at(sync->booked, unit, i)]);
		booked->recovery[same] = sync->booked->recovery[i];
		wallet_set->fixed_recovery[same] = old->fixed_recovery[i];
		wallet_set->wallets[same].settled =
			wallet_settled(&old->wallets[i], &old->policy, now) - old->wallets[i].cap;
	}
	/* Leases are not carried over, so nothing new is admitted until they have been loaded
	 * again. */
	sync->knows_balances &= !old || !sync->booked->leases;
	if (!old)
		recall_balances(sync, booked, now);
	wallet_set_share_out(wallet_set, cluster_rate, booked->recovery, now);
	if (old)
		wallet_set_take_lags(wallet_set, old);
	else
		recall_lags(sync, wallet_set, now);
	wallet_set_destroy(old);
	allocations_destroy(sync->booked);
	sync->tree = tree;
	sync->wallet_set = wallet_set;
	sync->booked = booked;
	sync->cluster_rate = cluster_rate;
	sync->is_stale = sync->catalog_is_due = true;
	return old_tree;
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
		uint32_t ours = tree_find(sync->tree, account->account, "", "");

		sync->needs_rebase |=
			ours == NOWHERE || (tree_at(sync->tree, ours)->retired &&
					    strcmp(tree_at(sync->tree, ours)->parent_account,
						   account->parent_account) != 0);
	}
}

bool ledger_sync_is_behind(struct ledger_sync *sync, time_t now)
{
	if (!begin(sync))
		return false;
	ledger_begin(sync->ledger, LEDGER_READ);
	struct ledger_state state = ledger_state(sync->ledger);

	if (state.accounts_revision != sync->accounts_revision)
		load_peer_accounts(sync, state.accounts_revision);
	sync->peers_have_news = state.peer_revision != sync->peer_revision &&
				clock_seconds() >= sync->next_peer_load;
	sync->is_stale |= !sync->is_complete && lacks_no_run(sync);
	sync->is_stale |= state.revision != sync->revision ||
			  sync->epoch != sync->session->store->epoch ||
			  calendar_day(&sync->calendar, now) != sync->booked->days.today;
	bool is_behind = end(sync) && (sync->is_stale || sync->peers_have_news);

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
	return sync->is_loaded && sync->epoch && sync->epoch == sync->session->store->epoch &&
	       (sync->is_complete || now - sync->started_at > LONGEST_SEARCH_S);
}

/* A crash can leave Slurm believing that a job still runs, or make us forget a resize. */
static void recall_run(struct ledger_sync *sync, struct job_table *table, struct job *job)
{
	struct entry run = { .job_id = job->id,
			     .array_id = job->array_id,
			     .array_task = job->array_task,
			     .started = job->started,
			     .ended = time(NULL) + 1,
			     .names = NO_NAMES };
	bool is_charged = journal_skip_resizes(sync->ledger, &run, 0);
	time_t job_started = run_table_job_started(sync->session->runs, job->id);
	int64_t ran_s =
		run.started == job_started
			? 0
			: journal_seconds_between(sync->ledger, job->id, job_started, run.started);

	run_table_correct(sync->session->runs, job->started,
			  (struct run_state){ job->id, .run_started = run.started,
					      .ran_before_s = ran_s, .is_charged = is_charged });
	if (is_charged || run.started != job->started) {
		job->phase = PHASE_GONE;
		job_table_name(table, (uint32_t)(job - table->jobs.items));
	}
}

static void recall_runs(struct ledger_sync *sync, struct job_table *table, const entry_vec *unsaved)
{
	VEC_EACH (charge, *unsaved)
		job_table_strike(table, charge);
	VEC_EACH (job, table->jobs)
		if (job_is_under_way(job))
			recall_run(sync, table, job);
}

static void settle_wallets(struct ledger_sync *sync, const struct job_table *table,
			   const entry_vec *ended, time_t now)
{
	VEC_EACH (charge, *ended)
		wallet_set_settle(sync->wallet_set, charge);
	wallet_set_follow(sync->wallet_set, &table->jobs, now);
	wallet_set_apply(sync->wallet_set);
}

static void settle_balances(struct ledger_sync *sync, struct job_table *table,
			    const entry_vec *ended)
{
	VEC_EACH (charge, *ended) {
		job_table_strike(table, charge);
		book_charge(sync->booked, charge);
	}
}

static struct allocations *load_balances(struct ledger_sync *sync, const struct job_table *table,
					 const entry_vec *unsaved, time_t now)
{
	const struct policy *policy = &sync->wallet_set->policy;
	struct allocations *booked = ledger_load_allocations(
		sync->ledger, sync->tree, (struct ledger_part){ ROOT, false, NULL }, policy,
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
	lags_advance(&sync->wallet_set->lags, now);
	wallet_set_take_lags(wallet_set, sync->wallet_set);
	wallet_set_destroy(sync->wallet_set);
	sync->wallet_set = wallet_set;
	sync->epoch = sync->session->store->epoch;
	sync->revision = state.revision;
	sync->ledger_id = state.id;
	sync->stored_epoch = state.epoch;
	sync->is_loaded = true;
	sync->knows_balances = !sync->awaits_exchange;
	sync->is_stale = false;
	sync->checkpoint_at = 0;
}

/* What a start reads, if the ledger was locked or unreadable then. The new prices make the next
 * refresh look at every job. */
static void recall_start(struct ledger_sync *sync)
{
	if (!price_store_recall(sync->session->prices, sync->ledger))
		return;
	sync->needs_rebase = true;
	session_read_settings(sync->session, &(struct fault){ 0 });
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
	double start = clock_seconds();
	struct bookmark bookmark;
	entry_vec ended;

	/* The wallets can be replayed from an older checkpoint, so a locked ledger stops no read.
	 */
	if (sync->is_stale && may_checkpoint(sync, now)) {
		store_begin_write(sync->session->store, ledger);
		ledger_save_wallets(ledger, sync->wallet_set, sync->bookmark, now);
		end(sync);
	}
	entry_vec unsaved = charge_queue_snapshot(sync->session->charges, ledger, &ended);
	struct ledger_state state = ledger_state(ledger);

	settle_balances(sync, table, &ended);
	if (!sync->is_loaded) {
		recall_start(sync);
		recall_runs(sync, table, &unsaved);
	}
	if (state.accounts_revision != sync->accounts_revision)
		load_peer_accounts(sync, state.accounts_revision);
	sync->awaits_exchange = awaits_exchange(sync);
	struct allocations *booked = load_balances(sync, table, &unsaved, now);
	struct wallet_set *wallet_set =
		!sync->is_stale ? NULL
				: ledger_load_wallets(
					  ledger, booked, sync->cluster_rate,
					  (struct live_use){ &unsaved, &table->jobs, time(NULL) },
					  &bookmark);
	/* Another cluster's lease in an account that the tree lacks would not count toward its
	 * parent. */
	bool is_loaded = end(sync) && !sync->needs_rebase;

	allocations_destroy(is_loaded ? sync->booked : booked);
	if (is_loaded) {
		sync->booked = booked;
		sync->calendar = booked->calendar;
		sync->peer_revision = state.peer_revision;
		sync->next_peer_load = start + (clock_seconds() - start) / PEER_SHARE;
	}
	if (is_loaded && wallet_set) {
		take_wallets(sync, wallet_set, state, now);
		sync->bookmark = bookmark;
		sync->is_complete |= is_complete;
	} else {
		wallet_set_destroy(wallet_set);
		settle_wallets(sync, table, &ended, now);
	}
	sync->peers_have_news = false;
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
		wallet_set_adopt(sync->wallet_set, &table->jobs,
				 sync->wallet_set->wallets[ROOT].at);
	}
	settle_wallets(sync, table, &ended, now);
	entries_release(&ended);
	if ((sync->is_stale || sync->peers_have_news) && begin(sync))
		reload(sync, table, now);
}

/* Returns how many price lists were new. */
static size_t save_catalog(struct ledger_sync *sync)
{
	catalog_save_tree(sync->ledger, sync->tree);
	return price_store_save(sync->session->prices, sync->ledger);
}

void ledger_sync_save(struct ledger_sync *sync, time_t now)
{
	bool checkpoint =
		may_checkpoint(sync, now) && llabs(now - sync->checkpoint_at) >= CHECKPOINT_EVERY_S;

	if (!(checkpoint || sync->catalog_is_due) || !sync->is_loaded ||
	    !sync->session->store->epoch || !begin(sync))
		return;
	store_begin_write(sync->session->store, sync->ledger);
	if (checkpoint)
		ledger_save_wallets(sync->ledger, sync->wallet_set, sync->bookmark, now);
	size_t price_lists = sync->catalog_is_due ? save_catalog(sync) : 0;

	if (!end(sync))
		return;
	health_board_report(sync->session->health, ISSUE_LEDGER_LOAD, NULL);
	price_store_note_saved(sync->session->prices, price_lists);
	sync->catalog_is_due = false;
	if (checkpoint)
		sync->checkpoint_at = now;
}

void ledger_sync_free(struct ledger_sync *sync)
{
	ledger_close(sync->ledger);
	tree_destroy(sync->peer_accounts);
	wallet_set_destroy(sync->wallet_set);
	allocations_destroy(sync->booked);
	view_free(&sync->last_view);
	tree_destroy(sync->tree);
}
