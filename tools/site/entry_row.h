/* An entry of the journal, as statements and changes show it. */
#ifndef SLEDGER_SITE_ENTRY_ROW_H
#define SLEDGER_SITE_ENTRY_ROW_H

#include <json.h>

#include "common/model/entry.h"

/* Signs are as a user reads them: a charge's `su` is its cost, and any other's is what it gives. */
void entry_row_fill(const struct entry *entry, json_object *row);

#endif
