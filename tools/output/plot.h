/* Line and bar plots, laid out for the template "plot". */
#ifndef SLEDGER_OUTPUT_PLOT_H
#define SLEDGER_OUTPUT_PLOT_H

#include <json.h>

#include "common/base/units.h"

struct plot {
	const char *title, *unit;
	size_t series, points;
	const char *const *names;  /* of the series */
	const double *values;	   /* all the points of one series, then of the next */
	const char *const *labels; /* of the points */
	bool coincide;		   /* the lines are likely to lie on one another */
};

/*
 * Adds a plot to a list, and returns it. The points are evenly spaced, and a few of their labels
 * are shown. A line leaves out the points that are NAN.
 */
json_object *plot_add_lines(json_object *plots, const struct plot *plot);

/* Some of the style sheet's eight. */
enum { PLOT_BLUE = 0, PLOT_ORANGE = 1, PLOT_GREY = 7 };

struct line_style {
	int colour;
	bool is_dashed;
};

/* For a plot of lines that has been added. Otherwise each series has the next colour. */
void plot_set_style(json_object *figure, size_t series, struct line_style style);

/* Adds a plot with a group of bars for each point, and returns it. */
json_object *plot_add_bars(json_object *plots, const struct plot *plot);

#endif
