/* Lines of delimited fields, as sacct and spreadsheets write them. */
#ifndef SLEDGER_INPUT_FIELDS_H
#define SLEDGER_INPUT_FIELDS_H

#include <stdbool.h>

#include "common/base/memory.h"

struct dialect {
	char delimiter[16];
	bool quotes; /* a field may be "quoted", with "" for a quote */
};

typedef VEC(char *) field_vec;

/* From what stands between a header's first two names. False if it has only one. */
bool dialect_from_header(const char *header, struct dialect *dialect);

/* "\t" and "tab" mean a tab. False if it is empty or too long. */
bool dialect_from_delimiter(const char *delimiter, struct dialect *dialect);

/* Splits the line in place and trims each field. False if it ends inside quotes. */
bool fields_split(char *line, const struct dialect *dialect, field_vec *fields);

bool fields_are_empty(const field_vec *fields);

/* Compares a heading with a name, ignoring case, spaces, "_" and "-". */
bool heading_is(const char *heading, const char *name);

#endif
