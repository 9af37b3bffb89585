#include "common/allocation/moves.h"

void moves_add(struct moves *moves, const char *account, const char *parent, int before_month)
{
	struct move move = { .account = tree_find(moves->tree, account, "", ""),
			     .parent = tree_find(moves->tree, parent, "", ""),
			     .before_month = before_month };

	if (move.parent == NOWHERE)
		move.parent = ROOT;
	if (move.account != NOWHERE)
		VEC_PUSH(moves->by_month, move);
}

void moves_free(struct moves *moves)
{
	VEC_FREE(moves->by_month);
}

uint32_t moves_parent(const struct moves *moves, uint32_t position, int month)
{
	VEC_EACH (move, moves->by_month)
		if (move->account == position && month < move->before_month)
			return move->parent;
	return tree_at(moves->tree, position)->parent;
}

void moves_climb(const struct moves *moves, struct climb *climb)
{
	/* Parents of different times could make a ring. */
	if (++climb->steps < tree_size(moves->tree))
		climb->at = moves_parent(moves, climb->at, climb->month);
	else
		climb->at = NOWHERE;
}

bool moves_is_under(const struct moves *moves, uint32_t account, uint32_t top, int month)
{
	struct climb climb = { .at = account, .month = month };

	while (climb.at != NOWHERE && climb.at != top)
		moves_climb(moves, &climb);
	return top == ROOT || climb.at == top;
}
