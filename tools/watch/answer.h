/* Runs one of Slurm's commands, and hands over its answer row by row. */
#ifndef SLEDGER_WATCH_ANSWER_H
#define SLEDGER_WATCH_ANSWER_H

#include <stddef.h>
#include <stdint.h>

#include "common/base/fault.h"

enum { ANSWER_FIELDS_MAX = 32 };

struct question {
	const char *const *command; /* ends with NULL */
	const char *advice;	    /* follows "NAME failed; " */

	/*
	 * A row has so many fields between separators, and the last takes all that is left of the
	 * line. Shorter lines are passed over.
	 */
	size_t fields;
	const char *separator;

	/* The fields may be changed, and last until it returns. */
	void (*take_row)(char **fields, void *context);
	void *context;
};

/* Times are in seconds since 1970, and the caller's own defaults for the command do not apply. */
bool slurm_ask(struct question question, struct fault *fault);

/*
 * The number that the text begins with, such as 2 in "2-4"; otherwise 0. It is held within
 * ANSWER_NUMBER_MAX of 0, so that sums and differences of such numbers cannot overflow.
 */
#define ANSWER_NUMBER_MAX INT64_C(999999999999999999)
int64_t answer_number(const char *text);

#endif
