#include "tools/sledgerd/protocol.h"

#include <munge.h>
#include <nettle/base16.h>
#include <string.h>
#include <unistd.h>

#include "common/base/sha256.h"
#include "common/base/text.h"

bool protocol_takes(const struct command *command, const char *parameter)
{
	size_t part = command->parse ? strspn(parameter, "0123456789") : 0;

	parameter += part && parameter[part] == '.' ? part + 1 : 0;
	for (const struct flag *flag = command->flags; flag->name; flag++)
		if (!strcmp(flag->name, parameter))
			return true;
	const char *operands = command->operands;

	for (char name[32]; text_next_item(&operands, "[] ", name, sizeof(name));)
		if (!strcmp(text_lower(name), parameter))
			return !command->parse;
	return false;
}

bool protocol_has_operands(const struct command *command, json_object *values, struct fault *fault)
{
	const char *operands =
		command->operands && *command->operands != '[' ? command->operands : "";

	for (char name[32]; text_next_item(&operands, " ", name, sizeof(name));)
		if (!json_object_object_get(values, text_lower(name)))
			return FAIL(fault, "%s needs the parameter \"%s\"", command->name, name);
	return true;
}

static munge_ctx_t create_context(const struct site *site)
{
	munge_ctx_t context = munge_ctx_create();

	if (site->slurm.munge_socket)
		munge_ctx_set(context, MUNGE_OPT_SOCKET, site->slurm.munge_socket);
	return context;
}

/* The target and, for a POST, a space and the body's SHA-256 in hexadecimal. */
static char *payload_of(const char *target, const char *body)
{
	char digest[SHA256_HEX_SIZE];
	struct sha256_ctx hash;

	if (!body)
		return text_copy(target);
	sha256_init(&hash);
	sha256_update(&hash, strlen(body), (const uint8_t *)body);
	sha256_finish_hex(&hash, digest);
	return text_format("%s %s", target, digest);
}

char *protocol_sign(const struct site *site, const char *target, const char *body,
		    struct fault *fault)
{
	char *payload = payload_of(target, body);
	munge_ctx_t context = create_context(site);
	char *credential = NULL;

	if (site->slurm.knows_user)
		munge_ctx_set(context, MUNGE_OPT_UID_RESTRICTION, site->slurm.user);
	if (munge_encode(&credential, context, payload, (int)strlen(payload)))
		fault_set(fault, "munge gives no credential: %s", munge_ctx_strerror(context));
	munge_ctx_destroy(context);
	free(payload);
	return credential;
}

bool protocol_verify(const struct site *site, const char *credential, const char *target,
		     const char *body, uid_t *uid, struct fault *fault)
{
	char *expected = payload_of(target, body);
	munge_ctx_t context = create_context(site);
	void *payload = NULL;
	int size = 0;
	munge_err_t error = munge_decode(credential, context, &payload, &size, uid, NULL);
	bool good = !error && (size_t)size == strlen(expected) && payload &&
		    !memcmp(payload, expected, (size_t)size);

	if (!good) {
		fault_set(fault, "the credential is refused: %s",
			  error ? munge_strerror(error) : "it was made for another request");
		fault->code = FAULT_FORBIDDEN;
	}
	free(payload);
	free(expected);
	munge_ctx_destroy(context);
	return good;
}

struct short_text protocol_random(void)
{
	struct short_text out = { "" };
	uint8_t bytes[16];

	if (getentropy(bytes, sizeof(bytes)))
		abort();
	base16_encode_update(out.text, sizeof(bytes), bytes);
	return out;
}
