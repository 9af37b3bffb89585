/*
 * amend: gives a grant another amount or other dates, in one entry.
 *
 * There is no moment between the old terms and the new, so no job is held or let through meanwhile.
 * The grant keeps its id and its use, and closed months go on showing it as it was. For example,
 * 10,000 until 31 December, of which 3,000 is used, is amended to end on 31 March. It is then one
 * grant with 7,000 left.
 */
#ifndef SLEDGER_LEDGER_CHANGE_AMEND_H
#define SLEDGER_LEDGER_CHANGE_AMEND_H

#include "common/ledger/change_book.h"

/* Of a grant that has not been revoked. `reason` may be NULL. */
bool work_amend(struct work *work, const struct entry *grant, struct grant_terms terms,
		const char *reason);

/* What the caller needs to change that entry. */
struct needed_right need_for_entry(struct work *work, const struct entry *entry);
struct needed_right need_for_id(struct work *work, int64_t id);

#endif
