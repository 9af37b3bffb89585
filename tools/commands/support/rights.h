/*
 * Who may change what through sledgerd. This is the only place that says so.
 *
 * It judges the entries that a change has made, inside its transaction and before they are
 * committed. So it holds for any command, and for every row of a file.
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
