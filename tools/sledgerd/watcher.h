/*
 * Runs the rounds of watching, each as "sledgerd --watch-once" in a process group of its own. So a
 * round reads the settings afresh, gives all its memory back, and can be ended, with the commands
 * that it has started, when Slurm hangs or we stop.
 */
#ifndef SLEDGER_SLEDGERD_WATCHER_H
#define SLEDGER_SLEDGERD_WATCHER_H

#include "tools/commands/support/site.h"

/* Starts zeroed, but for the site. */
struct watcher {
	const struct site *site;
	pid_t round; /* 0 between rounds */
	double started_at, next_at;
};

/* Starts a round or ends one, where that is due. It never waits for long. */
void watcher_tend(struct watcher *watcher);
void watcher_stop(struct watcher *watcher);

#endif
