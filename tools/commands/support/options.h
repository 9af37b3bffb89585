/* The command line, and its help. */
#ifndef SLEDGER_SUPPORT_OPTIONS_H
#define SLEDGER_SUPPORT_OPTIONS_H

#include "tools/commands/support/command.h"

/* Options may stand before or after the subcommand. `command` is left NULL if there is none. */
bool options_parse(const struct command *const *commands, int count, char **arguments,
		   const struct command **command, struct request *request, struct fault *fault);

/* For a program that has no subcommands. */
bool options_parse_for(const struct command *command, int count, char **arguments,
		       struct request *request, struct fault *fault);

enum { OPTIONS_MAX = 160 };

/*
 * Takes these options and the common ones, from the second argument up to the first operand.
 * Returns where that is, or 0 on a fault.
 */
int options_take(const struct flag *flags, int count, char **arguments, json_object *values,
		 struct fault *fault);

/* The option that all commands have and that the argument spells out, or NULL. */
const struct flag *options_common_flag(const char *argument);
void options_copy_common(json_object *from, json_object *to);

/* For the whole program if `command` is NULL. */
void options_print_help(const char *program, const struct command *const *commands,
			const struct command *command);

#endif
