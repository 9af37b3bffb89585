#include "common/allocation/budget.h"

#include <string.h>

#include "common/base/invariant.h"

/*
 * A grant that ended before the oldest that matters began has no effect on it, unless it carried
 * over. Returns the first day whose use matters.
 */
static int drop_old_grants(struct budget *budget, int horizon)
{
	size_t from = budget->grants.count;
	size_t kept = 0;

	for (; from && budget->grants.items[from - 1].last >= horizon; from--) {
		const struct grant *grant = &budget->grants.items[from - 1];

		horizon = LESSER(horizon, grant->began);
		if (grant_is_carried(grant))
			horizon = LESSER(horizon, grant->first - 1);
	}
	while (from < budget->grants.count)
		budget->grants.items[kept++] = budget->grants.items[from++];
	budget->grants.count = kept;
	return horizon;
}

static int by_first_day(const void *left, const void *right)
{
	return COMPARE(((const struct window *)left)->first, ((const struct window *)right)->first);
}

static void cut_at(struct budget *budget, int day)
{
	bool is_first = !budget->windows.count;

	if (is_first || (day > budget->windows.items[0].first && day < CALENDAR_DAYS))
		VEC_PUSH(budget->windows, (struct window){ .first = day });
}

static bool is_for_whole_period(const struct grant *grant, struct period period)
{
	return grant->is_periodic && !grant->replaced_on &&
	       grant->began == first_day_of(month_of(grant->last) + 1 - period.months);
}

/* While a grant is valid, only grants' own days matter, whichever period is asked about. */
static void cut_unless_granted(struct budget *budget, int day)
{
	VEC_EACH (grant, budget->grants)
		if (grant_is_valid(grant, day))
			return;
	cut_at(budget, day);
}

static void cut_windows(struct budget *budget, const struct granted *granted, struct period period)
{
	size_t kept = 1;

	for (int i = 0; i <= 2; i++)
		cut_unless_granted(budget, first_day_of(period.month + i * period.months));
	if (granted->first_awarded < granted->first_granted)
		cut_at(budget, granted->first_awarded);
	VEC_EACH (days, granted->lifted) {
		cut_unless_granted(budget, days->first);
		cut_unless_granted(budget, days->end);
	}
	VEC_EACH (grant, budget->grants) {
		cut_at(budget, grant->first);
		cut_at(budget, grant_last_valid_day(grant) + 1);
		budget->has_dates |= !is_for_whole_period(grant, period);
	}
	VEC_SORT(budget->windows, by_first_day);
	VEC_EACH (window, budget->windows)
		if (window->first != budget->windows.items[kept - 1].first)
			budget->windows.items[kept++] = *window;
	budget->windows.count = kept;
	for (size_t i = 1; i < kept; i++) {
		int first = budget->windows.items[i].first;

		budget->has_dates |=
			first != first_day_of(period_start_like(period, month_of(first)));
	}
}

/* Grants are in the order of their last days, so each window needs only a slice of them. */
static void find_slices(struct budget *budget)
{
	const struct grant *grants = budget->grants.items;
	uint32_t from = 0;
	uint32_t to = (uint32_t)budget->grants.count;

	VEC_EACH (window, budget->windows) {
		while (from < budget->grants.count && grants[from].last < window->first - 1)
			from++;
		window->from = from;
	}
	for (size_t i = budget->windows.count; i > 0; i--) {
		struct window *window = &budget->windows.items[i - 1];

		while (to > 0 && grants[to - 1].first > window->first)
			to--;
		window->to = GREATER(to, window->from);
	}
}

static struct grant_slice slice_of(struct grant *grants, const struct window *window)
{
	if (!grants)
		return (struct grant_slice){ 0 };
	return (struct grant_slice){ .start = grants + window->from, .end = grants + window->to };
}

static enum limit limit_without_grant(const struct granted *granted, const struct policy *policy,
				      int day)
{
	VEC_EACH (days, granted->lifted)
		if (days->first <= day && day < days->end)
			return LIMIT_LIFTED;
	if (granted->first_granted <= day && policy_limits_lapsed(policy, day))
		return LIMIT_SET;
	if (LESSER(granted->first_awarded, granted->first_granted) <= day)
		return LIMIT_DORMANT;
	return LIMIT_NONE;
}

/* An award that the site's periods cut into parts is continued part by part. */
static bool continues(const struct grant *heir, const struct grant *old)
{
	return old->id == heir->id && old->first < heir->first &&
	       (!heir->is_periodic || old->last == heir->last);
}

static void mark_grants_of_today(struct budget *budget, int today)
{
	VEC_EACH (grant, budget->grants) {
		if (grant->first > today || grant_last_valid_day(grant) < today)
			continue;
		grant->counts_today = true;
		for (size_t i = 0; grant->began < grant->first && i < budget->grants.count; i++)
			if (continues(grant, &budget->grants.items[i]))
				budget->grants.items[i].counts_today = true;
	}
}

void budget_plan(struct budget *budget, const struct policy *policy,
		 const struct calendar *calendar, const struct budget_days *days)
{
	struct granted granted = awards_resolve(&budget->awards, policy, days->period, days->last);
	int horizon = first_day_of(days->period.month);

	if (days->first)
		horizon = LESSER(horizon, days->first);
	budget->grants = granted.grants;
	budget->carry_over = policy->carry_over;
	horizon = drop_old_grants(budget, horizon);
	cut_at(budget, horizon);
	if (!policy->lapsed_is_written)
		cut_unless_granted(budget, policy->strict_from);
	cut_windows(budget, &granted, days->period);
	find_slices(budget);
	mark_grants_of_today(budget, days->today);
	VEC_EACH (window, budget->windows) {
		window->start = calendar_start(calendar, window->first);
		window->limit = limit_without_grant(&granted, policy, window->first);
	}
	budget->today = budget_window(budget, days->today);
	VEC_FREE(budget->awards);
	free(granted.lifted.items);
}

