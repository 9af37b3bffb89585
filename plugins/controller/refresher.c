/* The thread that notices change, orders the queue and publishes the result. */
#include <math.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "plugins/controller/keeper.h"

static const double TICK_S = 0.05;
static const double LEAST_GAP_S = 0.2;	/* between the starts of two refreshes */
static const double LOCK_SHARE = 0.025; /* of wall time, at most, under constant change */
static const double LONGEST_GAP_S = 5;

/* A queue is rewritten for recovery alone once in as many seconds as it has this many jobs. */
enum { JOBS_PER_IDLE_SECOND = 30 };

struct refresher {
	struct session *session;
	struct roster roster;
	struct keeper keeper;
	struct ranking ranking;
	struct site_facts facts;
	struct health published;

	uint64_t tree_hash;
	time_t tariff_dates;
	unsigned settings_version;
	uint32_t calc_period_s;
	time_t search_from, site_at, thorough_at, terms_at, tick, published_at;
	time_t scanned_at;
	time_t moved_at;      /* when we saw last_job_update pass that, or 0 */
	uint32_t starts;      /* as Slurm has counted them */
	uint64_t submissions; /* that the hooks had placed when the last order was begun */
	double looked_at;
	double booted_at; /* by the wall clock, so it moves only when that is stepped */
};

/* Returns whether prices or the policy may have changed. */
static bool look_at_site(struct refresher *self, time_t now, bool tree_changed)
{
	static const slurmctld_lock_t locks = { .conf = READ_LOCK,
						.node = READ_LOCK,
						.part = READ_LOCK };
	struct session *session = self->session;
	struct roster uncounted = { .session = session };
	double since;

	/* Nodes change shape when they register, which moves no clock that we could watch. */
	if (session->settings_version == self->settings_version && !tree_changed &&
	    last_part_update < self->site_at && slurm_conf.last_update == session->configured_at &&
	    llabs(now - self->site_at) < (now - self->keeper.started_at < MINUTE ? 2 : MINUTE))
		return false;
	if (!roster_lock(&uncounted, locks, &since))
		return false;
	records_lock();
	struct hardware *hardware = records_hardware();
	struct billing *billing = records_billing();

	pthread_mutex_lock(&session->lock);
	session_take_billing(session, billing);
	session->billing_is_provisional = false;
	unsigned version = session->settings_version;

	pthread_mutex_unlock(&session->lock);
	records_unlock();
	self->facts = records_site_facts();
	self->calc_period_s = slurm_conf.priority_calc_period;
	session->configured_at = slurm_conf.last_update;
	roster_unlock(&uncounted, locks, since);
	char *text = hardware_text(hardware);
	bool changed =
		xstrcmp(text, self->keeper.hardware_text) || version != self->settings_version;

	pthread_mutex_lock(&session->lock);
	struct hardware *old = session->prices.hardware;

	session->prices.hardware = hardware;
	pthread_mutex_unlock(&session->lock);
	hardware_destroy(old);
	free(self->keeper.hardware_text);
	self->keeper.hardware_text = text;
	self->settings_version = version;
	self->site_at = now;
	return changed;
}

/* Has a tariff's date come, or come near? Needs the session's lock. */
static bool has_date_come(struct refresher *self, time_t now)
{
	time_t dates = prices_at(&self->session->prices, now).tariffs->from +
		       prices_at(&self->session->prices, now + TARIFF_NOTICE_S).tariffs->from;
	bool has_come = dates != self->tariff_dates;

	self->tariff_dates = dates;
	return has_come;
}

/* Returns the old tree, which the hooks use until the next desk is set. */
static struct tree *rebase(struct refresher *self, time_t now)
{
	struct session *session = self->session;

	pthread_mutex_lock(&session->lock);
	struct policy policy = *session_policy(session);
	micro_su cluster_rate = tariff_cluster_rate(prices_at(&session->prices, now));

	pthread_mutex_unlock(&session->lock);
	return keeper_rebase(&self->keeper, records_tree(self->keeper.tree), &policy, cluster_rate,
			     now);
}

static void set_desk(struct refresher *self, struct desk desk)
{
	struct session *session = self->session;

	pthread_mutex_lock(&session->lock);
	struct desk old = session->desk;

	desk_succeed(&desk, &old);
	roster_take_touched(&self->roster);
	VEC_EACH (touch, self->roster.unscanned)
		desk_apply(&desk, touch->change);
	session->desk = desk;
	pthread_mutex_unlock(&session->lock);
	desk_free(&old);
}

