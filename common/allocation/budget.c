#include "common/allocation/budget.h"

#include <math.h>

struct grant_entry {
	int64_t id;
	micro_su su;
	int month, months; /* 0 months if it has days */
	int first, last, not_before;
	bool lifts; /* it takes away all earlier grants for its months */
};

void budget_add_entry(struct budget *budget, const struct entry *entry)
{
	VEC_PUSH(budget->entries,
		 (struct grant_entry){ entry->id, entry->su, (int)entry->month, (int)entry->months,
				       (int)entry->first_day, (int)entry->last_day,
				       (int)entry->moved_before,
				       entry->kind == ENTRY_SET_UNLIMITED });
}

/* Is the month lifted by an entry from this one on? */
static bool is_lifted(const struct budget *budget, const struct grant_entry *from, int month)
{
	for (; from < budget->entries.items + budget->entries.count; from++)
		if (from->lifts && from->month <= month && month < from->month + from->months)
			return true;
	return false;
}

static void add_periodic(struct budget *budget, const struct grant_entry *entry, int months,
			 bool any_lifts)
{
	const struct entry whole = { .su = entry->su, .months = entry->months };

	for (int start = entry->month - entry->month % months; start < entry->month + entry->months;
	     start += months) {
		struct grant grant = { .id = entry->id,
				       .rank = (uint32_t)(entry - budget->entries.items + 1),
				       .first = GREATER(first_day_of(start), entry->not_before),
				       .last = first_day_of(start + months) - 1,
				       .is_periodic = true,
				       .is_void = true };

		for (int month = GREATER(start, entry->month);
		     month < LESSER(start + months, entry->month + entry->months); month++) {
			if (any_lifts && is_lifted(budget, entry, month))
				continue;
			grant.given += entry_in_months(&whole, month - entry->month,
						       month - entry->month + 1);
			grant.is_void = false;
		}
		if (!grant.is_void && grant.first <= grant.last)
			VEC_PUSH(budget->grants, grant);
	}
}

/* Returns the first day of any grant. */
static int add_grants(struct budget *budget, const struct policy *policy, struct period period)
{
	int first_periodic = CALENDAR_DAYS;
	int first = CALENDAR_DAYS;
	bool any_lifts = false;

	VEC_EACH (entry, budget->entries)
		any_lifts |= entry->lifts;
	VEC_EACH (entry, budget->entries) {
		if (!entry->months)
			VEC_PUSH(budget->grants,
				 (struct grant){
					 .id = entry->id,
					 .rank = (uint32_t)(entry - budget->entries.items + 1),
					 .given = entry->su,
					 .first = GREATER(entry->first, entry->not_before),
					 .last = entry->last });
		else if (!entry->lifts)
			add_periodic(budget, entry, period.months, any_lifts);
		first = LESSER(first, entry->months ? first_day_of(entry->month) : entry->first);
		if (entry->months)
			first_periodic = LESSER(first_periodic, first_day_of(entry->month));
	}
	for (int month = period.month + period.months;
	     policy->carry_over && first_day_of(month) > first_periodic; month -= period.months)
		VEC_PUSH(budget->grants,
			 (struct grant){ .first = first_day_of(month),
					 .last = first_day_of(month + period.months) - 1,
					 .is_periodic = true });
	return first;
}

static int in_drawing_order(const void *left, const void *right)
{
	const struct grant *a = left;
	const struct grant *b = right;

	return a->last != b->last ? COMPARE(a->last, b->last) : COMPARE(a->rank, b->rank);
}

/* A grant that ended before the oldest that matters began has no effect on it. */
static int drop_old_grants(struct budget *budget, int horizon)
{
	size_t from = budget->grants.count;
	size_t kept = 0;

	for (; from && budget->grants.items[from - 1].last >= horizon; from--) {
		const struct grant *grant = &budget->grants.items[from - 1];

		horizon = LESSER(horizon, grant->first - grant_is_carried(grant));
	}
	while (from < budget->grants.count)
		budget->grants.items[kept++] = budget->grants.items[from++];
	budget->grants.count = kept;
	return horizon;
}

