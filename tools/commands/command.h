/* The subcommands. Each has a file in this folder. */
#ifndef SLEDGER_COMMANDS_COMMAND_H
#define SLEDGER_COMMANDS_COMMAND_H

#include "tools/cli/request.h"
#include "tools/cli/result.h"
#include "tools/cli/table.h"
#include "tools/site/site.h"

struct command {
	const char *name;
	const char *operands; /* as in "ACCOUNT [SU]"; in the request, their names are lower case */
	const char *summary, *details;
	const struct flag *flags;  /* ends with a NULL name */
	bool served;		   /* it only reads, and sledgerd answers it too */
	bool works_without_ledger; /* so a sledgerd that does not answer is no fault */

	/* Reads the command line, less the command's name. NULL for the usual way. */
	bool (*parse)(int count, char **arguments, struct request *request, struct fault *fault);
	/* Fills in `result`, an empty object. */
	bool (*run)(const struct site *site, const struct request *request, json_object *result,
		    struct fault *fault);
	/* May be NULL, if the result's notes say it all. */
	void (*print)(json_object *result, const struct request *request);
};

extern const struct command quote_command, balance_command, share_command, statement_command,
	explain_command, receipt_command, grant_command, transfer_command, refund_command,
	adjust_command, set_command, import_command, reconcile_command, simulate_command,
	check_command, backup_command, metrics_command;

/* In the order of the help; ends with NULL. */
extern const struct command *const commands[];

const struct command *command_find(const char *name);

#endif
