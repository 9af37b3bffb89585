#include "common/allocation/ceiling.h"

#include <string.h>

#include "common/base/invariant.h"

void ceiling_work_free(struct ceiling_work *work)
{
	free(work->projection.grants.items);
	free(work->numbers.items);
}

static const struct window *window_of(const struct ceiling *ceiling, uint32_t index)
{
	return &ceiling->budget->windows.items[ceiling->budget->today + index];
}

static void take_windows(struct ceiling *ceiling, int today)
{
	const struct budget *budget = ceiling->budget;
	size_t last = budget_window(budget, today + ADMISSION_LOOKS_AHEAD_DAYS);

	ceiling->windows = (uint32_t)(last - budget->today + 1);
	ceiling->today_ends = ceiling->windows > 1 ? window_of(ceiling, 1)->start : INT64_MAX;
	for (uint32_t i = 1; i < ceiling->windows && !ceiling->is_member; i++)
		if (window_of(ceiling, i)->use)
			ceiling->windows_in_use = i + 1;
}

bool ceiling_make(struct ceiling *ceiling, const struct allocations *all,
		  const struct balance *balance, size_t unit, uint32_t position)
{
	const struct association *whose = tree_at(all->tree, position);

	if (balance->stop_at < 0)
		return false;
	*ceiling = (struct ceiling){
		.cap = allocations_cap(all, unit, position),
		.is_member = *whose->user,
		.is_limited_today = balance->limited && !balance->ungranted,
		.stop_at = balance->stop_at,
		.last_day = calendar_day(&all->calendar, balance->until - 1),
		.today_ends = balance->until,
		.most = money_scale(balance->allocation, balance->stop_at, MICRO),
		.used = balance->used,
		.windows = 2,
		.windows_in_use = 1,
	};
	if (ceiling->cap)
		ceiling->budget = allocations_budget(all, unit, whose->parent);
	else if (!ceiling->is_member)
		ceiling->budget = allocations_budget(all, unit, position);
	if (ceiling->cap && !ceiling->budget)
		ceiling->budget = &all->no_grants;
	if (ceiling->budget)
		take_windows(ceiling, all->days.today);
	return ceiling->budget || ceiling->is_limited_today;
}

static time_t start_of(const struct ceiling *ceiling, uint32_t index)
{
	return ceiling->budget ? window_of(ceiling, index)->start : ceiling->today_ends;
}

static uint32_t window_at(const struct ceiling *ceiling, time_t when)
{
	uint32_t low = 0;
	uint32_t high = ceiling->windows;

	if (when < ceiling->today_ends)
		return 0;
	while (high - low > 1) {
		uint32_t middle = (low + high) / 2;

		if (start_of(ceiling, middle) <= when)
			low = middle;
		else
			high = middle;
	}
	return low;
}

static uint32_t last_window_of(const struct ceiling *ceiling, const struct claim *claim)
{
	return window_at(ceiling, claim->start + GREATER(claim->seconds - 1, 0));
}

/* The parts add up to the amount exactly. */
static void spread(const struct ceiling *ceiling, micro_su *needs, const struct claim *claim)
{
	uint32_t last = last_window_of(ceiling, claim);
	micro_su before = 0;

	for (uint32_t i = window_at(ceiling, claim->start); i <= last; i++) {
		micro_su so_far = claim->amount;

		if (i < last)
			so_far = money_scale(claim->amount, start_of(ceiling, i + 1) - claim->start,
					     claim->seconds);
		needs[i] = money_add(needs[i], so_far - before);
		before = so_far;
	}
	INVARIANT(before == claim->amount);
}

void ceiling_take(struct ceiling *ceiling, micro_su *needs, const struct claim *claim)
{
	spread(ceiling, needs, claim);
	ceiling->windows_in_use =
		GREATER(ceiling->windows_in_use, last_window_of(ceiling, claim) + 1);
}

static bool is_limited_in(const struct ceiling *ceiling, uint32_t index)
{
	if (!index)
		return ceiling->is_limited_today;
	if (!ceiling->budget || (ceiling->cap && !ceiling->cap->is_part))
		return true;
	return window_of(ceiling, index)->limit == LIMIT_SET;
}

bool ceiling_limits(const struct ceiling *ceiling, const struct claim *claim)
{
	uint32_t last = last_window_of(ceiling, claim);

	for (uint32_t i = window_at(ceiling, claim->start); i <= last; i++)
		if (is_limited_in(ceiling, i))
			return true;
	return false;
}

bool ceiling_has_lapsed(const struct ceiling *ceiling, time_t when)
{
	if (!ceiling->budget || ceiling->is_member)
		return false;
	const struct window *window = window_of(ceiling, window_at(ceiling, when));

	return window->limit == LIMIT_SET && !window->has_grant;
}

/* Each of these sets by how much each window ends past the limit, or short of it if negative. */
static void project_grants(const struct ceiling *ceiling, const micro_su *needs, uint32_t count,
			   struct projection *projection, micro_su *excess)
{
	micro_su unbooked = ceiling->is_limited_today ? ceiling->used - ceiling->budget->used : 0;

	projection_start(projection, ceiling->budget, count);
	for (uint32_t i = 0; i < count; i++) {
		struct grant_sums sums =
			projection_next(projection, money_add(needs[i], i ? 0 : unbooked));

		excess[i] = sums.drawn - money_scale(sums.amount, ceiling->stop_at, MICRO);
		if (!money_valid(sums.drawn))
			excess[i] = INT64_MAX;
	}
	/* Today's balance already allows for what later days take from today's grants. */
	if (ceiling->is_limited_today)
		excess[0] = GREATER(excess[0], -ceiling_room_today(ceiling, needs));
}