static int by_first_day(const void *left, const void *right)
{
	return COMPARE(((const struct stretch *)left)->first,
		       ((const struct stretch *)right)->first);
}

static void cut_at(struct budget *budget, int day)
{
	VEC_PUSH(budget->stretches, (struct stretch){ .first = day });
}

static void add_stretches(struct budget *budget, struct period period, int horizon)
{
	size_t kept = 1;

	cut_at(budget, horizon);
	cut_at(budget, first_day_of(period.month));
	cut_at(budget, first_day_of(period.month + period.months));
	VEC_EACH (grant, budget->grants) {
		cut_at(budget, grant->first);
		cut_at(budget, grant->last + 1);
		budget->has_dates |=
			!grant->is_periodic ||
			grant->first != first_day_of(month_of(grant->last) + 1 - period.months);
	}
	VEC_SORT(budget->stretches, by_first_day);
	VEC_EACH (stretch, budget->stretches)
		if (stretch->first != budget->stretches.items[kept - 1].first)
			budget->stretches.items[kept++] = *stretch;
	budget->stretches.count = kept;
}

void budget_plan(struct budget *budget, const struct policy *policy, const struct budget_days *days)
{
	struct period period = days->period;
	int first_granted = add_grants(budget, policy, period);
	int horizon = first_day_of(period.month);

	VEC_SORT(budget->grants, in_drawing_order);
	add_stretches(
		budget, period,
		drop_old_grants(budget, days->first ? LESSER(horizon, days->first) : horizon));
	VEC_EACH (stretch, budget->stretches) {
		int start = month_of(stretch->first) - month_of(stretch->first) % period.months;

		if (policy->lapsed_is_exhausted && first_granted < stretch->first)
			stretch->limit = LIMIT_SET;
		for (int month = start; month < start + period.months; month++)
			if (is_lifted(budget, budget->entries.items, month))
				stretch->limit = LIMIT_LIFTED;
	}
	budget->today = budget_stretch(budget, days->today);
	VEC_FREE(budget->entries);
}

size_t budget_stretch(const struct budget *budget, int day)
{
	size_t low = 0;

	for (size_t high = budget->stretches.count; high - low > 1;) {
		size_t middle = (low + high) / 2;

		*(budget->stretches.items[middle].first <= day ? &low : &high) = middle;
	}
	return low;
}

static void carry_over(struct budget *budget, const struct policy *policy,
		       const struct stretch *stretch, struct grant *carried)
{
	bool is_lifted = stretch->limit == LIMIT_LIFTED;
	micro_su left = 0;

	VEC_EACH (grant, budget->grants) {
		if (grant->is_periodic && grant->last == carried->first - 1 &&
		    !(policy->carry_over == CARRY_ONCE && grant_is_carried(grant)))
			left = money_add(left, grant->amount - grant->drawn);
		is_lifted &=
			!(grant->is_periodic && grant->last == carried->last && grant != carried);
	}
	if (left > 0 && !is_lifted)
		carried->given = policy->carry_over == CARRY_ONCE
					 ? left
					 : money_scale(left, policy->carry_over, MICRO);
	carried->is_void = !carried->given;
}

/* From the latest grants that end with it, and first what has not been used. */
static void take_back(struct budget *budget, struct grant *negative)
{
	for (int pass = 0; pass < 2; pass++) {
		for (struct grant *grant = budget->grants.items + budget->grants.count;
		     grant-- > budget->grants.items;) {
			micro_su part =
				LESSER(grant->amount - (pass ? 0 : GREATER(grant->drawn, 0)),
				       -negative->amount);

			if (grant->last == negative->last && part > 0) {
				grant->amount -= part;
				negative->amount += part;
			}
		}
	}
}

