#include "tools/watch/round.h"

#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/ledger/catalog.h"
#include "common/ledger/control.h"
#include "common/ledger/watching.h"
#include "tools/watch/queue.h"
#include "tools/watch/runs.h"

/*
 * squeue has slurmctld pack every job under its lock. So a long queue is read less often: at this
 * many jobs for each second in between, which is every round up to 12,000 jobs.
 */
enum { QUEUED_JOBS_PER_S = 200 };

struct round {
	const struct site *site;
	struct ledger *ledger;
	struct ledger_state state;
	char *segment;
	time_t seen_at;		   /* when the runs were last known in full; 0 for a new ledger */
	struct view last;	   /* empty unless it is a watcher's */
	struct view_header header; /* of the next */
	struct slurm_accounts accounts;
	struct tree *tree; /* Slurm's, with the accounts that it has lost */
	struct prices prices;
	struct past past;
	job_vec jobs;
	struct run_watch runs; /* `jobs` borrows from it */
};

/* slurm.conf may have been edited ahead of a restart, so it counts only while slurmctld is down. */
static bool slurmctld_keeps_ledger(struct round *round)
{
	struct slurm_conf running = { 0 };

	if (ledger_has_controller(round->ledger))
		return true;
	bool answers = slurm_conf_ask(&running, &(struct fault){ 0 });
	bool keeps = slurm_conf_mode(answers ? &running : &round->site->slurm) != MODE_WATCH;

	slurm_conf_free(&running);
	return keeps;
}

static void read_last_view(struct round *round)
{
	const struct view_header *last = &round->last.header;

	round->segment = segment_path(ledger_path(round->ledger), NULL);
	if (view_read(round->segment, ledger_owner(round->ledger),
		      (struct view_parts){ .wallets = true, .pending = true }, &round->last) &&
	    (!last->facts.is_watched || last->ledger_id != round->state.id))
		view_free(&round->last);
	round->seen_at = GREATER(last->facts.runs_seen_at, round->state.whole_until);
	round->header.facts = round->site->slurm.facts;
	round->header.facts.sets_priorities = false;
	round->header.facts.is_watched = true;
	round->header.facts.runs_seen_at = last->facts.runs_seen_at;
	round->header.facts.queue_seen_at = last->facts.queue_seen_at;
	round->header.facts.catalog_hash = last->facts.catalog_hash;
}

/* With a faulty sledger.conf, the last sound one stays in force, as it does in slurmctld. */
static bool load_prices(struct round *round, time_t now, struct fault *fault)
{
	const struct site *site = round->site;
	struct billing *billing = slurm_billing(&site->slurm.lines);
	const struct settings *settings = site->settings;

	round->prices.hardware = slurm_hardware(&site->slurm.lines);
	catalog_load_price_lists(round->ledger, &round->prices);
	catalog_load_past(round->ledger, &round->past);
	if (!settings && round->prices.lists.count)
		settings = prices_latest(&round->prices)->settings;
	if (!settings) {
		billing_destroy(billing);
		return FAIL(fault, "nothing is charged until this is mended: %s",
			    site->settings_fault.text);
	}
	if (!site->settings)
		round->header.health.issues[ISSUE_SETTINGS] = site->settings_fault;
	slurm_accounts_add_factors(&round->accounts, billing);
	prices_add(&round->prices, now, settings_copy(settings), billing);
	return true;
}

static void keep_lost_accounts(struct round *round)
{
	struct tree *recorded = catalog_load_tree(round->ledger);

	VEC_EACH (each, recorded->associations)
		if (!*each->user)
			tree_add(round->tree,
				 (struct association){ .account = each->account,
						       .parent_account = each->parent_account,
						       .retired = true });
	tree_destroy(recorded);
	tree_finish(round->tree);
}

