#include "plugins/controller/keeper.h"

#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/ledger/catalog.h"
#include "common/ledger/control.h"
#include "common/ledger/journal.h"

enum { CHECKPOINT_EVERY_S = 60, LONGEST_RECOVERY_S = 3600 };

static bool begin(struct keeper *keeper)
{
	struct fault fault;

	if (keeper->session->fenced || clock_seconds() < keeper->retry_at)
		return false;
	if (session_keep_open(keeper->session, &keeper->ledger, LEDGER_WRITE, &fault))
		return true;
	session_report(keeper->session, ISSUE_LEDGER_LOAD, &fault);
	keeper->retry_at = clock_seconds() + 1;
	return false;
}

static bool end(struct keeper *keeper)
{
	struct fault fault;
	bool done = ledger_end(keeper->ledger, &fault);

	if (!done && ledger_condition(keeper->ledger) != LEDGER_LOCKED) {
		session_report(keeper->session, ISSUE_LEDGER_LOAD, &fault);
		keeper->retry_at = clock_seconds() + 1;
	}
	return done;
}

time_t keeper_start(struct keeper *keeper, struct session *session, struct roster *roster)
{
	time_t whole_until = 0;

	*keeper = (struct keeper){ .session = session, .stale = true, .started_at = time(NULL) };
	if (begin(keeper)) {
		struct ledger *ledger = keeper->ledger;

		ledger_begin(ledger, LEDGER_READ);
		keeper->tree = catalog_load_tree(ledger);
		keeper->calendar = *ledger_calendar(ledger);
		whole_until = ledger_state(ledger).whole_until;
		ledger_load_holds(ledger, &roster->holds);
		keeper->saved_holds = roster->holds.count;
		end(keeper);
	} else {
		keeper->tree = tree_create();
		calendar_from_local_zone(&keeper->calendar);
	}
	tree_finish(keeper->tree);
	view_read(session->segment_path, geteuid(), false, &keeper->last_view);
	return whole_until;
}

