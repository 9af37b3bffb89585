/* The command line, and its help. */
#ifndef SLEDGER_CLI_OPTIONS_H
#define SLEDGER_CLI_OPTIONS_H

#include "tools/commands/command.h"

/* Options may stand before or after the subcommand. `command` is left NULL if there is none. */
bool options_parse(int count, char **arguments, const struct command **command,
		   struct request *request, struct fault *fault);

/* For a program that has no subcommands. */
bool options_parse_for(const struct command *command, int count, char **arguments,
		       struct request *request, struct fault *fault);

/* For the whole program if `command` is NULL. */
void options_print_help(const char *program, const struct command *command);

#endif
