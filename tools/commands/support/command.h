/* What a subcommand is: its syntax, how it runs, and how its result is printed. */
#ifndef SLEDGER_SUPPORT_COMMAND_H
#define SLEDGER_SUPPORT_COMMAND_H

#include "tools/commands/support/request.h"

struct site;

struct command {
	const char *name;
	const char *operands; /* as in "ACCOUNT [SU]"; in the request, their names are lower case */
	const char *summary, *details;
	const struct flag *flags; /* ends with a NULL name */
	bool served;		  /* it only reads, and sledgerd answers it too */
	bool posted;		  /* it changes the ledger, and sledgerd may do that for a caller */
	bool works_without_ledger; /* so a sledgerd that does not answer is no fault */

	/* Reads the command line, less the command's name. NULL for the usual way. */
	bool (*parse)(int count, char **arguments, struct request *request, struct fault *fault);
	/* Fills in `result`, an empty object. */
	bool (*run)(const struct site *site, const struct request *request, json_object *result,
		    struct fault *fault);
	/*
	 * May be NULL. The key of the result's list, if this request is to get that in pages: the
	 * request's "page" is then "" at first, and after that the last result's "next".
	 */
	const char *(*paged_list)(const struct request *request);
	/* May be NULL. Writes the files that the request names, on the caller's host. */
	bool (*save)(json_object *result, const struct request *request, struct fault *fault);
	/* May be NULL, if the result's notes say it all. */
	void (*print)(json_object *result, const struct request *request);
};

/* `list` ends with NULL, which is also the result if there is none of that name. */
const struct command *command_find(const struct command *const *list, const char *name);

#endif