/* A new ledger gets the runs of the whole period, so that its first balances are complete. */
static bool record_site(struct round *round, time_t now, struct fault *fault)
{
	const struct calendar *calendar = ledger_calendar(round->ledger);
	const struct policy *policy = &prices_latest(&round->prices)->settings->policy;
	struct period period = allocations_days(policy, calendar, now).period;
	uint64_t hash = hash_number(round->accounts.hash, (uint64_t)round->state.epoch);

	ledger_begin_claimed(round->ledger, round->state.epoch);
	ledger_note_watched(round->ledger, calendar_start(calendar, first_day_of(period.month)));
	if (hash != round->header.facts.catalog_hash)
		catalog_save_tree(round->ledger, round->tree);
	catalog_record_hardware(round->ledger, round->prices.hardware, now);
	catalog_save_price_list(round->ledger, prices_latest(&round->prices));
	round->state = ledger_state(round->ledger);
	if (!ledger_end(round->ledger, fault))
		return false;
	round->header.facts.catalog_hash = hash;
	return true;
}

/* Takes the waiting jobs or the others from the last view, less any whose id is in `but`. */
static void keep_jobs(struct round *round, bool waiting, const struct id_index *but)
{
	VEC_EACH (old, round->last.jobs) {
		struct job job = *old;
		uint32_t id = round->last.wallets.items[job.association].id;

		if ((job.phase == PHASE_PENDING) != waiting ||
		    (but && id_index_find(but, job.id) != NOWHERE))
			continue;
		job.association = id_index_find(&round->tree->ids, id);
		if (job.association == NOWHERE)
			job.association = ROOT;
		VEC_PUSH(round->jobs, job);
	}
}

static void take_queued_job(const struct queued_job *queued, void *jobs)
{
	VEC_PUSH(*(job_vec *)jobs, queued->job);
}

static bool read_queue(struct round *round, const struct id_index *started, struct fault *fault)
{
	struct queue_reading reading = { .tree = round->tree,
					 .accounts = &round->accounts,
					 .prices = &round->prices,
					 .now = time(NULL),
					 .visit = take_queued_job,
					 .context = &round->jobs };
	int64_t age_s = llabs(reading.now - round->header.facts.queue_seen_at);
	bool is_due = (int64_t)round->last.header.pending <= (age_s + 1) * QUEUED_JOBS_PER_S;
	size_t others = round->jobs.count;

	if (is_due && slurm_queue_read(reading, fault)) {
		round->header.facts.queue_seen_at = reading.now;
		return true;
	}
	round->jobs.count = others;
	keep_jobs(round, true, started);
	return !is_due;
}

/* The runs come first: they are money, and the queue is not. */
static bool read_jobs(struct round *round, struct fault *fault)
{
	struct run_watch *runs = &round->runs;

	*runs = (struct run_watch){ .ledger = round->ledger,
				    .state = round->state,
				    .cluster = round->site->slurm.cluster,
				    .tree = round->tree,
				    .prices = &round->prices,
				    .past = &round->past,
				    .seen_at = round->seen_at };
	bool done = run_watch_catch_up(runs, fault);

	if (done && !runs->started.count && round->last.header.running)
		done = FAIL_AS(fault, FAULT_UNAVAILABLE,
			       "sacct lists no job, though some were running; see slurmdbd's log");
	if (done) {
		VEC_EACH (job, runs->running)
			VEC_PUSH(round->jobs, *job);
		if (!runs->is_behind)
			round->header.facts.runs_seen_at = runs->asked_at;
		done = read_queue(round, &runs->started, fault);
	} else {
		keep_jobs(round, false, NULL);
		keep_jobs(round, true, NULL);
	}
	return done;
}

