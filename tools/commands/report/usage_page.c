#include "tools/commands/report/usage_page.h"

#include <math.h>

#include "common/base/memory.h"
#include "tools/output/plot.h"
#include "tools/output/result.h"
#include "tools/output/template.h"

static const struct line {
	const char *key, *name;
	struct line_style style;
} lines[] = {
	{ .key = "used", .name = "used so far", .style = { .colour = PLOT_BLUE } },
	{ .key = "forecast",
	  .name = "at this pace",
	  .style = { .colour = PLOT_BLUE, .is_dashed = true } },
	{ .key = "even",
	  .name = "the allocation, spent evenly",
	  .style = { .colour = PLOT_ORANGE } },
	{ .key = "granted", .name = "granted", .style = { .colour = PLOT_GREY } },
};

static void add_plot(json_object *plots, json_object *curve)
{
	size_t points = list_length(get_item(curve, "days"));
	const char **labels = NEW(const char *, points);
	double *values = NEW(double, COUNT_OF(lines) * points);
	const char *names[COUNT_OF(lines)];
	struct line_style styles[COUNT_OF(lines)];
	struct plot plot = { .title = get_text(curve, "account"),
			     .unit = result_unit_label(get_text(curve, "unit")),
			     .points = points,
			     .names = names,
			     .values = values,
			     .labels = labels };

	JSON_EACH (day, get_item(curve, "days"))
		labels[day_at] = json_object_get_string(day);
	for (const struct line *line = lines; line < lines + COUNT_OF(lines); line++) {
		json_object *list = get_item(curve, line->key);

		if (!list)
			continue;
		for (size_t i = 0; i < points; i++) {
			json_object *value = json_object_array_get_idx(list, i);

			values[plot.series * points + i] =
				value ? json_object_get_double(value) : NAN;
		}
		names[plot.series] = line->name;
		styles[plot.series++] = line->style;
	}
	json_object *figure = plot_add_lines(plots, &plot);

	for (size_t i = 0; i < plot.series; i++)
		plot_set_style(figure, i, styles[i]);
	put_shared(figure, "curve", curve);
	free(values);
	free(labels);
}

void usage_put_plots(json_object *facts, json_object *result)
{
	json_object *plots = put_list(facts, "plots");

	JSON_EACH (curve, get_item(result, "curves"))
		add_plot(plots, curve);
}

static json_object *facts_of(json_object *result, json_object *rows, const struct column *columns)
{
	json_object *facts = json_object_new_object();
	const char *account = get_text(result, "account");
	const char *user = get_text(result, "user");

	put_format(facts, "title", "Use%s%s%s%s", *account ? " in " : "", account,
		   *user ? " by " : "", user);
	put_shared(facts, "usage", result);
	put_item(facts, "table", table_for_page(rows, columns));
	usage_put_plots(facts, result);
	return facts;
}

bool usage_save_page(const char *path, json_object *result, json_object *rows,
		     const struct column *columns, struct fault *fault)
{
	json_object *facts = facts_of(result, rows, columns);
	bool done = template_save(path, "usage", facts, fault);

	json_object_put(facts);
	return done;
}
