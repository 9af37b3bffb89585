/* The columns of a text export, and which of a line's fields belongs to which. */
#ifndef SLEDGER_SACCT_LAYOUT_H
#define SLEDGER_SACCT_LAYOUT_H

#include "tools/input/fields.h"
#include "tools/slurm/sacct/record.h"

enum { COLUMNS_MAX = 512, STRAY_DELIMITERS_MAX = 2000 };

struct layout {
	struct dialect dialect;
	VEC(enum field) columns;
	unsigned present; /* a bit for each field */
	bool has_free_text;
	VEC(struct span {
		size_t start;
		size_t width;
	}) spans; /* of a fixed-width table */
};

/* Takes the columns from their headings. Returns how many of them are fields that we use. */
size_t layout_name_columns(struct layout *layout, const field_vec *headings);

/* Takes a fixed-width table's spans from the dashes under its header. False for another line. */
bool layout_measure(struct layout *layout, const char *line);

/* Splits a line in place. False if it ends inside quotes. */
bool layout_split(const struct layout *layout, char *line, field_vec *fields);

/* sacct does not quote, so a job's name may have made more fields than there are columns. */
bool layout_assign(const struct layout *layout, const field_vec *fields, struct record *record,
		   struct fault *fault);

/* Do the fields start as a row would, rather than as the rest of a job's name? */
bool layout_starts_row(const struct layout *layout, const field_vec *fields);

void layout_free(struct layout *layout);

#endif
