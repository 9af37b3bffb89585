/* The result of `usage` as one web page, which needs no other file. */
#ifndef SLEDGER_REPORT_USAGE_PAGE_H
#define SLEDGER_REPORT_USAGE_PAGE_H

#include "tools/output/table.h"

/* Sets "plots" in a page's facts, with one for each of the result's "curves". */
void usage_put_plots(json_object *facts, json_object *result);

bool usage_save_page(const char *path, json_object *result, json_object *rows,
		     const struct column *columns, struct fault *fault);

#endif
