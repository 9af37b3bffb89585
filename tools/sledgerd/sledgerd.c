/* sledgerd: serves the command's reports and changes over HTTP, and the web pages. It also sends
 * notices, and exchanges with other clusters. */
#include <errno.h>
#include <grp.h>
#include <microhttpd.h>
#include <netdb.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/base/text.h"
#include "tools/commands/support/options.h"
#include "tools/output/result.h"
#include "tools/sledgerd/answer.h"
#include "tools/sledgerd/connection_limits.h"
#include "tools/sledgerd/exchanger.h"
#include "tools/sledgerd/notifier.h"
#include "tools/sledgerd/web/web.h"

enum { NICENESS = 5 };

static const struct command usage = {
	.name = "",
	.summary = "Serve login nodes and web pages, send notices, and share a budget",
	.flags = NO_FLAGS
};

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

/* Whoever can open this socket can be any user, so it is closed to all but the web server's group.
 */
static int listen_for_web_server(const struct settings *settings, struct fault *fault)
{
	const struct group *group = settings->web_group ? getgrnam(settings->web_group) : NULL;
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *path = settings->web_socket;
	struct stat old;

	if (!group ||
	    !text_copy_part(address.sun_path, sizeof(address.sun_path), path, strlen(path))) {
		fault_set(fault,
			  group ? "web_socket is too long"
				: "web_socket needs a web_group that exists, such as www-data");
		return -1;
	}
	if (!lstat(path, &old) && S_ISSOCK(old.st_mode))
		unlink(path);
	int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	mode_t mask = umask(0117);
	bool is_bound =
		listener >= 0 && !bind(listener, (struct sockaddr *)&address, sizeof(address));

	umask(mask);
	if (is_bound && !lchown(path, (uid_t)-1, group->gr_gid) && !listen(listener, SOMAXCONN))
		return listener;
	fault_set(fault, "cannot listen on %s: %m", path);
	return -1;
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

	int web_listener = listener >= 0 && site->settings->web_socket
				   ? listen_for_web_server(site->settings, fault)
				   : -1;

	if (listener < 0 || (site->settings->web_socket && web_listener < 0) ||
	    !become_slurm_user(site, fault))
		return false;
	/* slurmctld comes first for the CPU. */
	(void)!nice(NICENESS);
	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&stops);
	sigaddset(&stops, SIGTERM);
	sigaddset(&stops, SIGINT);
	pthread_sigmask(SIG_BLOCK, &stops, NULL);

	struct service api = { site, answer_question, true };
	struct service pages = { site, web_answer, false };
	struct MHD_Daemon *server = http_start(&api, listener);
	struct MHD_Daemon *web_server =
		server && web_listener >= 0 ? http_start(&pages, web_listener) : NULL;

	if (!server || (web_listener >= 0 && !web_server))
		return FAIL(fault, "cannot start the HTTP server");
	struct notifier *notifier = notifier_start(site);
	struct exchanger *exchanger = exchanger_start(site);

	fprintf(stderr, "sledgerd: serving %s on port %ld\n", site->ledger_path,
		(long)site->settings->port);
	while (sigtimedwait(&stops, NULL, &(struct timespec){ .tv_nsec = 250000000 }) < 0)
		connection_limits_evict_late();
	MHD_stop_daemon(server);
	if (web_server)
		MHD_stop_daemon(web_server);
	notifier_stop(notifier);
	exchanger_stop(exchanger);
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
