#include "tools/sledgerd/answer.h"

#include <string.h>

#include "common/base/text.h"
#include "tools/sledgerd/protocol.h"
#include "tools/sledgerd/serving.h"

/* Numbers become their text, and true a switch. What is false or null is left out. */
static bool take_body(const struct question *question, struct fault *fault)
{
	json_object *body = json_tokener_parse(question->body);
	bool is_sound = json_object_is_type(body, json_type_object) &&
			!json_object_object_length(question->parameters);

	if (is_sound) {
		json_object_object_foreach (body, name, value) {
			bool is_switch = json_object_is_type(value, json_type_boolean);

			is_sound &= !json_object_is_type(value, json_type_object) &&
				    !json_object_is_type(value, json_type_array);
			if (value && (!is_switch || json_object_get_boolean(value)))
				json_object_object_add(
					question->parameters, name,
					json_object_new_string(
						is_switch ? "" : json_object_get_string(value)));
		}
	}
	json_object_put(body);
	return is_sound ||
	       FAIL(fault,
		    "a change has its parameters in one flat JSON object, and none in the query");
}

static bool identify(const struct site *site, const struct question *question, const char *body,
		     uid_t *uid, struct fault *fault)
{
	const char *authorization = question_header(question, MHD_HTTP_HEADER_AUTHORIZATION);

	if (!authorization || !text_starts(authorization, PROTOCOL_SCHEME))
		return FAIL_AS(fault, FAULT_FORBIDDEN,
			       "send a munge credential, as in \"Authorization: " PROTOCOL_SCHEME
			       "MUNGE:...\"");
	return protocol_verify(site, authorization + strlen(PROTOCOL_SCHEME), question->target,
			       body, uid, fault);
}

static unsigned draw_up(const struct site *site, const struct question *question,
			json_object *result, struct fault *fault)
{
	const struct command *command = NULL;
	uid_t uid;

	if (text_starts(question->path, PROTOCOL_PREFIX))
		command = command_find(commands, question->path + strlen(PROTOCOL_PREFIX));
	bool is_post =
		command && command->posted && !strcmp(question->method, MHD_HTTP_METHOD_POST);

	if (!is_post && strcmp(question->method, MHD_HTTP_METHOD_GET) != 0) {
		fault_set(fault, "use GET for a report, and POST for a change");
		return MHD_HTTP_METHOD_NOT_ALLOWED;
	}
	if (!identify(site, question, is_post ? question->body : NULL, &uid, fault))
		return MHD_HTTP_UNAUTHORIZED;
	if (!command || (!is_post && !command->served))
		return serving_refuse(fault, FAULT_UNKNOWN,
				      "there is no such report; sledgerd(8) lists them");
	if (is_post && !take_body(question, fault))
		return serving_status(fault);
	return serve_command(site, command, uid, question->parameters, result, fault);
}

struct reply answer_question(const struct site *site, const struct question *question)
{
	json_object *result = json_object_new_object();
	struct fault fault;
	struct reply reply = { .status = draw_up(site, question, result, &fault),
			       .type = "application/json" };

	if (reply.status != MHD_HTTP_OK) {
		json_object_put(result);
		result = json_object_new_object();
		put_fault(result, &fault);
	}
	reply.text = text_copy(json_object_to_json_string_ext(result, JSON_C_TO_STRING_PLAIN));
	json_object_put(result);
	return reply;
}
