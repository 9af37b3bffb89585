/*
 * The entries that keep the books right when a name in Slurm comes to mean something else.
 *
 * The ledger knows accounts and users by name. So a user who is renamed would lose their cap, and a
 * new account with a deleted one's name would take that one's use along to its own parent.
 *
 * For example, x under physics uses 100 this month and is deleted. A new x is added under biology.
 * Earlier months are told that x was under physics. This month has both x's, so physics is debited
 * the 100 and biology is credited it, on the days on which it was used.
 */
#ifndef SLEDGER_LEDGER_CHANGE_NAMES_H
#define SLEDGER_LEDGER_CHANGE_NAMES_H

#include "common/base/tree.h"
#include "common/ledger/ledger.h"

/* Inside the write transaction in which `tree` is about to replace the recorded one. */
void ledger_follow_names(struct ledger *ledger, const struct tree *tree);

#endif
