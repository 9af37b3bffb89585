/* An entry of the journal, as statements and changes show it. */
#ifndef SLEDGER_SUPPORT_ENTRY_ROW_H
#define SLEDGER_SUPPORT_ENTRY_ROW_H

#include <json.h>

#include "common/allocation/entry.h"

/* "b12", or "" for 0. */
struct short_text batch_text(int64_t batch);

/* Signs are as a user reads them: a charge's `su` is its cost, and any other's is what it gives. */
void entry_row_fill(const struct entry *entry, int64_t ledger_id, json_object *row);

#endif
