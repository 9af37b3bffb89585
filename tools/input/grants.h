/* A spreadsheet of grants. doc/changes.md lists its columns. */
#ifndef SLEDGER_INPUT_GRANTS_H
#define SLEDGER_INPUT_GRANTS_H

#include "common/ledger/change.h"
#include "tools/input/sheet.h"

struct grant_file {
	VEC(struct grant_order) orders;

	/* What the orders' texts belong to. */
	struct sheet sheet;
	VEC(char *) keys;
};

/*
 * `options` fill in what a row leaves empty. They and the units must last as long as the file,
 * which starts zeroed and is to be freed whatever the outcome.
 */
bool grants_read(struct sheet_source source, const struct unit_list *units,
		 const struct grant_order *options, struct grant_file *file, struct fault *fault);
void grants_free(struct grant_file *file);

/* Sets those of the three that are neither NULL nor empty, from a row or from options. */
bool grant_take_recurrence(const char *every, const char *ahead, const char *carry,
			   struct grant_order *order, struct fault *fault);

#endif
