#include "tools/commands/support/reading.h"

#include <string.h>

#include "common/base/clock.h"
#include "tools/commands/support/clusters.h"
#include "tools/output/result.h"

bool snapshot_open(struct snapshot *snapshot, const struct site *site, struct extent extent,
		   struct fault *fault)
{
	struct ledger *ledger = site_open_ledger(site, LEDGER_READ, fault);
	struct settings_file file = site_settings(site);

	if (!ledger)
		return false;
	bool is_taken = snapshot_take(snapshot, ledger, LEDGER_READ, &file, extent, fault);

	snapshot->cluster = site->slurm.cluster;
	return is_taken || snapshot_close(snapshot, false, fault);
}

bool snapshot_close(struct snapshot *snapshot, bool done, struct fault *fault)
{
	done &= ledger_end(snapshot->ledger, fault);
	ledger_close(snapshot->ledger);
	snapshot_release(snapshot);
	return done;
}

bool snapshot_find_job(const struct site *site, bool with_pending,
		       bool (*find)(struct snapshot *snapshot, void *context, struct fault *fault),
		       void *context, struct fault *fault)
{
	enum { LOOKS = 7 };
	struct snapshot snapshot;

	for (int looks = 1;
	     snapshot_open(&snapshot, site, (struct extent){ .with_pending = with_pending }, fault);
	     looks++) {
		bool found = find(&snapshot, context, fault);
		bool again = !found && snapshot.live && looks < LOOKS;
		bool done = snapshot_close(&snapshot, found, fault);

		if (!again)
			return done;
		clock_pause(0.2);
	}
	return false;
}

static void wallets_from_view(const struct snapshot *snapshot, struct wallets *wallets)
{
	wallets->wallet_set =
		wallet_set_create(snapshot->tree, &snapshot->settings->policy, snapshot->now);
	VEC_EACH (row, snapshot->view.wallets) {
		uint32_t position = id_index_find(&snapshot->tree->ids, row->id);

		/* The root comes first, and has no id. */
		if (row == snapshot->view.wallets.items)
			position = ROOT;
		if (position == NOWHERE)
			continue;
		wallets->wallet_set->wallets[position] = row->wallet;
		wallets->next_standing[position] = row->next_standing;
		wallets->demoted[position] = row->demoted;
	}
}

static void wallets_from_ledger(struct snapshot *snapshot, const struct site *site,
				struct wallets *wallets)
{
	struct prices prices = site_prices(site, snapshot->ledger, snapshot->settings);
	struct ranking ranking = { 0 };
	struct bookmark bookmark;

	wallets->wallet_set = ledger_load_wallets(
		snapshot->ledger, wallets->allocations,
		tariff_cluster_rate(prices_at(&prices, snapshot->now)),
		(struct live_use){ &snapshot->unsaved, &snapshot->running, snapshot->now },
		&bookmark);
	ranking_update(&ranking, wallets->wallet_set, wallets->allocations, &snapshot->running,
		       snapshot->now, snapshot->now);
	memcpy(wallets->next_standing, ranking.next_standing,
	       tree_size(snapshot->tree) * sizeof(double));
	allocations_find_demoted(wallets->allocations, wallets->allocations->balances,
				 wallets->demoted);
	ranking_free(&ranking);
	prices_free(&prices);
}

static void add_up_payments(const struct snapshot *snapshot, micro_su *paid)
{
	const struct policy *policy = &snapshot->settings->policy;

	VEC_EACH (job, snapshot->running)
		wallets_add(snapshot->tree, paid, job->association,
			    job_in_su(job, policy, job_unspent(job, policy, snapshot->now)));
	VEC_EACH (row, snapshot->view.wallets) {
		uint32_t position = id_index_find(&snapshot->tree->ids, row->id);

		wallets_add(snapshot->tree, paid, position == NOWHERE ? ROOT : position,
			    row->queued);
	}
}

struct wallets snapshot_wallets(struct snapshot *snapshot, const struct site *site)
{
	struct wallets wallets = {
		.allocations = snapshot_allocations(
			snapshot, ROOT,
			allocations_days(&snapshot->settings->policy,
					 ledger_calendar(snapshot->ledger), snapshot->now)),
		.paid = NEW(micro_su, tree_size(snapshot->tree)),
		.next_standing = NEW(double, tree_size(snapshot->tree)),
		.demoted = NEW(unit_set, tree_size(snapshot->tree)),
	};

	add_up_payments(snapshot, wallets.paid);
	if (snapshot->live)
		wallets_from_view(snapshot, &wallets);
	else
		wallets_from_ledger(snapshot, site, &wallets);
	return wallets;
}

void wallets_free(struct wallets *wallets)
{
	wallet_set_destroy(wallets->wallet_set);
	allocations_destroy(wallets->allocations);
	free(wallets->paid);
	free(wallets->next_standing);
	free(wallets->demoted);
}

