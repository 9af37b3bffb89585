/* The result of `balance` as a table. */
#ifndef SLEDGER_REPORT_BALANCE_TABLE_H
#define SLEDGER_REPORT_BALANCE_TABLE_H

#include "tools/commands/support/request.h"

void balance_print(json_object *result, const struct request *request);

#endif