static void start_grants(struct budget *budget, const struct policy *policy,
			 const struct stretch *stretch)
{
	VEC_EACH (grant, budget->grants) {
		if (grant->first == stretch->first && grant_is_carried(grant))
			carry_over(budget, policy, stretch, grant);
		if (grant->first == stretch->first)
			grant->amount = grant->given;
	}
	VEC_EACH (grant, budget->grants)
		if (grant->first == stretch->first && grant->amount < 0)
			take_back(budget, grant);
}

static void draw_on(struct grant *grant, struct stretch *stretch, micro_su amount, int today)
{
	grant->drawn = money_add(grant->drawn, amount);
	if (grant_is_valid(grant, today))
		stretch->counted = money_add(stretch->counted, amount);
}

/* A credit undoes the draws in the opposite order, and what is over goes to the first grant. */
static void draw_stretch(struct budget *budget, struct stretch *stretch, int today)
{
	size_t count = budget->grants.count;
	micro_su rest = stretch->use;
	struct grant *final = NULL;

	for (size_t i = 0; i < count; i++) {
		struct grant *grant = &budget->grants.items[stretch->use < 0 ? count - 1 - i : i];

		if (!grant_is_valid(grant, stretch->first))
			continue;
		micro_su most =
			GREATER(stretch->use < 0 ? grant->drawn : grant->amount - grant->drawn, 0);
		micro_su part = stretch->use < 0 ? GREATER(rest, -most) : LESSER(rest, most);

		draw_on(grant, stretch, part, today);
		rest -= part;
		final = !final || grant->given >= 0 ? grant : final;
	}
	if (!final)
		return;
	draw_on(final, stretch, rest, today);
	stretch->limit = LIMIT_SET;
}

void budget_draw(struct budget *budget, const struct policy *policy, const struct budget_days *days)
{
	VEC_EACH (stretch, budget->stretches) {
		if (stretch->first > days->last)
			break;
		start_grants(budget, policy, stretch);
		draw_stretch(budget, stretch, days->today);
	}
	VEC_EACH (grant, budget->grants)
		if (grant->first > days->last)
			grant->amount = grant->given;
}

/* In units a second. Sets `end` to the day after the last of today's grants. */
static double pace_so_far(const struct budget *budget, const struct calendar *calendar, int today,
			  time_t now, int *end)
{
	int first = today;
	micro_su use = 0;

	VEC_EACH (grant, budget->grants) {
		if (grant_is_valid(grant, today)) {
			first = LESSER(first, grant->first);
			*end = GREATER(*end, grant->last + 1);
		}
	}
	VEC_EACH (stretch, budget->stretches)
		if (first <= stretch->first && stretch->first <= today)
			use = money_add(use, stretch->use);
	time_t elapsed = now - calendar_start(calendar, first);

	return use > 0 && elapsed > 0 ? (double)use / (double)elapsed : 0;
}

time_t budget_forecast(struct budget *budget, const struct calendar *calendar, int today,
		       time_t now)
{
	int end = 0;
	double pace = pace_so_far(budget, calendar, today, now, &end);
	time_t runs_out = 0;

	VEC_EACH (grant, budget->grants)
		grant->unused = GREATER(grant->amount - grant->drawn, 0);
	for (size_t i = budget->today; i + 1 < budget->stretches.count && pace > 0; i++) {
		int first = budget->stretches.items[i].first;
		time_t from = GREATER(calendar_start(calendar, first), now);
		time_t to = calendar_start(calendar, budget->stretches.items[i + 1].first);
		micro_su need = money_round(pace * (double)GREATER(to - from, 0));
		micro_su had = 0;

		VEC_EACH (grant, budget->grants) {
			micro_su part = grant_is_valid(grant, first)
						? LESSER(grant->unused, need - had)
						: 0;

			grant->unused -= part;
			had += part;
		}
		if (had < need && !runs_out && first < end)
			runs_out = from + llround((double)had / pace);
	}
	return runs_out > now ? runs_out : 0;
}

void budget_free(struct budget *budget)
{
	VEC_FREE(budget->entries);
	VEC_FREE(budget->grants);
	VEC_FREE(budget->stretches);
}
