#include "tools/simulate/report.h"

#include <ctype.h>
#include <math.h>

#include "common/base/text.h"
#include "tools/output/plot.h"
#include "tools/output/result.h"
#include "tools/output/template.h"
#include "tools/simulate/findings.h"

enum { ACCOUNTS_SHOWN = 8, SIZES = 8, BINS = 60, ROWS_SHOWN = 20 };

struct page {
	json_object *plots;
	const struct workload *workload;
	const struct outcome *outcomes;
	size_t count;
	const char *policies[POLICIES_MAX];

	size_t shown;
	uint32_t accounts[ACCOUNTS_SHOWN];
	char *account_names[ACCOUNTS_SHOWN];
};

/* In UTC, or counted from the trace's zero if it has no date. */
static struct short_text time_label(const struct workload *workload, int64_t when, int64_t span)
{
	struct short_text label = { "" };
	time_t since_1970 = when + workload->trace->epoch;
	struct tm date;

	if (workload->trace->dated && gmtime_r(&since_1970, &date))
		strftime(label.text, sizeof(label.text), span > 6 * DAY ? "%Y-%m-%d" : "%a %H:%M",
			 &date);
	else if (span > 10 * DAY)
		snprintf(label.text, sizeof(label.text), "day %ld", (long)(when / DAY));
	else
		label = duration_text(when);
	return label;
}

static void plot_over_time(const struct page *page, struct plot plot, int64_t from, int64_t to)
{
	struct short_text texts[SAMPLES];
	const char *labels[SAMPLES];

	for (size_t i = 0; i < plot.points; i++) {
		texts[i] = time_label(page->workload,
				      from + (to - from) * (int64_t)i / (int64_t)(plot.points - 1),
				      to - from);
		labels[i] = texts[i].text;
	}
	plot.labels = labels;
	plot_add_lines(page->plots, &plot);
}

static void plot_values(const struct page *page, const struct outcome *outcome)
{
	char *title = text_format("Wallet values under %s", outcome->name);
	double values[WATCHED_MAX * SAMPLES];
	struct plot plot = { .title = title,
			     .unit = "SU, busiest wallets",
			     .series = outcome->watch.count,
			     .points = SAMPLES,
			     .names = (const char *const *)page->account_names,
			     .values = values };

	for (size_t i = 0; i < COUNT_OF(values); i++)
		values[i] = outcome->watch.values[i / SAMPLES][i % SAMPLES];
	plot_over_time(page, plot, sample_time(page->workload, 0),
		       sample_time(page->workload, SAMPLES - 1));
	free(title);
}

static double percent_received(const struct outcome *outcome, uint32_t account)
{
	return 100 * outcome->fairness[account].received / outcome->fairness[account].due;
}

static double percent_short(const struct outcome *outcome, uint32_t account)
{
	return 100 * outcome->fairness[account].deficit / outcome->fairness[account].due;
}

static double hours_waited(const struct outcome *outcome, uint32_t account)
{
	return mean_wait(outcome->totals[account].waits) / HOUR;
}

static double su_charged(const struct outcome *outcome, uint32_t account)
{
	return money_in_su(outcome->totals[account].charged);
}

static void plot_by_account(const struct page *page, const char *title, const char *unit,
			    double (*figure)(const struct outcome *outcome, uint32_t account))
{
	double values[POLICIES_MAX * ACCOUNTS_SHOWN];

	for (size_t i = 0; i < page->count * page->shown; i++) {
		double value =
			figure(&page->outcomes[i / page->shown], page->accounts[i % page->shown]);

		values[i] = isfinite(value) ? value : 0;
	}
	plot_add_bars(page->plots,
		      &(struct plot){ .title = title,
				      .unit = unit,
				      .series = page->count,
				      .points = page->shown,
				      .names = page->policies,
				      .values = values,
				      .labels = (const char *const *)page->account_names });
}

