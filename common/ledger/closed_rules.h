/*
 * The settings by which a closed month's balances were worked out. Balances are never stored, so a
 * new carry_over would change last year's statement, if closing did not keep the old one.
 */
#ifndef SLEDGER_LEDGER_CLOSED_RULES_H
#define SLEDGER_LEDGER_CLOSED_RULES_H

#include "common/ledger/ledger.h"
#include "common/settings/policy.h"

/* For a closing's TERM_VALUE, as in "period=3 carry_over=0". To be freed. */
char *closed_rules_text(const struct policy *policy);

/* The month after the last whose closing kept its rules and prices, or 0. */
int closed_rules_until(struct ledger *ledger);

/*
 * Puts the rules with which the month was closed in `policy`, which then ignores the grants that
 * were made since. An open month leaves it alone.
 */
void closed_rules_apply(struct ledger *ledger, int month, struct policy *policy);

#endif
