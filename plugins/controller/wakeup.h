/*
 * What one of our threads sleeps on. A ring is never lost, and ringing never blocks, so it may be
 * done under any lock. It is made of descriptors, which a step of the clock does not affect.
 */
#ifndef SLEDGER_CONTROLLER_WAKEUP_H
#define SLEDGER_CONTROLLER_WAKEUP_H

#include <stdbool.h>

/* NULL if the process has no descriptors left. `folder`, which may be NULL, has the ledger. */
struct wakeup *wakeup_create(const char *folder);
void wakeup_destroy(struct wakeup *wakeup);

void wakeup_ring(struct wakeup *wakeup);

/* Ends this wait and every later one at once. */
void wakeup_stop(struct wakeup *wakeup);

/* What a thread asks for after a step of its work. */
struct pause {
	double least_s; /* only a stop cuts this short */
	double most_s;
	int descriptor; /* that ends it too once it is readable; or -1 */
};

/* The rest are for the one thread that waits. False after a stop. */
bool wakeup_wait(struct wakeup *wakeup, struct pause pause);

/* Has a program on this host announced a change to the ledger since the last call? */
bool wakeup_has_ledger_news(struct wakeup *wakeup);

#endif
