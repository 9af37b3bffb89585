/* Prints rows of a result: aligned for people, or exact with --parsable2 or --csv. */
#ifndef SLEDGER_OUTPUT_TABLE_H
#define SLEDGER_OUTPUT_TABLE_H

#include <stdio.h>

#include "tools/commands/support/request.h"

/* In the exact forms, amounts have all their places and durations are in seconds. */
enum cell {
	CELL_TEXT,
	CELL_NUMBER,
	CELL_MONEY,
	CELL_TIME,
	CELL_DURATION,
	CELL_UNIT, /* people are shown the column only if some row is not in SU */
	CELL_KIND = 7,

	/* Flags, for when people are shown the column. */
	CELL_OPTIONAL = 8, /* only if some row has a value */
	CELL_SPARE = 16,   /* only if the terminal has room; the last of these goes first */
	CELL_EXACT_ONLY = 32
};

/* A list of columns ends with a NULL key. People see the key as its heading, or with "key=other".
 */
struct column {
	const char *key;
	unsigned cell;
};

#define COLUMNS(...) ((const struct column[]){ __VA_ARGS__, { 0 } })

#define CSV_FLAG                                                                                   \
	{                                                                                          \
		"csv", 0, NULL, "print exact values for a spreadsheet"                             \
	}

/* `rows` is a list, or one row. A row's "depth" indents its first cell. */
void table_print(json_object *rows, const struct column *columns, const struct request *request);

/* A list, in the exact form that the request asks for. */
void table_write_exact(FILE *file, json_object *rows, const struct column *columns,
		       const struct request *request);

/* A list, laid out for the template "table". A row with "is_total" stands out. To be put. */
json_object *table_for_page(json_object *rows, const struct column *columns);

static inline bool table_is_parsable(const struct request *request)
{
	return request_text(request, "parsable2") || request_text(request, "csv");
}

#endif
