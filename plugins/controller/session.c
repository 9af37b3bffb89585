#include "plugins/controller/session.h"

#include <signal.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/ledger/catalog.h"
#include "common/ledger/control.h"
#include "plugins/controller/hooks.h"

struct session *_Atomic current_session;

/* Priority may load before or after jobcomp, and either may unload first. */
static pthread_mutex_t lifecycle = PTHREAD_MUTEX_INITIALIZER;

void session_report(struct session *session, enum health_issue ailment, const struct fault *fault)
{
	struct fault *known = &session->health.issues[ailment];

	pthread_mutex_lock(&session->lock);
	struct fault before = *known;

	*known = fault ? *fault : (struct fault){ 0 };
	pthread_mutex_unlock(&session->lock);
	if (fault && strcmp(before.text, fault->text) != 0)
		error("sledger: %s", fault->text);
	else if (!fault && *before.text)
		info("sledger: no longer so: %s", before.text);
}

void session_begin_write(struct session *session, struct ledger *ledger)
{
	if (!ledger_begin_claimed(ledger, session->epoch))
		session->fenced = true;
}

bool session_keep_open(const struct session *session, struct ledger **ledger, enum ledger_mode mode,
		       struct fault *fault)
{
	if (*ledger && ledger_condition(*ledger) != LEDGER_BROKEN)
		return true;
	ledger_close(*ledger);
	*ledger = ledger_open(session->ledger_path, mode, fault);
	if (*ledger)
		ledger_set_patience(*ledger, 0.5);
	return *ledger;
}

struct mark *session_mark(struct session *session, const job_record_t *job)
{
	uint32_t position = id_index_find(&session->mark_of_job, job->job_id);

	if (position == NOWHERE) {
		position = (uint32_t)session->marks.count;
		id_index_set(&session->mark_of_job, job->job_id, position);
		VEC_PUSH(session->marks, (struct mark){ 0 });
	}
	struct mark *mark = &session->marks.items[position];
	/* During a resize, resize_time is already the end of the run and not its start. */
	time_t run_started =
		IS_JOB_RESIZING(job) ? job->start_time : GREATER(job->start_time, job->resize_time);

	if (!mark->job_id || mark->job_started != job->start_time ||
	    mark->run_started < run_started) {
		*mark = (struct mark){ .job_id = job->job_id,
				       .job_started = job->start_time,
				       .run_started = run_started };
		/* Exact unless it was suspended since the resize; the store then knows better. */
		if (run_started > job->start_time)
			mark->ran_before =
				job->suspend_time > run_started
					? LESSER(run_started - job->start_time, job->pre_sus_time)
					: records_seconds_run(job, run_started);
	}
	mark->most_minutes = GREATER(mark->most_minutes, job->time_limit);
	mark->seen = true;
	return mark;
}

void session_queue_charge(struct session *session, const struct entry *charge)
{
	struct entry copy = *charge;

	/* Past the backlog's size, memory stays bounded and slurmdbd is asked later. */
	if (session->unsaved.count >= BACKLOG_SLOTS) {
		if (!session->search_from)
			session->search_from = charge->ended;
		session->dropped_at = time(NULL);
		return;
	}
	backlog_put(session->backlog, session->next_slot++, charge);
	entry_keep(&copy);
	VEC_PUSH(session->unsaved, copy);
}

/* A file that has gone is a fault, since the defaults would reset tariffs and release holds. */
static struct settings *load_settings(const struct settings *last, struct fault *fault)
{
	char *path = get_extra_conf_path((char *)"sledger.conf");
	struct settings *settings = settings_load(path, last && *last->text, fault);

	xfree(path);
	return settings;
}

static struct billing *copy_billing(const struct billing *billing)
{
	char *text = billing_text(billing);
	struct billing *copy = billing_from_text(text);

	free(text);
	return copy;
}

