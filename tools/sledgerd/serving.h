/* Runs a command for a caller whose uid is known, within the limits on each. */
#ifndef SLEDGER_SLEDGERD_SERVING_H
#define SLEDGER_SLEDGERD_SERVING_H

#include "tools/commands/list.h"

/* Returns an HTTP status, with a fault unless it is 200. `values` are all texts. */
unsigned serve_command(const struct site *site, const struct command *command, uid_t uid,
		       json_object *values, json_object *result, struct fault *fault);

/* The HTTP status for the fault's code. */
unsigned serving_status(const struct fault *fault);

/* Sets the fault, and returns its status. */
unsigned serving_refuse(struct fault *fault, enum fault_code code, const char *why);

#endif
