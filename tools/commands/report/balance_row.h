/* An account's balance as a row of a result. */
#ifndef SLEDGER_REPORT_BALANCE_ROW_H
#define SLEDGER_REPORT_BALANCE_ROW_H

#include "tools/commands/report/balance_report.h"

/* Its name and parent, its figures in the report's unit, and its "other_units". */
void balance_put_account(json_object *row, const struct balance_report *report, uint32_t account);

/* Its figures in one unit, with its grants and its users. */
void balance_put_figures(json_object *row, const struct balance_report *report, size_t unit,
			 uint32_t account);

#endif
