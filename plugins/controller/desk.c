#include "plugins/controller/desk.h"

struct tail {
	double standing;
	micro_su recovery;   /* of its top wallet */
	uint64_t submission; /* the latest to go behind it */
	bool demoted;
};

struct desk desk_create(const struct tree *tree, const struct outlook *outlook,
			struct period period, uint64_t submissions)
{
	struct desk desk = {
		.tree = tree,
		.balances = memory_copy(outlook->balances, tree_size(tree), sizeof(struct balance)),
		.room = memory_copy(outlook->room, tree_size(tree), sizeof(micro_su)),
		.tails = NEW(struct tail, tree_size(tree)),
		.period = period,
		.submissions = submissions,
		.any_demoted = outlook->any_demoted,
		.admits_none = outlook->admits_none,
	};

	for (uint32_t i = 0; i < tree_size(tree); i++)
		desk.tails[i] = (struct tail){ outlook->next_standing[i],
					       outlook->purses[tree_top(tree, i)].recovery, 0,
					       outlook->demoted[i] };
	return desk;
}

void desk_succeed(struct desk *desk, const struct desk *old)
{
	bool overtaken =
		desk->tree && old->tree == desk->tree && old->submissions > desk->submissions;

	for (uint32_t i = 0; overtaken && i < tree_size(desk->tree); i++) {
		if (old->tails[i].submission > desk->submissions &&
		    old->tails[i].standing < desk->tails[i].standing)
			desk->tails[i] = old->tails[i];
	}
	desk->submissions = old->submissions;
}

void desk_free(struct desk *desk)
{
	free(desk->balances);
	free(desk->room);
	free(desk->tails);
}

uint32_t desk_find(const struct desk *desk, uint32_t association_id, const char *account)
{
	if (!desk->tree)
		return NOWHERE;
	return association_id ? id_index_find(&desk->tree->ids, association_id)
			      : tree_find_account(desk->tree, account);
}

double desk_place(struct desk *desk, const struct policy *policy, uint32_t association,
		  micro_su payment)
{
	struct tail *tail = &desk->tails[association];
	double own = tail->recovery > 0 ? standing_of(payment, tail->recovery) : 0;
	double standing = tail->standing;

	if (policy->order == ORDER_QUEUE || policy->payment == PAYMENT_AT_SUBMIT)
		tail->standing -= own;
	tail->submission = ++desk->submissions;
	return standing_factor(policy, policy->order == ORDER_QUEUE ? standing : tail->standing,
			       tail->demoted);
}

bool desk_is_demoted(const struct desk *desk, uint32_t association)
{
	return desk->tails[association].demoted;
}

bool desk_has_room(const struct desk *desk, uint32_t association, micro_su payment)
{
	return !desk->admits_none &&
	       allocation_fits(desk->room, desk->balances, desk->tree, association, payment);
}

void desk_apply(struct desk *desk, struct desk_change change)
{
	uint32_t association = desk_find(desk, change.association_id, NULL);

	for (uint32_t at = association; at != NOWHERE; at = tree_at(desk->tree, at)->parent) {
		desk->balances[at].held = money_add(desk->balances[at].held, change.paid);
		desk->room[at] = money_add(desk->room[at], -change.admitted);
	}
}
