/* Line and bar plots, laid out for the template "plot". */
#ifndef SLEDGER_OUTPUT_PLOT_H
#define SLEDGER_OUTPUT_PLOT_H

#include <json.h>
#include <stdio.h>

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

/* Likewise, with a group of bars for each point. */
json_object *plot_add_bars(json_object *plots, const struct plot *plot);

/* Deprecated: use template_save() and the two above. */
#define plot_style ""
void plot_lines(FILE *file, const struct plot *plot);
void plot_bars(FILE *file, const struct plot *plot);

#endif
