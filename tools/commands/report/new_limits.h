/* For `check`: the accounts that an upgrade has limited, where the release before did not. */
#ifndef SLEDGER_REPORT_NEW_LIMITS_H
#define SLEDGER_REPORT_NEW_LIMITS_H

#include <json.h>

#include "common/ledger/snapshot.h"

/* Only in the weeks after an upgrade. Then the snapshot must have the whole tree. */
bool new_limits_are_checked(const struct snapshot *snapshot);

void check_new_limits(json_object *result, const struct snapshot *snapshot);

#endif
