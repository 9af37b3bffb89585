#include "common/ledger/movements.h"

#include "common/base/invariant.h"
#include "common/settings/periods.h"

struct tally {
	const struct allocations *all;
	uint32_t account;
	struct movements *movements;
};

struct allocations *snapshot_allocations_over(const struct snapshot *snapshot, uint32_t top,
					      struct day_range days)
{
	int last = GREATER(days.end - 1, 0);
	struct budget_days asked = { .period = policy_period(&snapshot->settings->policy,
							     ledger_calendar(snapshot->ledger),
							     month_of(last)),
				     .today = last,
				     .first = GREATER(days.first - 1, 1),
				     .last = last };

	return snapshot_allocations(snapshot, top, asked);
}

static void add_to(micro_su *line, micro_su amount)
{
	*line = money_add(*line, amount);
}

static bool is_covered(const struct budget *budget, int day)
{
	return budget && budget->windows.items[budget_window(budget, day)].has_grant;
}

static enum movement_line line_of(int64_t kind)
{
	switch (kind) {
	case ENTRY_CHARGE:
		return LINE_CHARGES;
	case ENTRY_REFUND:
		return LINE_REFUNDS;
	case ENTRY_ADJUST:
		return LINE_ADJUSTMENTS;
	case ENTRY_ITEM:
		return LINE_ITEMS;
	default:
		return LINE_RUNNING;
	}
}

static void add_use(const struct total *total, uint32_t account, void *context)
{
	const struct tally *tally = context;
	size_t unit = unit_find(&tally->all->policy.units, total->names[UNIT]);

	(void)account;
	if (unit == UNITS_MAX)
		return;
	const struct budget *budget = allocations_budget(tally->all, unit, tally->account);
	micro_su *lines = tally->movements->of[unit];

	for (int day = 0; day < MONTH_DAYS_MAX; day++) {
		add_to(&lines[line_of(total->kind)], -total->used[day]);
		if (total->used[day] && !is_covered(budget, first_day_of(total->month) + day))
			add_to(&lines[LINE_UNCOVERED], total->used[day]);
	}
}

static bool is_within(struct day_range days, int day)
{
	return days.first <= day && day < days.end;
}

/* What is left of a grant goes out on the day after its last, and an amended one comes in anew. */
static void add_grant(const struct grant *grant, struct day_range days, micro_su *lines)
{
	micro_su left = grant->amount - grant->drawn;
	int ended = grant_last_valid_day(grant) + 1;

	if (is_within(days, grant->first) && grant_is_carried(grant))
		add_to(&lines[LINE_CARRIED], grant->given);
	else if (is_within(days, grant->first))
		add_to(&lines[LINE_GRANTS], grant->given - grant->inherited);
	if (!is_within(days, ended))
		return;
	if (ended == grant->replaced_on)
		add_to(&lines[LINE_GRANTS], -left);
	else if (left > 0)
		add_to(&lines[LINE_LAPSED], -left);
	else
		add_to(&lines[LINE_OVERDRAFT_LAPSED], -left);
}

/* Once grants have ended, use without one does show in the balance, until the period ends. */
static void add_balances(const struct allocations *all, uint32_t account, enum movement_line line,
			 struct movements *movements)
{
	for (size_t unit = 0; unit < all->policy.units.count; unit++) {
		const struct balance *balance = &all->balances[allocation_at(all, unit, account)];
		micro_su left = balance->limited ? balance->allocation - balance->used : 0;

		movements->of[unit][line] = left;
		if (!is_covered(allocations_budget(all, unit, account), all->days.today))
			add_to(&movements->of[unit][LINE_UNCOVERED],
			       line == LINE_CLOSING ? left : -left);
	}
}

static bool adds_up(const micro_su *lines)
{
	micro_su sum = 0;

	for (int line = LINE_OPENING; line < LINE_CLOSING; line++) {
		if (!money_valid(lines[line]) || !money_valid(sum + lines[line]))
			return true;
		sum += lines[line];
	}
	return sum == lines[LINE_CLOSING] || !money_valid(lines[LINE_CLOSING]);
}

void snapshot_movements(const struct snapshot *snapshot, uint32_t account, struct day_range days,
			struct movements *movements)
{
	struct allocations *before = snapshot_allocations_over(
		snapshot, account, (struct day_range){ days.first, days.first });
	struct allocations *after = snapshot_allocations_over(snapshot, account, days);

	*movements = (struct movements){ 0 };
	add_balances(before, account, LINE_OPENING, movements);
	add_balances(after, account, LINE_CLOSING, movements);
	snapshot_each_use(
		snapshot, account, days, add_use,
		&(struct tally){ .all = after, .account = account, .movements = movements });
	for (size_t unit = 0; unit < after->policy.units.count; unit++) {
		const struct budget *budget = allocations_budget(after, unit, account);

		for (size_t i = 0; budget && i < budget->grants.count; i++)
			if (!budget->grants.items[i].is_void)
				add_grant(&budget->grants.items[i], days, movements->of[unit]);
		INVARIANT(adds_up(movements->of[unit]) ||
			  ledger_condition(snapshot->ledger) != LEDGER_SOUND);
	}
	allocations_destroy(after);
	allocations_destroy(before);
}
