/*
 * transfer: moves allocation that is available from one account to another.
 *
 * It makes no money and no time: what is moved keeps its last day. For example, astro has 50 left
 * until March and 70 until June, and gives 60 to bio. Then bio has 50 until March and 10 until
 * June.
 */
#include "common/ledger/change_book.h"

struct transfer {
	struct target from;
	const char *to;
	micro_su amount;
};

static bool is_under(const struct tree *tree, const char *account, const char *above)
{
	uint32_t top = tree_find_account(tree, above);
	uint32_t position = tree_find_account(tree, account);

	return top != NOWHERE && position > top && position < tree_at(tree, top)->end;
}

static bool add_side(struct work *work, struct entry entry, const char *direction,
		     const char *other)
{
	if (!book_has_room(work, &entry))
		return false;
	work_append_saying(work, entry, "%s %s", direction, other);
	return true;
}

/* A sub-account's use counts toward its parent anyway, so between those only the ceiling moves. */
static bool move_part(struct work *work, struct entry from, struct entry to,
		      const struct grant *grant, micro_su amount)
{
	const struct tree *tree = work->snapshot.tree;

	if (!grant->is_periodic) {
		from.month = from.months = 0;
		from.first_day = GREATER(grant->first, LESSER(work->today, grant->last));
		from.last_day = grant->last;
	}
	const char *giver = from.names[ACCOUNT];
	const char *taker = to.names[ACCOUNT];

	from.su = -amount;
	to = from;
	to.su = amount;
	to.names[ACCOUNT] = taker;
	return (is_under(tree, taker, giver) || add_side(work, from, "to", taker)) &&
	       (is_under(tree, giver, taker) || add_side(work, to, "from", giver));
}

/* The amount comes from the grants that end first. */
static bool move_allocation(struct work *work, struct entry from, struct entry to,
			    const struct budget *budget, int day, micro_su amount)
{
	const struct grant *grant = budget->grants.items;
	const struct grant *end = grant + budget->grants.count;

	while (grant < end && amount) {
		const struct grant *valid = NULL;
		micro_su left = 0;

		for (int last = grant->last; grant < end && grant->last == last; grant++) {
			if (!grant_is_valid(grant, day))
				continue;
			left += grant->amount - GREATER(grant->drawn, 0);
			if (!valid)
				valid = grant;
		}
		if (left <= 0)
			continue;
		if (!move_part(work, from, to, valid, LESSER(left, amount)))
			return false;
		amount -= LESSER(left, amount);
	}
	return true;
}

static bool make_transfer(struct work *work, const void *context)
{
	const struct transfer *order = context;
	struct entry from;
	struct entry to;
	uint32_t account;
	size_t unit;

	if (!work_entry(work, ENTRY_TRANSFER, order->from, &from) ||
	    !work_entry(work, ENTRY_TRANSFER,
			(struct target){ .account = order->to, .unit = order->from.unit }, &to) ||
	    !work_take_period(work, &from) || !work_take_period(work, &to))
		return false;
	if (order->amount <= 0 || from.names[ACCOUNT] == to.names[ACCOUNT])
		return FAIL(work->fault, "a transfer needs two accounts and an amount above zero");
	if (!work_balance(work, &to).limited &&
	    !is_under(work->snapshot.tree, from.names[ACCOUNT], to.names[ACCOUNT]))
		work_note(work, "%s had no allocation, and is now limited to this one.",
			  to.names[ACCOUNT]);
	struct allocations *all = work_allocations(work, &from, &unit, &account);
	const struct balance *balance = &all->balances[allocation_at(all, unit, account)];
	micro_su most = LESSER(balance_available(balance), balance->allocation);
	const struct budget *budget = allocations_budget(all, unit, account);
	bool done;

	if (!balance->limited || !budget)
		done = FAIL_AS_IN(work->fault, FAULT_CONFLICT, "from", "%s has no allocation in %s",
				  from.names[ACCOUNT], work_dates_text(work, &from).text);
	else if (order->amount > most)
		done = FAIL_AS_IN(work->fault, FAULT_CONFLICT, "su",
				  "%s has only %s %s available in %s", from.names[ACCOUNT],
				  money_text(most).text, unit_label(from.names[UNIT]),
				  work_dates_text(work, &from).text);
	else
		done = move_allocation(work, from, to, budget, all->days.today, order->amount);
	allocations_destroy(all);
	return done;
}

/* The upper of two accounts gets no entry, so whoever may cap its members may name it. */
static void list_needs(struct work *work, const void *context, need_vec *needs)
{
	const struct transfer *order = context;
	const struct tree *tree = work->snapshot.tree;
	struct needed_right from = { .right = RIGHT_TO_GRANT, .account = order->from.account };
	struct needed_right to = { .right = RIGHT_TO_GRANT, .account = order->to };

	if (is_under(tree, to.account, from.account))
		from.right = RIGHT_TO_CAP;
	if (is_under(tree, from.account, to.account))
		to.right = RIGHT_TO_CAP;
	VEC_PUSH(*needs, from);
	VEC_PUSH(*needs, to);
}

bool ledger_transfer(struct change *change, struct target from, const char *to, micro_su amount,
		     struct fault *fault)
{
	struct transfer order = { .from = from, .to = to, .amount = amount };
	uint64_t request = hash_target(hash_number(ENTRY_TRANSFER, (uint64_t)amount), from);
	struct operation operation = {
		.make = make_transfer,
		.order = &order,
		.request = hash_target(request, (struct target){ .account = to }),
		.period = from.period,
		.accounts = { from.account, to },
		.list_needs = list_needs,
	};

	return change_run(change, operation, fault);
}
