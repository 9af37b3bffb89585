/* preview: what switching on would do to today's queue, and how our charges differ from Slurm's. */
#include <math.h>
#include <string.h>

#include "common/base/text.h"
#include "tools/commands/list.h"
#include "tools/commands/support/reading.h"
#include "tools/output/plot.h"
#include "tools/output/template.h"
#include "tools/watch/billing_gap.h"
#include "tools/watch/new_order.h"
#include "tools/watch/round.h"

enum { USUAL_DAYS = 30, PAGE_ROWS_MAX = 200, PLOTTED_MAX = 12 };

struct preview {
	time_t start, end;
	struct slurm_accounts accounts;
	struct prices prices;
	struct new_order order;
	struct billing_gap gap;
};

static void put_place(json_object *row, const char *key, int64_t place)
{
	if (place)
		put_count(row, key, place);
	else
		put_null(row, key);
}

static const char *what_we_would_do(const struct job *job)
{
	if (job->flags & NOT_ADMITTED)
		return "hold";
	if (job->flags & DEMOTED)
		return "demote";
	return job->tasks_waiting ? "admit some" : "admit";
}

static void put_jobs(json_object *result, const struct new_order *order,
		     const struct policy *policy)
{
	json_object *rows = put_list(result, "jobs");
	int64_t held = 0;
	int64_t demoted = 0;
	int64_t moved = 0;

	VEC_EACH (each, order->jobs) {
		const struct job *job = &each->job;
		json_object *row = add_row(rows);

		put_count(row, "job_id", job->id);
		put_text(row, "job", each->name);
		put_text(row, "user", each->user);
		put_text(row, "account", each->account);
		put_money(row, "su", job_payment_for(job, job->tasks));
		put_text(row, "unit", unit_name(policy->units.at[job->unit].name));
		put_place(row, "place", each->place);
		put_place(row, "new_place", each->new_place);
		put_text(row, "would", what_we_would_do(job));
		put_count(row, "tasks", job->tasks);
		put_count(row, "tasks_admitted", job_tasks_admitted(job));
		put_text(row, "reason", each->reason);
		held += (job->flags & NOT_ADMITTED) != 0;
		demoted += (job->flags & (NOT_ADMITTED | DEMOTED)) == DEMOTED;
		moved += each->new_place && each->new_place != each->place;
	}
	put_count(result, "waiting", (int64_t)order->jobs.count);
	put_count(result, "moved", moved);
	put_count(result, "held", held);
	put_count(result, "demoted", demoted);
	add_note(result,
		 "Of %zu waiting jobs, %ld would change places, %ld would be held and %ld demoted.",
		 order->jobs.count, (long)moved, (long)held, (long)demoted);
	if (!order->fairshare_weight)
		add_note(result, "PriorityWeightFairshare is 0, so the ledger would order nothing; "
				 "set it to 10000000 when you switch on.");
}

static void put_figures(json_object *row, const struct billed_account *figures)
{
	put_count(row, "runs", figures->runs);
	put_money(row, "su", figures->su);
	put_money(row, "billing", figures->billing);
	put_money(row, "difference", figures->su - figures->billing);
	put_number(row, "percent",
		   figures->billing ? 100 * ((double)figures->su / (double)figures->billing - 1)
				    : NAN,
		   1);
}

static void put_accounts(json_object *result, const struct preview *preview)
{
	json_object *rows = put_list(result, "accounts");
	struct billed_account total = { 0 };

	VEC_EACH (account, preview->gap.accounts) {
		json_object *row = add_row(rows);

		put_text(row, "account", account->name);
		put_figures(row, account);
		total.runs += account->runs;
		total.su = money_add(total.su, account->su);
		total.billing = money_add(total.billing, account->billing);
	}
	put_figures(put_object(result, "total"), &total);
	put_time(result, "start", preview->start);
	put_time(result, "end", preview->end);
	add_note(result,
		 "The %ld runs that ended from %.10s to %.10s cost %s SU, and Slurm billed %s.",
		 (long)total.runs, moment_text(preview->start).text,
		 moment_text(preview->end - 1).text, money_grouped(total.su, 2).text,
		 money_grouped(total.billing, 2).text);
	if (preview->gap.guessed)
		add_note(result,
			 "sacct says too little of %ld runs for this tariff, so their cost is a "
			 "guess; sledger import --dry-run says what is missing.",
			 (long)preview->gap.guessed);
}

