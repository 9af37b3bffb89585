#include "tools/protocol/protocol.h"

#include <munge.h>
#include <string.h>
#include <strings.h>

bool protocol_takes(const struct command *command, const char *parameter)
{
	size_t part = command->parse ? strspn(parameter, "0123456789") : 0;

	parameter += part && parameter[part] == '.' ? part + 1 : 0;
	for (const struct flag *flag = command->flags; flag->name; flag++)
		if (!strcmp(flag->name, parameter))
			return true;
	return command->operands && !strcasecmp(command->operands, parameter);
}

static munge_ctx_t create_context(const struct site *site)
{
	munge_ctx_t context = munge_ctx_create();

	if (site->slurm.munge_socket)
		munge_ctx_set(context, MUNGE_OPT_SOCKET, site->slurm.munge_socket);
	return context;
}

char *protocol_sign(const struct site *site, const char *target, struct fault *fault)
{
	munge_ctx_t context = create_context(site);
	char *credential = NULL;

	if (site->slurm.knows_user)
		munge_ctx_set(context, MUNGE_OPT_UID_RESTRICTION, site->slurm.user);
	if (munge_encode(&credential, context, target, (int)strlen(target)))
		fault_set(fault, "munge gives no credential: %s", munge_ctx_strerror(context));
	munge_ctx_destroy(context);
	return credential;
}

bool protocol_verify(const struct site *site, const char *credential, const char *target,
		     uid_t *uid, struct fault *fault)
{
	munge_ctx_t context = create_context(site);
	void *payload = NULL;
	int size = 0;
	munge_err_t error = munge_decode(credential, context, &payload, &size, uid, NULL);
	bool good = !error && (size_t)size == strlen(target) && payload &&
		    !memcmp(payload, target, (size_t)size);

	if (!good)
		fault_set(fault, "the credential is refused: %s",
			  error ? munge_strerror(error) : "it was made for another request");
	free(payload);
	munge_ctx_destroy(context);
	return good;
}
