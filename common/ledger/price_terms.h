/*
 * What use costs in money.
 *
 * A day's use costs that day's price: the nearest that was set on the account or above it, or else
 * the unit's. A closed day's price never changes, because closing copies the units' prices from
 * sledger.conf into the journal, and an account's price cannot start on a closed day.
 *
 * For example, SU cost 0.012 EUR, and 0.015 EUR from 1 January. The account acme has 0.05 EUR from
 * 15 December. Its sub-account pays 0.012 on 14 December, and 0.05 from then on.
 */
#ifndef SLEDGER_LEDGER_PRICE_TERMS_H
#define SLEDGER_LEDGER_PRICE_TERMS_H

#include "common/ledger/change.h"
#include "common/ledger/use.h"

struct work;

/* `text` is a price or "none". It holds from `first_day`, or from today if that is 0. */
bool work_set_price(struct work *work, struct target whose, const char *text, int first_day);

/* Copies the units' prices on those days from the settings into the journal. */
void work_store_prices(struct work *work, struct day_range days);

struct price_terms *price_terms_load(const struct snapshot *snapshot);
void price_terms_destroy(struct price_terms *terms);

/* NULL if there is none. `unit` is as in the journal. */
const struct cash_price *price_terms_find(const struct price_terms *terms, uint32_t account,
					  const char *unit, int day);

#endif
