/*
 * What sledgerd does to a ledger while no slurmctld has our plugins.
 *
 * The watcher is the weaker party. It keeps the same `whole_until` as a controller does, so each
 * goes on from where the other stopped. But it never raises the epoch, so it cannot shut a
 * controller out, and its own writes fail as soon as one has claimed the ledger.
 */
#ifndef SLEDGER_LEDGER_WATCHING_H
#define SLEDGER_LEDGER_WATCHING_H

#include "common/ledger/ledger.h"

/*
 * Inside a write that ledger_begin_claimed() has begun. Makes this the host of the view. A ledger
 * that has never been served is to have all runs from `first` on.
 */
void ledger_note_watched(struct ledger *ledger, time_t first);

#endif