/* What would go wrong at the restart itself. */
static void note_obstacles(json_object *result, const struct site *site,
			   const struct settings *settings)
{
	static const char *const flags[] = { "NO_FAIR_TREE", "DEPTH_OBLIVIOUS", "INCR_ONLY" };
	const slurm_line *general = &site->slurm.lines.general;
	const char *jobcomp = slurm_value(general, "JobCompType");

	for (size_t i = 0; i < COUNT_OF(flags); i++)
		if (slurm_mentions(general, "PriorityFlags", flags[i]))
			add_note(result,
				 "Take %s out of PriorityFlags before you switch on, or slurmctld "
				 "will not start.",
				 flags[i]);
	if (jobcomp && !strstr(jobcomp, "none") && !strstr(jobcomp, "sledger") &&
	    !settings->forward)
		add_note(result,
			 "Slurm takes only one JobCompType. To keep %s, name it under [jobcomp] "
			 "forward before you switch on.",
			 jobcomp);
}

static bool read_options(struct preview *preview, const struct request *request,
			 struct fault *fault)
{
	preview->end = time(NULL) + 1;
	preview->gap.scale = 1;
	if (!request_time(request, "end", &preview->end, fault))
		return false;
	preview->start = preview->end - USUAL_DAYS * DAY;
	if (!request_time(request, "start", &preview->start, fault) ||
	    !request_count(request, "scale", &preview->gap.scale, fault))
		return false;
	if (preview->start >= preview->end)
		return FAIL_IN(fault, "start", "the start is not before the end");
	return preview->gap.scale || FAIL_IN(fault, "scale", "--scale is a whole number from 1");
}

static bool compare_orders(struct preview *preview, const struct site *site,
			   struct snapshot *snapshot, json_object *result, struct fault *fault)
{
	preview->prices = site_prices(site, snapshot->ledger, snapshot->settings);
	slurm_accounts_add_factors(&preview->accounts, prices_latest(&preview->prices)->billing);
	/* squeue may take long, and nobody should wait for our hold on the ledger meanwhile. */
	bool done = ledger_end(snapshot->ledger, fault) &&
		    new_order_read(&preview->order,
				   (struct queue_reading){ .tree = snapshot->tree,
							   .accounts = &preview->accounts,
							   .prices = &preview->prices,
							   .now = snapshot->now },
				   &site->slurm, fault);

	ledger_begin(snapshot->ledger, LEDGER_READ);
	if (!done)
		return false;
	new_order_work_out(&preview->order, snapshot, &preview->prices);
	put_jobs(result, &preview->order, &snapshot->settings->policy);
	return true;
}

/* Settings that are only being tried out must not price any run in the ledger. */
static bool catch_up(const struct site *site, struct fault *fault)
{
	if (site->server->watches && !site->settings_given)
		return watch_round(site, fault);
	return site_has_ledger(site) || FAIL(fault, "there is no ledger to preview; set watch = "
						    "yes under [server], and start sledgerd");
}

static bool look(struct preview *preview, const struct site *site, json_object *result,
		 struct fault *fault)
{
	struct snapshot snapshot;

	if (!slurm_accounts_read(&preview->accounts, &site->slurm, fault) ||
	    !catch_up(site, fault) || !snapshot_open(&snapshot, site, WHOLE_SITE, fault))
		return false;
	if (!snapshot.tree_is_slurms)
		return snapshot_close(&snapshot,
				      FAIL(fault, "the ledger does not know Slurm's accounts yet; "
						  "run sledgerd --watch-once"),
				      fault);
	bool done = compare_orders(preview, site, &snapshot, result, fault);

	if (snapshot.live && policy_enforces(&snapshot.settings->policy))
		add_note(result,
			 "The plugins are switched on already, so squeue has the true order.");
	note_obstacles(result, site, snapshot.settings);
	snapshot_describe(&snapshot, result);
	if (!snapshot_close(&snapshot, done, fault))
		return false;
	preview->gap.prices = &preview->prices;
	preview->gap.cluster = site->slurm.cluster;
	if (!billing_gap_measure(&preview->gap, preview->start, preview->end, fault))
		return false;
	put_accounts(result, preview);
	return true;
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct preview preview = { 0 };
	bool done = read_options(&preview, request, fault) && look(&preview, site, result, fault);

	put_name(result, "cluster", site->slurm.cluster ? site->slurm.cluster : "");
	billing_gap_free(&preview.gap);
	new_order_free(&preview.order);
	prices_free(&preview.prices);
	slurm_accounts_free(&preview.accounts);
	return done;
}

static const struct column job_columns[] = { { "job", CELL_TEXT },
					     { "user", CELL_TEXT },
					     { "account", CELL_TEXT },
					     { "su", CELL_MONEY },
					     { "unit", CELL_UNIT },
					     { "place", CELL_NUMBER },
					     { "new_place", CELL_NUMBER },
					     { "would", CELL_TEXT },
					     { "reason=reason_today", CELL_TEXT },
					     { 0 } };