void session_take_billing(struct session *session, struct billing *billing)
{
	struct price_list *latest = prices_latest(&session->prices);
	char *before = billing_text(latest->billing);
	char *after = billing_text(billing);

	if (!strcmp(before, after)) {
		billing_destroy(billing);
	} else if (session->billing_is_provisional) {
		billing_destroy(latest->billing);
		latest->billing = billing;
		session->settings_version++;
	} else {
		prices_add(&session->prices, time(NULL), settings_copy(latest->settings), billing);
		session->settings_version++;
	}
	free(before);
	free(after);
}

/* Starts a price list with the file's settings, or the last good ones. False if there are neither.
 */
static bool take_settings(struct session *session)
{
	struct fault fault;

	pthread_mutex_lock(&session->lock);
	const struct settings *last =
		session->prices.lists.count ? prices_latest(&session->prices)->settings : NULL;

	pthread_mutex_unlock(&session->lock);
	struct settings *settings = load_settings(last, &fault);

	if (!settings && !last) {
		error("sledger: %s", fault.text);
		return false;
	}
	if (!settings)
		fault_prefix(&fault, "the last good settings stay in force: ");
	session_report(session, ISSUE_SETTINGS, settings ? NULL : &fault);
	settings = settings ? settings : settings_copy(last);
	pthread_mutex_lock(&session->lock);
	if (last && !session->billing_is_provisional && !strcmp(last->text, settings->text))
		settings_destroy(settings);
	else
		prices_add(&session->prices, time(NULL), settings,
			   last ? copy_billing(prices_latest(&session->prices)->billing)
				: billing_create());
	session->settings_version++;
	pthread_mutex_unlock(&session->lock);
	session->configured_at = slurm_conf.last_update;
	return true;
}

/* Jobs can end while Slurm is still reading its state, so prices must be at hand from the start. */
static bool load_first_prices(struct session *session)
{
	struct fault ignored;
	struct ledger *ledger = ledger_open(session->ledger_path, LEDGER_READ, &ignored);

	if (ledger) {
		ledger_begin(ledger, LEDGER_READ);
		session->has_own_limits = ledger_may_stop_jobs(ledger);
		session->prices.hardware = catalog_load_hardware(ledger);
		catalog_load_price_lists(ledger, &session->prices);
		ledger_end(ledger, &ignored);
		ledger_close(ledger);
	} else {
		session->prices.hardware = hardware_create();
	}
	session->saved_price_lists = session->prices.lists.count;
	session->billing_is_provisional = true;
	return take_settings(session);
}

/* Slurm makes the same call when it only reopens its logs. Its time of configuration is in seconds.
 */
static bool is_reconfiguring(const struct session *session)
{
	return RECONFIGURES_IN_PLACE && (slurm_conf.last_update != session->configured_at ||
					 llabs(time(NULL) - slurm_conf.last_update) <= 1);
}

/*
 * Takes over what an earlier slurmctld left, in an object of our own, since it may still be
 * running.
 */
static void inherit_backlog(struct session *session)
{
	struct backlog left = backlog_read(session->segment_path, geteuid());
	struct fault fault;

	if (left.damaged)
		error("sledger: the segment %s is damaged; slurmdbd will be asked for what it held",
		      session->segment_path);
	VEC_EACH (charge, left.charges)
		charge->id = left.ledger_id;
	session->unsaved = left.charges;
	session->next_slot = left.charges.count;
	session->backlog =
		backlog_create(session->segment_path, left.ledger_id, &session->unsaved, &fault);
}

static void destroy(struct session *session)
{
	if (session->backlog >= 0)
		close(session->backlog);
	entries_release(&session->unsaved);
	entries_release(&session->ended);
	id_index_free(&session->mark_of_job);
	free(session->marks.items);
	free(session->touched.items);
	prices_free(&session->prices);
	free(session->cluster);
	free(session->segment_path);
	free(session->ledger_path);
	free(session);
}

