/* metrics: balances, wallets and health, in Prometheus's text format. */
#include <stdio.h>
#include <string.h>

#include "common/allocation/forecast.h"
#include "tools/commands/list.h"
#include "tools/commands/support/access.h"
#include "tools/commands/support/clusters.h"

static const struct metric {
	const char *key, *help;
} of_controller[] = {
	{ "controller_up", "Whether slurmctld is running and publishing values." },
	{ "faults", "Faults that slurmctld reports; sledger check names them." },
	{ "running_jobs", "Jobs under way." },
	{ "pending_jobs", "Job records in the queue." },
	{ "unsaved_charges", "Charges in shared memory that are not yet in the store." },
	{ "refreshes_total", "Refreshes of the queue's order since slurmctld started." },
	{ "refresh_seconds", "How long the latest refresh took." },
	{ "job_lock_held_seconds_total", "Time for which refreshes have held slurmctld's job lock." },
	{ "job_lock_longest_seconds", "The longest single hold of that lock." },
	{ "association_lock_held_seconds_total", "Time for which refreshes have held slurmctld's locks on associations." },
	{ "shared_age_seconds", "How old the knowledge of the other clusters of a shared budget is, at most." },
	{ 0 },
}, of_accounts[] = {
	{ "allocation_su", "The account's allocation in this period." },
	{ "used_su", "Used in this period, running jobs so far included." },
	{ "held_su", "Paid by queued and running jobs and not yet used." },
	{ "available_su", "The allocation less what is used and held." },
	{ "grants_end_timestamp_seconds", "When the last of today's grants ends." },
	{ "runs_out_timestamp_seconds", "When nothing will be left at the pace so far, if that is before then." },
	{ "will_lapse_su", "What today's grants will leave unused at the pace so far." },
	{ "wallet_value_su", "The account's fair-share value." },
	{ "wallet_recovery_su", "What the account's wallet recovers each hour." },
	{ 0 },
}, of_units[] = {
	{ "unit_allocation", "The account's allocation in a unit other than SU." },
	{ "unit_used", "Used of that, running jobs so far included." },
	{ "unit_held", "Paid of that by queued and running jobs, and not yet used." },
	{ "unit_available", "That allocation less what is used and held." },
	{ 0 },
};

static void put_controller(json_object *result, const struct snapshot *snapshot)
{
	const struct view_header *header = &snapshot->view.header;
	int64_t faults = 0;

	put_count(result, "controller_up", snapshot->live);
	put_count(result, "unsaved_charges", (int64_t)snapshot->unsaved.count);
	if (!snapshot->live)
		return;
	for (size_t i = 0; i < HEALTH_ISSUES; i++)
		faults += *header->health.issues[i].text != '\0';
	put_count(result, "faults", faults);
	put_count(result, "running_jobs", (int64_t)header->running);
	put_count(result, "pending_jobs", (int64_t)header->pending);
	put_count(result, "refreshes_total", header->health.refreshes);
	put_number(result, "refresh_seconds", header->health.refresh_s, 6);
	put_number(result, "job_lock_held_seconds_total", header->health.lock_held_s, 6);
	put_number(result, "association_lock_held_seconds_total", header->health.association_lock_s,
		   6);
	put_number(result, "job_lock_longest_seconds", header->health.lock_longest_s, 6);
}

static void put_forecast(json_object *row, const struct allocations *all, uint32_t account,
			 time_t now)
{
	struct budget *budget = allocations_budget(all, 0, account);
	struct forecast forecast = { 0 };

	if (budget)
		forecast = budget_forecast(budget, &all->calendar, now);
	put_time(row, "runs_out_timestamp_seconds", forecast.runs_out);
	put_money(row, "will_lapse_su", forecast.will_lapse);
}

