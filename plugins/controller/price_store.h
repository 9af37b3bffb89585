/*
 * The price lists and the hardware that every job is priced from.
 *
 * A list is added whenever sledger.conf or Slurm's billing changes, and none is ever dropped, so a
 * run is charged by the list of its start. Bad settings leave the last good ones in force.
 */
#ifndef SLEDGER_CONTROLLER_PRICE_STORE_H
#define SLEDGER_CONTROLLER_PRICE_STORE_H

#include "common/ledger/ledger.h"
#include "common/pricing/prices.h"
#include "plugins/controller/ctld.h"

/* With the lists that `ledger`, which may be NULL, has recorded. Inside its transaction. */
struct price_store *price_store_create(struct ledger *ledger);
void price_store_destroy(struct price_store *store);

/* Puts the ledger's lists before ours, if it could not be read at the start. Inside its
 * transaction. Returns whether it added any. */
bool price_store_recall(struct price_store *store, struct ledger *ledger);

enum settings_outcome { SETTINGS_TAKEN, SETTINGS_KEPT, SETTINGS_LACKING };

/* Reads sledger.conf. The fault says why, unless it is taken. */
enum settings_outcome price_store_read_settings(struct price_store *store, struct fault *fault);

/* Takes over both. Returns whether the hardware has changed. */
bool price_store_take_site(struct price_store *store, struct hardware *hardware,
			   struct billing *billing);

/* Raised by each new list, and by any other change to the latest. */
unsigned price_store_version(const struct price_store *store);

/* Adds the lists that the ledger lacks, inside its transaction. Pass the result on once committed.
 */
size_t price_store_save(struct price_store *store, struct ledger *ledger);
void price_store_note_saved(struct price_store *store, size_t lists);

/* The prices last until they are given back. The two functions below are for that time alone. */
const struct prices *price_store_borrow(struct price_store *store);
void price_store_give_back(struct price_store *store);

/* The refresher may not yet have seen a new partition, weight or factor. Needs Slurm's locks. */
void price_store_catch_up(struct price_store *store, struct job_billing billing);
void price_store_note_new_job(struct price_store *store, uint32_t job_id);

static inline const struct policy *prices_policy(const struct prices *prices)
{
	return &prices_latest(prices)->settings->policy;
}

#endif