struct showing {
	const struct wallet_set *wallet_set;
	const struct ranking *ranking;
	time_t now;
};

static int show_association(void *item, void *context)
{
	slurmdb_assoc_rec_t *record = item;
	const struct showing *showing = context;
	const struct wallet_set *wallet_set = showing->wallet_set;
	uint32_t position = id_index_find(&wallet_set->tree->ids, record->id);

	if (position == NOWHERE || !record->usage)
		return 0;
	uint32_t wallet = tree_at(wallet_set->tree, position)->wallet;

	record->usage->level_fs = money_in_su(
		wallet_settled(&wallet_set->wallets[wallet], &wallet_set->policy, showing->now) -
		showing->ranking->paid[wallet]);
	if (record->user)
		record->usage->fs_factor = standing_factor(
			&wallet_set->policy, showing->ranking->next_standing[position],
			showing->ranking->demoted[position] & 1);
	return 0;
}

static void publish(struct refresher *self, time_t now)
{
	struct session *session = self->session;
	struct view_header header;
	struct fault fault;

	memset(&header, 0, sizeof(header));
	header.ledger_id = self->keeper.ledger_id;
	header.epoch = GREATER(session->epoch, self->keeper.stored_epoch);
	header.revision = self->keeper.revision;
	header.knows_balances = self->keeper.knows_balances;
	header.at = self->published_at = now;
	header.uptime_s = clock_read(CLOCK_BOOTTIME);
	header.facts = self->facts;
	pthread_mutex_lock(&session->lock);
	header.facts.sets_priorities = ordering_is_on();
	session->health.lock_held_s = self->roster.lock_held_s;
	session->health.lock_longest_s = self->roster.lock_longest_s;
	header.health = self->published = session->health;
	pthread_mutex_unlock(&session->lock);
	if (header.facts.sets_priorities) {
		assoc_mgr_lock_t locks = { .assoc = WRITE_LOCK };

		assoc_mgr_lock(&locks);
		if (assoc_mgr_assoc_list)
			list_for_each(
				assoc_mgr_assoc_list, show_association,
				&(struct showing){ self->keeper.wallet_set, &self->ranking, now });
		assoc_mgr_unlock(&locks);
	}
	if (!session->fenced &&
	    !view_publish(session->segment_path, header, self->keeper.wallet_set,
			  self->keeper.booked, &self->ranking, &self->roster.jobs, &fault))
		session_report(session, ISSUE_VIEW, &fault);
	else
		session_report(session, ISSUE_VIEW, NULL);
}

static time_t tick_of(const struct refresher *self, time_t now)
{
	time_t step = (time_t)(self->roster.jobs.count / JOBS_PER_IDLE_SECOND) + 1;

	/*
	 * The longest queues move only with stock's own period, when all terms are written anyway.
	 */
	if (step >= self->calc_period_s && llabs(now - self->terms_at) <= self->calc_period_s)
		return self->terms_at;
	return llabs(now - self->tick) >= step || self->terms_at > self->tick ? now : self->tick;
}

/*
 * A hold, a suspension or a new reason to wait shows only in Slurm's clock of changes. That counts
 * whole seconds, so a scan in the second of a change would have to be made again after it.
 */
static bool has_clock_moved(struct refresher *self, time_t now)
{
	if (!self->moved_at && last_job_update >= self->scanned_at)
		self->moved_at = LESSER(last_job_update, now);
	return now < self->scanned_at || (self->moved_at && now != self->moved_at);
}

struct news {
	bool site, jobs, ended, books, terms, health;
	uint64_t submissions;
};

static struct news gather_news(struct refresher *self, time_t now)
{
	struct session *session = self->session;
	struct news news = { 0 };
	time_t terms_due = atomic_exchange(&session->terms_due, 0);
	uint32_t starts = slurmctld_diag_stats.jobs_started;

	if (clock_seconds() - self->looked_at > 0.4 ||
	    session->settings_version != self->settings_version) {
		uint64_t hash = records_tree_hash();

		news.site |= hash != self->tree_hash;
		self->tree_hash = hash;
		self->looked_at = clock_seconds();
	}
	news.site |= look_at_site(self, now, news.site);
	if (terms_due)
		self->terms_at = terms_due;
	news.terms = terms_due;
	news.jobs = has_clock_moved(self, now) || starts != self->starts || self->roster.hooked;
	self->starts = starts;
	news.books = self->keeper.wallet_set && keeper_is_behind(&self->keeper, now);
	pthread_mutex_lock(&session->lock);
	news.site |= has_date_come(self, now);
	news.ended = session->ended.count;
	news.jobs |= session->touched.count || news.ended;
	news.health = memcmp(session->health.issues, self->published.issues,
			     sizeof(self->published.issues)) != 0;
	news.submissions = session->desk.submissions;
	pthread_mutex_unlock(&session->lock);
	return news;
}

