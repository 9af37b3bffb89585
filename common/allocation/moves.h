/*
 * Whom an account's use counts toward. That is its parent in Slurm, except in months that were
 * closed while it had another: those stay as they were invoiced.
 */
#ifndef SLEDGER_ALLOCATION_MOVES_H
#define SLEDGER_ALLOCATION_MOVES_H

#include "common/base/tree.h"

struct move {
	uint32_t account, parent;
	int before_month;
};

struct moves {
	const struct tree *tree;
	VEC(struct move) by_month;
};

/* By rising month. An account that the tree lacks is ignored, and such a parent is the root. */
void moves_add(struct moves *moves, const char *account, const char *parent, int before_month);
void moves_free(struct moves *moves);

/* Of a member or an account. */
uint32_t moves_parent(const struct moves *moves, uint32_t position, int month);

/* One step on the way up, from a member or an account. */
struct climb {
	uint32_t at; /* NOWHERE once it is past the root */
	int month;
	uint32_t steps;
};

void moves_climb(const struct moves *moves, struct climb *climb);

/* Did the account's use in that month count toward `top`? `account` may be NOWHERE. */
bool moves_is_under(const struct moves *moves, uint32_t account, uint32_t top, int month);

#endif
