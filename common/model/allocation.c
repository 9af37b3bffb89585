#include "common/model/allocation.h"

void allocation_add_charge(struct balance *balances, const struct tree *tree, struct period period,
			   const struct entry *charge)
{
	uint32_t payer = tree_payer(tree, charge->names[ACCOUNT], charge->names[USER],
				    charge->names[PARTITION]);
	struct balance *balance = &balances[payer == NOWHERE ? ROOT : payer];

	if (!charge->refund_due)
		balance->used =
			money_add(balance->used, entry_between(charge, period.start, period.end));
}

void allocation_add_jobs(struct balance *balances, const struct policy *policy,
			 struct period period, const job_vec *jobs, time_t now)
{
	bool current = period.start <= now && now < period.end;

	VEC_EACH (job, *jobs) {
		struct balance *balance = &balances[job->association];
		micro_su unspent = current ? job_unspent(job, policy, now) : 0;

		balance->held = money_add(balance->held, unspent);
		if (current && job->phase == PHASE_PENDING && (job->flags & NOT_ADMITTED))
			balance->waiting = money_add(balance->waiting, job_whole_payment(job));
		if (job_is_under_way(job)) {
			struct entry so_far = { .su = job_spent(job, now),
						.started = job->started,
						.ended = now };

			balance->used = money_add(balance->used,
						  entry_between(&so_far, period.start, period.end));
			balance->held_running = money_add(balance->held_running, unspent);
		}
	}
}

void allocation_roll_up(struct balance *balances, const struct tree *tree)
{
	for (uint32_t i = tree_size(tree) - 1; i > ROOT; i--) {
		struct balance *parent = &balances[tree_at(tree, i)->parent];

		parent->used = money_add(parent->used, balances[i].used);
		parent->held = money_add(parent->held, balances[i].held);
		parent->waiting = money_add(parent->waiting, balances[i].waiting);
		parent->held_running = money_add(parent->held_running, balances[i].held_running);
	}
}

void allocation_carry(struct balance *next, const struct balance *previous, const struct tree *tree,
		      const struct policy *policy)
{
	for (uint32_t i = 0; i < tree_size(tree); i++) {
		micro_su left = previous[i].allocation - previous[i].used;

		if (!previous[i].limited)
			continue;
		next[i].carried = money_scale(GREATER(left, 0), policy->carry_over, MICRO);
		next[i].allocation = money_add(next[i].allocation, next[i].carried);
		next[i].limited = true;
	}
}

uint32_t allocation_tightest(const struct balance *balances, const struct tree *tree,
			     uint32_t association)
{
	uint32_t tightest = NOWHERE;

	for (uint32_t at = association; at != NOWHERE; at = tree_at(tree, at)->parent)
		if (balances[at].limited &&
		    (tightest == NOWHERE ||
		     balance_available(&balances[at]) < balance_available(&balances[tightest])))
			tightest = at;
	return tightest;
}

uint32_t allocation_exhausted(const struct balance *balances, const struct tree *tree,
			      uint32_t association)
{
	for (uint32_t at = association; at != NOWHERE; at = tree_at(tree, at)->parent)
		if (balances[at].limited && balances[at].used >= balances[at].allocation)
			return at;
	return NOWHERE;
}

void allocation_room(micro_su *room, const struct balance *balances, const struct tree *tree)
{
	for (uint32_t i = 0; i < tree_size(tree); i++)
		room[i] = money_add(balances[i].allocation - balances[i].used,
				    -balances[i].held_running);
}

void allocation_take(micro_su *room, const struct tree *tree, uint32_t association,
		     micro_su payment)
{
	for (uint32_t at = association; at != NOWHERE; at = tree_at(tree, at)->parent)
		room[at] = money_add(room[at], -payment);
}

bool allocation_fits(const micro_su *room, const struct balance *balances, const struct tree *tree,
		     uint32_t association, micro_su payment)
{
	for (uint32_t at = association; at != NOWHERE; at = tree_at(tree, at)->parent)
		if (balances[at].limited && payment > room[at])
			return false;
	return true;
}

bool allocation_admit(micro_su *room, const struct balance *balances, const struct tree *tree,
		      uint32_t association, micro_su payment)
{
	if (payment && !allocation_fits(room, balances, tree, association, payment))
		return false;
	allocation_take(room, tree, association, payment);
	return true;
}
