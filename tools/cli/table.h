/* Prints rows of a result: aligned for people, or with --parsable2 between bars. */
#ifndef SLEDGER_CLI_TABLE_H
#define SLEDGER_CLI_TABLE_H

#include "tools/cli/request.h"

/* With --parsable2, amounts are exact and durations are in seconds. */
enum cell {
	CELL_TEXT,
	CELL_NUMBER,
	CELL_MONEY,
	CELL_TIME,
	CELL_DURATION,
	CELL_UNIT, /* people are shown the column only if some row is not in SU */
	CELL_KIND = 7,
	CELL_OPTIONAL = 8 /* a flag: they are shown it only if some row has a value */
};

/* The key is also the heading. A list of columns ends with a NULL key. */
struct column {
	const char *key;
	unsigned cell;
};

#define COLUMNS(...) ((const struct column[]){ __VA_ARGS__, { 0 } })

/* `rows` is a list, or one row. A row's "depth" indents its first cell. */
void table_print(json_object *rows, const struct column *columns, const struct request *request);

/* One row, as a line for each column. */
void table_print_record(json_object *row, const struct column *columns,
			const struct request *request);

static inline bool table_is_parsable(const struct request *request)
{
	return request_text(request, "parsable2");
}

#endif
