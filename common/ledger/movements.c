#include "common/ledger/movements.h"

struct tally {
	const struct allocations *all;
	uint32_t account;
	struct movements *movements;
};

struct allocations *snapshot_allocations_over(const struct snapshot *snapshot, uint32_t top,
					      struct day_range days)
{
	int last = GREATER(days.end - 1, 0);
	struct period period = period_of_month(ledger_calendar(snapshot->ledger), month_of(last),
					       (int)snapshot->settings->policy.period_months);

	return snapshot_allocations(
		snapshot, top,
		(struct budget_days){ period, last, GREATER(days.first - 1, 1), last });
}

static void add_to(micro_su *line, micro_su amount)
{
	*line = money_add(*line, amount);
}

static bool is_covered(const struct budget *budget, int day)
{
	for (size_t i = 0; budget && i < budget->grants.count; i++)
		if (grant_is_valid(&budget->grants.items[i], day))
			return true;
	return false;
}

static void add_use(const struct total *total, uint32_t account, void *context)
{
	static const enum movement_line line_of[] = { [USE_RUNNING] = LINE_RUNNING,
						      [ENTRY_CHARGE] = LINE_CHARGES,
						      [ENTRY_REFUND] = LINE_REFUNDS,
						      [ENTRY_ADJUST] = LINE_ADJUSTMENTS };
	const struct tally *tally = context;
	size_t unit = unit_find(&tally->all->policy.units, total->names[UNIT]);

	(void)account;
	if (unit == UNITS_MAX || total->kind < USE_RUNNING || total->kind > ENTRY_ADJUST)
		return;
	const struct budget *budget = allocations_budget(tally->all, unit, tally->account);
	micro_su *lines = tally->movements->of[unit];

	for (int day = 0; day < MONTH_DAYS_MAX; day++) {
		add_to(&lines[line_of[total->kind]], -total->used[day]);
		if (total->used[day] && !is_covered(budget, first_day_of(total->month) + day))
			add_to(&lines[LINE_UNCOVERED], total->used[day]);
	}
}

static void add_grants(const struct budget *budget, struct day_range days, micro_su *lines)
{
	VEC_EACH (grant, budget->grants) {
		micro_su left = grant->amount - grant->drawn;

		if (grant->is_void || grant->first > grant->last)
			continue;
		if (days.first <= grant->first && grant->first < days.end)
			add_to(&lines[grant_is_carried(grant) ? LINE_CARRIED : LINE_GRANTS],
			       grant->given);
		if (days.first <= grant->last + 1 && grant->last + 1 < days.end)
			add_to(&lines[left > 0 ? LINE_LAPSED : LINE_OVERDRAFT_LAPSED], -left);
	}
}

/* Where lapsed = exhausted, use without a grant does show in the balance, until the period ends. */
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

void snapshot_movements(const struct snapshot *snapshot, uint32_t account, struct day_range days,
			struct movements *movements)
{
	struct allocations *before = snapshot_allocations_over(
		snapshot, account, (struct day_range){ days.first, days.first });
	struct allocations *after = snapshot_allocations_over(snapshot, account, days);

	*movements = (struct movements){ 0 };
	add_balances(before, account, LINE_OPENING, movements);
	add_balances(after, account, LINE_CLOSING, movements);
	for (size_t unit = 0; unit < after->policy.units.count; unit++)
		if (allocations_budget(after, unit, account))
			add_grants(allocations_budget(after, unit, account), days,
				   movements->of[unit]);
	snapshot_each_use(snapshot, account, days, add_use,
			  &(struct tally){ after, account, movements });
	allocations_destroy(after);
	allocations_destroy(before);
}
