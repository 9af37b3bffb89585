/* Places are percentages of the plot's width and height, so that text keeps its size on a phone. */
#include "tools/output/plot.h"

#include <math.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "tools/output/result.h"

enum { LABEL_GAPS = 4, TICKS_MAX = 7, COLOURS = 8 };

struct axis {
	double low, high, step;
};

static double round_step(double least)
{
	double power = pow(10, floor(log10(least)));

	if (least > 5 * power)
		return 10 * power;
	if (least > 2 * power)
		return 5 * power;
	return 2 * power;
}

/* Takes in zero and every value, with ticks at round numbers. */
static struct axis axis_for(const struct plot *plot)
{
	double low = 0;
	double high = 0;

	for (size_t i = 0; i < plot->series * plot->points; i++) {
		low = fmin(low, plot->values[i]);
		high = fmax(high, plot->values[i]);
	}
	if (high - low < 1e-9)
		high = 1;
	return (struct axis){ .low = low * 1.03,
			      .high = high * 1.03,
			      .step = round_step((high - low) / TICKS_MAX) };
}

static double y_of(struct axis axis, double value)
{
	return 100 * (axis.high - value) / (axis.high - axis.low);
}

static double x_of(const struct plot *plot, size_t point)
{
	return 100 * (double)point / (double)GREATER(plot->points - 1, 1);
}

static struct short_text number_text(double number)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T" };
	struct short_text out;
	size_t power = 0;

	for (; fabs(number) >= 1000 && power + 1 < COUNT_OF(prefixes); power++)
		number /= 1000;
	snprintf(out.text, sizeof(out.text), "%.4g%s", number, prefixes[power]);
	return out;
}

static json_object *add_frame(json_object *plots, const struct plot *plot, struct axis axis)
{
	json_object *figure = add_row(plots);
	json_object *legend = put_list(figure, "legend");
	json_object *ticks = put_list(figure, "ticks");

	put_text(figure, "title", plot->title);
	put_text(figure, "unit", plot->unit);
	for (size_t i = 0; i < plot->series; i++) {
		json_object *key = add_row(legend);

		put_text(key, "name", plot->names[i]);
		put_count(key, "colour", (int64_t)(i % COLOURS));
	}
	for (long i = lround(ceil(axis.low / axis.step)); (double)i * axis.step <= axis.high; i++) {
		json_object *tick = add_row(ticks);

		put_number(tick, "y", y_of(axis, (double)i * axis.step), 2);
		put_text(tick, "text", number_text((double)i * axis.step).text);
		put_flag(tick, "is_zero", i == 0);
	}
	return figure;
}

static void put_line(json_object *line, const struct plot *plot, struct axis axis, size_t series)
{
	const double *values = &plot->values[series * plot->points];
	struct text_stream points;

	text_stream_open(&points);
	for (size_t i = 0; i < plot->points; i++)
		if (!isnan(values[i]))
			fprintf(points.file, "%.2f,%.2f ", x_of(plot, i), y_of(axis, values[i]));
	char *text = text_stream_close(&points);

	put_text(line, "points", text);
	put_count(line, "colour", (int64_t)(series % COLOURS));
	put_number(line, "width", plot->coincide ? 1.2 + 1.4 * (double)series : 2, 1);
	free(text);
}

json_object *plot_add_lines(json_object *plots, const struct plot *plot)
{
	struct axis axis = axis_for(plot);
	json_object *figure = add_frame(plots, plot, axis);
	json_object *labels = put_list(figure, "labels");
	json_object *lines = put_list(figure, "lines");
	size_t gaps = LESSER(plot->points - 1, (size_t)LABEL_GAPS);

	for (size_t i = 0; gaps && i <= gaps; i++) {
		size_t point = (plot->points - 1) * i / gaps;
		json_object *label = add_row(labels);

		put_number(label, "x", x_of(plot, point), 2);
		put_text(label, "text", plot->labels[point]);
	}
	/* Backwards and ever thinner, so that lines which coincide all show. */
	for (size_t series = plot->series; series-- > 0;)
		put_line(add_row(lines), plot, axis, series);
	return figure;
}

static void put_style(json_object *row, struct line_style style)
{
	put_count(row, "colour", style.colour);
	put_flag(row, "is_dashed", style.is_dashed);
}

void plot_set_style(json_object *figure, size_t series, struct line_style style)
{
	json_object *lines = get_item(figure, "lines");

	put_style(json_object_array_get_idx(get_item(figure, "legend"), series), style);
	put_style(json_object_array_get_idx(lines, list_length(lines) - 1 - series), style);
}

json_object *plot_add_bars(json_object *plots, const struct plot *plot)
{
	struct axis axis = axis_for(plot);
	json_object *figure = add_frame(plots, plot, axis);
	json_object *groups = put_list(figure, "groups");
	double group_width = 100 / (double)plot->points;
	double bar_width = group_width * 0.8 / (double)plot->series;

	for (size_t point = 0; point < plot->points; point++) {
		json_object *group = add_row(groups);
		json_object *bars = put_list(group, "bars");
		double left = group_width * ((double)point + 0.1);

		put_text(group, "label", plot->labels[point]);
		for (size_t series = 0; series < plot->series; series++) {
			double value = plot->values[series * plot->points + point];
			json_object *bar = add_row(bars);

			put_count(bar, "colour", (int64_t)(series % COLOURS));
			put_number(bar, "x", left + bar_width * (double)series, 2);
			put_number(bar, "y", y_of(axis, fmax(value, 0)), 2);
			put_number(bar, "width", bar_width * 0.92, 2);
			put_number(bar, "height", fabs(y_of(axis, value) - y_of(axis, 0)), 2);
			put_text(bar, "name", plot->names[series]);
			put_text(bar, "value", number_text(value).text);
		}
	}
	return figure;
}
