#include "plugins/controller/desk.h"

#include "common/model/turn.h"

struct tail {
	double standing;
	micro_su recovery; /* these three are its top wallet's */
	float running, part;
	uint64_t submission; /* the latest to go behind it */
	unit_set demoted;
};

struct desk desk_create(const struct allocations *booked, const struct ranking *ranking,
			uint64_t submissions)
{
	const struct tree *tree = booked->tree;
	struct desk desk = {
		.tree = tree,
		.allocations = allocations_outline(booked, ranking->balances),
		.room = ranking->room ? room_copy(ranking->room) : NULL,
		.unpaid_room = ranking->room ? room_copy(ranking->unpaid_room) : NULL,
		.tails = NEW(struct tail, tree_size(tree)),
		.submissions = submissions,
		.any_demoted = ranking->any_demoted,
		.admits_none = ranking->admits_none,
	};

	for (uint32_t i = 0; i < tree_size(tree); i++) {
		const struct wallet_input *top = &ranking->inputs[tree_top(tree, i)];

		desk.tails[i] = (struct tail){ ranking->next_standing[i],
					       top->recovery,
					       (float)top->running,
					       (float)top->part,
					       0,
					       ranking->demoted[i] };
	}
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
	allocations_destroy(desk->allocations);
	room_destroy(desk->room);
	room_destroy(desk->unpaid_room);
	free(desk->tails);
}

uint32_t desk_find(const struct desk *desk, uint32_t association_id, const char *account)
{
	if (!desk->tree)
		return NOWHERE;
	return association_id ? id_index_find(&desk->tree->ids, association_id)
			      : tree_find_account(desk->tree, account);
}

double desk_place(struct desk *desk, const struct policy *policy, const struct job *job)
{
	struct tail *tail = &desk->tails[job->association];
	struct wallet_input input = { .recovery = tail->recovery,
				      .running = tail->running,
				      .part = tail->part };
	double standing = tail->standing;

	if (policy->order == ORDER_TURN && input.part > 0) {
		double rate = (double)job_in_su(job, policy, job->rate);

		tail->standing -= turn_for_load(&input, rate) - turn_for_load(&input, 0);
		tail->running += (float)rate;
	} else if (input.recovery > 0 &&
		   (policy->order == ORDER_QUEUE || policy->payment == PAYMENT_AT_SUBMIT)) {
		tail->standing -= standing_of(job_in_su(job, policy, job->payment), input.recovery);
	}
	tail->submission = ++desk->submissions;
	return standing_factor(policy, policy->order == ORDER_WALLET ? tail->standing : standing,
			       job_is_demoted(job, tail->demoted));
}

bool desk_is_demoted(const struct desk *desk, const struct job *job)
{
	return job_is_demoted(job, desk->tails[job->association].demoted);
}

bool desk_has_room(const struct desk *desk, struct claim claim)
{
	return !desk->room ||
	       (!desk->admits_none && room_lack(desk->room, claim).position == NOWHERE);
}

void desk_apply(struct desk *desk, struct desk_change change)
{
	struct claim claim = change.claim;

	claim.association = desk_find(desk, change.association_id, NULL);
	if (claim.association == NOWHERE || claim.unit >= desk->allocations->policy.units.count)
		return;
	for (uint32_t at = tree_at(desk->tree, claim.association)->member; at != NOWHERE;
	     at = tree_at(desk->tree, at)->parent) {
		struct balance *balance =
			&desk->allocations
				 ->balances[allocation_at(desk->allocations, claim.unit, at)];

		if (claim.start < balance->until)
			balance->paid = money_add(balance->paid, change.paid);
	}
	if (!desk->room)
		return;
	claim.amount = change.admitted;
	room_take(desk->room, claim);
	claim.amount = change.paid;
	room_take(desk->unpaid_room, claim);
}
