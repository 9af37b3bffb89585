#include "common/fairshare/max_min_share.h"

#include <math.h>
#include <string.h>

#include "common/base/invariant.h"

/* Those with no shares are due only what nobody else wants. */
#define LEAST_WEIGHT 1e-9

struct max_min_share *max_min_create(const struct tree *tree, const double *weights)
{
	struct max_min_share *share = NEW(struct max_min_share, 1);

	share->count = tree_size(tree);
	share->parties = NEW(struct party, share->count);
	for (uint32_t i = 0; i < share->count; i++) {
		const struct association *association = tree_at(tree, i);
		struct party *party = &share->parties[i];
		double weight = association->shares;

		if (weights)
			weight = weights[i];
		else if (association->shares == SHARES_OF_PARENT)
			weight = 1;
		party->weight = fmax(weight, LEAST_WEIGHT);
		party->above = i == ROOT ? NOWHERE : tree_at(tree, association->parent)->wallet;
	}
	return share;
}

void max_min_destroy(struct max_min_share *share)
{
	if (!share)
		return;
	for (uint32_t i = 0; i < share->count; i++)
		free(share->parties[i].members.items);
	free(share->parties);
	free(share->listed.items);
	free(share);
}

/* Of the members from that place on. Weights are never subtracted, which would lose the least. */
static double weights_from(const struct party *above, size_t first)
{
	double weights = 0;

	for (size_t i = first; i < above->members.count; i++)
		weights += above->members.items[i]->weight;
	return weights;
}

static size_t place_of(const struct party *above, const struct party *party)
{
	size_t at = 0;

	while (above->members.items[at] != party)
		at++;
	return at;
}

/* Moves a member whose demand has changed to its place among the others. */
static void reorder(struct party *above, struct party *party)
{
	struct party **members = above->members.items;
	size_t last = above->members.count - 1;
	size_t at = place_of(above, party);

	for (; at < last && members[at + 1]->demand_per_weight < party->demand_per_weight; at++)
		members[at] = members[at + 1];
	for (; at > 0 && members[at - 1]->demand_per_weight > party->demand_per_weight; at--)
		members[at] = members[at - 1];
	members[at] = party;
}

static void join(struct party *above, struct party *party)
{
	VEC_PUSH(above->members, party);
	reorder(above, party);
	above->weights_below = weights_from(above, 0);
}

static void leave(struct party *above, const struct party *party)
{
	size_t at = place_of(above, party);

	above->members.count--;
	memmove(&above->members.items[at], &above->members.items[at + 1],
		(above->members.count - at) * sizeof(struct party *));
	above->weights_below = weights_from(above, 0);
}

void max_min_change(struct max_min_share *share, uint32_t association, int64_t demand,
		    int64_t running)
{
	for (uint32_t at = association; at != NOWHERE; at = share->parties[at].above) {
		struct party *party = &share->parties[at];
		bool was_member = party->demand != 0;

		party->demand += demand;
		party->running += running;
		INVARIANT(party->demand >= 0 && party->running >= 0);
		party->demand_per_weight = (double)party->demand / party->weight;
		if (!demand || at == ROOT)
			continue;
		if (!was_member)
			join(&share->parties[party->above], party);
		else if (!party->demand)
			leave(&share->parties[party->above], party);
		else
			reorder(&share->parties[party->above], party);
	}
}

/* Those that want least come first, and each leaves what it does not need to the others. */
static void share_out(struct max_min_share *share, const struct party *above, double left,
		      double seconds)
{
	double weights = above->weights_below;
	bool is_scarce = false; /* all from here on want more than they are due */
	double due_per_weight = 0;

	for (size_t i = 0; i < above->members.count; i++) {
		struct party *party = above->members.items[i];
		double due = (double)party->demand;

		if (!is_scarce && party->demand_per_weight * weights > left) {
			is_scarce = true;
			due_per_weight = GREATER(left, 0) / weights_from(above, i);
		}
		if (is_scarce)
			due = LESSER(due, due_per_weight * party->weight);
		left -= due;
		weights = GREATER(weights - party->weight, LEAST_WEIGHT);
		party->owed += (due - (double)party->running) * seconds;
		if (!party->is_listed)
			VEC_PUSH(share->listed, party);
		party->is_listed = true;
		/* Where all that is wanted is due and running, nobody below is owed anything. */
		if (party->members.count && (is_scarce || party->running < party->demand))
			share_out(share, party, due, seconds);
	}
}

void max_min_pass_time(struct max_min_share *share, double seconds)
{
	const struct party *root = &share->parties[ROOT];

	if (root->running < root->demand && seconds > 0)
		share_out(share, root, (double)root->running, seconds);
}
