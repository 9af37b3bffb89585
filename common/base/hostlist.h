/* Slurm's node lists, such as "nid[001-004,9],gpu1", for programs that do not link Slurm. */
#ifndef SLEDGER_BASE_HOSTLIST_H
#define SLEDGER_BASE_HOSTLIST_H

#include <stdbool.h>

/* Visits each name. False for a malformed list or one of over a million names. */
bool hostlist_each(const char *list, void (*visit)(const char *name, void *context), void *context);

#endif
