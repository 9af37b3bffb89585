/*
 * What is free on each node. A pool may have room for a job that no node has room for.
 *
 * A job takes the fullest nodes that it fits, so that others stay idle. Where only the nodes keep a
 * job from starting, it sets aside those that come free first. Until the next pass, other jobs get
 * them only if they would end in time.
 */
#ifndef SLEDGER_SIMULATE_NODES_H
#define SLEDGER_SIMULATE_NODES_H

#include "tools/simulate/machine.h"

struct nodes *nodes_create(const struct machine *machine);
void nodes_destroy(struct nodes *nodes);

/* Begins a pass, in which nothing is set aside yet. */
void nodes_begin(struct nodes *nodes, int64_t now);

/* These take the position of a need that has nodes. */

/* How long such a job could run from now; 0 if it has no room. */
int64_t nodes_longest(struct nodes *nodes, uint32_t need);

/* Returns the numbers of the nodes, which nodes_release() frees. */
uint32_t *nodes_take(struct nodes *nodes, uint32_t need, int64_t limit_s);
void nodes_release(struct nodes *nodes, uint32_t need, uint32_t *taken, int64_t limit_end);

/* Returns when the nodes will be free. Only the first call in a pass sets any aside. */
int64_t nodes_set_aside(struct nodes *nodes, uint32_t need);

#endif
