/* What `check` says of the closed months and their seals. */
#ifndef SLEDGER_FINANCE_SEAL_CHECK_H
#define SLEDGER_FINANCE_SEAL_CHECK_H

#include <json.h>

#include "common/ledger/ledger.h"

/*
 * Inside a read transaction. `kept` is a seal that was kept elsewhere, or NULL. The entries are
 * hashed again only with that, or if `thorough`.
 */
void seals_check(json_object *result, struct ledger *ledger, const char *kept, bool thorough);

#endif
