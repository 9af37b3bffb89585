/* Slurm's records and the settings, kept in the store for whoever has no slurmctld to ask. */
#ifndef SLEDGER_LEDGER_CATALOG_H
#define SLEDGER_LEDGER_CATALOG_H

#include "common/base/tree.h"
#include "common/ledger/ledger.h"
#include "common/pricing/prices.h"

/* For a new ledger, once it has its journal. */
void catalog_create_tables(struct ledger *ledger);

/* Likewise for a ledger of format 1 or 2, whose records it converts. */
void catalog_upgrade(struct ledger *ledger);

void catalog_save_tree(struct ledger *ledger, const struct tree *tree);

/* The tree is left unfinished, so that more can be added. It has no people or job defaults. */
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

/* Has a controller recorded that association? A NULL partition is any. */
bool catalog_has(struct ledger *ledger, const char *account, const char *user,
		 const char *partition);

/* As job_defaults.h reads them; "" if none are recorded. To be freed. */
char *catalog_load_job_defaults(struct ledger *ledger);

/* `text` is from hardware_text(). */
void catalog_save_hardware(struct ledger *ledger, const char *text);
struct hardware *catalog_load_hardware(struct ledger *ledger);

/* Records the list, if it differs from the last. */
void catalog_save_price_list(struct ledger *ledger, const struct price_list *list);

/* Adds every list that has been recorded. */
void catalog_load_price_lists(struct ledger *ledger, struct prices *prices);

/* The parts of the last list. The text, to be freed, is NULL if no controller has recorded any. */
char *catalog_load_settings(struct ledger *ledger);
struct billing *catalog_load_billing(struct ledger *ledger);

#endif