static void put_account(json_object *row, const struct wallets *wallets, uint32_t account,
			time_t now)
{
	const struct association *whose = tree_at(wallets->wallet_set->tree, account);
	const struct balance *balance = &wallets->allocations->balances[account];

	put_text(row, "account", whose->account);
	put_money(row, "used_su", balance->used);
	put_money(row, "held_su", balance->paid);
	if (balance->limited) {
		put_money(row, "allocation_su", balance->allocation);
		put_money(row, "available_su", balance_available(balance));
		put_time(row, "grants_end_timestamp_seconds", balance->until);
		put_forecast(row, wallets->allocations, account, now);
	}
	if (whose->wallet == account) {
		put_money(row, "wallet_value_su", wallets_value(wallets, account, now));
		put_money(row, "wallet_recovery_su",
			  wallets->wallet_set->wallets[account].recovery);
	}
}

static void put_units(json_object *rows, const struct allocations *all, uint32_t account)
{
	for (size_t unit = 1; unit < all->policy.units.count; unit++) {
		const struct balance *balance = &all->balances[allocation_at(all, unit, account)];
		json_object *row = add_row(rows);

		put_text(row, "account", tree_at(all->tree, account)->account);
		put_text(row, "unit", all->policy.units.at[unit].name);
		put_money(row, "unit_used", balance->used);
		put_money(row, "unit_held", balance->paid);
		if (balance->limited) {
			put_money(row, "unit_allocation", balance->allocation);
			put_money(row, "unit_available", balance_available(balance));
		}
	}
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct snapshot snapshot;

	if (!snapshot_open(&snapshot, site, WHOLE_SITE, fault))
		return false;

	struct access access = access_for(&snapshot, site, request);
	struct wallets wallets = snapshot_wallets(&snapshot, site);
	json_object *accounts = put_list(result, "accounts");
	json_object *units = put_list(result, "units");

	put_controller(result, &snapshot);
	clusters_describe(&snapshot, result);
	JSON_EACH (peer, get_item(result, "clusters"))
		if (strcmp(get_text(peer, "state"), "gone") != 0)
			put_count(result, "shared_age_seconds",
				  GREATER(get_count(result, "shared_age_seconds"),
					  snapshot.now - get_count(peer, "heard_at")));
	json_object_object_del(result, "notes");
	for (uint32_t i = 0; i < tree_size(snapshot.tree); i++) {
		if (*tree_at(snapshot.tree, i)->user || !access_sees(&access, i))
			continue;
		put_account(add_row(accounts), &wallets, i, snapshot.now);
		put_units(units, wallets.allocations, i);
	}
	put_flag(result, "live", snapshot.live);
	wallets_free(&wallets);
	access_free(&access);
	return snapshot_close(&snapshot, true, fault);
}

static void print_heading(const struct metric *metric)
{
	printf("# HELP sledger_%s %s\n# TYPE sledger_%s %s\n", metric->key, metric->help,
	       metric->key, strstr(metric->key, "_total") ? "counter" : "gauge");
}

static void print_sample(const struct metric *metric, json_object *account)
{
	printf("sledger_%s{account=\"", metric->key);
	for (const char *at = get_text(account, "account"); *at; at++)
		printf(strchr("\"\\", *at) ? "\\%c" : "%c", *at);
	if (get_item(account, "unit"))
		printf("\",unit=\"%s", get_text(account, "unit"));
	printf("\"} %s\n", get_text(account, metric->key));
}

static void print_samples(const struct metric *metrics, json_object *rows)
{
	for (const struct metric *metric = metrics; metric->key; metric++) {
		print_heading(metric);
		JSON_EACH (row, rows)
			if (get_item(row, metric->key))
				print_sample(metric, row);
	}
}

static void print(json_object *result, const struct request *request)
{
	(void)request;
	for (const struct metric *metric = of_controller; metric->key; metric++) {
		if (!get_item(result, metric->key))
			continue;
		print_heading(metric);
		printf("sledger_%s %s\n", metric->key, get_text(result, metric->key));
	}
	print_samples(of_accounts, get_item(result, "accounts"));
	print_samples(of_units, get_item(result, "units"));
}

const struct command metrics_command = {
	.name = "metrics",
	.summary = "Print balances, wallets and health for Prometheus",
	.flags = NO_FLAGS,
	.served = true,
	.run = run,
	.print = print,
};
