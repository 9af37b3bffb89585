/* Charging what is due for reservations, which sledgerd does as time passes and `close` does first.
 */
#ifndef SLEDGER_FINANCE_RESERVATION_CHARGING_H
#define SLEDGER_FINANCE_RESERVATION_CHARGING_H

#include "tools/commands/support/site.h"

struct reservation_round {
	time_t since;	      /* it looks no further back, nor before the last closed month */
	bool needs_live_jobs; /* it fails without them, since they would count as idle nodes */
};

/* Asks slurmdbd only where the settings charge for reservations. */
bool reservations_charge(const struct site *site, struct reservation_round round,
			 struct fault *fault);

/* sledgerd's thread for it. NULL if it cannot be started, which stopping accepts. */
struct reservation_charger *reservation_charger_start(const struct site *site);
void reservation_charger_stop(struct reservation_charger *charger);

#endif
