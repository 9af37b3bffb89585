/* Slurm's records and the settings, kept in the store for whoever has no slurmctld to ask. */
#ifndef SLEDGER_LEDGER_CATALOG_H
#define SLEDGER_LEDGER_CATALOG_H

#include "common/base/tree.h"
#include "common/ledger/ledger.h"
#include "common/pricing/past.h"
#include "common/pricing/sacct_values.h"

/* For a new ledger, once it has its journal. */
void catalog_create_tables(struct ledger *ledger);

/* Likewise for a ledger of format 1 or 2, whose records it converts. */
void catalog_upgrade(struct ledger *ledger);

/* The rest run inside the caller's transaction too. The first includes the second. */
void catalog_save_tree(struct ledger *ledger, const struct tree *tree);
void catalog_save_job_rules(struct ledger *ledger, const struct tree *tree);

/* The tree is left unfinished, so that more can be added. It has no people, QOS or rules. */
struct tree *catalog_load_tree(struct ledger *ledger);

/*
 * Likewise, but only what bears on one account's balance: the accounts above it, and all that is
 * under it or under one of those that has a limit. NULL where only the whole tree will do.
 */
struct tree *catalog_load_branch(struct ledger *ledger, const char *account);

void catalog_load_person(struct ledger *ledger, struct tree *tree, uint32_t uid);

/* False for a name that Slurm has no user of, or no uid for. */
bool catalog_find_uid(struct ledger *ledger, const char *name, uint32_t *uid);
void catalog_load_accounts_of(struct ledger *ledger, const char *user, struct names *accounts);

/* Has a controller recorded any association but the root? */
bool catalog_has_tree(struct ledger *ledger);

/* Has a controller recorded that association? A NULL partition is any. */
bool catalog_has(struct ledger *ledger, const char *account, const char *user,
		 const char *partition);

void catalog_load_qos(struct ledger *ledger, struct tree *tree);

/* Adds them to the tree, and returns them until more are added; NULL if there are none. */
const struct user_rules *catalog_load_user_rules(struct ledger *ledger, struct tree *tree,
						 uint32_t association);

/* Does nothing if it is unchanged. A node that has changed or gone keeps its size until `now`. */
void catalog_record_hardware(struct ledger *ledger, const struct hardware *hardware, time_t now);
struct hardware *catalog_load_hardware(struct ledger *ledger);

/* These record a list, if it differs from the last. */
void catalog_save_price_list(struct ledger *ledger, const struct price_list *list);
void catalog_add_price_list(struct ledger *ledger, time_t since, const char *settings,
			    const struct billing *billing);

/* Adds every list that has been recorded. One that cannot be read has a fault. */
void catalog_load_price_lists(struct ledger *ledger, struct prices *prices);

/* The parts of the last list. The text, to be freed, is NULL if no controller has recorded any. */
char *catalog_load_settings(struct ledger *ledger);
struct billing *catalog_load_billing(struct ledger *ledger);

/* The first includes the second. */
void catalog_load_past(struct ledger *ledger, struct past *past);
void catalog_load_former_hardware(struct ledger *ledger, struct past *past);

/* Needs only the run's ids and its start. */
struct earlier_pieces catalog_earlier_pieces(struct ledger *ledger, const struct entry *run);

void catalog_note_controller_start(struct ledger *ledger, time_t when);

/* Has a controller of this ledger ever seen a run end? */
bool catalog_has_served_run(struct ledger *ledger);

/* An administrator's word that slurmdbd has lost the runs until then, so that none is waited for.
 */
void catalog_accept_gap(struct ledger *ledger, time_t until);
time_t catalog_gap_accepted_until(struct ledger *ledger);

/* Remembers a run that could not be priced, unless it has been charged. */
void catalog_note_unpriced(struct ledger *ledger, const struct entry *run, const char *why);

/* False if a price list cannot be read, or such a run is still not charged. */
bool catalog_check_prices(struct ledger *ledger, struct fault *fault);

#endif
