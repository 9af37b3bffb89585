#include "common/allocation/allocation.h"

#include <string.h>

#include "common/allocation/coverage.h"
#include "common/base/invariant.h"
#include "common/base/text.h"
#include "common/settings/periods.h"

/* Kept only in accounts whose grants have dates of their own. */
struct member_use {
	uint32_t member;
	uint32_t window : 24, unit : 8;
	micro_su used;
};

struct budget_days allocations_days(const struct policy *policy, const struct calendar *calendar,
				    time_t now)
{
	int today = calendar_day(calendar, now);

	return (struct budget_days){ .period = policy_period(policy, calendar, month_of(today)),
				     .today = today,
				     .last = CALENDAR_DAYS };
}

/* In a trial, only the warnings are left. */
static void drop_unenforced_steps(const struct policy *policy, struct ladder *ladder)
{
	if (!policy_enforces(policy))
		ladder->demote_at = ladder->stop_at = STEP_NEVER;
}

struct allocations *allocations_create(const struct tree *tree, const struct policy *policy,
				       const struct calendar *calendar, struct budget_days days)
{
	struct allocations *all = NEW(struct allocations, 1);

	all->tree = tree;
	all->moves.tree = tree;
	all->policy = *policy;
	all->calendar = *calendar;
	all->days = days;
	all->users = 1;
	all->balances = NEW(struct balance, allocations_size(all));
	all->recovery = NEW(micro_su, tree_size(tree));
	all->first_days = NEW(int, tree_size(tree));
	drop_unenforced_steps(policy, &all->policy.ladder);
	all->stops_jobs = policy_holds_jobs(&all->policy);
	budget_plan(&all->no_grants, policy, calendar, &days);
	budget_draw(&all->no_grants, &days);
	return all;
}

struct allocations *allocations_outline(const struct allocations *all,
					const struct balance *balances)
{
	struct allocations *outline =
		allocations_create(all->tree, &all->policy, &all->calendar, all->days);

	memcpy(outline->balances, balances, allocations_size(all) * sizeof(*balances));
	outline->stops_jobs = all->stops_jobs;
	return outline;
}

struct allocations *allocations_keep(const struct allocations *all)
{
	struct allocations *kept = (struct allocations *)all;

	kept->users++;
	return kept;
}

void allocations_destroy(struct allocations *all)
{
	if (!all || --all->users > 0)
		return;
	VEC_EACH (budget, all->budgets)
		budget_free(budget);
	budget_free(&all->no_grants);
	id_index_free(&all->budget_of);
	id_index_free(&all->ladder_of);
	id_index_free(&all->cap_of);
	moves_free(&all->moves);
	free(all->budgets.items);
	free(all->ladders.items);
	free(all->caps.items);
	free(all->member_uses.items);
	free(all->first_days);
	free(all->leases);
	free(all->recovery);
	free(all->balances);
	free(all);
}

struct budget *allocations_budget(const struct allocations *all, size_t unit, uint32_t account)
{
	uint32_t index =
		id_index_find(&all->budget_of, (uint32_t)allocation_at(all, unit, account));

	return index == NOWHERE ? NULL : &all->budgets.items[index];
}

const struct ladder *allocations_ladder(const struct allocations *all, uint32_t account)
{
	for (uint32_t at = account; at != NOWHERE && all->ladders.count;
	     at = tree_at(all->tree, at)->parent) {
		uint32_t index = id_index_find(&all->ladder_of, at);

		if (index != NOWHERE)
			return &all->ladders.items[index];
	}
	return &all->policy.ladder;
}

static const struct cap *cap_set_at(const struct allocations *all, size_t unit, uint32_t position)
{
	uint32_t index = id_index_find(&all->cap_of, (uint32_t)allocation_at(all, unit, position));

	if (index == NOWHERE || all->caps.items[index].value == UNSET)
		return NULL;
	return &all->caps.items[index];
}

