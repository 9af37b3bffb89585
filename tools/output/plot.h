/* Line and bar plots, as SVG inside an HTML page. */
#ifndef SLEDGER_OUTPUT_PLOT_H
#define SLEDGER_OUTPUT_PLOT_H

#include <stdio.h>

#include "common/base/units.h"

/* The rules that the plots need in the page's style sheet. */
extern const char plot_style[];

struct plot {
	const char *title, *unit;
	size_t series, points;
	const char *const *names;  /* of the series */
	const double *values;	   /* all the points of one series, then of the next */
	const char *const *labels; /* of the points */
	bool coincide;		   /* the lines are likely to lie on one another */
};

/* The points are evenly spaced, and a few of their labels are shown. A line ends at a NAN. */
void plot_lines(FILE *file, const struct plot *plot);

/* A group of bars for each point. */
void plot_bars(FILE *file, const struct plot *plot);

#endif