/* Sizes go up by a power of two, the least that reaches the widest job. */
static void plot_by_size(const struct page *page)
{
	const struct workload *workload = page->workload;
	struct waits waits[POLICIES_MAX][SIZES] = { 0 };
	double values[POLICIES_MAX * SIZES];
	struct short_text texts[SIZES];
	const char *labels[SIZES];
	uint32_t widest = 1;
	size_t bits = 1;
	size_t sizes = 0;

	for (uint32_t i = 0; i < workload->count; i++)
		widest = GREATER(widest, workload->jobs[i].cores);
	while (1UL << bits * (SIZES - 1) < widest)
		bits++;
	for (uint32_t i = 0; i < workload->count; i++) {
		size_t size = 0;

		while (1UL << bits * size < workload->jobs[i].cores)
			size++;
		sizes = GREATER(sizes, size + 1);
		for (size_t policy = 0; policy < page->count; policy++)
			waits_add(&waits[policy][size], &workload->jobs[i],
				  page->outcomes[policy].starts[i]);
	}
	for (size_t size = 0; size < sizes; size++) {
		snprintf(texts[size].text, sizeof(texts[size].text), "%s%lu", size ? "≤ " : "",
			 LESSER(1UL << bits * size, widest));
		labels[size] = texts[size].text;
		for (size_t policy = 0; policy < page->count; policy++)
			values[policy * sizes + size] = mean_wait(waits[policy][size]) / HOUR;
	}
	plot_add_bars(page->plots, &(struct plot){ .title = "Mean wait by job size",
						   .unit = "hours, by cores",
						   .series = page->count,
						   .points = sizes,
						   .names = page->policies,
						   .values = values,
						   .labels = labels });
}

static void plot_utilization(const struct page *page)
{
	const struct workload *workload = page->workload;
	double values[POLICIES_MAX * BINS] = { 0 };
	int64_t from = workload->jobs[0].submit;
	int64_t to = from;

	for (size_t policy = 0; policy < page->count; policy++)
		to = GREATER(to, page->outcomes[policy].last_end);

	double width = (double)(to - from) / BINS;

	for (size_t policy = 0; policy < page->count; policy++) {
		for (uint32_t i = 0; i < workload->count; i++) {
			if (page->outcomes[policy].starts[i] == NEVER)
				continue;
			double start = (double)(page->outcomes[policy].starts[i] - from) / width;
			double end = start + workload->jobs[i].run_s / width;
			double percent =
				100.0 * workload->jobs[i].cores / (double)workload->machine->cpus;

			for (size_t bin = (size_t)start; bin < BINS && (double)bin < end; bin++)
				values[policy * BINS + bin] +=
					percent *
					(fmin(end, (double)bin + 1) - fmax(start, (double)bin));
		}
	}
	plot_over_time(page,
		       (struct plot){ .title = "Utilisation",
				      .unit = "% of cores",
				      .series = page->count,
				      .points = BINS,
				      .names = page->policies,
				      .values = values,
				      .coincide = true },
		       from, to);
}

/* A bare number would read as a value. */
static char *wallet_label(const struct association *association)
{
	const char *name = *association->user ? association->user : association->account;
	const char *kind = *association->user ? "user " : "group ";

	return text_format("%s%s", isdigit((unsigned char)*name) ? kind : "", name);
}

static void add_plots(const struct page *page)
{
	for (size_t i = 0; i < page->count; i++)
		if (page->outcomes[i].has_values)
			plot_values(page, &page->outcomes[i]);
	plot_utilization(page);
	plot_by_account(page, "Mean wait by account", "hours, busiest wallets", hours_waited);
	plot_by_account(page, "Charges by account", "SU, busiest wallets", su_charged);
	plot_by_account(page, "Share received against share due", "% of due, busiest wallets",
			percent_received);
	plot_by_account(page, "Shortfall on the days of getting too little",
			"% of due, busiest wallets", percent_short);
	plot_by_size(page);
}

static void add_tables(json_object *list, json_object *result)
{
	findings_table_vec tables = findings_tables(result, ROWS_SHOWN);

	VEC_EACH (table, tables) {
		json_object *row = add_row(list);

		put_text(row, "heading", table->title);
		put_item(row, "table", table_for_page(table->rows, table->columns));
	}
	findings_tables_free(&tables);
}

bool report_write(const char *path, const struct workload *workload, const struct outcome *outcomes,
		  size_t count, json_object *result, struct fault *fault)
{
	json_object *facts = json_object_new_object();
	struct page page = { .plots = put_list(facts, "plots"),
			     .workload = workload,
			     .outcomes = outcomes,
			     .count = count };

	for (size_t i = 0; i < count; i++)
		page.policies[i] = outcomes[i].name;
	page.shown = busiest_wallets(workload, page.accounts, ACCOUNTS_SHOWN);
	for (size_t i = 0; i < page.shown; i++)
		page.account_names[i] = wallet_label(tree_at(workload->tree, page.accounts[i]));
	put_format(facts, "title", "A replay of %s", get_text(result, "trace"));
	put_shared(facts, "result", result);
	add_tables(put_list(facts, "tables"), result);
	add_plots(&page);
	bool done = template_save(path, "simulate", facts, fault);

	for (size_t i = 0; i < page.shown; i++)
		free(page.account_names[i]);
	json_object_put(facts);
	return done;
}
