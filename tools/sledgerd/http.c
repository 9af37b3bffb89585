#include "tools/sledgerd/http.h"

#include <string.h>

#include "common/base/text.h"
#include "common/base/zone.h"
#include "tools/sledgerd/connection_limits.h"
#include "tools/sledgerd/protocol.h"

enum {
	CONNECTIONS_MAX = 900,
	CONNECTIONS_PER_HOST_MAX = 300,
	REQUEST_BYTES_MAX = 16384,
	ALL_BODIES_MAX = 16 * PROTOCOL_BODY_MAX
};

/* libmicrohttpd 0.9.71 gave its results a type of their own. */
#if MHD_VERSION < 0x00097002
typedef int http_result;
#else
typedef enum MHD_Result http_result;
#endif

struct arrival {
	char *target;
	bool has_begun, is_too_long;
	VEC(char) body;
};

/* A body is read before its sender is known, so all of them together are bounded too. */
static atomic_size_t bodies_size;

static void *begin_arrival(void *unused, const char *target, struct MHD_Connection *connection)
{
	(void)unused;
	(void)connection;
	return memory_copy(&(struct arrival){ .target = text_copy(target) }, 1,
			   sizeof(struct arrival));
}

static void end_arrival(void *unused, struct MHD_Connection *connection, void **context,
			enum MHD_RequestTerminationCode why)
{
	struct arrival *arrival = *context;

	(void)unused;
	(void)connection;
	(void)why;
	if (!arrival)
		return;
	bodies_size -= arrival->body.count;
	free(arrival->body.items);
	free(arrival->target);
	free(arrival);
}

static void take_body(struct arrival *arrival, const char *part, size_t size)
{
	arrival->is_too_long |=
		arrival->body.count + size > PROTOCOL_BODY_MAX || bodies_size > ALL_BODIES_MAX;
	for (size_t i = 0; i < size && !arrival->is_too_long; i++)
		VEC_PUSH(arrival->body, part[i]);
	bodies_size += arrival->is_too_long ? 0 : size;
}

static http_result take_parameter(void *values, enum MHD_ValueKind kind, const char *name,
				  const char *value)
{
	(void)kind;
	json_object_object_add(values, name, json_object_new_string(value ? value : ""));
	return MHD_YES;
}

static http_result send_reply(struct MHD_Connection *connection, struct reply reply)
{
	struct MHD_Response *response = MHD_create_response_from_buffer(
		strlen(reply.text), reply.text, MHD_RESPMEM_MUST_FREE);

	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply.type);
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
	if (reply.status == MHD_HTTP_SEE_OTHER)
		MHD_add_response_header(response, MHD_HTTP_HEADER_LOCATION, reply.text);
	for (const char *const *header = reply.headers; header && *header; header += 2)
		MHD_add_response_header(response, header[0], header[1]);
	if (reply.status == MHD_HTTP_OK && !strcmp(reply.type, "application/json")) {
		char *zone = zone_export();

		MHD_add_response_header(response, ZONE_HEADER, zone);
		free(zone);
	}
	http_result result = MHD_queue_response(connection, reply.status, response);

	MHD_destroy_response(response);
	return result;
}

static http_result handle(void *context, struct MHD_Connection *connection, const char *path,
			  const char *method, const char *version, const char *part, size_t *size,
			  void **state)
{
	const struct service *service = context;
	struct arrival *arrival = *state;

	(void)version;
	if (!arrival->has_begun || *size) {
		arrival->has_begun = true;
		take_body(arrival, part, *size);
		*size = 0;
		return MHD_YES;
	}
	if (arrival->is_too_long)
		return send_reply(
			connection,
			(struct reply){ 413, "application/json",
					text_format("{\"error\":\"a body has at most %d "
						    "MiB\",\"code\":\"invalid\",\"field\":null}",
						    PROTOCOL_BODY_MAX >> 20),
					NULL });
	if (service->is_public)
		connection_limits_allow(connection, 3 * PROTOCOL_PATIENCE_S);
	char *body = text_format("%.*s", (int)arrival->body.count,
				 arrival->body.count ? arrival->body.items : "");
	struct question question = {
		connection, method, path, arrival->target, json_object_new_object(), body
	};

	MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, take_parameter,
				  question.parameters);
	http_result result = send_reply(connection, service->answer(service->site, &question));

	json_object_put(question.parameters);
	free(body);
	return result;
}

struct MHD_Daemon *http_start(struct service *service, int listener)
{
	return MHD_start_daemon(
		MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD, 0, NULL, NULL, handle,
		service, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT,
		service->is_public ? CONNECTIONS_MAX : 64, MHD_OPTION_PER_IP_CONNECTION_LIMIT,
		service->is_public ? CONNECTIONS_PER_HOST_MAX : 0, MHD_OPTION_CONNECTION_TIMEOUT,
		service->is_public ? 0 : 3 * PROTOCOL_PATIENCE_S,
		MHD_OPTION_CONNECTION_MEMORY_LIMIT,
		(size_t)REQUEST_BYTES_MAX * (service->is_public ? 1 : 4),
		MHD_OPTION_URI_LOG_CALLBACK, begin_arrival, NULL, MHD_OPTION_NOTIFY_COMPLETED,
		end_arrival, NULL, MHD_OPTION_NOTIFY_CONNECTION,
		service->is_public ? connection_limits_notice : NULL, NULL, MHD_OPTION_END);
}

const char *question_header(const struct question *question, const char *name)
{
	return MHD_lookup_connection_value(question->connection, MHD_HEADER_KIND, name);
}
