/* Slurm's records and the settings, kept in the store for whoever has no slurmctld to ask. */
#ifndef SLEDGER_LEDGER_CATALOG_H
#define SLEDGER_LEDGER_CATALOG_H

#include "common/ledger/store.h"
#include "common/model/hardware.h"
#include "common/model/tree.h"

void catalog_save_tree(struct store *store, const struct tree *tree);
void catalog_save_hardware(struct store *store, const struct hardware *hardware);

/* The tree is left unfinished, so that more can be added. */
struct tree *catalog_load_tree(struct store *store);
struct hardware *catalog_load_hardware(struct store *store);

/* Records the settings now in force, if they differ from the last. */
void catalog_save_settings(struct store *store, const char *text, time_t now);

/* Those in force at `when`, or else the earliest. NULL if no controller has recorded any. */
char *catalog_load_settings(struct store *store, time_t when);

#endif
