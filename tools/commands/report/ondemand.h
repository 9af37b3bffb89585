/* The result of `balance` as the file that Open OnDemand's OOD_BALANCE_PATH names. */
#ifndef SLEDGER_REPORT_ONDEMAND_H
#define SLEDGER_REPORT_ONDEMAND_H

#include "tools/commands/support/access.h"

/*
 * Whoever can read the file sees all of it. So under PrivateData it is for one user, the caller,
 * whom this sets in `user`; and it fails for root and SlurmUser, who would write it for everybody.
 */
bool ondemand_choose_user(const struct access *access, const struct request *request,
			  const struct site *site, const char **user, struct fault *fault);

void ondemand_print(json_object *result, const char *unit);

#endif