const struct cap *allocations_cap(const struct allocations *all, size_t unit, uint32_t member)
{
	const struct association *whose = tree_at(all->tree, member);

	if (!all->caps.count || !*whose->user || whose->member != member)
		return NULL;
	const struct cap *own = cap_set_at(all, unit, member);

	return own ? own : cap_set_at(all, unit, whose->parent);
}

micro_su cap_amount(const struct cap *cap, micro_su granted)
{
	return cap->is_part ? money_scale(granted, cap->value, MICRO) : cap->value;
}

uint32_t allocations_payer(const struct allocations *all, const char *account, const char *user)
{
	uint32_t position = tree_find(all->tree, account, "", "");

	return position == NOWHERE ? ROOT : tree_member(all->tree, position, user);
}

static void set_step(struct allocations *all, uint32_t account, const struct entry *entry)
{
	if (id_index_find(&all->ladder_of, account) == NOWHERE) {
		id_index_set(&all->ladder_of, account, (uint32_t)all->ladders.count);
		VEC_PUSH(all->ladders, (struct ladder)INHERITED_LADDER);
	}
	ladder_set(&all->ladders.items[id_index_find(&all->ladder_of, account)],
		   entry->names[TERM_NAME], entry->names[TERM_VALUE]);
}

/* The cap for all members is kept at the account's own position. */
static void set_cap(struct allocations *all, size_t unit, uint32_t account,
		    const struct entry *entry)
{
	uint32_t position = tree_member(all->tree, account, entry->names[USER]);

	if (position == account && *entry->names[USER])
		return;
	id_index_set(&all->cap_of, (uint32_t)allocation_at(all, unit, position),
		     (uint32_t)all->caps.count);
	VEC_PUSH(all->caps,
		 (struct cap){ .value = entry->su, .is_part = entry->kind == ENTRY_SET_CAP_PART });
}

static struct budget *open_budget(struct allocations *all, size_t unit, uint32_t account)
{
	if (!allocations_budget(all, unit, account)) {
		id_index_set(&all->budget_of, (uint32_t)allocation_at(all, unit, account),
			     (uint32_t)all->budgets.count);
		VEC_PUSH(all->budgets, (struct budget){ 0 });
	}
	return allocations_budget(all, unit, account);
}

void allocations_add_entry(struct allocations *all, const struct entry *entry)
{
	uint32_t account = tree_find(all->tree, entry->names[ACCOUNT], "", "");
	size_t unit = unit_find(&all->policy.units, entry->names[UNIT]);

	if (account == NOWHERE || unit == UNITS_MAX)
		return;
	if (entry_changes_allocation(entry))
		awards_add(&open_budget(all, unit, account)->awards, entry, &all->calendar);
	else if (entry->kind == ENTRY_SET_LADDER)
		set_step(all, account, entry);
	else if (entry->kind == ENTRY_SET_CAP || entry->kind == ENTRY_SET_CAP_PART)
		set_cap(all, unit, account, entry);
}

static void plan_account(struct allocations *all, uint32_t account)
{
	uint32_t own_ladder = id_index_find(&all->ladder_of, account);

	for (size_t unit = 0; unit < all->policy.units.count; unit++) {
		struct budget *budget = allocations_budget(all, unit, account);

		if (!budget)
			continue;
		budget_plan(budget, &all->policy, &all->calendar, &all->days);
		all->first_days[account] =
			LESSER(all->first_days[account], budget->windows.items[0].first);
	}
	if (own_ladder != NOWHERE) {
		struct ladder *ladder = &all->ladders.items[own_ladder];

		ladder_inherit(ladder,
			       allocations_ladder(all, tree_at(all->tree, account)->parent));
		drop_unenforced_steps(&all->policy, ladder);
		all->stops_jobs |= ladder->stop_at >= 0;
	}
}

