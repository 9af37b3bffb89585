/*
 * A refresh reads the jobs that have changed, brings wallets and balances up to date, ranks the
 * accounts that this touches, and writes the verdicts and priorities that differ. It holds Slurm's
 * job lock only in slices, and then rests for long enough to keep its share of that lock and of the
 * CPU small.
 *
 * Hooks and changes to the ledger wake it. Slurm announces no start before 25.05, and never a hold
 * or a new account, so it also looks at Slurm's counters at short intervals, with no lock.
 */
#include "plugins/controller/refresher.h"

#include <math.h>
#include <string.h>

#include "plugins/controller/job_sync.h"
#include "plugins/controller/job_write.h"
#include "plugins/controller/ledger_sync.h"
#include "plugins/controller/priority_gate.h"
#include "plugins/controller/publisher.h"

static const double LOOK_S = 0.1;
static const double LEAST_GAP_S = 0.15; /* between the starts of two refreshes */
static const double LONGEST_GAP_S = 1;
static const double CPU_SHARE = 0.2;
static const double LONGEST_CPU_REST_S = 0.3;

/* Above this many submits a second, refreshes move apart and leave the CPU to Slurm. The hooks have
 * given the new jobs their places already. */
static const double FLOOD_PER_S = 200;

/* Of wall time, at most: in the job lock for changes and for walks, and in the associations'. */
static const double CHANGE_SHARE = 0.009;
static const double WALK_SHARE = 0.001;
static const double TREE_SHARE = 0.002;

enum {
	LONGEST_WALK_GAP_S = 60,   /* a job that Slurm requeues unannounced waits twice this */
	JOBS_PER_IDLE_SECOND = 30, /* that are ranked again for the passing of time alone */
};

/* Slurm's clock of changes counts whole seconds, so a look in the second of a change must be made
 * again after it. */
struct change_clock {
	time_t looked_at, moved_at;
};

struct refresher {
	struct session *session;
	struct job_table table;
	struct ledger_sync *sync; /* these two are NULL until the first step */
	const struct books *books;
	struct ranking ranking;
	struct publisher publisher;

	uint64_t tree_hash;
	time_t tariff_dates;
	unsigned prices_version;
	uint32_t calc_period_s;
	bool usage_is_private;
	uint64_t submissions; /* that the hooks had placed when the last ranking was begun */
	time_t site_at, thorough_at, terms_at, tick;
	struct change_clock synced, walked;
	double next_tree_look, next_walk;
	double unpaced_lock_s; /* for walks and ticks, which have their own pace */
};

struct refresher *refresher_create(struct session *session)
{
	struct refresher *self = NEW(struct refresher, 1);

	self->session = self->table.session = self->publisher.session = session;
	return self;
}

static bool may_site_have_changed(const struct refresher *self, time_t now)
{
	struct ctld_counters counters = ctld_counters();
	/* Nodes change shape when they register, which moves no clock that we could watch. */
	time_t gap_s = now - self->table.begun_at < MINUTE ? 2 : MINUTE;

	return price_store_version(self->session->prices) != self->prices_version ||
	       counters.partitions_changed >= self->site_at ||
	       counters.configured != self->session->configured_at ||
	       llabs(now - self->site_at) >= gap_s;
}

/* Returns whether prices or the policy may have changed. */
static bool look_at_site(struct refresher *self, time_t now)
{
	struct session *session = self->session;

	if (session->is_stopping || !ctld_lock(LOCKS_TO_READ_SITE))
		return false;
	ctld_lock_associations();
	bool has_new_hardware =
		price_store_take_site(session->prices, ctld_hardware(), ctld_billing());
	unsigned version = price_store_version(session->prices);

	self->publisher.facts = ctld_site_facts();
	ctld_unlock_associations();
	self->calc_period_s = ctld_config().calc_period_s;
	self->usage_is_private = ctld_config().usage_is_private;
	session->configured_at = ctld_counters().configured;
	ctld_unlock(LOCKS_TO_READ_SITE);
	bool has_changed = has_new_hardware || version != self->prices_version;

	self->prices_version = version;
	self->site_at = now;
	return has_changed;
}

static bool has_tree_changed(struct refresher *self)
{
	double start = clock_seconds();
	uint64_t before = self->tree_hash;

	if (start < self->next_tree_look &&
	    price_store_version(self->session->prices) == self->prices_version)
		return false;
	self->tree_hash = ctld_tree_hash();
	double took = clock_seconds() - start;

	self->publisher.health.association_lock_s += took;
	self->next_tree_look = start + fmin(fmax(took / TREE_SHARE, 0.4), 5);
	return self->tree_hash != before;
}

