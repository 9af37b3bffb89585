/* sledgerd: serves the command's reports over HTTP, to callers whom munge vouches for. */
#include <errno.h>
#include <grp.h>
#include <microhttpd.h>
#include <netdb.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"
#include "tools/cli/options.h"
#include "tools/protocol/protocol.h"
#include "tools/sledgerd/answer.h"
#include "tools/sledgerd/doorman.h"
#include "tools/sledgerd/notifier.h"

enum {
	CONNECTIONS_MAX = 900,
	CONNECTIONS_PER_HOST_MAX = 300,
	REQUEST_BYTES_MAX = 16384,
	NICENESS = 5
};

static const struct command usage = { .name = "",
				      .summary = "Serve sledger's reports to login nodes",
				      .flags = NO_FLAGS };

/* The target exactly as it was sent, which is what the credential is for. */
static void *keep_target(void *unused, const char *target, struct MHD_Connection *connection)
{
	(void)unused;
	(void)connection;
	return text_copy(target);
}

static void free_target(void *unused, struct MHD_Connection *connection, void **target,
			enum MHD_RequestTerminationCode why)
{
	(void)unused;
	(void)connection;
	(void)why;
	free(*target);
}

/* libmicrohttpd 0.9.71 gave its results a type of their own. */
#if MHD_VERSION < 0x00097002
typedef int http_result;
#else
typedef enum MHD_Result http_result;
#endif

static http_result take_parameter(void *values, enum MHD_ValueKind kind, const char *name,
				  const char *value)
{
	(void)kind;
	json_object_object_add(values, name, json_object_new_string(value ? value : ""));
	return MHD_YES;
}

static http_result handle(void *site, struct MHD_Connection *connection, const char *path,
			  const char *method, const char *version, const char *body,
			  size_t *body_size, void **target)
{
	struct question question = {
		.method = method,
		.path = path,
		.target = *target,
		.authorization = MHD_lookup_connection_value(connection, MHD_HEADER_KIND,
							     MHD_HTTP_HEADER_AUTHORIZATION),
		.parameters = json_object_new_object(),
	};
	json_object *reply;

	(void)version;
	(void)body;
	*body_size = 0;
	doorman_allow(connection, 3 * PROTOCOL_PATIENCE_S);
	MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, take_parameter,
				  question.parameters);

	unsigned status = answer_question(site, &question, &reply);
	const char *text = json_object_to_json_string_ext(reply, JSON_C_TO_STRING_PLAIN);
	struct MHD_Response *response =
		MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY);

	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "application/json");
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");

	http_result result = MHD_queue_response(connection, status, response);

	MHD_destroy_response(response);
	json_object_put(reply);
	json_object_put(question.parameters);
	return result;
}

static int listen_on(const struct settings *settings, struct fault *fault)
{
	struct addrinfo hints = { .ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM };
	struct addrinfo *addresses;
	char port[8];
	int listener = -1;

	snprintf(port, sizeof(port), "%u", (uint16_t)settings->port);

	int error = getaddrinfo(settings->listen, port, &hints, &addresses);

	if (error) {
		fault_set(fault, "cannot listen on %s: %s", settings->listen, gai_strerror(error));
		return -1;
	}
	listener = socket(addresses->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (listener < 0 ||
	    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(listener, addresses->ai_addr, addresses->ai_addrlen) ||
	    listen(listener, SOMAXCONN)) {
		fault_set(fault, "cannot listen on port %s: %s", port, strerror(errno));
		listener = -1;
	}
	freeaddrinfo(addresses);
	return listener;
}

static bool become_slurm_user(const struct site *site, struct fault *fault)
{
	const char *name = slurm_value(&site->slurm.lines.general, "SlurmUser");
	const struct passwd *user = getpwnam(name ? name : "root");

	if (!user)
		return FAIL(fault, "SlurmUser %s is not a user here", name);
	if (geteuid() || !user->pw_uid ||
	    (!setgroups(0, NULL) && !setgid(user->pw_gid) && !setuid(user->pw_uid)))
		return true;
	return FAIL(fault, "cannot become %s: %s", user->pw_name, strerror(errno));
}

static bool serve(struct site *site, struct fault *fault)
{
	sigset_t stops;

	if (!site->settings)
		return FAIL(fault, "%s", site->settings_fault.text);
	if (!site->knows_slurm)
		return FAIL(fault, "there is no slurm.conf; set SLURM_CONF");

	int listener = listen_on(site->settings, fault);

	if (listener < 0 || !become_slurm_user(site, fault))
		return false;
	/* slurmctld comes first for the CPU. */
	(void)!nice(NICENESS);
	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&stops);
	sigaddset(&stops, SIGTERM);
	sigaddset(&stops, SIGINT);
	pthread_sigmask(SIG_BLOCK, &stops, NULL);

	struct MHD_Daemon *server = MHD_start_daemon(
		MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD, 0, NULL, NULL, handle,
		site, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT,
		CONNECTIONS_MAX, MHD_OPTION_PER_IP_CONNECTION_LIMIT, CONNECTIONS_PER_HOST_MAX,
		MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_BYTES_MAX,
		MHD_OPTION_URI_LOG_CALLBACK, keep_target, NULL, MHD_OPTION_NOTIFY_COMPLETED,
		free_target, NULL, MHD_OPTION_NOTIFY_CONNECTION, doorman_notice, NULL,
		MHD_OPTION_END);

	if (!server)
		return FAIL(fault, "cannot start the HTTP server");
	struct notifier *notifier = notifier_start(site);

	fprintf(stderr, "sledgerd: serving %s on port %ld\n", site->ledger_path,
		(long)site->settings->port);
	while (sigtimedwait(&stops, NULL, &(struct timespec){ .tv_nsec = 250000000 }) < 0)
		doorman_evict_late();
	MHD_stop_daemon(server);
	notifier_stop(notifier);
	return true;
}

int main(int count, char **arguments)
{
	struct request request = { .values = json_object_new_object() };
	struct site *site = NULL;
	struct fault fault;
	bool done = options_parse_for(&usage, count, arguments, &request, &fault);

	tzset();
	if (done && request_text(&request, "help"))
		options_print_help("sledgerd", NULL, &usage);
	else if (done && request_text(&request, "version"))
		puts("sledgerd " PACKAGE_VERSION);
	else if (done)
		done = (site = site_open(request_text(&request, "config"),
					 request_text(&request, "ledger"), false, &fault)) &&
		       serve(site, &fault);
	if (!done)
		fprintf(stderr, "sledgerd: %s\n", fault.text);
	site_close(site);
	json_object_put(request.values);
	return !done;
}