micro_su wallets_value(const struct wallets *wallets, uint32_t association, time_t now)
{
	const struct wallet_set *wallet_set = wallets->wallet_set;
	uint32_t wallet = tree_at(wallet_set->tree, association)->wallet;

	return money_add(wallet_settled(&wallet_set->wallets[wallet], &wallet_set->policy, now),
			 -wallets->paid[wallet]);
}

void snapshot_describe_mode(const struct snapshot *snapshot, json_object *result)
{
	const struct policy *policy = &snapshot->settings->policy;
	static const char *const names[] = {
		[MODE_ENFORCE] = "enforce", [MODE_CHARGE] = "charge", [MODE_WATCH] = "watch"
	};

	put_text(result, "mode", names[policy->mode]);
	put_flag(result, "enforced", policy_enforces(policy));
	if (!policy_enforces(policy))
		add_note(result,
			 "Nothing is enforced: sledger only %s here, and Slurm's own order and "
			 "limits apply.",
			 policy->mode == MODE_WATCH ? "watches" : "charges");
}

bool snapshot_watch_is_fresh(const struct snapshot *snapshot)
{
	const struct site_facts *facts = &snapshot->view.header.facts;

	return facts->is_watched && !snapshot->controller &&
	       snapshot->now - facts->runs_seen_at <= WATCH_STALE_S;
}

static void describe_watch(const struct snapshot *snapshot, json_object *result)
{
	time_t seen_at = snapshot->view.header.facts.runs_seen_at;

	if (snapshot_watch_is_fresh(snapshot))
		return;
	if (!seen_at)
		seen_at = snapshot->state.whole_until;
	add_note(result, "Slurm's jobs were last read at %s, so later use may be missing.",
		 moment_text(seen_at).text);
}

static void describe_controller(const struct snapshot *snapshot, json_object *result)
{
	const struct fault *issues = snapshot->view.header.health.issues;

	if (snapshot->live && (*issues[ISSUE_STORE].text || *issues[ISSUE_LEDGER_LOAD].text ||
			       *issues[ISSUE_WRITER_STALLED].text))
		add_note(result, "slurmctld has trouble with the ledger; an administrator "
				 "should run sledger check.");
	if (!snapshot->live && snapshot->controller)
		add_note(result, "slurmctld has published no recent values, so queued and running "
				 "jobs may be out of date.");
	else if (!snapshot->live && snapshot->tree_is_slurms)
		add_note(result,
			 "slurmctld is not running on the ledger's host, so queued and running "
			 "jobs are %s.",
			 snapshot->view.header.at ? "as it last saw them" : "left out");
}

void snapshot_describe(const struct snapshot *snapshot, json_object *result)
{
	const struct policy *policy = &snapshot->settings->policy;

	put_flag(result, "live", snapshot->live || snapshot_watch_is_fresh(snapshot));
	snapshot_describe_mode(snapshot, result);
	clusters_describe(snapshot, result);
	if (policy->mode == MODE_WATCH)
		describe_watch(snapshot, result);
	else
		describe_controller(snapshot, result);
}

bool snapshot_days_asked(const struct snapshot *snapshot, const struct request *request,
			 struct day_range *days, struct fault *fault)
{
	struct period period = snapshot->days.period;

	*days = (struct day_range){ first_day_of(period.month),
				    first_day_of(period.month + period.months) };
	if (!request_text(request, "start") && !request_text(request, "end"))
		return true;
	if (request_text(request, "period"))
		return FAIL(fault, "give --period, or --start and --end, but not both");
	*days = (struct day_range){
		0, calendar_day(ledger_calendar(snapshot->ledger), snapshot->now) + 1
	};
	if (!request_day_boundary(request, "start", &days->first, fault) ||
	    !request_day_boundary(request, "end", &days->end, fault))
		return false;
	/* From now on, nothing has been used. */
	if (!request_text(request, "end"))
		days->end = GREATER(days->end, days->first + 1);
	return days->first < days->end ||
	       FAIL_IN(fault, "end",
		       "the start is not before the end; --end is the day after the last that you "
		       "want");
}

size_t snapshot_unit(const struct snapshot *snapshot, const struct request *request,
		     struct fault *fault)
{
	const char *name = request_text(request, "unit");
	size_t unit = unit_find(&snapshot->settings->policy.units, name ? name : "");

	if (unit == UNITS_MAX)
		(void)FAIL_AS(fault, FAULT_UNKNOWN, "there is no unit \"%s\"", name);
	return unit;
}

uint32_t snapshot_account(const struct snapshot *snapshot, const char *name, struct fault *fault)
{
	uint32_t account = tree_find_account(snapshot->tree, name);

	if (account == NOWHERE)
		(void)FAIL_AS(fault, FAULT_UNKNOWN, "there is no account \"%s\"", name);
	return account;
}
