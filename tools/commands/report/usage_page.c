#include "tools/commands/report/usage_page.h"

#include <math.h>

#include "common/base/memory.h"
#include "tools/output/plot.h"
#include "tools/output/result.h"
#include "tools/output/template.h"

static void add_plot(json_object *plots, json_object *curve)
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
	plot_add_lines(plots, &(struct plot){ .title = get_text(curve, "account"),
					      .unit = result_unit_label(get_text(curve, "unit")),
					      .series = series[1] ? 2 : 1,
					      .points = points,
					      .names = names,
					      .values = values,
					      .labels = labels });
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

void usage_write_page(FILE *file, json_object *result, json_object *rows,
		      const struct column *columns)
{
	json_object *facts = facts_of(result, rows, columns);

	put_time(facts, "saved_at", time(NULL));
	char *text = template_fill("usage", facts);

	fputs(text, file);
	free(text);
	json_object_put(facts);
}
