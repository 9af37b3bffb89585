/* The result of `usage` as one web page, which needs no other file. */
#ifndef SLEDGER_REPORT_USAGE_PAGE_H
#define SLEDGER_REPORT_USAGE_PAGE_H

#include "tools/output/table.h"

/* One of the result's "curves", as a figure that needs plot_style. */
void usage_write_curve(FILE *file, json_object *curve);

void usage_write_page(FILE *file, json_object *result, json_object *rows,
		      const struct column *columns);

#endif
