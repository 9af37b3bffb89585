/*
 * Seals: a SHA-256 of the journal up to a closing.
 *
 * Each hashes the seal before it and the entries since, so one seal that is kept elsewhere vouches
 * for every entry before it. doc/finance.md gives the bytes that are hashed. They are the names and
 * values of the columns that are not 0 or empty, so a later format may add columns but can rename
 * none.
 *
 * Entries never change, so most of the hashing needs no lock: sealing_catch_up() reads them a part
 * at a time, and sealing_finish() takes only the few that came in meanwhile.
 */
#ifndef SLEDGER_LEDGER_SEALS_H
#define SLEDGER_LEDGER_SEALS_H

#include "common/base/memory.h"
#include "common/ledger/ledger.h"

enum { SEAL_DIGITS = 64 };

struct seal {
	int64_t last_id; /* of the entries that it covers; 0 if there is no such seal */
	int month;
	char hex[SEAL_DIGITS + 1];
};

typedef VEC(struct seal) seal_vec;

struct sealing *sealing_create(void);
void sealing_destroy(struct sealing *sealing);

/* Inside a read transaction. It starts new ones as it goes. */
void sealing_catch_up(struct sealing *sealing, struct ledger *ledger);

/* Inside a write transaction, in which no import may be staging. Stores the seal. */
void sealing_finish(struct sealing *sealing, struct ledger *ledger, int month);

/* The rest are for the inside of a transaction. Oldest first; to be freed. */
seal_vec seals_load(struct ledger *ledger);

/* The first that covers the month. */
struct seal seal_of_month(struct ledger *ledger, int month);

/* Is there a closing that this ledger sealed when it made it, and that no seal covers now? */
bool seal_is_missing(struct ledger *ledger);

/* Do the entries still give that seal? It starts new read transactions as it goes. */
bool seal_holds(struct ledger *ledger, const seal_vec *seals, size_t index);

#endif