size_t budget_window(const struct budget *budget, int day)
{
	size_t low = 0;
	size_t high = budget->windows.count;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		if (budget->windows.items[middle].first <= day)
			low = middle;
		else
			high = middle;
	}
	return low;
}

int budget_window_end(const struct budget *budget, size_t window)
{
	if (window + 1 < budget->windows.count)
		return budget->windows.items[window + 1].first;
	return CALENDAR_DAYS;
}

/* An amended grant starts with what was drawn from its old terms, or taken back from them. */
static void inherit(struct budget *budget, struct grant *heir)
{
	VEC_EACH (old, budget->grants) {
		if (!continues(heir, old) || old->replaced_on != heir->first)
			continue;
		heir->drawn = money_add(heir->drawn, old->drawn);
		heir->amount -= old->given - old->amount;
	}
	if (heir->given >= 0)
		heir->amount = GREATER(heir->amount, 0);
	heir->inherited = heir->drawn + heir->given - heir->amount;
}

static void describe_window(struct budget *budget, size_t index, const struct budget_days *days)
{
	struct window *window = &budget->windows.items[index];
	struct grant_slice grants = slice_of(budget->grants.items, window);

	window->counts_from = window->first;
	window->last_day = budget_window_end(budget, index) - 1;
	for (const struct grant *grant = grants.start; grant < grants.end; grant++) {
		if (!grant_is_valid(grant, window->first))
			continue;
		if (!grant_is_carried(grant) || grant->first <= days->today)
			window->granted = money_add(window->granted, grant->amount);
		window->counts_from = LESSER(window->counts_from, grant->began);
		window->last_day = GREATER(window->last_day, grant_last_valid_day(grant));
	}
	if (window->limit != LIMIT_SET)
		window->counts_from =
			first_day_of(period_start_like(days->period, month_of(window->first)));
}

static void draw_window(struct budget *budget, size_t index)
{
	struct window *window = &budget->windows.items[index];
	struct grant_slice grants = slice_of(budget->grants.items, window);

	for (struct grant *grant = grants.start; grant < grants.end; grant++)
		if (grant->first == window->first && grant->began < grant->first)
			inherit(budget, grant);
	if (index == budget->today)
		budget->before_today = memory_copy(budget->grants.items, budget->grants.count,
						   sizeof(struct grant));
	grants_begin_day(grants, window->first, budget->carry_over);
	struct grant_sums before = grants_sum(grants, window->first);

	window->counted_today = grants_draw(grants, window->first, window->use);
	struct grant_sums after = grants_sum(grants, window->first);

	INVARIANT(!after.has_any || !money_valid(2 * after.drawn) ||
		  !money_valid(2 * window->use) || after.drawn - before.drawn == window->use);
}

void budget_draw(struct budget *budget, const struct budget_days *days)
{
	struct window *windows = budget->windows.items;
	size_t count = budget->windows.count;

	for (size_t i = 0; i < count; i++) {
		if (windows[i].first <= days->last || i <= budget->today)
			draw_window(budget, i);
		windows[i].has_grant =
			grants_sum(slice_of(budget->grants.items, &windows[i]), windows[i].first)
				.has_any;
		if (windows[i].has_grant)
			windows[i].limit = LIMIT_SET;
		if (i >= budget->today)
			describe_window(budget, i, days);
	}
	for (size_t i = count; i > 0; i--) {
		if (i < count && windows[i].limit == windows[i - 1].limit)
			windows[i - 1].limit_until = windows[i].limit_until;
		else
			windows[i - 1].limit_until = budget_window_end(budget, i - 1);
	}
	const struct window *today = &windows[budget->today];
	struct grant_sums sums = grants_sum(slice_of(budget->grants.items, today), today->first);

	budget->allocation = sums.amount;
	budget->used = sums.has_any ? sums.drawn : today->use;
}

void budget_free(struct budget *budget)
{
	VEC_FREE(budget->awards);
	VEC_FREE(budget->grants);
	VEC_FREE(budget->windows);
	free(budget->before_today);
}

void projection_start(struct projection *projection, const struct budget *budget, size_t windows)
{
	uint32_t from = budget->windows.items[budget->today].from;
	uint32_t to = budget->windows.items[budget->today + windows - 1].to;

	projection->budget = budget;
	projection->window = budget->today;
	VEC_RESERVE(projection->grants, to + 1);
	memcpy(projection->grants.items + from, budget->before_today + from,
	       (to - from) * sizeof(struct grant));
}

struct grant_sums projection_next(struct projection *projection, micro_su more_use)
{
	const struct window *window = &projection->budget->windows.items[projection->window++];
	struct grant_slice grants = slice_of(projection->grants.items, window);
	micro_su use = money_add(window->use, more_use);

	grants_begin_day(grants, window->first, projection->budget->carry_over);
	grants_draw(grants, window->first, use);
	struct grant_sums sums = grants_sum(grants, window->first);

	if (!sums.has_any)
		sums.drawn = use;
	return sums;
}
