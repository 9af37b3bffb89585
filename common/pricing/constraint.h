/* A job's --constraint, such as "amd&(ib|opa)" or "[rack1*2&rack2*4]". */
#ifndef SLEDGER_PRICING_CONSTRAINT_H
#define SLEDGER_PRICING_CONSTRAINT_H

#include "common/base/index.h"

/*
 * Could the job get a node that has at most these features? It errs toward yes: with counts in the
 * constraint, or anything that we do not understand, the job's other nodes may be any.
 */
bool constraint_allows(const char *constraint, const struct names *features);

/* The nodes that its counts add up to; 0 if it has none. */
int64_t constraint_nodes(const char *constraint);

#endif
