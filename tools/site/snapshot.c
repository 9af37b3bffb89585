#include "tools/site/snapshot.h"

#include <string.h>
#include <sys/stat.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/ledger/books.h"
#include "common/ledger/catalog.h"
#include "common/ledger/journal.h"
#include "tools/cli/result.h"

/*
 * A charge moves from the view to the backlog to the store, so reading in that order misses none.
 */
static bool read_segment(struct snapshot *snapshot, bool with_pending, struct fault *fault)
{
	struct store *store = snapshot->store;
	struct stat file = { 0 };

	store_begin(store, STORE_READ);

	int64_t ledger_id = meta_number(store, "ledger_id");
	int64_t epoch = meta_number(store, "epoch");
	char *host = meta_text(store, "host");
	const char *segment = snapshot->segment = segment_path(store->path, host);
	bool done = store_end(store, fault);

	stat(store->path, &file);
	if (view_read(segment, file.st_uid, with_pending, &snapshot->view) &&
	    (snapshot->view.header.ledger_id != ledger_id ||
	     snapshot->view.header.epoch + 1 < epoch))
		view_free(&snapshot->view);

	struct backlog backlog = backlog_read(segment, file.st_uid);

	if (backlog.ledger_id && backlog.ledger_id != ledger_id)
		entries_release(&backlog.charges);
	snapshot->unsaved = backlog.charges;
	snapshot->controller = backlog.controller;
	snapshot->live = backlog.controller && snapshot->view.header.at;
	free(host);
	return done;
}

/* A running controller's settings count, whatever the file says by now. */
static bool choose_settings(struct snapshot *snapshot, const struct site *site, struct fault *fault)
{
	bool file_counts = site->settings_given ||
			   (!snapshot->controller && site->settings_exist && site->settings);
	char *recorded = file_counts ? NULL : catalog_load_settings(snapshot->store);

	if (recorded || site->settings)
		snapshot->settings = settings_parse(recorded ? recorded : site->settings->text,
						    "the ledger's copy of sledger.conf", fault);
	else
		*fault = site->settings_fault;
	free(recorded);
	return snapshot->settings;
}

static uint32_t place_of(const struct snapshot *snapshot, size_t row)
{
	uint32_t position =
		id_index_find(&snapshot->tree->ids, snapshot->view.wallets.items[row].id);

	return position == NOWHERE ? ROOT : position;
}

static void place_jobs(struct snapshot *snapshot)
{
	const struct view *view = &snapshot->view;
	struct id_index unsaved_start = { 0 };

	VEC_EACH (charge, snapshot->unsaved)
		id_index_set(&unsaved_start, (uint32_t)charge->job_id, (uint32_t)charge->started);
	VEC_EACH (seen, view->jobs) {
		struct job job = *seen;
		struct entry run = { .job_id = job.id,
				     .started = job.started,
				     .ended = job.started,
				     .names = NO_NAMES };

		job.association = place_of(snapshot, job.association);
		if (!snapshot->live && job.phase == PHASE_RUNNING &&
		    job_ran(&job, snapshot->now) > job.limit_s) {
			job.phase = PHASE_SUSPENDED;
			job.ran_s = job.limit_s;
		}
		if (job.phase == PHASE_PENDING)
			VEC_PUSH(snapshot->pending, job);
		else if (id_index_find(&unsaved_start, job.id) != (uint32_t)job.started &&
			 !journal_find_run(snapshot->store, &run, 0))
			VEC_PUSH(snapshot->running, job);
	}
	id_index_free(&unsaved_start);
}

static bool read_store(struct snapshot *snapshot, const struct site *site, const char *period,
		       struct fault *fault)
{
	struct store *store = snapshot->store;

	if (!choose_settings(snapshot, site, fault))
		return false;
	snapshot->period = period_at(&store->calendar, snapshot->now,
				     (int)snapshot->settings->policy.period_months);
	if (period && !period_parse(&store->calendar, period, &snapshot->period, fault))
		return false;
	snapshot->tree = catalog_load_tree(store);
	snapshot->tree_is_slurms = tree_size(snapshot->tree) > 1;
	books_extend_tree(store, snapshot->tree, snapshot->period);
	tree_finish(snapshot->tree);
	journal_drop_known(store, &snapshot->unsaved);
	place_jobs(snapshot);
	return true;
}

bool snapshot_open(struct snapshot *snapshot, const struct site *site, const char *period,
		   bool with_pending, struct fault *fault)
{
	*snapshot = (struct snapshot){ .store = site_open_store(site, STORE_READ, fault) };
	if (!snapshot->store)
		return false;

	bool done = read_segment(snapshot, with_pending, fault);

	snapshot->now = time(NULL);
	store_begin(snapshot->store, STORE_READ);
	if (done && read_store(snapshot, site, period, fault) && !snapshot->store->failed)
		return true;
	snapshot_close(snapshot, false, fault);
	return false;
}

bool snapshot_close(struct snapshot *snapshot, bool done, struct fault *fault)
{
	done &= store_end(snapshot->store, fault);
	store_close(snapshot->store);
	settings_destroy(snapshot->settings);
	tree_destroy(snapshot->tree);
	view_free(&snapshot->view);
	entries_release(&snapshot->unsaved);
	free(snapshot->running.items);
	free(snapshot->pending.items);
	free(snapshot->segment);
	return done;
}