/* Has a tariff's date come, or come near? */
static bool has_date_come(struct refresher *self, time_t now)
{
	const struct prices *prices = price_store_borrow(self->session->prices);
	time_t before = self->tariff_dates;

	self->tariff_dates = prices_at(prices, now).tariffs->from +
			     prices_at(prices, now + TARIFF_NOTICE_S).tariffs->from;
	price_store_give_back(self->session->prices);
	return self->tariff_dates != before;
}

static bool has_clock_moved(struct change_clock *clock, time_t now)
{
	time_t changed = ctld_counters().jobs_changed;

	if (!clock->moved_at && changed >= clock->looked_at)
		clock->moved_at = LESSER(changed, now);
	return now < clock->looked_at || (clock->moved_at && now != clock->moved_at);
}

struct news {
	bool site, jobs, walk, ended, ledger, terms;
	uint64_t submissions;
};

static struct news gather_news(struct refresher *self, time_t now)
{
	struct session *session = self->session;
	time_t terms_due = atomic_exchange(&session->terms_due, 0);
	struct news news = { .site = has_tree_changed(self), .terms = terms_due };

	if (news.site || may_site_have_changed(self, now))
		news.site |= look_at_site(self, now);
	news.site |= has_date_come(self, now);
	news.ledger = ledger_sync_is_behind(self->sync, now);
	news.site |= ledger_sync_needs_rebase(self->sync);
	news.ended = charge_queue_has_news(session->charges);
	news.walk = has_clock_moved(&self->walked, now) && clock_seconds() >= self->next_walk;
	struct cache_news cache = submit_cache_news(session->cache);

	news.submissions = cache.submissions;
	news.jobs = has_clock_moved(&self->synced, now) || cache.has_events || news.ended ||
		    self->table.named.count || ctld_counters().starts != self->table.starts_counted;
	self->terms_at = terms_due ? terms_due : self->terms_at;
	return news;
}

/* Returns the old tree, which the hooks use until the submit cache is replaced. */
static struct tree *rebase(struct refresher *self, time_t now)
{
	const struct prices *prices = price_store_borrow(self->session->prices);
	struct policy policy = *prices_policy(prices);
	micro_su cluster_rate = tariff_cluster_rate(prices_at(prices, now));

	price_store_give_back(self->session->prices);
	ranking_free(&self->ranking);
	job_table_forget_associations(&self->table);
	return ledger_sync_rebase(self->sync, ctld_tree(), &policy, cluster_rate, now);
}

static bool sync_jobs(struct refresher *self, enum sync_depth depth, time_t now)
{
	struct job_table *table = &self->table;
	double held_s = table->lock_held_s;
	time_t search_from = charge_queue_gap(self->session->charges).jobs_are_searched
				     ? SEARCH_NEVER
				     : ledger_sync_unseen_from(self->sync);

	if (!job_sync(table, self->books->tree, depth, search_from))
		return false;
	self->synced = (struct change_clock){ .looked_at = now };
	if (depth == SYNC_CHANGES)
		return true;
	held_s = table->lock_held_s - held_s;
	self->unpaced_lock_s += held_s;
	self->walked = self->synced;
	self->next_walk = clock_seconds() +
			  (depth == SYNC_WALK ? fmin(held_s / WALK_SHARE, LONGEST_WALK_GAP_S) : 0);
	if (depth == SYNC_THOROUGH) {
		self->thorough_at = now;
		if (search_from != SEARCH_LATER)
			charge_queue_note_jobs_searched(self->session->charges);
	}
	return true;
}

static time_t tick_of(const struct refresher *self, time_t now)
{
	time_t step = (time_t)(self->table.jobs.count / JOBS_PER_IDLE_SECOND) + 1;

	/* The longest queues move only with stock's own period, when all terms are written anyway.
	 */
	if (step >= self->calc_period_s &&
	    llabs(now - self->terms_at) <= self->calc_period_s + MINUTE)
		return self->terms_at;
	return llabs(now - self->tick) >= step || self->terms_at > self->tick ? now : self->tick;
}

static void rank_and_write(struct refresher *self, const struct news *news, time_t now, time_t tick)
{
	struct job_table *table = &self->table;
	const struct books *books = self->books;
	double held_s = table->lock_held_s;

	self->ranking.admits_all = !priority_gate_is_open();
	self->ranking.admits_none = !books_are_known(books);
	self->ranking.keeps_order = true;
	ranking_update(&self->ranking, books->wallet_set, books->booked, &table->jobs, now, tick);
	/* Nearly half of our memory for each job, and cheap to get again. */
	queue_free(&self->ranking.queue);
	struct verdict verdict = { .booked = books->booked,
				   .ranking = &self->ranking,
				   .now = now,
				   .terms_at = self->terms_at ? self->terms_at : now,
				   .reasons_are_stale =
					   news->ledger || news->ended || table->has_changed,
				   .all_terms = news->terms,
				   .awaits_exchange = books->state == BOOKS_AWAIT_EXCHANGE,
				   .usage_is_private = self->usage_is_private };

	job_write_stops(table, &verdict);
	submit_cache_replace(self->session->cache, books->booked, &self->ranking, news->submissions,
			     &table->unread);
	job_write_priorities(table, &verdict);
	job_write_reviews(table, &verdict);
	if (news->terms || tick != self->tick)
		self->unpaced_lock_s += table->lock_held_s - held_s;
	self->tick = tick;
	self->submissions = news->submissions;
	table->has_changed = false;
}

