/* What a cluster does first on each connection: it takes its place, and finds out whether either
 * side has been restored. */
#ifndef SLEDGER_CLUSTERS_ENTERING_H
#define SLEDGER_CLUSTERS_ENTERING_H

#include "tools/clusters/exchange.h"

bool exchange_enter(struct exchange *exchange, struct ledger *ledger, struct fault *fault);

/* Does the database lack anything that this ledger has seen in it? Inside a transaction of the
 * ledger. */
bool database_has_gone_back(struct ledger *ledger, const struct sharing_state *state,
			    const struct head *head, const member_vec *members,
			    const char *cluster);

#endif
