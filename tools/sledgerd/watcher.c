#include "tools/sledgerd/watcher.h"

#include <math.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"

/* Rounds that take long are further apart, so that a slow slurmdbd is mostly left alone. */
enum { EVERY_S = 60, AT_MOST_EVERY_S = 300, PAUSES_PER_ROUND = 10, HUNG_S = 900 };

static void start_round(struct watcher *watcher)
{
	const struct site *site = watcher->site;
	const char *arguments[7] = { "sledgerd", "--watch-once" };
	size_t count = 2;
	posix_spawnattr_t attributes;
	sigset_t none;

	if (site->settings_given) {
		arguments[count++] = "--config";
		arguments[count++] = site->settings_path;
	}
	if (site->ledger_given) {
		arguments[count++] = "--ledger";
		arguments[count++] = site->ledger_path;
	}
	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
	int error = posix_spawn(&watcher->round, "/proc/self/exe", NULL, &attributes,
				(char *const *)arguments, environ);

	posix_spawnattr_destroy(&attributes);
	watcher->started_at = clock_seconds();
	watcher->next_at = watcher->started_at + EVERY_S;
	if (error) {
		watcher->round = 0;
		fprintf(stderr, "sledgerd: cannot start a round of watching: %s\n",
			strerror(error));
	}
}

void watcher_tend(struct watcher *watcher)
{
	double now = clock_seconds();
	double took = now - watcher->started_at;

	if (!watcher->site->server->watches)
		return;
	if (!watcher->round) {
		if (now >= watcher->next_at)
			start_round(watcher);
		return;
	}
	if (waitpid(watcher->round, NULL, WNOHANG)) {
		watcher->round = 0;
		watcher->next_at = fmax(watcher->next_at,
					now + fmin(took * PAUSES_PER_ROUND, AT_MOST_EVERY_S));
	} else if (took > HUNG_S) {
		fprintf(stderr,
			"sledgerd: a round of watching has taken %d s, so it starts again\n",
			HUNG_S);
		watcher_stop(watcher);
	}
}

void watcher_stop(struct watcher *watcher)
{
	if (!watcher->round)
		return;
	kill(-watcher->round, SIGKILL);
	waitpid(watcher->round, NULL, 0);
	watcher->round = 0;
}