void allocations_plan(struct allocations *all)
{
	const struct tree *tree = all->tree;
	int earliest = CALENDAR_DAYS;

	for (uint32_t i = 0; i < tree_size(tree); i++) {
		if (i == ROOT)
			all->first_days[i] = first_day_of(all->days.period.month);
		else
			all->first_days[i] = all->first_days[tree_at(tree, i)->parent];
		if (!*tree_at(tree, i)->user)
			plan_account(all, i);
		earliest = LESSER(earliest, all->first_days[i]);
	}
	/* A moved account's old use may count toward any account. */
	VEC_EACH (move, all->moves.by_month)
		for (uint32_t i = move->account; i < tree_at(tree, move->account)->end; i++)
			all->first_days[i] = earliest;
}

/* Use with its running sum, so that any part of it costs one subtraction. */
struct summed_use {
	struct daily_use use;
	int end;
	micro_su before[32]; /* each day, and after the last */
};

static micro_su use_between(const struct summed_use *summed, int first, int end)
{
	int start = summed->use.first_day;

	first = GREATER(first, start);
	end = LESSER(end, summed->end);
	if (first >= end)
		return 0;
	return summed->before[end - start] - summed->before[first - start];
}

static void add_to_budget(struct allocations *all, struct budget *budget, uint32_t account,
			  const struct summed_use *summed)
{
	const struct association *payer = tree_at(all->tree, summed->use.payer);
	bool is_member = *payer->user && payer->parent == account;
	size_t end = summed->use.only_earlier ? budget->today : budget->windows.count;

	for (size_t i = budget_window(budget, summed->use.first_day);
	     i < end && budget->windows.items[i].first < summed->end; i++) {
		struct window *window = &budget->windows.items[i];
		micro_su used = use_between(summed, window->first, budget_window_end(budget, i));

		window->use = money_add(window->use, used);
		if (used && budget->has_dates && is_member)
			VEC_PUSH(all->member_uses,
				 (struct member_use){ .member = summed->use.payer,
						      .window = i & 0xffffff,
						      .unit = summed->use.unit & 0xff,
						      .used = used });
	}
}

void allocations_add_use(struct allocations *all, struct daily_use use)
{
	struct summed_use summed = { .use = use,
				     .end = LESSER(use.first_day + use.days, all->days.last + 1) };
	struct period period = all->days.period;
	micro_su in_period = 0;

	INVARIANT(use.days < (int)COUNT_OF(summed.before));
	for (int i = 0; i < use.days; i++)
		summed.before[i + 1] = money_add(summed.before[i], use.amounts[i]);
	if (!use.only_earlier)
		in_period = use_between(&summed, first_day_of(period.month),
					first_day_of(period.month + period.months));
	for (struct climb up = { .at = use.payer, .month = month_of(use.first_day) };
	     up.at != NOWHERE; moves_climb(&all->moves, &up)) {
		struct balance *balance = &all->balances[allocation_at(all, use.unit, up.at)];
		struct budget *budget = allocations_budget(all, use.unit, up.at);

		balance->used = money_add(balance->used, in_period);
		if (budget)
			add_to_budget(all, budget, up.at, &summed);
	}
}

static void take_grants(struct allocations *all, size_t unit, uint32_t account,
			const struct budget *budget)
{
	struct balance *balance = &all->balances[allocation_at(all, unit, account)];
	const struct window *today = &budget->windows.items[budget->today];
	micro_su recovery = 0;

	balance->limited = true;
	balance->allocation = budget->allocation;
	balance->used = budget->used;
	balance->since_day = today->first;
	balance->until = calendar_start(&all->calendar, today->last_day + 1);
	VEC_EACH (grant, budget->grants) {
		if (!grant_is_valid(grant, all->days.today))
			continue;
		/* A grant that does not end counts as if it were for a year. */
		int end = grant->last == NO_LAST_DAY ? grant->began + 365 : grant->last + 1;
		time_t seconds = calendar_start(&all->calendar, end) -
				 calendar_start(&all->calendar, grant->began);

		if (grant_is_carried(grant))
			balance->carried = money_add(balance->carried, grant->given);
		recovery = money_add(recovery, money_scale(grant->amount, HOUR, seconds));
	}
	recovery = unit_in_su(&all->policy.units, unit, GREATER(recovery, 0));
	all->recovery[account] = money_add(GREATER(all->recovery[account], 0), recovery);
}

