/* What the subcommands say and ask about the other clusters of a shared budget. */
#ifndef SLEDGER_SUPPORT_CLUSTERS_H
#define SLEDGER_SUPPORT_CLUSTERS_H

#include "tools/clusters/exchange.h"
#include "tools/commands/support/request.h"
#include "tools/commands/support/site.h"

#define CLUSTER_FLAG                                                                               \
	{                                                                                          \
		"cluster", 'M', "NAME", "only what ran on this cluster"                            \
	}

/* Not yet connected. The site's settings must be sound. */
struct exchange site_exchange(const struct site *site);

/* The cluster that the request names, in Slurm's lower case; NULL for all. */
struct one_cluster cluster_asked(const struct site *site, const struct request *request);

/* Where a budget is shared, sets "clusters", and says how old the knowledge of them is. */
void clusters_describe(const struct snapshot *snapshot, json_object *result);

/* These add the rows of `check`. The first waits for the network, so no transaction should be open.
 */
void clusters_check_database(json_object *result, const struct site *site);
void clusters_check(json_object *result, const struct site *site, const struct snapshot *snapshot);

#endif