/* No time passes for the wallets when somebody sets the clock. */
static void follow_clock(struct refresher *self)
{
	double booted_at = clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME);
	time_t step = (time_t)llround(booted_at - self->booted_at);

	if (self->keeper.wallet_set && llabs(step) > MINUTE) {
		info("sledger: the clock has stepped by %ld s; wallets stay as they were",
		     (long)step);
		wallet_set_shift(self->keeper.wallet_set, step);
		self->keeper.checkpoint_at = self->terms_at = 0;
	}
	self->booted_at = booted_at;
}

/* Returns whether it did more than look. */
static bool refresh(struct refresher *self)
{
	struct session *session = self->session;
	struct keeper *keeper = &self->keeper;

	follow_clock(self);
	time_t now = time(NULL);
	struct news news = gather_news(self, now);
	bool thorough = news.site || llabs(now - self->thorough_at) > 15 * MINUTE;
	struct tree *old_tree = NULL;

	if (!self->site_at)
		return false;
	if (news.site) {
		old_tree = rebase(self, now);
		roster_forget_positions(&self->roster);
	}
	self->roster.changed = false;
	if (news.jobs || thorough) {
		if (!roster_scan(&self->roster, keeper->tree, thorough, self->search_from)) {
			/* The controller may yet resume, and we then start over. */
			set_desk(self, (struct desk){ 0 });
			tree_destroy(old_tree);
			self->settings_version = 0;
			return false;
		}
		self->scanned_at = now;
		self->moved_at = 0;
		self->thorough_at = thorough ? now : self->thorough_at;
		self->search_from = 0;
		session->jobs_searched = true;
	}
	now = time(NULL);
	time_t tick = tick_of(self, now);
	bool reorder = self->roster.changed || news.site || news.books || news.terms ||
		       news.ended || news.submissions != self->submissions || tick != self->tick;

	if (!reorder && !news.health && llabs(now - self->published_at) < 3)
		return news.jobs;
	keeper_update(keeper, &self->roster, news.site, now);
	self->tick = tick;
	self->ranking.admits_all = !ordering_is_on();
	self->ranking.admits_none = !keeper->knows_balances;
	ranking_update(&self->ranking, keeper->wallet_set, keeper->booked, &self->roster.jobs, now,
		       tick);
	/* Nearly half of our memory for each job, and cheap to get again. */
	queue_free(&self->ranking.queue);
	struct verdict verdict = { keeper->wallet_set,
				   &self->ranking,
				   keeper->booked,
				   now,
				   self->terms_at ? self->terms_at : now,
				   news.terms };

	roster_place_holds(&self->roster, &verdict);
	set_desk(self, desk_create(keeper->booked, &self->ranking, news.submissions));
	roster_write(&self->roster, &verdict);
	if (!self->ranking.admits_all)
		roster_split_arrays(&self->roster, keeper->wallet_set);
	self->submissions = news.submissions;
	tree_destroy(old_tree);
	keeper_save(keeper, &self->roster, now);
	publish(self, now);
	return true;
}

void *refresher_main(void *context)
{
	struct session *session = context;
	struct refresher *self = NEW(struct refresher, 1);
	double next = 0;

	self->session = self->roster.session = session;
	while (!session->store_tried && !session->stopping)
		clock_pause(0.005);
	self->search_from = keeper_start(&self->keeper, session, &self->roster);
	for (; !session->stopping; clock_pause(TICK_S)) {
		double start = clock_seconds();
		double held = self->roster.lock_held_s;
		double cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);

		if (start < next || !CONTROLLER_IS_UP() || !refresh(self))
			continue;
		double took = clock_seconds() - start;
		double gap = GREATER((self->roster.lock_held_s - held) / LOCK_SHARE,
				     2 * (clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu));

		next = start + GREATER(LESSER(gap, LONGEST_GAP_S), LEAST_GAP_S);
		pthread_mutex_lock(&session->lock);
		session->health.refreshes++;
		session->health.refresh_s = took;
		pthread_mutex_unlock(&session->lock);
	}
	set_desk(self, (struct desk){ 0 });
	ranking_free(&self->ranking);
	keeper_free(&self->keeper);
	roster_free(&self->roster);
	free(self);
	session->refresher_done = true;
	return NULL;
}
