/* All that calls for a notice just now, whether or not one has been sent. */
#ifndef SLEDGER_SLEDGERD_CAUSES_H
#define SLEDGER_SLEDGERD_CAUSES_H

#include <json.h>

#include "common/ledger/snapshot.h"

/*
 * Returns a list to put. Each has a "cause" that stays the same while it lasts, and the facts that
 * the site's program gets. One with no "kind" is to be noted without a word: a higher step follows
 * it. The snapshot must be `with_pending`.
 */
json_object *causes_find(const struct snapshot *snapshot, const struct settings *settings);

#endif
