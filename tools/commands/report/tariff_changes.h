/* The changes of tariffs and prices, found by comparing the settings that controllers recorded. */
#ifndef SLEDGER_REPORT_TARIFF_CHANGES_H
#define SLEDGER_REPORT_TARIFF_CHANGES_H

#include "common/ledger/ledger.h"
#include "tools/commands/report/entry_kinds.h"

/*
 * Oldest first, and to be released. Each has the kind KIND_TARIFF_SETTING or KIND_PRICE_SETTING, a
 * time, and a reason such as "[partition work] node_rate from 128 to 160".
 */
entry_vec tariff_changes_load(struct ledger *ledger);

#endif
