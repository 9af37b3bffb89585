/* What `check` says of the reservations that are under way or to come. */
#ifndef SLEDGER_FINANCE_RESERVATION_CHECK_H
#define SLEDGER_FINANCE_RESERVATION_CHECK_H

#include <json.h>

#include "tools/commands/support/site.h"

/* It asks slurmdbd, so it is no part of a quick check. */
void reservations_check(json_object *result, const struct site *site,
			const struct snapshot *snapshot);

#endif