static void empty_cache(struct refresher *self)
{
	submit_cache_replace(self->session->cache, NULL, NULL, 0, &self->table.unread);
}

static enum sync_depth depth_for(const struct refresher *self, const struct news *news, time_t now)
{
	if (news->site || llabs(now - self->thorough_at) > 15 * MINUTE)
		return SYNC_THOROUGH;
	return news->walk ? SYNC_WALK : SYNC_CHANGES;
}

/* Returns whether it did more than look. */
static bool refresh(struct refresher *self)
{
	if (ledger_sync_follow_clock(self->sync))
		self->terms_at = 0;
	time_t now = ledger_sync_now(self->sync);
	struct news news = gather_news(self, now);

	if (!self->site_at)
		return false;
	enum sync_depth depth = depth_for(self, &news, now);
	struct tree *old_tree = news.site ? rebase(self, now) : NULL;
	bool syncs = news.jobs || depth != SYNC_CHANGES;

	if (syncs && !sync_jobs(self, depth, now)) {
		/* The controller may yet resume, and we then start over. */
		empty_cache(self);
		tree_destroy(old_tree);
		self->prices_version = 0;
		return false;
	}
	now = ledger_sync_now(self->sync);
	time_t tick = tick_of(self, now);
	bool ranks = self->table.has_changed || news.site || news.ledger || news.terms ||
		     news.ended || news.submissions != self->submissions || tick != self->tick ||
		     publisher_is_due(&self->publisher, self->books, now);

	if (ranks) {
		self->publisher.cached_revision = self->books->revision;
		ledger_sync_update(self->sync, &self->table, news.site, now);
		rank_and_write(self, &news, now, tick);
		tree_destroy(old_tree);
		ledger_sync_save(self->sync, now);
		publisher_write_view(&self->publisher, self->books, &self->ranking, &self->table,
				     now);
	}
	publisher_show_shares(&self->publisher, self->books, &self->ranking, now);
	return ranks || syncs;
}

/* From the start of a refresh that took so much of the job lock and of the CPU, to the next. */
static double gap_after(double lock_s, double cpu_s, uint64_t submits)
{
	double gap_s = fmax(LEAST_GAP_S, lock_s / CHANGE_SHARE);

	gap_s = fmax(gap_s, fmin(cpu_s / CPU_SHARE, cpu_s + LONGEST_CPU_REST_S));
	gap_s = fmax(gap_s, (double)submits / FLOOD_PER_S);
	return fmin(gap_s, LONGEST_GAP_S);
}

struct pause refresher_step(struct refresher *self)
{
	struct session *session = self->session;
	struct pause pause = { .most_s = LOOK_S, .descriptor = -1 };

	if (!session->store->was_tried || ctld_state() != CTLD_IN_CONTROL)
		return pause;
	double start = clock_seconds();
	double cpu_s = clock_read(CLOCK_THREAD_CPUTIME_ID);
	double paced_s = self->table.lock_held_s - self->unpaced_lock_s;
	uint64_t submissions = self->submissions;

	health_board_note_busy(session->health, WORKER_REFRESHER, true);
	if (!self->sync) {
		self->table.begun_at = time(NULL);
		self->sync = ledger_sync_create(session);
		self->books = ledger_sync_books(self->sync);
		self->table.judged_until = ledger_sync_judged_until(self->sync);
	}
	if (refresh(self)) {
		double took = clock_seconds() - start;

		paced_s = self->table.lock_held_s - self->unpaced_lock_s - paced_s;
		cpu_s = clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_s;
		pause.least_s = gap_after(paced_s, cpu_s, self->submissions - submissions) - took;
		self->publisher.health.refreshes++;
		self->publisher.health.refresh_s = took;
	}
	health_board_note_busy(session->health, WORKER_REFRESHER, false);
	return pause;
}

void refresher_destroy(struct refresher *self)
{
	empty_cache(self);
	ranking_free(&self->ranking);
	ledger_sync_destroy(self->sync);
	job_table_free(&self->table);
	free(self);
}
