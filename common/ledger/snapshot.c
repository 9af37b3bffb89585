#include "common/ledger/snapshot.h"

#include <sys/stat.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/ledger/catalog.h"
#include "common/ledger/closed_rules.h"
#include "common/ledger/journal.h"
#include "common/settings/periods.h"

uid_t ledger_owner(const struct ledger *ledger)
{
	struct stat file = { 0 };

	stat(ledger_path(ledger), &file);
	return file.st_uid;
}

bool ledger_has_controller(struct ledger *ledger)
{
	char *segment = segment_path(ledger_path(ledger), NULL);
	struct backlog backlog = backlog_read(segment, ledger_owner(ledger));

	entries_release(&backlog.charges);
	free(segment);
	return backlog.controller;
}

/* A charge moves from the view to the backlog to the file, so reading in that order misses none. */
static void read_segment(struct snapshot *snapshot, const struct extent *extent)
{
	uid_t owner = ledger_owner(snapshot->ledger);
	struct view_parts parts = { .wallets = !extent->without_wallets && !extent->without_tree,
				    .pending = extent->with_pending };

	snapshot->segment = segment_path(ledger_path(snapshot->ledger), snapshot->state.host);
	if (view_read(snapshot->segment, owner, parts, &snapshot->view) &&
	    (snapshot->view.header.ledger_id != snapshot->state.id ||
	     snapshot->view.header.epoch + 1 < snapshot->state.epoch))
		view_free(&snapshot->view);

	struct backlog backlog = backlog_read(snapshot->segment, owner);

	if (backlog.ledger_id && backlog.ledger_id != snapshot->state.id)
		entries_release(&backlog.charges);
	snapshot->unsaved = backlog.charges;
	snapshot->controller = backlog.controller;
	snapshot->live = backlog.controller && snapshot->view.header.at &&
			 !snapshot->view.header.facts.is_watched &&
			 clock_read(CLOCK_BOOTTIME) - snapshot->view.header.uptime_s < VIEW_STALE_S;
}

/* A ledger that no Slurm has fed yet shows what its limits would do. */
static enum mode mode_of(const struct snapshot *snapshot, const struct settings_file *file)
{
	const struct site_facts *facts = &snapshot->view.header.facts;

	if (facts->is_watched && !snapshot->controller)
		return MODE_WATCH;
	if (snapshot->live)
		return facts->sets_priorities ? MODE_ENFORCE : MODE_CHARGE;
	return snapshot->state.first_served ? file->mode : MODE_ENFORCE;
}

static bool choose_settings(struct snapshot *snapshot, const struct settings_file *file,
			    struct fault *fault)
{
	bool file_counts =
		file->is_chosen || (!snapshot->controller && file->exists && file->settings);
	char *recorded = file_counts ? NULL : catalog_load_settings(snapshot->ledger);

	if (recorded || file->settings)
		snapshot->settings = settings_parse(recorded ? recorded : file->settings->text,
						    "the ledger's copy of sledger.conf", fault);
	else
		*fault = *file->fault;
	free(recorded);
	if (!snapshot->settings)
		return false;
	snapshot->settings->policy.mode = mode_of(snapshot, file);
	if (snapshot->view.header.at)
		units_follow(&snapshot->settings->policy.units, &snapshot->view.header.units);
	ledger_load_units(snapshot->ledger, &snapshot->settings->policy.units);
	return true;
}

static uint32_t place_of(const struct snapshot *snapshot, size_t row)
{
	uint32_t position = id_index_find(&snapshot->tree->ids, snapshot->view.ids[row]);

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
			 !journal_find_run(snapshot->ledger, &run, 0))
			VEC_PUSH(snapshot->running, job);
	}
	id_index_free(&unsaved_start);
}

struct budget_days snapshot_days_in(const struct snapshot *snapshot, struct period period)
{
	int today = calendar_day(ledger_calendar(snapshot->ledger), snapshot->now);
	int first = first_day_of(period.month);
	int last = first_day_of(period.month + period.months) - 1;

	if (today < first)
		return (struct budget_days){ .period = period, .today = first, .last = last };
	if (today > last)
		return (struct budget_days){ .period = period, .today = last, .last = last };
	return (struct budget_days){ .period = period, .today = today, .last = CALENDAR_DAYS };
}

static bool choose_days(struct snapshot *snapshot, const struct extent *extent, struct fault *fault)
{
	const struct calendar *calendar = ledger_calendar(snapshot->ledger);
	struct policy *policy = &snapshot->settings->policy;
	int day = extent->day ? extent->day : calendar_day(calendar, snapshot->now);
	struct period period = policy_period(policy, calendar, month_of(day));

	if (extent->period &&
	    !policy_parse_period(policy, calendar, extent->period, &period, fault))
		return false;
	closed_rules_apply(snapshot->ledger,
			   extent->period ? period.month + period.months - 1 : month_of(day),
			   policy);
	if (!extent->period)
		period = policy_period(policy, calendar, month_of(day));
	if (extent->day)
		snapshot->days =
			(struct budget_days){ .period = period, .today = day, .last = day };
	else
		snapshot->days = snapshot_days_in(snapshot, period);
	snapshot->days.first = extent->first_day;
	return true;
}

