/*
 * sledgerd: serves the command's reports and changes over HTTP, and the web pages. It also sends
 * notices, exchanges with other clusters, and watches a Slurm that has none of our plugins.
 */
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
#include "tools/finance/reservation_charging.h"
#include "tools/output/result.h"
#include "tools/sledgerd/answer.h"
#include "tools/sledgerd/connection_limits.h"
#include "tools/sledgerd/exchanger.h"
#include "tools/sledgerd/notifier.h"
#include "tools/sledgerd/watcher.h"
#include "tools/sledgerd/web/web.h"
#include "tools/watch/round.h"

enum { NICENESS = 5 };

static const struct command usage = {
	.name = "",
	.summary = "Serve login nodes and web pages, send notices, and share a budget",
	.flags = FLAGS(
		{ "watch-once", 0, NULL, "bring the ledger up to date from slurmdbd, and exit" }),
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
	const struct settings *settings = site->server;
	int listener = listen_on(settings, fault);
	int web_listener = -1;
	sigset_t stops;

	if (listener < 0 ||
	    (settings->web_socket && (web_listener = listen_for_web_server(settings, fault)) < 0) ||
	    !become_slurm_user(site, fault))
		return false;
	if (!site->settings)
		fprintf(stderr, "sledgerd: the ledger's copy of the settings stays in force: %s\n",
			site->settings_fault.text);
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
	struct watcher watcher = { .site = site };
	struct reservation_charger *charger = reservation_charger_start(site);

	fprintf(stderr, "sledgerd: serving %s on port %ld\n", site->ledger_path,
		(long)settings->port);
	while (sigtimedwait(&stops, NULL, &(struct timespec){ .tv_nsec = 250000000 }) < 0) {
		connection_limits_evict_late();
		watcher_tend(&watcher);
	}
	watcher_stop(&watcher);
	MHD_stop_daemon(server);
	if (web_server)
		MHD_stop_daemon(web_server);
	notifier_stop(notifier);
	exchanger_stop(exchanger);
	reservation_charger_stop(charger);
	return true;
}

static bool run(const struct request *request, struct fault *fault)
{
	struct site *site = site_open_for_server(request_text(request, "config"),
						 request_text(request, "ledger"), fault);
	bool done;

	if (!site)
		return false;
	if (!site->knows_slurm)
		done = FAIL(fault, "there is no slurm.conf; set SLURM_CONF");
	else if (request_text(request, "watch-once"))
		done = become_slurm_user(site, fault) && watch_round(site, fault);
	else
		done = serve(site, fault);
	site_close(site);
	return done;
}

int main(int count, char **arguments)
{
	struct request request = { .values = json_object_new_object() };
	struct fault fault;
	bool done = options_parse_for(&usage, count, arguments, &request, &fault);

	tzset();
	ledger_stop_counting_memory();
	if (done && request_text(&request, "help"))
		options_print_help("sledgerd", NULL, &usage);
	else if (done && request_text(&request, "version"))
		puts("sledgerd " PACKAGE_VERSION);
	else if (done)
		done = run(&request, &fault);
	if (!done)
		fprintf(stderr, "sledgerd: %s\n", fault.text);
	json_object_put(request.values);
	return !done;
}