bool snapshot_find_job(const struct site *site, bool with_pending,
		       bool (*find)(struct snapshot *snapshot, void *context, struct fault *fault),
		       void *context, struct fault *fault)
{
	enum { LOOKS = 7 };
	struct snapshot snapshot;

	for (int looks = 1; snapshot_open(&snapshot, site, NULL, with_pending, fault); looks++) {
		bool found = find(&snapshot, context, fault);
		bool again = !found && snapshot.live && looks < LOOKS;
		bool done = snapshot_close(&snapshot, found, fault);

		if (!again)
			return done;
		clock_pause(0.2);
	}
	return false;
}

void snapshot_await_controller(const struct snapshot *snapshot, int64_t revision)
{
	struct stat file = { 0 };
	bool is_behind = snapshot->live;

	stat(snapshot->store->path, &file);
	for (double start = clock_seconds(); is_behind && clock_seconds() - start < 3;
	     clock_pause(0.01)) {
		struct view view = { 0 };

		is_behind = view_read(snapshot->segment, file.st_uid, false, &view) &&
			    view.header.revision < revision;
		view_free(&view);
	}
}

static struct balance *booked_in(const struct snapshot *snapshot, struct period period)
{
	return books_balances(snapshot->store, snapshot->tree, &snapshot->settings->policy, period,
			      &snapshot->unsaved, &snapshot->running, snapshot->now);
}

struct balance *snapshot_balances(const struct snapshot *snapshot, struct period period)
{
	struct balance *balances = booked_in(snapshot, period);
	bool current = period.start <= snapshot->now && snapshot->now < period.end;

	allocation_add_jobs(balances, &snapshot->settings->policy, period, &snapshot->running,
			    snapshot->now);
	for (size_t i = 0; current && i < snapshot->view.wallets.count; i++) {
		struct balance *balance = &balances[place_of(snapshot, i)];

		balance->held = money_add(balance->held, snapshot->view.wallets.items[i].queued);
		balance->waiting =
			money_add(balance->waiting, snapshot->view.wallets.items[i].waiting);
	}
	allocation_roll_up(balances, snapshot->tree);
	return balances;
}

static void wallets_from_view(const struct snapshot *snapshot, struct wallets *wallets)
{
	wallets->bank = bank_create(snapshot->tree, &snapshot->settings->policy, snapshot->now);
	VEC_EACH (row, snapshot->view.wallets) {
		uint32_t position = id_index_find(&snapshot->tree->ids, row->id);

		if (position == NOWHERE)
			continue;
		wallets->bank->wallets[position] = row->wallet;
		wallets->next_standing[position] = row->next_standing;
		wallets->demoted[position] = row->demoted;
	}
}

static void wallets_from_store(struct snapshot *snapshot, const struct site *site,
			       struct period period, struct wallets *wallets)
{
	struct prices prices = site_prices(site, snapshot->store, snapshot->settings);
	struct balance *booked = booked_in(snapshot, period);
	struct outlook outlook = { 0 };
	struct bookmark bookmark;

	wallets->bank =
		books_bank(snapshot->store, snapshot->tree, &snapshot->settings->policy,
			   tariff_cluster_rate(prices_at(&prices, snapshot->now)), booked,
			   &snapshot->unsaved, &snapshot->running, snapshot->now, &bookmark);
	outlook_draw_up(&outlook, wallets->bank, booked, period, &snapshot->running, snapshot->now,
			snapshot->now);
	memcpy(wallets->next_standing, outlook.next_standing,
	       tree_size(snapshot->tree) * sizeof(double));
	memcpy(wallets->demoted, outlook.demoted, tree_size(snapshot->tree) * sizeof(bool));
	outlook_free(&outlook);
	free(booked);
	prices_free(&prices);
}

struct wallets snapshot_wallets(struct snapshot *snapshot, const struct site *site)
{
	struct period period = period_at(&snapshot->store->calendar, snapshot->now,
					 (int)snapshot->settings->policy.period_months);
	struct wallets wallets = {
		.balances = snapshot_balances(snapshot, period),
		.next_standing = NEW(double, tree_size(snapshot->tree)),
		.demoted = NEW(bool, tree_size(snapshot->tree)),
	};

	if (snapshot->live)
		wallets_from_view(snapshot, &wallets);
	else
		wallets_from_store(snapshot, site, period, &wallets);
	return wallets;
}

void wallets_free(struct wallets *wallets)
{
	bank_destroy(wallets->bank);
	free(wallets->balances);
	free(wallets->next_standing);
	free(wallets->demoted);
}

micro_su wallets_value(const struct wallets *wallets, uint32_t association, time_t now)
{
	const struct bank *bank = wallets->bank;
	uint32_t wallet = tree_at(bank->tree, association)->wallet;

	return money_add(wallet_settled(&bank->wallets[wallet], &bank->policy, now),
			 -wallets->balances[wallet].held);
}

void snapshot_describe(const struct snapshot *snapshot, json_object *result)
{
	put_flag(result, "live", snapshot->live);
	if (!snapshot->live && snapshot->tree_is_slurms)
		add_note(result,
			 "slurmctld is not running on the ledger's host, so queued and running "
			 "jobs are %s.",
			 snapshot->view.header.at ? "as it last saw them" : "left out");
}

uint32_t snapshot_account(const struct snapshot *snapshot, const char *name, struct fault *fault)
{
	uint32_t account = tree_find_account(snapshot->tree, name);

	if (account == NOWHERE)
		fault_set(fault, "there is no account \"%s\"", name);
	return account;
}
