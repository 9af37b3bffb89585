/* What clusters that share a budget must agree on. */
#ifndef SLEDGER_CLUSTERS_PROFILE_H
#define SLEDGER_CLUSTERS_PROFILE_H

#include "common/ledger/sharing.h"
#include "common/settings/settings.h"

/*
 * Our accounts' parents, and the settings that the controller last recorded, or else those of
 * `file`. Inside a transaction.
 */
fact_vec profile_load(struct ledger *ledger, const struct settings *file);

/* Never 0. */
int64_t profile_hash(const fact_vec *facts);

/* Of the names that both have in that topic, the first whose values differ; to be freed, or NULL.
 */
char *profile_difference(const fact_vec *ours, const fact_vec *theirs, const char *topic,
			 const char *their_cluster);

#endif
