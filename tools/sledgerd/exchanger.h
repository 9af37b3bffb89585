/* Keeps up the exchange with a shared budget, on a thread of its own. */
#ifndef SLEDGER_SLEDGERD_EXCHANGER_H
#define SLEDGER_SLEDGERD_EXCHANGER_H

#include "tools/commands/support/site.h"

/* NULL if the site shares none. */
struct exchanger *exchanger_start(const struct site *site);

/* Waits for the round that is under way. Takes NULL. */
void exchanger_stop(struct exchanger *exchanger);

#endif
