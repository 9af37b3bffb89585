#include "tools/sledgerd/answer.h"

#include <microhttpd.h>
#include <string.h>

#include "common/base/text.h"
#include "tools/protocol/protocol.h"
#include "tools/sledgerd/workers.h"

static unsigned refuse(unsigned status, struct fault *fault, const char *why)
{
	fault_set(fault, "%s", why);
	return status;
}

static unsigned draw_up(const struct site *site, const struct question *question,
			json_object *report, struct fault *fault)
{
	const struct command *command =
		text_starts(question->path, PROTOCOL_PREFIX)
			? command_find(commands, question->path + strlen(PROTOCOL_PREFIX))
			: NULL;
	struct request request = { .values = question->parameters, .remote = true };

	if (strcmp(question->method, MHD_HTTP_METHOD_GET) != 0)
		return refuse(MHD_HTTP_METHOD_NOT_ALLOWED, fault, "sledgerd only reads; use GET");
	if (!question->authorization || !text_starts(question->authorization, PROTOCOL_SCHEME))
		return refuse(MHD_HTTP_UNAUTHORIZED, fault,
			      "send a munge credential, as in \"Authorization: " PROTOCOL_SCHEME
			      "MUNGE:...\"");
	if (!protocol_verify(site, question->authorization + strlen(PROTOCOL_SCHEME),
			     question->target, &request.uid, fault))
		return MHD_HTTP_UNAUTHORIZED;
	if (!command || !command->served)
		return refuse(MHD_HTTP_NOT_FOUND, fault,
			      "there is no such report; sledgerd(8) lists them");
	json_object_object_foreach (question->parameters, name, value) {
		(void)value;
		if (!protocol_takes(command, name)) {
			fault_set(fault, "%s takes no parameter \"%s\"", command->name, name);
			return MHD_HTTP_BAD_REQUEST;
		}
	}
	if (!site_has_ledger(site))
		return refuse(MHD_HTTP_SERVICE_UNAVAILABLE, fault, "it has no ledger to read");

	struct worker *worker = workers_hire(request.uid, PROTOCOL_PATIENCE_S);

	if (!worker)
		return refuse(MHD_HTTP_SERVICE_UNAVAILABLE, fault, "it is busy; try again");

	bool done = command->run(site, &request, report, fault);

	workers_release(worker);
	return done ? MHD_HTTP_OK : MHD_HTTP_BAD_REQUEST;
}

unsigned answer_question(const struct site *site, const struct question *question,
			 json_object **reply)
{
	struct fault fault;
	unsigned status = draw_up(site, question, *reply = json_object_new_object(), &fault);

	if (status != MHD_HTTP_OK) {
		json_object_put(*reply);
		put_text(*reply = json_object_new_object(), "error", fault.text);
	}
	return status;
}
