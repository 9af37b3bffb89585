/* What a caller is told of admission's answer. */
#ifndef SLEDGER_SUPPORT_SPENDABLE_H
#define SLEDGER_SUPPORT_SPENDABLE_H

#include "common/allocation/limit_words.h"
#include "tools/commands/support/access.h"

/* `funds` are those of snapshot_funds(). The claim may be of nothing, for no time. */
struct limit_answer spendable_answer(const struct allocations *all, struct funds *funds,
				     const struct access *access, struct claim claim);

/*
 * Sets "spendable", "limited_by" and "spendable_text". All are null if nothing stops the claim. If
 * the limit is hidden from the caller, the amount is null and the limit's kind is "above".
 */
void put_spendable(json_object *row, const struct limit_answer *answer);

#endif
