/*
 * Runs the site's program once for each cause of a notice, on a thread of its own.
 *
 * A notice is noted in the ledger after the program has succeeded, so none is lost to a failure or
 * a restart. One is sent twice only if sledgerd is killed between the two.
 */
#ifndef SLEDGER_SLEDGERD_NOTIFIER_H
#define SLEDGER_SLEDGERD_NOTIFIER_H

#include "tools/commands/support/site.h"

/* NULL if the site has no program. */
struct notifier *notifier_start(const struct site *site);

/* Waits for a program that is running. Takes NULL. */
void notifier_stop(struct notifier *notifier);

#endif