static const struct column account_columns[] = { { "account", CELL_TEXT },
						 { "runs", CELL_NUMBER },
						 { "su", CELL_MONEY },
						 { "billing", CELL_MONEY },
						 { "difference", CELL_MONEY },
						 { "percent", CELL_NUMBER },
						 { 0 } };

/* A page has room for the front of either order, and for the first jobs that would be stopped. */
static void put_job_tables(json_object *facts, json_object *result)
{
	json_object *front = json_object_new_array();
	json_object *stopped = json_object_new_array();

	JSON_EACH (job, get_item(result, "jobs")) {
		int64_t place = get_count(job, "place");
		int64_t new_place = get_count(job, "new_place");

		if ((place && place <= PAGE_ROWS_MAX / 2) ||
		    (new_place && new_place <= PAGE_ROWS_MAX / 2))
			json_object_array_add(front, json_object_get(job));
		if (strcmp(get_text(job, "would"), "admit") != 0 &&
		    list_length(stopped) < PAGE_ROWS_MAX)
			json_object_array_add(stopped, json_object_get(job));
	}
	put_item(facts, "front", table_for_page(front, job_columns));
	put_item(facts, "stopped", table_for_page(stopped, job_columns));
	put_flag(facts, "is_cut", get_count(result, "waiting") > (int64_t)list_length(front));
	json_object_put(front);
	json_object_put(stopped);
}

static int dearest_first(const void *left, const void *right)
{
	return COMPARE(get_money(*(json_object *const *)right, "su"),
		       get_money(*(json_object *const *)left, "su"));
}

static void put_plot(json_object *facts, json_object *accounts)
{
	json_object *sorted = json_object_new_array();
	size_t count = LESSER(list_length(accounts), (size_t)PLOTTED_MAX);
	const char *labels[PLOTTED_MAX];
	double values[2 * PLOTTED_MAX];

	JSON_EACH (account, accounts)
		json_object_array_add(sorted, json_object_get(account));
	json_object_array_sort(sorted, dearest_first);
	for (size_t i = 0; i < count; i++) {
		json_object *account = json_object_array_get_idx(sorted, i);

		labels[i] = get_text(account, "account");
		values[i] = money_in_su(get_money(account, "su"));
		values[count + i] = money_in_su(get_money(account, "billing"));
	}
	if (count)
		plot_add_bars(
			put_list(facts, "plots"),
			&(struct plot){ .title = "The accounts that used most",
					.unit = "SU",
					.series = 2,
					.points = count,
					.names = (const char *[]){ "sledger", "Slurm's billing" },
					.values = values,
					.labels = labels });
	json_object_put(sorted);
}

static bool save(json_object *result, const struct request *request, struct fault *fault)
{
	const char *path = request_text(request, "html");

	if (!path)
		return true;
	json_object *facts = json_object_new_object();

	put_format(facts, "title", "If %s switched on now", get_text(result, "cluster"));
	put_shared(facts, "preview", result);
	put_job_tables(facts, result);
	put_item(facts, "charges", table_for_page(get_item(result, "accounts"), account_columns));
	put_plot(facts, get_item(result, "accounts"));
	bool done = template_save(path, "preview", facts, fault);

	json_object_put(facts);
	return done;
}

/* The exact forms have one table, so that a program can read them. */
static void print(json_object *result, const struct request *request)
{
	bool only_accounts = request_text(request, "accounts");

	if (!only_accounts)
		table_print(get_item(result, "jobs"), job_columns, request);
	if (!only_accounts && table_is_parsable(request))
		return;
	if (!only_accounts)
		putchar('\n');
	table_print(get_item(result, "accounts"), account_columns, request);
}

const struct command preview_command = {
	.name = "preview",
	.summary = "Show what switching on would do to today's queue and to the charges",
	.details =
		"Each waiting job has its place today and its place under sledger, with the site's "
		"own weights.\nEach account has the cost of its past runs beside Slurm's billing. "
		"--config tries other settings.",
	.flags = FLAGS({ "start", 'S', "TIME", "compare the runs from this time (30 days ago)" },
		       { "end", 'E', "TIME", "and until this one (now)" },
		       { "scale", 0, "N", "so many of Slurm's billing-hours make one SU (1)" },
		       { "accounts", 0, NULL, "print only the table of accounts" },
		       { "html", 0, "FILE", "also write a web page" }, CSV_FLAG),
	.run = run,
	.save = save,
	.print = print,
};
