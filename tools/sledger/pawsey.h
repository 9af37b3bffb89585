/* The command under the name of Pawsey's balance script, with that script's options and report. */
#ifndef SLEDGER_SLEDGER_PAWSEY_H
#define SLEDGER_SLEDGER_PAWSEY_H

#include "tools/commands/list.h"

#define PAWSEY_PROGRAM "pawseyAccountBalance"

extern const struct command pawsey_command;

/* Rewrites the request for `balance`, and returns that command. */
const struct command *pawsey_as_balance(const struct request *request);

bool pawsey_parse(int count, char **arguments, struct request *request, struct fault *fault);

#endif