static void start_thread(struct session *session, void *(*run)(void *), atomic_bool *done,
			 const char *name)
{
	pthread_t thread;
	sigset_t all;
	sigset_t before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (pthread_create(&thread, NULL, run, session)) {
		error("sledger: cannot start the thread %s; restart slurmctld", name);
		*done = true;
	} else {
		pthread_setname_np(thread, name);
		pthread_detach(thread);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void log_last_words(const char *text)
{
	error("%s", text);
}

static struct session *start(void)
{
	memory_last_words = log_last_words;
	struct session *session = NEW(struct session, 1);

	pthread_mutex_init(&session->lock, NULL);
	pthread_mutex_init(&session->commit_lock, NULL);
	session->cluster = text_copy(slurm_conf.cluster_name);
	session->ledger_path = text_format("%s/sledger.db", slurm_conf.state_save_location);
	session->segment_path = segment_path(session->ledger_path, NULL);
	session->shared_between_hosts = slurm_conf.control_cnt > 1;
	session->backlog = -1;
	if (!load_first_prices(session)) {
		destroy(session);
		return NULL;
	}
	inherit_backlog(session);
	start_thread(session, writer_main, &session->writer_done, "sledger-write");
	start_thread(session, refresher_main, &session->refresher_done, "sledger");
	return session;
}

int sledger_open(void)
{
	pthread_mutex_lock(&lifecycle);
	if (!current_session)
		current_session = start();
	else if (is_reconfiguring(current_session))
		take_settings(current_session);
	int result = current_session ? SLURM_SUCCESS : SLURM_ERROR;

	pthread_mutex_unlock(&lifecycle);
	return result;
}

/*
 * Slurm calls this holding a mutex for which a job's end may be waiting, under the very lock that
 * the refresher wants. So we wait only so long, and leave the memory to a thread that is late.
 * The library is never unloaded.
 */
void sledger_close(void)
{
	pthread_mutex_lock(&lifecycle);
	struct session *session = atomic_exchange(&current_session, NULL);

	pthread_mutex_unlock(&lifecycle);
	if (!session)
		return;
	session->stopping = true;
	for (int waits = 0; waits < 500 && !(session->writer_done && session->refresher_done);
	     waits++)
		clock_pause(0.01);
	/* A submit hook that found the session just before may still be using it. */
	if (session->writer_done && session->refresher_done && !hooks_are_running())
		destroy(session);
}

char *sledger_forward_type(void)
{
	struct session *session = current_session;
	struct fault ignored;
	struct settings *own = session ? NULL : load_settings(NULL, &ignored);
	const struct settings *settings = own;
	char *type = NULL;

	if (session) {
		pthread_mutex_lock(&session->lock);
		settings = prices_latest(&session->prices)->settings;
		pthread_mutex_unlock(&session->lock);
	}
	if (settings && settings->forward)
		type = text_format("%s%s", strchr(settings->forward, '/') ? "" : "jobcomp/",
				   settings->forward);
	settings_destroy(own);
	return type;
}

static void set_rewrite(sledger_rewrite *rewrite)
{
	pthread_mutex_lock(&lifecycle);
	struct session *session = current_session;

	ordering_set(rewrite);
	if (session) {
		/* A reconfigure that failed hands the ledger back to the old process. */
		session->reclaim = rewrite && session->was_ordering;
		session->was_ordering |= !rewrite;
	}
	pthread_mutex_unlock(&lifecycle);
}

static const char *what_to_set(void)
{
	if (!slurm_with_slurmdbd())
		return "set AccountingStorageType=accounting_storage/slurmdbd";
	if (xstrcmp(slurm_conf.job_comp_type, "jobcomp/sledger"))
		return "set JobCompType=jobcomp/sledger";
	if (!(slurm_conf.priority_flags & PRIORITY_FLAGS_FAIR_TREE))
		return "remove NO_FAIR_TREE and DEPTH_OBLIVIOUS from PriorityFlags";
	if (slurm_conf.priority_flags & PRIORITY_FLAGS_INCR_ONLY)
		return "remove INCR_ONLY from PriorityFlags";
	return NULL;
}

int sledger_start_ordering(sledger_rewrite *rewrite)
{
	const char *mend = what_to_set();

	if (mend) {
		error("sledger: priority/sledger cannot start: in slurm.conf, %s", mend);
		return SLURM_ERROR;
	}
	set_rewrite(rewrite);
	return current_session ? SLURM_SUCCESS : sledger_open();
}

void sledger_stop_ordering(void)
{
	set_rewrite(NULL);
}
