/* The result of `balance` as the file that Open OnDemand's OOD_BALANCE_PATH names. */
#ifndef SLEDGER_REPORT_ONDEMAND_H
#define SLEDGER_REPORT_ONDEMAND_H

#include <json.h>

void ondemand_print(json_object *result, const char *unit);

#endif
