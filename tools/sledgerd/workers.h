/* Limits the reports that are drawn up at once, which bounds memory. Callers wait in line. */
#ifndef SLEDGER_SLEDGERD_WORKERS_H
#define SLEDGER_SLEDGERD_WORKERS_H

#include <sys/types.h>

/* One user's slow reports leave room for others. */
enum { WORKERS = 8, WORKERS_PER_USER = 2 };

struct worker;

/* NULL if the caller's turn has not come in time. */
struct worker *workers_hire(uid_t uid, int patience_s);

void workers_release(struct worker *worker);

#endif