static void finish_account(struct allocations *all, size_t unit, uint32_t account)
{
	struct balance *balance = &all->balances[allocation_at(all, unit, account)];
	const struct budget *budget = allocations_budget(all, unit, account);
	const struct ladder *ladder = allocations_ladder(all, account);
	struct coverage coverage = coverage_on(all, unit, account, all->days.today);

	balance->since_day = first_day_of(all->days.period.month);
	balance->until = all->days.period.end;
	balance->demote_at = ladder->demote_at;
	balance->stop_at = ladder->stop_at;
	balance->ungranted = coverage.has_nothing || coverage.is_required;
	balance->coverage_changes_on = coverage.changes_on;
	balance->limited = coverage.has_nothing;
	if (budget && budget->windows.items[budget->today].limit == LIMIT_SET)
		take_grants(all, unit, account, budget);
}

/* Is the account's balance that of its own grants, with their dates? */
static bool goes_by_dates(const struct allocations *all, size_t unit, uint32_t account)
{
	const struct balance *balance = &all->balances[allocation_at(all, unit, account)];

	return balance->limited && !balance->ungranted &&
	       allocations_budget(all, unit, account)->has_dates;
}

static void finish_member(struct allocations *all, size_t unit, uint32_t member)
{
	uint32_t account = tree_at(all->tree, member)->parent;
	struct balance *balance = &all->balances[allocation_at(all, unit, member)];
	const struct balance *whole = &all->balances[allocation_at(all, unit, account)];
	const struct cap *cap = allocations_cap(all, unit, member);

	balance->since_day = whole->since_day;
	balance->until = whole->until;
	balance->demote_at = STEP_NEVER;
	balance->stop_at = STEP_NEVER;
	if (goes_by_dates(all, unit, account))
		balance->used = 0;
	if (!cap)
		return;
	if (!policy_ignores_limits(&all->policy)) {
		balance->stop_at = MICRO;
		all->stops_jobs = true;
	}
	balance->limited = !cap->is_part || (whole->limited && !whole->ungranted);
	balance->allocation = cap_amount(cap, whole->allocation);
}

/* Where a window drew on today's grants and on others, each member's use is split likewise. */
static void count_member_use(struct allocations *all, const struct member_use *use)
{
	uint32_t account = tree_at(all->tree, use->member)->parent;
	const struct budget *budget = allocations_budget(all, use->unit, account);
	const struct window *window = &budget->windows.items[use->window];
	struct balance *balance = &all->balances[allocation_at(all, use->unit, use->member)];
	micro_su counted = 0;

	if (!goes_by_dates(all, use->unit, account))
		return;
	if (use->window == budget->today)
		counted = use->used;
	else if (window->use)
		counted = money_scale(use->used, llabs(window->counted_today), llabs(window->use));
	balance->used = money_add(balance->used, counted);
}

void allocations_finish(struct allocations *all)
{
	VEC_EACH (budget, all->budgets)
		budget_draw(budget, &all->days);
	for (uint32_t i = 0; i < tree_size(all->tree); i++) {
		all->recovery[i] = UNSET;
		for (size_t unit = 0; unit < all->policy.units.count; unit++) {
			if (*tree_at(all->tree, i)->user)
				finish_member(all, unit, i);
			else
				finish_account(all, unit, i);
		}
	}
	VEC_EACH (use, all->member_uses)
		count_member_use(all, use);
	VEC_FREE(all->member_uses);
}
