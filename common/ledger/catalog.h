/* Slurm's records and the settings, kept in the store for whoever has no slurmctld to ask. */
#ifndef SLEDGER_LEDGER_CATALOG_H
#define SLEDGER_LEDGER_CATALOG_H

#include "common/ledger/store.h"
#include "common/model/tree.h"
#include "common/prices.h"

void catalog_save_tree(struct store *store, const struct tree *tree);

/* The tree is left unfinished, so that more can be added. It has no job defaults. */
struct tree *catalog_load_tree(struct store *store);

/* As job_defaults.h reads them; "" if none are recorded. To be freed. */
char *catalog_load_job_defaults(struct store *store);

/* `text` is from hardware_text(). */
void catalog_save_hardware(struct store *store, const char *text);
struct hardware *catalog_load_hardware(struct store *store);

/* Records the list, if it differs from the last. */
void catalog_save_price_list(struct store *store, const struct price_list *list);

/* Adds every list that has been recorded. */
void catalog_load_price_lists(struct store *store, struct prices *prices);

/* The parts of the last list. The text, to be freed, is NULL if no controller has recorded any. */
char *catalog_load_settings(struct store *store);
struct billing *catalog_load_billing(struct store *store);

#endif
