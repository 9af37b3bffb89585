/* Asks sledgerd, on each controller in turn. */
#ifndef SLEDGER_SLEDGER_CLIENT_H
#define SLEDGER_SLEDGER_CLIENT_H

#include "tools/commands/list.h"

enum answer { ANSWERED, REFUSED, NO_ANSWER };

enum answer client_ask(const struct site *site, const struct command *command,
		       const struct request *request, json_object **result, struct fault *fault);

#endif
