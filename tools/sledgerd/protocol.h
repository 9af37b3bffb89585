/* What sledgerd and the command agree on. sledgerd(8) describes it. */
#ifndef SLEDGER_SLEDGERD_PROTOCOL_H
#define SLEDGER_SLEDGERD_PROTOCOL_H

#include "tools/commands/support/command.h"
#include "tools/commands/support/site.h"

#define PROTOCOL_PREFIX "/v1/"
#define PROTOCOL_SCHEME "Munge "

enum { PROTOCOL_PATIENCE_S = 10, PROTOCOL_BODY_MAX = 8 << 20 };

/* Is this one of the command's own options or operands? */
bool protocol_takes(const struct command *command, const char *parameter);

/* Fails if an operand that the command needs is not among the values. */
bool protocol_has_operands(const struct command *command, json_object *values, struct fault *fault);

/* A credential for this one request, which only SlurmUser can open. To be freed. `body` is NULL for
 * a GET. */
char *protocol_sign(const struct site *site, const char *target, const char *body,
		    struct fault *fault);

/* munged refuses a credential that is forged, expired or seen before. */
bool protocol_verify(const struct site *site, const char *credential, const char *target,
		     const char *body, uid_t *uid, struct fault *fault);

/* 128 random bits, in hexadecimal. */
struct short_text protocol_random(void);

#endif
