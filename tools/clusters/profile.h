/* What clusters that share a budget must agree on, as lines of a name, a tab and a value. */
#ifndef SLEDGER_CLUSTERS_PROFILE_H
#define SLEDGER_CLUSTERS_PROFILE_H

#include "common/ledger/ledger.h"
#include "common/settings/settings.h"

/* Of the settings that the controller last recorded, or else of `file`. Inside a transaction; to be
 * freed. */
char *profile_of_settings(struct ledger *ledger, const struct settings *file);

/* Of the names that both have, the first whose values differ; to be freed. NULL if there is none.
 */
char *profile_difference(const char *ours, const char *theirs, const char *their_cluster);

#endif