static void book_charge(struct allocations *booked, const struct entry *charge)
{
	if (!charge->refund_due)
		balances_add_use(
			booked, booked->balances,
			allocations_payer(booked, charge->names[ACCOUNT], charge->names[USER]),
			unit_find(&booked->policy.units, charge->names[UNIT]), charge);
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

/*
 * Until the ledger can be read, the balances that the last controller published stand in, with the
 * charges that it had not taken in.
 */
static void recall_balances(struct keeper *keeper, struct allocations *booked, time_t now)
{
	const struct view *view = &keeper->last_view;
	const struct view_header *last = &view->header;

	keeper->knows_balances = last->knows_balances;
	keeper->ledger_id = last->ledger_id;
	keeper->stored_epoch = last->epoch;
	booked->stops_jobs |= last->stops_jobs || keeper->session->has_own_limits;
	for (size_t i = 0; i < last->units.count * view->wallets.count; i++)
		keeper->knows_balances &= now < view->balances[i].until;
	for (size_t i = 0; i < last->units.count * view->wallets.count && keeper->knows_balances;
	     i++) {
		uint32_t position = id_index_find(&booked->tree->ids,
						  view->wallets.items[i % view->wallets.count].id);

		if (position != NOWHERE)
			take_balance(booked, position, last->units.at[i / view->wallets.count].name,
				     &view->balances[i]);
	}
	pthread_mutex_lock(&keeper->session->lock);
	VEC_EACH (charge, keeper->session->unsaved)
		if (charge->id && charge->ended >= last->at)
			book_charge(booked, charge);
	pthread_mutex_unlock(&keeper->session->lock);
}

/* They outlast a restart but not a reboot, which matters little since they fade so fast. */
static void recall_lags(struct keeper *keeper, struct wallet_set *wallet_set, time_t now)
{
	wallet_set->lags.epoch = wallet_set->lags.at = LESSER(keeper->last_view.header.at, now);
	VEC_EACH (row, keeper->last_view.wallets) {
		uint32_t position = id_index_find(&wallet_set->tree->ids, row->id);

		if (position != NOWHERE)
			lags_set(&wallet_set->lags, position, row->lag);
	}
	lags_advance(&wallet_set->lags, now);
	view_free(&keeper->last_view);
}

struct tree *keeper_rebase(struct keeper *keeper, struct tree *tree, const struct policy *policy,
			   micro_su cluster_rate, time_t now)
{
	struct tree *old_tree = keeper->tree;
	struct wallet_set *old = keeper->wallet_set;
	struct wallet_set *wallet_set = wallet_set_create(tree, policy, now);
	struct allocations *booked = allocations_create(
		tree, policy, &keeper->calendar, allocations_days(policy, &keeper->calendar, now));

	allocations_finish(booked);
	booked->stops_jobs |= old && keeper->booked->stops_jobs;
	for (uint32_t i = 0; old && i < tree_size(old_tree); i++) {
		const struct association *each = tree_at(old_tree, i);
		uint32_t same = tree_find(tree, each->account, each->user, each->partition);

		if (same == NOWHERE)
			continue;
		for (size_t unit = 0; unit < old->policy.units.count; unit++)
			take_balance(
				booked, same, old->policy.units.at[unit].name,
				&keeper->booked->balances[allocation_at(keeper->booked, unit, i)]);
		booked->recovery[same] = keeper->booked->recovery[i];
		wallet_set->fixed_recovery[same] = old->fixed_recovery[i];
		wallet_set->wallets[same].settled =
			wallet_settled(&old->wallets[i], &old->policy, now) - old->wallets[i].cap;
	}
	if (!old)
		recall_balances(keeper, booked, now);
	wallet_set_share_out(wallet_set, cluster_rate, booked->recovery, now);
	if (old)
		wallet_set_take_lags(wallet_set, old);
	else
		recall_lags(keeper, wallet_set, now);
	wallet_set_destroy(old);
	allocations_destroy(keeper->booked);
	keeper->tree = tree;
	keeper->wallet_set = wallet_set;
	keeper->booked = booked;
	keeper->cluster_rate = cluster_rate;
	keeper->stale = keeper->catalog_due = true;
	return old_tree;
}

bool keeper_is_behind(struct keeper *keeper, time_t now)
{
	if (!begin(keeper))
		return false;
	ledger_begin(keeper->ledger, LEDGER_READ);
	keeper->stale |= !keeper->complete && keeper->session->jobs_searched &&
			 !keeper->session->search_from;
	keeper->stale |= ledger_state(keeper->ledger).revision != keeper->revision ||
			 keeper->epoch != keeper->session->epoch ||
			 calendar_day(&keeper->calendar, now) != keeper->booked->days.today;
	bool is_behind = end(keeper) && keeper->stale && !ledger_is_outdated(keeper->ledger);

	/* A connection that was opened read-only keeps the writer's next one so too. */
	if (!keeper->session->epoch) {
		ledger_close(keeper->ledger);
		keeper->ledger = NULL;
	}
	return is_behind;
}

/*
 * A checkpoint claims that all use before its time is counted, so it waits for recovery to end.
 * If slurmdbd stays away for long, the wallets do without the few runs that only it knows.
 */
static bool may_checkpoint(const struct keeper *keeper, time_t now)
{
	return keeper->loaded && keeper->epoch && keeper->epoch == keeper->session->epoch &&
	       (keeper->complete || now - keeper->started_at > LONGEST_RECOVERY_S);
}

/* A crash can leave Slurm believing that a job still runs, or make us forget a resize. */
static void recall_run(struct keeper *keeper, struct job *job)
{
	struct session *session = keeper->session;
	struct entry run = { .job_id = job->id,
			     .array_id = job->array_id,
			     .array_task = job->array_task,
			     .started = job->started,
			     .ended = time(NULL) + 1,
			     .names = NO_NAMES };
	bool charged = journal_skip_resizes(keeper->ledger, &run, 0);

	pthread_mutex_lock(&session->lock);

	uint32_t position = id_index_find(&session->mark_of_job, job->id);
	time_t job_started =
		position == NOWHERE ? run.started : session->marks.items[position].job_started;

	pthread_mutex_unlock(&session->lock);

	int64_t ran = run.started == job_started
			      ? 0
			      : journal_seconds_between(keeper->ledger, job->id, job_started,
							run.started);

	pthread_mutex_lock(&session->lock);

	struct mark *mark = position == NOWHERE ? NULL : &session->marks.items[position];

	if (mark && mark->run_started == job->started) {
		mark->charged |= charged;
		mark->run_started = run.started;
		mark->ran_before = ran ? ran : mark->ran_before;
	}
	/* The next scan describes it again. */
	if (charged || run.started != job->started) {
		job->phase = PHASE_GONE;
		VEC_PUSH(session->touched, (struct touch){ .job_id = job->id });
	}
	pthread_mutex_unlock(&session->lock);
}

static void recall_runs(struct keeper *keeper, struct roster *roster, const entry_vec *unsaved)
{
	VEC_EACH (charge, *unsaved)
		roster_strike(roster, charge);
	VEC_EACH (job, roster->jobs)
		if (job->phase != PHASE_PENDING)
			recall_run(keeper, job);
}

/* Opens a read of the store, and returns the charges that are missing from what it will see. */
static entry_vec begin_snapshot(struct keeper *keeper, entry_vec *ended, struct ledger_state *state)
{
	struct session *session = keeper->session;
	entry_vec unsaved = { 0 };

	pthread_mutex_lock(&session->commit_lock);
	ledger_begin(keeper->ledger, LEDGER_READ);
	*state = ledger_state(keeper->ledger);
	pthread_mutex_lock(&session->lock);
	VEC_EACH (charge, session->unsaved) {
		VEC_PUSH(unsaved, *charge);
		entry_keep(&unsaved.items[unsaved.count - 1]);
	}
	*ended = session->ended;
	session->ended = (entry_vec){ 0 };
	pthread_mutex_unlock(&session->lock);
	pthread_mutex_unlock(&session->commit_lock);
	journal_drop_known(keeper->ledger, &unsaved);
	return unsaved;
}

static void settle(struct keeper *keeper, struct roster *roster, entry_vec *ended, time_t now)
{
	VEC_EACH (charge, *ended) {
		roster_strike(roster, charge);
		wallet_set_settle(keeper->wallet_set, charge);
		book_charge(keeper->booked, charge);
	}
	wallet_set_follow(keeper->wallet_set, &roster->jobs, now);
	wallet_set_apply(keeper->wallet_set);
}

/* Everything that others write, and every start, comes down to this: read the books again. */
static void reload(struct keeper *keeper, struct roster *roster, time_t now)
{
	struct ledger *ledger = keeper->ledger;
	const struct policy *policy = &keeper->wallet_set->policy;
	bool complete = keeper->session->jobs_searched && !keeper->session->search_from;
	struct bookmark bookmark;
	entry_vec ended;

	if (may_checkpoint(keeper, now)) {
		session_begin_write(keeper->session, ledger);
		ledger_save_wallets(ledger, keeper->wallet_set, keeper->bookmark, now);
		/* The wallets can be replayed from an older checkpoint, so a locked store stops no
		 * read. */
		end(keeper);
	}
	struct ledger_state state;
	entry_vec unsaved = begin_snapshot(keeper, &ended, &state);

	VEC_EACH (charge, ended)
		roster_strike(roster, charge);
	if (!keeper->loaded)
		recall_runs(keeper, roster, &unsaved);
	struct allocations *booked =
		ledger_load_allocations(ledger, keeper->tree, ROOT, false, policy,
					allocations_days(policy, ledger_calendar(ledger), now));

	VEC_EACH (charge, unsaved)
		allocations_add_charge(booked, charge);
	allocations_add_running(booked, &roster->jobs, now, false);
	allocations_finish(booked);
	struct wallet_set *wallet_set = ledger_load_wallets(
		ledger, booked, keeper->cluster_rate,
		(struct live_use){ &unsaved, &roster->jobs, time(NULL) }, &bookmark);

	if (end(keeper)) {
		lags_advance(&keeper->wallet_set->lags, now);
		wallet_set_take_lags(wallet_set, keeper->wallet_set);
		wallet_set_destroy(keeper->wallet_set);
		allocations_destroy(keeper->booked);
		keeper->wallet_set = wallet_set;
		keeper->booked = booked;
		keeper->calendar = booked->calendar;
		keeper->bookmark = bookmark;
		keeper->epoch = keeper->session->epoch;
		keeper->revision = state.revision;
		keeper->ledger_id = state.id;
		keeper->stored_epoch = state.epoch;
		keeper->loaded = keeper->knows_balances = true;
		keeper->complete |= complete;
		keeper->stale = false;
		keeper->checkpoint_at = 0;
	} else {
		wallet_set_destroy(wallet_set);
		allocations_destroy(booked);
		settle(keeper, roster, &ended, now);
	}
	entries_release(&ended);
	entries_release(&unsaved);
}

void keeper_update(struct keeper *keeper, struct roster *roster, bool rebased, time_t now)
{
	struct session *session = keeper->session;

	pthread_mutex_lock(&session->lock);
	entry_vec ended = session->ended;

	session->ended = (entry_vec){ 0 };
	pthread_mutex_unlock(&session->lock);
	if (rebased) {
		time_t counted_until = keeper->wallet_set->wallets[ROOT].at;

		/* The old wallets paid for these as they ran. */
		VEC_EACH (charge, ended) {
			roster_strike(roster, charge);
			book_charge(keeper->booked, charge);
		}
		entries_release(&ended);
		wallet_set_adopt(keeper->wallet_set, &roster->jobs, counted_until);
	}
	settle(keeper, roster, &ended, now);
	entries_release(&ended);
	if (keeper->stale && begin(keeper) && !ledger_is_outdated(keeper->ledger))
		reload(keeper, roster, now);
}

static uint64_t hash_holds(const struct roster *roster)
{
	uint64_t hash = 0;

	VEC_EACH (job, roster->jobs)
		if (job->flags & HELD_BY_US)
			hash = hash_number(hash, job->id);
	return hash;
}

/* Returns how many price lists were new. A list's parts never change, though the array may move. */
static size_t save_catalog(struct keeper *keeper)
{
	struct session *session = keeper->session;

	pthread_mutex_lock(&session->lock);
	size_t count = session->prices.lists.count - session->saved_price_lists;
	struct price_list *lists = memory_copy(
		session->prices.lists.items + session->saved_price_lists, count, sizeof(*lists));

	pthread_mutex_unlock(&session->lock);
	catalog_save_tree(keeper->ledger, keeper->tree);
	catalog_save_hardware(keeper->ledger, keeper->hardware_text);
	for (size_t i = 0; i < count; i++)
		catalog_save_price_list(keeper->ledger, &lists[i]);
	free(lists);
	return count;
}

void keeper_save(struct keeper *keeper, const struct roster *roster, time_t now)
{
	uint64_t holds = hash_holds(roster);
	bool checkpoint = may_checkpoint(keeper, now) &&
			  llabs(now - keeper->checkpoint_at) >= CHECKPOINT_EVERY_S;

	if (!(checkpoint || keeper->catalog_due || holds != keeper->saved_holds) ||
	    !keeper->loaded || !keeper->session->epoch || !begin(keeper))
		return;
	session_begin_write(keeper->session, keeper->ledger);
	if (checkpoint)
		ledger_save_wallets(keeper->ledger, keeper->wallet_set, keeper->bookmark, now);
	size_t price_lists = keeper->catalog_due ? save_catalog(keeper) : 0;

	if (holds != keeper->saved_holds)
		ledger_save_holds(keeper->ledger, &roster->jobs);
	if (!end(keeper))
		return;
	session_report(keeper->session, ISSUE_LEDGER_LOAD, NULL);
	keeper->session->saved_price_lists += price_lists;
	keeper->catalog_due = false;
	keeper->saved_holds = holds;
	if (checkpoint)
		keeper->checkpoint_at = now;
}

void keeper_free(struct keeper *keeper)
{
	ledger_close(keeper->ledger);
	wallet_set_destroy(keeper->wallet_set);
	allocations_destroy(keeper->booked);
	free(keeper->hardware_text);
	view_free(&keeper->last_view);
	tree_destroy(keeper->tree);
}
