/*
 * Who may change what through sledgerd. This is the only place that says so.
 *
 * A request is judged before the ledger is locked, by the rights that its operation needs, and a
 * refusal tells nothing of other people's accounts. The entries that it makes are judged again
 * before they are committed.
 */
#ifndef SLEDGER_SUPPORT_RIGHTS_H
#define SLEDGER_SUPPORT_RIGHTS_H

#include "common/ledger/change.h"
#include "tools/commands/support/request.h"
#include "tools/commands/support/site.h"

/* Makes the change the caller's: under their name, with their keys, and within their rights. */
void rights_apply(struct change *change, const struct site *site, const struct request *request);
void rights_release(struct change *change);

#endif
