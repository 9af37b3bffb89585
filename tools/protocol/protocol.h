/* What sledgerd and the command agree on. sledgerd(8) describes it. */
#ifndef SLEDGER_PROTOCOL_PROTOCOL_H
#define SLEDGER_PROTOCOL_PROTOCOL_H

#include "tools/cli/command.h"
#include "tools/site/site.h"

#define PROTOCOL_PREFIX "/v1/"
#define PROTOCOL_SCHEME "Munge "

enum { PROTOCOL_PATIENCE_S = 10 };

/* Is this one of the command's own options or operands? */
bool protocol_takes(const struct command *command, const char *parameter);

/* A credential for this one path and query, which only SlurmUser can open. To be freed. */
char *protocol_sign(const struct site *site, const char *target, struct fault *fault);

/* munged refuses a credential that is forged, expired or seen before. */
bool protocol_verify(const struct site *site, const char *credential, const char *target,
		     uid_t *uid, struct fault *fault);

#endif
