#include "tools/commands/report/usage_page.h"

#include <math.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/settings/unit_list.h"
#include "tools/output/output_file.h"
#include "tools/output/plot.h"
#include "tools/output/result.h"

static const char page_style[] =
	"body{font:15px/1.45 "
	"system-ui,sans-serif;color:#111;background:#fff;max-width:1040px;margin:2em "
	"auto;padding:0 1em}"
	"h1{font-size:1.5em;margin:0;overflow-wrap:anywhere}p.range,p.note{color:#555;margin:.2em "
	"0}"
	".totals{display:flex;flex-wrap:wrap;gap:1em 3em;margin:1.2em 0}.totals "
	"b{font-size:1.7em;display:block}"
	".curves{display:grid;gap:1.2em "
	"2em;margin-bottom:1.5em;grid-template-columns:repeat(auto-fit,minmax(min(440px,100%),1fr))"
	"}"
	"figure{max-width:760px;break-inside:avoid}.table{overflow-x:auto;margin-bottom:1em}table{"
	"border-collapse:collapse;min-width:50%}"
	"th,td{padding:.3em 1.4em .3em 0;text-align:left;border-bottom:1px solid "
	"#ddd;white-space:nowrap}"
	"th{text-transform:uppercase;font-size:.8em;color:#555}.figure{text-align:right;font-"
	"variant-numeric:tabular-nums}"
	"@media print{body{margin:0;font-size:11pt}i{print-color-adjust:exact}}";

static const char *label_of(json_object *row)
{
	return unit_label(strcmp(get_text(row, "unit"), "su") ? get_text(row, "unit") : "");
}

void usage_write_curve(FILE *file, json_object *curve)
{
	static const char *const names[] = { "used so far", "the allocation, spent evenly" };
	json_object *series[] = { get_item(curve, "used"), get_item(curve, "even") };
	size_t points = json_object_array_length(get_item(curve, "days"));
	const char **labels = NEW(const char *, points);
	double *values = NEW(double, 2 * points);

	for (size_t i = 0; i < points; i++) {
		labels[i] = json_object_get_string(
			json_object_array_get_idx(get_item(curve, "days"), i));
		for (size_t line = 0; line < 2; line++) {
			json_object *value =
				series[line] ? json_object_array_get_idx(series[line], i) : NULL;

			values[line * points + i] = value ? json_object_get_double(value) : NAN;
		}
	}
	plot_lines(file, &(struct plot){ get_text(curve, "account"), label_of(curve),
					 series[1] ? 2 : 1, points, names, values, labels, false });
	free(values);
	free(labels);
}

static void write_total(FILE *file, json_object *total)
{
	fprintf(file, "<div><b>%s ", money_grouped(get_money(total, "su"), 2).text);
	output_html_text(file, label_of(total));
	fprintf(file, "</b>in %s runs", money_grouped(get_count(total, "runs") * MICRO, 0).text);
	if (get_item(total, "cost")) {
		fprintf(file, ", costing %s ", money_grouped(get_money(total, "cost"), 2).text);
		output_html_text(file, get_text(total, "currency"));
	}
	fputs("</div>\n", file);
}

static void write_title(FILE *file, json_object *result)
{
	fputs("Use", file);
	fputs(get_item(result, "account") ? " in " : "", file);
	output_html_text(file, get_text(result, "account"));
	fputs(get_item(result, "user") ? " by " : "", file);
	output_html_text(file, get_text(result, "user"));
}

void usage_write_page(FILE *file, json_object *result, json_object *rows,
		      const struct column *columns)
{
	fputs("<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" "
	      "content=\"width=device-width,initial-scale=1\">\n<title>",
	      file);
	write_title(file, result);
	fprintf(file, "</title>\n<style>%s%s</style>\n<h1>", plot_style, page_style);
	write_title(file, result);
	fputs("</h1>\n<p class=\"range\">From ", file);
	output_html_text(file,
			 get_item(result, "from") ? get_text(result, "from") : "the beginning");
	fputs(" to ", file);
	output_html_text(file, get_text(result, "until"));
	fputs("</p>\n<div class=\"totals\">", file);
	JSON_EACH (total, get_item(result, "totals"))
		write_total(file, total);
	fputs(json_object_array_length(rows) ? "" : "Nothing was used on these days.", file);
	fputs("</div>\n<div class=\"curves\">", file);
	JSON_EACH (curve, get_item(result, "curves"))
		usage_write_curve(file, curve);
	fputs("</div>\n", file);
	if (json_object_array_length(rows))
		table_write_html(file, rows, columns);
	JSON_EACH (note, get_item(result, "notes")) {
		fputs("<p class=\"note\">", file);
		output_html_text(file, json_object_get_string(note));
		fputs("</p>\n", file);
	}
	fputs("</html>\n", file);
}
