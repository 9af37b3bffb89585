#include "common/fairshare/max_min_share.h"

#include <math.h>

/* Those with no shares are due only what nobody else wants. */
#define LEAST_WEIGHT 1e-9

struct dues *dues_create(const struct tree *tree, const double *weights)
{
	struct dues *dues = NEW(struct dues, 1);

	dues->count = tree_size(tree);
	dues->parties = NEW(struct party, dues->count);
	for (uint32_t i = 0; i < dues->count; i++) {
		const struct association *association = tree_at(tree, i);
		double shares = association->shares == SHARES_OF_PARENT ? 1 : association->shares;

		dues->parties[i].above =
			i == ROOT ? NOWHERE : tree_at(tree, association->parent)->wallet;
		dues->parties[i].weight = fmax(weights ? weights[i] : shares, LEAST_WEIGHT);
	}
	return dues;
}

void dues_destroy(struct dues *dues)
{
	if (!dues)
		return;
	for (uint32_t i = 0; i < dues->count; i++)
		free(dues->parties[i].members.items);
	free(dues->parties);
	free(dues->listed.items);
	free(dues);
}

/* Moves the party to the place of its new thirst among the members. */
static void reseat(struct party *above, struct party *party, bool was_member)
{
	size_t at = 0;

	if (!was_member)
		VEC_PUSH(above->members, party);

	struct party **members = above->members.items;
	size_t last = above->members.count - 1;

	while (members[at] != party)
		at++;
	for (; at < last && (!party->demand || members[at + 1]->thirst < party->thirst); at++)
		members[at] = members[at + 1];
	for (; at && party->demand && members[at - 1]->thirst > party->thirst; at--)
		members[at] = members[at - 1];
	members[at] = party;
	above->members.count -= !party->demand;
	if (was_member && party->demand)
		return;
	above->weights_below = 0;
	VEC_EACH (member, above->members)
		above->weights_below += (*member)->weight;
}

void dues_change(struct dues *dues, uint32_t association, int64_t demand, int64_t running)
{
	for (uint32_t at = association; at != NOWHERE; at = dues->parties[at].above) {
		struct party *party = &dues->parties[at];
		bool was_member = party->demand;

		party->demand += demand;
		party->running += running;
		party->thirst = (double)party->demand / party->weight;
		if (demand && at != ROOT)
			reseat(&dues->parties[party->above], party, was_member);
	}
}

/* The least thirsty come first, and each leaves what it does not need to the rest. */
static void share_out(struct dues *dues, const struct party *above, double rest, double seconds)
{
	double weights = above->weights_below;
	double level = -1; /* for each unit of weight, once it is known that the rest want more */

	VEC_EACH (member, above->members) {
		struct party *party = *member;
		double due = (double)party->demand;

		if (level < 0 && party->thirst * weights > rest) {
			/* Summed again, because subtraction loses the least weights. */
			weights = 0;
			for (struct party **later = member;
			     later < above->members.items + above->members.count; later++)
				weights += (*later)->weight;
			level = GREATER(rest, 0) / weights;
		}
		if (level >= 0)
			due = LESSER(due, level * party->weight);
		rest -= due;
		weights = GREATER(weights - party->weight, LEAST_WEIGHT);
		party->owed += (due - (double)party->running) * seconds;
		if (!party->is_listed)
			VEC_PUSH(dues->listed, party);
		party->is_listed = true;
		/*
		 * Where all that is wanted is both due and running, nobody below is owed anything.
		 */
		if (party->members.count && (level >= 0 || party->running < party->demand))
			share_out(dues, party, due, seconds);
	}
}

void dues_pass_time(struct dues *dues, double seconds)
{
	const struct party *root = &dues->parties[ROOT];

	if (root->running < root->demand && seconds > 0)
		share_out(dues, root, (double)root->running, seconds);
}
