/*
 * What `sledger check` finds wrong, for the site's page.
 *
 * The quick checks are made at each visit. The audit reads the whole ledger, so it runs on a thread
 * of its own, for at most a twentieth of the time, and a visit shows the latest with its age. On a
 * small ledger it ends while the visitor waits.
 */
#ifndef SLEDGER_WEB_HEALTH_H
#define SLEDGER_WEB_HEALTH_H

#include <json.h>

#include "tools/commands/support/site.h"

/*
 * Sets "troubles", which has check's rows that are not ok, each with its "found_at"; "checked_at";
 * and "audited_at", which is null until the first audit has ended.
 */
void health_put(json_object *health, const struct site *site);

#endif
