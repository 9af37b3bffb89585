#include "common/allocation/forecast.h"

#include <math.h>

/* In millionths a second. */
static double pace_so_far(const struct budget *budget, const struct calendar *calendar, time_t now)
{
	const struct window *today = &budget->windows.items[budget->today];
	time_t elapsed = now - calendar_start(calendar, today->counts_from);
	micro_su use = 0;

	for (const struct window *window = budget->windows.items; window <= today; window++)
		if (window->first >= today->counts_from)
			use = money_add(use, window->use);
	if (!today->has_grant || use <= 0 || elapsed <= 0)
		return 0;
	return (double)use / (double)elapsed;
}

static micro_su lapse_of(const struct grant *grant, int64_t carry_over)
{
	micro_su left = GREATER(grant->amount - grant->drawn, 0);

	if (grant->last == NO_LAST_DAY)
		return 0;
	return left - money_scale(left, grant_carried_part(grant, carry_over), MICRO);
}

struct forecast budget_forecast(struct budget *budget, const struct calendar *calendar, time_t now)
{
	const struct window *today = &budget->windows.items[budget->today];
	double pace = pace_so_far(budget, calendar, now);
	struct projection projection = { 0 };
	struct forecast forecast = { .per_day = money_round(pace * DAY) };
	bool has_run_out = false;

	projection_start(&projection, budget, budget->windows.count - budget->today);
	for (size_t i = budget->today; i < budget->windows.count; i++) {
		const struct window *window = &budget->windows.items[i];
		time_t from = GREATER(window->start, now);
		time_t to = calendar_start(calendar, budget_window_end(budget, i));
		micro_su use = money_round(pace * (double)GREATER(to - from, 0));
		struct grant_sums sums = projection_next(&projection, use);

		if (has_run_out || !use || sums.drawn <= sums.amount ||
		    window->first > today->last_day)
			continue;
		micro_su had = GREATER(use - (sums.drawn - sums.amount), 0);

		has_run_out = true;
		forecast.runs_out = from + llround((double)had / pace);
	}
	if (forecast.runs_out <= now)
		forecast.runs_out = 0;
	for (size_t i = today->from; i < budget->grants.count; i++) {
		struct grant *grant = &budget->grants.items[i];

		grant->will_lapse = lapse_of(&projection.grants.items[i], budget->carry_over);
		if (grant_is_valid(grant, today->first))
			forecast.will_lapse = money_add(forecast.will_lapse, grant->will_lapse);
	}
	free(projection.grants.items);
	return forecast;
}
