#include "tools/simulate/report.h"

#include <ctype.h>
#include <math.h>

#include "common/base/text.h"
#include "tools/output/output_file.h"
#include "tools/output/plot.h"
#include "tools/output/result.h"

enum { ACCOUNTS_SHOWN = 8, SIZES = 8, BINS = 60 };

static const char page_style[] =
	"body{font:15px/1.4 system-ui,sans-serif;color:#111;background:#fff;max-width:1260px;"
	"margin:1.5em auto;padding:0 1em}h1{font-size:1.4em;margin:0;overflow-wrap:anywhere}"
	".notes{color:#555;margin:.3em 0 1em}.table{overflow-x:auto}table{border-collapse:collapse}"
	"th,td{padding:.3em .9em;text-align:right;border-bottom:1px solid #ddd}"
	"th:first-child{text-align:left;padding-left:0}td{font-variant-numeric:tabular-nums}"
	"main{display:grid;gap:1.2em 2em;margin-top:1.5em;"
	"grid-template-columns:repeat(auto-fill,minmax(min(460px,100%),1fr))}";

struct page {
	FILE *file;
	const struct workload *workload;
	const struct outcome *outcomes;
	size_t count;
	const char *policies[POLICIES_MAX];

	size_t shown;
	uint32_t accounts[ACCOUNTS_SHOWN];
	char *account_names[ACCOUNTS_SHOWN];
};

static void write_table(const struct page *page)
{
	fputs("<div class=\"table\"><table><tr><th>Policy<th>Utilisation<th>Mean "
	      "wait<th>99th-percentile wait"
	      "<th>Longest wait<th>Bounded slowdown<th>Daily deficit\n",
	      page->file);
	for (const struct outcome *outcome = page->outcomes; outcome < page->outcomes + page->count;
	     outcome++) {
		fputs("<tr><th>", page->file);
		output_html_text(page->file, outcome->name);
		fprintf(page->file, "<td>%.1f%%<td>%s<td>%s<td>%s<td>%.1f<td>%.2f%%\n",
			100 * outcome->utilization,
			duration_text((int64_t)outcome->mean_wait_s).text,
			duration_text(outcome->p99_wait_s).text,
			duration_text(outcome->longest_wait_s).text, outcome->bounded_slowdown,
			100 * outcome->daily_deficit);
	}
	fputs("</table></div>\n", page->file);
}

/* In UTC, or counted from the trace's zero if it has no date. */
static struct short_text time_label(const struct workload *workload, int64_t when, int64_t span)
{
	struct short_text label = { "" };
	time_t since_1970 = when + workload->trace->epoch;
	struct tm date;

	if (workload->trace->dated && gmtime_r(&since_1970, &date))
		strftime(label.text, sizeof(label.text),
			 span > 10 * DAY ? "%Y-%m-%d" : "%b %d %H:%M", &date);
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
	plot_lines(page->file, &plot);
}

static void plot_values(const struct page *page, const struct outcome *outcome)
{
	char *title = text_format("Wallet values under %s", outcome->name);
	double values[WATCHED_MAX * SAMPLES];

	for (size_t i = 0; i < COUNT_OF(values); i++)
		values[i] = outcome->watch.values[i / SAMPLES][i % SAMPLES];
	plot_over_time(page,
		       (struct plot){ title, "SU, busiest wallets", outcome->watch.count, SAMPLES,
				      (const char *const *)page->account_names, values, NULL,
				      false },
		       sample_time(page->workload, 0), sample_time(page->workload, SAMPLES - 1));
	free(title);
}

static double percent_received(const struct workload *workload, const struct outcome *outcome,
			       uint32_t account)
{
	return 100 * workload->use[account] / outcome->fairness[account].due;
}

static double percent_short(const struct workload *workload, const struct outcome *outcome,
			    uint32_t account)
{
	(void)workload;
	return 100 * outcome->fairness[account].deficit / outcome->fairness[account].due;
}

static double hours_waited(const struct workload *workload, const struct outcome *outcome,
			   uint32_t account)
{
	(void)workload;
	return mean_wait(outcome->waits[account]) / HOUR;
}

