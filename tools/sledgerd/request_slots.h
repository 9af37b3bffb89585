/* Limits the reports that are drawn up at once, which bounds memory. Callers wait in line. */
#ifndef SLEDGER_SLEDGERD_REQUEST_SLOTS_H
#define SLEDGER_SLEDGERD_REQUEST_SLOTS_H

#include <sys/types.h>

/* One user's slow reports leave room for others. */
enum { SLOTS = 8, SLOTS_PER_USER = 2 };

struct request_slot;

/* NULL if the caller's turn has not come in time. */
struct request_slot *request_slots_take(uid_t uid, int patience_s);

void request_slots_release(struct request_slot *slot);

#endif