/* Readers work out the balances and wallets from the ledger, so the view has only the jobs. */
static bool write_view(struct round *round, struct fault *fault)
{
	const struct policy *policy = &prices_latest(&round->prices)->settings->policy;
	const struct calendar *calendar = ledger_calendar(round->ledger);
	time_t now = time(NULL);
	struct wallet_set *wallets = wallet_set_create(round->tree, policy, now);
	struct allocations *none = allocations_create(round->tree, policy, calendar,
						      allocations_days(policy, calendar, now));
	struct ranking ranking = { .admits_all = true };
	job_vec no_jobs = { 0 };

	allocations_finish(none);
	wallet_set_share_out(wallets, tariff_cluster_rate(prices_at(&round->prices, now)),
			     none->recovery, now);
	ranking_update(&ranking, wallets, none, &no_jobs, now, now);
	round->header.ledger_id = round->state.id;
	round->header.epoch = round->state.epoch;
	round->header.revision = round->state.revision;
	round->header.at = now;
	round->header.uptime_s = clock_read(CLOCK_BOOTTIME);
	bool done = view_publish(round->segment, round->header, wallets, none, &ranking,
				 &round->jobs, fault);

	free(no_jobs.items);
	ranking_free(&ranking);
	allocations_destroy(none);
	wallet_set_destroy(wallets);
	return done;
}

/* A view that belonged to root could be neither read nor replaced by SlurmUser. */
static bool publish(struct round *round, struct fault *fault)
{
	if (ledger_has_controller(round->ledger))
		return true;
	if (geteuid())
		return write_view(round, fault);
	if (seteuid(ledger_owner(round->ledger)))
		return FAIL(fault, "cannot become the ledger's owner: %m");
	bool done = write_view(round, fault);

	return seteuid(0) ? FAIL(fault, "cannot become root again: %m") : done;
}

static bool look(struct round *round, struct fault *fault)
{
	const struct slurm_conf *slurm = &round->site->slurm;
	time_t now = time(NULL);
	struct fault trouble;
	bool has_accounts = slurm_accounts_read(&round->accounts, slurm, &trouble);

	ledger_begin(round->ledger, LEDGER_READ);
	round->tree = has_accounts ? round->accounts.tree : catalog_load_tree(round->ledger);
	round->accounts.tree = has_accounts ? NULL : round->accounts.tree;
	keep_lost_accounts(round);
	bool has_prices = load_prices(round, now, fault);

	if (!ledger_end(round->ledger, fault) || !has_prices)
		return false;
	bool is_recorded = has_accounts && record_site(round, now, &trouble);

	if (is_recorded && read_jobs(round, &trouble))
		return publish(round, fault);
	if (!is_recorded) {
		keep_jobs(round, false, NULL);
		keep_jobs(round, true, NULL);
	}
	round->header.health.issues[ISSUE_LOST_RUNS] = trouble;
	if (publish(round, fault))
		*fault = trouble;
	return false;
}

/* sledgerd and a command may each want a round. Where the folder takes no lock, both do one. */
static int await_other_rounds(const char *ledger_path)
{
	char *path = text_copy(ledger_path);
	int folder = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder >= 0)
		flock(folder, LOCK_EX);
	free(path);
	return folder;
}

/* The epoch is read first, so a controller that starts after our question shuts us out. */
static bool watch(struct round *round, struct fault *fault)
{
	ledger_begin(round->ledger, LEDGER_READ);
	round->state = ledger_state(round->ledger);
	if (!ledger_end(round->ledger, fault))
		return false;
	if (slurmctld_keeps_ledger(round))
		return true;
	read_last_view(round);
	return look(round, fault);
}

bool watch_round(const struct site *site, struct fault *fault)
{
	struct round round = { .site = site };

	if (!site->knows_slurm)
		return FAIL(fault, "there is no slurm.conf; set SLURM_CONF");
	int lock = await_other_rounds(site->ledger_path);

	round.ledger =
		site_open_ledger(site, site_has_ledger(site) ? LEDGER_WRITE : LEDGER_CREATE, fault);
	bool done = round.ledger && watch(&round, fault);

	free(round.jobs.items);
	run_watch_free(&round.runs);
	prices_free(&round.prices);
	past_free(&round.past);
	tree_destroy(round.tree);
	slurm_accounts_free(&round.accounts);
	view_free(&round.last);
	free(round.segment);
	ledger_close(round.ledger);
	if (lock >= 0)
		close(lock);
	return done;
}