/*
 * Which grant a member's use is drawn from depends on what the others use. So on later days all of
 * it is taken to count, for as long as any grant that could have borne it is valid.
 */
static void project_cap(const struct ceiling *ceiling, const micro_su *needs, uint32_t count,
			micro_su *excess)
{
	for (uint32_t i = 0; i < count; i++) {
		const struct window *window = window_of(ceiling, i);
		micro_su used = needs[i];
		uint32_t earlier = i;

		while (earlier && window_of(ceiling, earlier)->first > window->counts_from)
			used = money_add(used, needs[--earlier]);
		if (!earlier)
			used = money_add(used, ceiling->used);
		excess[i] = used - cap_amount(ceiling->cap, window->granted);
		if (!money_valid(used))
			excess[i] = INT64_MAX;
	}
}

static void project(const struct ceiling *ceiling, const micro_su *needs, uint32_t count,
		    struct ceiling_work *work, micro_su *excess)
{
	if (ceiling->cap) {
		project_cap(ceiling, needs, count, excess);
	} else if (ceiling->budget) {
		project_grants(ceiling, needs, count, &work->projection, excess);
	} else {
		excess[0] = -ceiling_room_today(ceiling, needs);
		excess[1] = needs[1];
	}
}

/* A day on which nothing runs cannot pass a limit, even if a grant's end lowers it. */
static bool is_busy(const struct ceiling *ceiling, const micro_su *needs, uint32_t index)
{
	bool has_use = index && ceiling->budget && !ceiling->is_member &&
		       window_of(ceiling, index)->use > 0;

	return needs[index] > 0 || has_use;
}

/* The first window that the claim takes past the limit, or further past it; or NOWHERE. */
static uint32_t find_overdrawn(const struct ceiling *ceiling, const micro_su *needs,
			       const struct claim *claim, uint32_t count, uint32_t set_aside_in,
			       micro_su set_aside, struct ceiling_work *work)
{
	VEC_RESERVE(work->numbers, 3 * (size_t)count);
	micro_su *trial = work->numbers.items;
	micro_su *without = trial + count;
	micro_su *with = without + count;

	memcpy(trial, needs, count * sizeof(*needs));
	trial[set_aside_in] = money_add(trial[set_aside_in], set_aside);
	project(ceiling, trial, count, work, without);
	spread(ceiling, trial, claim);
	project(ceiling, trial, count, work, with);
	for (uint32_t i = 0; i < count; i++) {
		bool is_worse = with[i] > without[i] || with[i] == INT64_MAX;

		if (with[i] > 0 && is_worse && is_limited_in(ceiling, i) &&
		    is_busy(ceiling, trial, i))
			return i;
	}
	return NOWHERE;
}

static size_t steps_for(const struct ceiling *ceiling, uint32_t count)
{
	if (!ceiling->budget || ceiling->is_member)
		return (size_t)count * count;
	return (size_t)count *
	       (window_of(ceiling, count - 1)->to - window_of(ceiling, 0)->from + 1);
}

bool ceiling_is_today(const struct ceiling *ceiling, const struct claim *claim)
{
	return ceiling->windows_in_use == 1 && !last_window_of(ceiling, claim);
}

micro_su ceiling_room_today(const struct ceiling *ceiling, const micro_su *needs)
{
	return ceiling->most - ceiling->used - needs[0];
}

static void describe(const struct ceiling *ceiling, const struct claim *claim, uint32_t index,
		     struct binding_limit *limit)
{
	limit->kind = ceiling->is_member ? LIMIT_OF_CAP : LIMIT_OF_GRANTS;
	limit->stop_at = ceiling->stop_at;
	limit->last_day = ceiling->last_day;
	limit->is_shared_out = window_at(ceiling, claim->start) != last_window_of(ceiling, claim);
	if (ceiling_has_lapsed(ceiling, start_of(ceiling, index)))
		limit->kind = LIMIT_OF_NO_GRANT;
	if (index && !ceiling->budget) {
		limit->kind = LIMIT_UNDECIDED;
	} else if (index) {
		limit->from_day = window_of(ceiling, index)->first;
		limit->last_day = window_of(ceiling, index)->last_day;
	}
}

bool ceiling_fits(const struct ceiling *ceiling, const micro_su *needs, const struct claim *claim,
		  struct ceiling_work *work, struct binding_limit *limit)
{
	if (ceiling_is_today(ceiling, claim)) {
		if (!ceiling->is_limited_today ||
		    claim->amount <= ceiling_room_today(ceiling, needs) - limit->set_aside)
			return true;
		describe(ceiling, claim, 0, limit);
		return false;
	}
	uint32_t count = GREATER(ceiling->windows_in_use, last_window_of(ceiling, claim) + 1);
	uint32_t trials = limit->set_aside ? count : 1;

	if (work->most_steps && trials * steps_for(ceiling, count) > work->most_steps) {
		limit->kind = LIMIT_UNDECIDED;
		return false;
	}
	for (uint32_t i = 0; i < trials; i++) {
		uint32_t overdrawn =
			find_overdrawn(ceiling, needs, claim, count, i, limit->set_aside, work);

		if (overdrawn != NOWHERE) {
			describe(ceiling, claim, overdrawn, limit);
			return false;
		}
	}
	return true;
}