static void plot_by_account(const struct page *page, const char *title, const char *unit,
			    double (*figure)(const struct workload *, const struct outcome *,
					     uint32_t))
{
	double values[POLICIES_MAX * ACCOUNTS_SHOWN];

	for (size_t i = 0; i < page->count * page->shown; i++) {
		values[i] = figure(page->workload, &page->outcomes[i / page->shown],
				   page->accounts[i % page->shown]);
		values[i] = isfinite(values[i]) ? values[i] : 0;
	}
	plot_bars(page->file,
		  &(struct plot){ title, unit, page->count, page->shown, page->policies, values,
				  (const char *const *)page->account_names, false });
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
		for (size_t policy = 0; policy < page->count; policy++) {
			waits[policy][size].jobs++;
			waits[policy][size].seconds += (double)(page->outcomes[policy].starts[i] -
								workload->jobs[i].submit);
		}
	}
	for (size_t size = 0; size < sizes; size++) {
		snprintf(texts[size].text, sizeof(texts[size].text), "%s%lu", size ? "≤ " : "",
			 LESSER(1UL << bits * size, widest));
		labels[size] = texts[size].text;
		for (size_t policy = 0; policy < page->count; policy++)
			values[policy * sizes + size] = mean_wait(waits[policy][size]) / HOUR;
	}
	plot_bars(page->file,
		  &(struct plot){ "Mean wait by job size", "hours, by cores", page->count, sizes,
				  page->policies, values, labels, false });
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
			double start = (double)(page->outcomes[policy].starts[i] - from) / width;
			double end = start + workload->jobs[i].run_s / width;
			double percent = 100.0 * workload->jobs[i].cores / (double)workload->cores;

			for (size_t bin = (size_t)start; bin < BINS && (double)bin < end; bin++)
				values[policy * BINS + bin] +=
					percent *
					(fmin(end, (double)bin + 1) - fmax(start, (double)bin));
		}
	}
	plot_over_time(page,
		       (struct plot){ "Utilisation", "% of cores", page->count, BINS,
				      page->policies, values, NULL, true },
		       from, to);
}

/* A bare number would read as a value. */
static char *wallet_label(const struct association *association)
{
	const char *name = *association->user ? association->user : association->account;
	const char *kind = *association->user ? "user " : "group ";

	return text_format("%s%s", isdigit((unsigned char)*name) ? kind : "", name);
}

static void write_head(FILE *file, json_object *result)
{
	fputs("<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n"
	      "<meta name=\"viewport\" "
	      "content=\"width=device-width,initial-scale=1\">\n<title>sledger simulate: ",
	      file);
	output_html_text(file, get_text(result, "trace"));
	fprintf(file, "</title>\n<style>%s%s</style>\n<h1>", page_style, plot_style);
	output_html_text(file, get_text(result, "trace"));
	fputs("</h1>\n<p class=\"notes\">", file);
	JSON_EACH (note, get_item(result, "notes")) {
		output_html_text(file, json_object_get_string(note));
		fputc('\n', file);
	}
	fputs("</p>\n", file);
}

bool report_write(const char *path, const struct workload *workload, const struct outcome *outcomes,
		  size_t count, json_object *result, struct fault *fault)
{
	struct page page = { .file = output_open_page(path, fault),
			     .workload = workload,
			     .outcomes = outcomes,
			     .count = count };

	if (!page.file)
		return false;
	for (size_t i = 0; i < count; i++)
		page.policies[i] = outcomes[i].name;
	page.shown = busiest_wallets(workload, page.accounts, ACCOUNTS_SHOWN);
	for (size_t i = 0; i < page.shown; i++)
		page.account_names[i] = wallet_label(tree_at(workload->tree, page.accounts[i]));
	write_head(page.file, result);
	write_table(&page);
	fputs("<main>\n", page.file);
	for (size_t i = 0; i < count; i++)
		if (outcomes[i].has_values)
			plot_values(&page, &outcomes[i]);
	plot_utilization(&page);
	plot_by_account(&page, "Share received against share due", "% of due, busiest wallets",
			percent_received);
	plot_by_account(&page, "Daily deficit", "% of due, busiest wallets", percent_short);
	plot_by_account(&page, "Mean wait by account", "hours, busiest wallets", hours_waited);
	plot_by_size(&page);
	fputs("</main>\n</html>\n", page.file);
	for (size_t i = 0; i < page.shown; i++)
		free(page.account_names[i]);
	return output_close(page.file, path, fault);
}
