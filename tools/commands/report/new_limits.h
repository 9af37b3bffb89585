/* For `check`: the accounts that an upgrade has limited, where the release before did not. */
#ifndef SLEDGER_REPORT_NEW_LIMITS_H
#define SLEDGER_REPORT_NEW_LIMITS_H

#include <json.h>

#include "common/ledger/snapshot.h"

void check_new_limits(json_object *result, const struct snapshot *snapshot);

#endif
