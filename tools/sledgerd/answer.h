/* From an HTTP request to a report or a refusal. */
#ifndef SLEDGER_SLEDGERD_ANSWER_H
#define SLEDGER_SLEDGERD_ANSWER_H

#include "tools/commands/command.h"

struct question {
	const char *method, *path, *target;
	const char *authorization; /* may be NULL */
	json_object *parameters;
};

/* Returns the HTTP status. The reply is the report, or has an "error". */
unsigned answer_question(const struct site *site, const struct question *question,
			 json_object **reply);

#endif
