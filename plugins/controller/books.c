/*
 * A limit holds while the ledger cannot be read, since the last known balances are matched to the
 * new tree and units by name. For example, astro has 10 left, and an account is added while the
 * disk is full. astro still has 10, and the new account has no limit of its own until the next
 * load.
 */
#include "plugins/controller/books.h"

struct books books_blank(struct tree *tree, const struct policy *policy,
			 const struct calendar *calendar, time_t now)
{
	struct books books = {
		.tree = tree,
		.wallet_set = wallet_set_create(tree, policy, now),
		.booked = allocations_create(tree, policy, calendar,
					     allocations_days(policy, calendar, now)),
	};

	allocations_finish(books.booked);
	return books;
}

static void take_balance(struct allocations *booked, uint32_t position, const char *unit,
			 const struct balance *known)
{
	size_t same = unit_find(&booked->policy.units, unit);

	if (position == NOWHERE || same == UNITS_MAX)
		return;
	struct balance *balance = &booked->balances[allocation_at(booked, same, position)];

	*balance = *known;
	balance->paid = balance->waiting = 0;
}

void books_carry_over(struct books *books, const struct books *old, micro_su cluster_rate,
		      time_t now)
{
	const struct wallet_set *old_set = old->wallet_set;

	for (uint32_t i = 0; i < tree_size(old->tree); i++) {
		const struct association *each = tree_at(old->tree, i);
		uint32_t same = tree_find(books->tree, each->account, each->user, each->partition);

		if (same == NOWHERE)
			continue;
		for (size_t unit = 0; unit < old_set->policy.units.count; unit++)
			take_balance(books->booked, same, old_set->policy.units.at[unit].name,
				     &old->booked->balances[allocation_at(old->booked, unit, i)]);
		books->booked->recovery[same] = old->booked->recovery[i];
		books->wallet_set->fixed_recovery[same] = old_set->fixed_recovery[i];
		books->wallet_set->wallets[same].settled =
			wallet_settled(&old_set->wallets[i], &old_set->policy, now) -
			old_set->wallets[i].cap;
	}
	wallet_set_share_out(books->wallet_set, cluster_rate, books->booked->recovery, now);
	wallet_set_take_lags(books->wallet_set, old_set);
	books->booked->stops_jobs |= old->booked->stops_jobs;
	books->ledger_id = old->ledger_id;
	books->revision = old->revision;
	books->stored_epoch = old->stored_epoch;
	books->state = old->state;
	if (old->state == BOOKS_LOADED && old->booked->leases)
		books->state = BOOKS_LACK_LEASES;
}

/* Leases are not in a view, and a balance is good only until its grants end. */
static bool is_good_for(const struct view *view, time_t now)
{
	for (size_t i = 0; i < view->header.units.count * view->wallets.count; i++)
		if (now >= view->balances[i].until)
			return false;
	return view->header.knows_balances && !view->header.is_shared;
}

static void recall_balances(struct allocations *booked, const struct view *view)
{
	for (size_t i = 0; i < view->wallets.count; i++) {
		uint32_t position = id_index_find(&booked->tree->ids, view->wallets.items[i].id);

		for (size_t unit = 0; unit < view->header.units.count; unit++)
			take_balance(booked, position, view->header.units.at[unit].name,
				     &view->balances[unit * view->wallets.count + i]);
	}
}

/* They are newer than those of the ledger's checkpoint. */
static void recall_lags(struct wallet_set *wallet_set, const struct view *view, time_t now)
{
	wallet_set->lags.epoch = wallet_set->lags.at = LESSER(view->header.at, now);
	VEC_EACH (row, view->wallets) {
		uint32_t position = id_index_find(&wallet_set->tree->ids, row->id);

		if (position != NOWHERE)
			lags_set(&wallet_set->lags, position, row->lag);
	}
	lags_advance(&wallet_set->lags, now);
}

void books_recall(struct books *books, const struct view *view, micro_su cluster_rate, time_t now)
{
	books->state = is_good_for(view, now) ? BOOKS_RECALLED : BOOKS_UNKNOWN;
	books->ledger_id = view->header.ledger_id;
	books->stored_epoch = view->header.epoch;
	books->booked->stops_jobs |= view->header.stops_jobs;
	if (books->state == BOOKS_RECALLED)
		recall_balances(books->booked, view);
	wallet_set_share_out(books->wallet_set, cluster_rate, books->booked->recovery, now);
	recall_lags(books->wallet_set, view, now);
}
