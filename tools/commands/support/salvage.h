/*
 * What a faulty sledger.conf still says about sledgerd. A typo in a tariff must not keep the server
 * from starting, nor send the command to another port. Prices and policy are never taken from such
 * a file: the ledger's copy of the last sound one stays in force.
 */
#ifndef SLEDGER_SUPPORT_SALVAGE_H
#define SLEDGER_SUPPORT_SALVAGE_H

#include "common/settings/settings.h"

/* The defaults, with each sound line of [server], [notices] and [shared]. To be destroyed. */
struct settings *settings_salvage(const char *path);

#endif
