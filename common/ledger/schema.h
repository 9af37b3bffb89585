/* The store's tables. A change here needs a new STORE_FORMAT and a migration. */
#ifndef SLEDGER_LEDGER_SCHEMA_H
#define SLEDGER_LEDGER_SCHEMA_H

#include "common/ledger/store.h"

enum { SCHEMA_APPLICATION_ID = 0x534c4447 /* "SLDG" */ };

/* Inside a write transaction on an empty file. Returns SQLite's result. */
int schema_create(struct store *store);

#endif