static void load_tree(struct snapshot *snapshot, const struct extent *extent)
{
	if (extent->without_tree) {
		tree_finish(snapshot->tree = tree_create());
		return;
	}
	char *account = text_lower(text_copy(extent->account));

	snapshot->tree = *account ? catalog_load_branch(snapshot->ledger, account) : NULL;
	snapshot->tree_is_part = snapshot->tree;
	if (!snapshot->tree)
		snapshot->tree = catalog_load_tree(snapshot->ledger);
	snapshot->tree_is_slurms = tree_size(snapshot->tree) > 1;
	ledger_extend_tree(snapshot->ledger, snapshot->tree, snapshot->tree_is_part);
	tree_finish(snapshot->tree);
	free(account);
}

bool snapshot_take(struct snapshot *snapshot, struct ledger *ledger, enum ledger_mode mode,
		   const struct settings_file *file, struct extent extent, struct fault *fault)
{
	ledger_begin(ledger, LEDGER_READ);
	*snapshot = (struct snapshot){ .ledger = ledger, .state = ledger_state(ledger) };
	if (!ledger_end(ledger, fault))
		return false;
	read_segment(snapshot, &extent);
	ledger_begin(ledger, mode);
	snapshot->now = time(NULL);
	snapshot->state = ledger_state(ledger);
	if (!choose_settings(snapshot, file, fault) || !choose_days(snapshot, &extent, fault))
		return false;
	load_tree(snapshot, &extent);
	journal_drop_known(ledger, &snapshot->unsaved);
	place_jobs(snapshot);
	return ledger_condition(ledger) == LEDGER_SOUND ||
	       FAIL_AS(fault, FAULT_UNAVAILABLE, "the ledger %s has been replaced",
		       ledger_path(ledger));
}

void snapshot_release(struct snapshot *snapshot)
{
	settings_destroy(snapshot->settings);
	tree_destroy(snapshot->tree);
	view_free(&snapshot->view);
	entries_release(&snapshot->unsaved);
	free(snapshot->running.items);
	free(snapshot->pending.items);
	free(snapshot->segment);
	*snapshot = (struct snapshot){ .ledger = snapshot->ledger };
}

static void add_payments(const struct snapshot *snapshot, struct allocations *all)
{
	VEC_EACH (job, snapshot->running)
		balances_add_payment(all, all->balances, job, snapshot->now);
	VEC_EACH (payment, snapshot->view.payments) {
		uint32_t position = id_index_find(&snapshot->tree->ids, payment->id);

		if (position == NOWHERE || payment->unit >= all->policy.units.count)
			continue;
		struct balance *balance = &all->balances[allocation_at(
			all, payment->unit, tree_at(all->tree, position)->member)];

		balance->paid = money_add(balance->paid, payment->paid);
		balance->waiting = money_add(balance->waiting, payment->waiting);
	}
}

struct allocations *snapshot_allocations(const struct snapshot *snapshot, uint32_t top,
					 struct budget_days days)
{
	return snapshot_cluster_allocations(snapshot, top, days,
					    (struct one_cluster){ NULL, true });
}

struct allocations *snapshot_cluster_allocations(const struct snapshot *snapshot, uint32_t top,
						 struct budget_days days, struct one_cluster only)
{
	struct allocations *all = ledger_load_allocations(
		snapshot->ledger, snapshot->tree,
		(struct ledger_part){ top, snapshot->tree_is_part, only.name },
		&snapshot->settings->policy, days);

	if (only.is_ours) {
		VEC_EACH (charge, snapshot->unsaved) {
			allocations_add_charge(all, charge);
			leases_add_charge(all, charge);
		}
		allocations_add_running(all, &snapshot->running, snapshot->now, true);
	}
	allocations_finish(all);
	if (days.today != calendar_day(&all->calendar, snapshot->now))
		return all;
	balances_add_paid_elsewhere(all, all->balances);
	if (only.is_ours)
		add_payments(snapshot, all);
	return all;
}

struct funds *snapshot_funds(const struct snapshot *snapshot, const struct allocations *all,
			     uint32_t without_job)
{
	struct funds *funds = funds_create(all, all->balances);

	funds_take_running(funds, &snapshot->running, snapshot->now);
	VEC_EACH (job, snapshot->pending)
		if (!(job->flags & (NOT_ADMITTED | CANNOT_RUN)) && job->id != without_job)
			funds_take(funds, claim_of_job(job, snapshot->now));
	return funds;
}

void snapshot_await_controller(const struct snapshot *snapshot, int64_t revision)
{
	bool is_behind = snapshot->live;

	for (double start = clock_seconds(); is_behind && clock_seconds() - start < 3;
	     clock_pause(0.01)) {
		struct view view = { 0 };

		is_behind = view_read(snapshot->segment, ledger_owner(snapshot->ledger),
				      (struct view_parts){ 0 }, &view) &&
			    view.header.revision < revision;
		view_free(&view);
	}
}
