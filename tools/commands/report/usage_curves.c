#include "tools/commands/report/usage_curves.h"

#include <math.h>

#include "common/allocation/forecast.h"
#include "common/ledger/movements.h"
#include "tools/output/result.h"

enum { CURVES_MAX = 12, STEPS_MAX = 366 };

struct curve {
	uint32_t account;
	size_t unit;
	micro_su worth;
	micro_su used[STEPS_MAX + 1]; /* in the step that ends at each point */
};

struct drawing {
	const struct snapshot *snapshot;
	const struct access *access;
	const struct usage_query *query;
	struct day_range days;
	int today, step_days;
	size_t points;
	struct id_index index;
	VEC(struct curve) curves;
};

static void find_first_day(const struct total *total, uint32_t account, void *context)
{
	struct drawing *drawing = context;

	if (usage_shown_under(drawing->snapshot, drawing->access, drawing->query, total, account) !=
	    NOWHERE)
		drawing->days.first = LESSER(drawing->days.first, first_day_of(total->month));
}

static struct curve *curve_of(struct drawing *drawing, uint32_t account, size_t unit)
{
	uint32_t key = account * UNITS_MAX + (uint32_t)unit;

	if (id_index_find(&drawing->index, key) == NOWHERE) {
		id_index_set(&drawing->index, key, (uint32_t)drawing->curves.count);
		VEC_PUSH(drawing->curves, (struct curve){ .account = account, .unit = unit });
	}
	return &drawing->curves.items[id_index_find(&drawing->index, key)];
}

static void add_total(const struct total *total, uint32_t account, void *context)
{
	struct drawing *drawing = context;
	const struct tree *tree = drawing->access->tree;
	const struct unit_list *units = &drawing->snapshot->settings->policy.units;
	uint32_t owner = usage_shown_under(drawing->snapshot, drawing->access, drawing->query,
					   total, account);

	if (owner == NOWHERE)
		return;
	while (owner != ROOT && tree_at(tree, owner)->parent != ROOT &&
	       access_sees(drawing->access, tree_at(tree, owner)->parent))
		owner = tree_at(tree, owner)->parent;
	if (!access_sees(drawing->access, owner))
		return;
	struct curve *curve =
		curve_of(drawing, drawing->query->top == ROOT ? owner : drawing->query->top,
			 unit_find(units, total->names[UNIT]));

	for (int day = 0; day < MONTH_DAYS_MAX; day++) {
		if (!total->used[day])
			continue;
		micro_su *step =
			&curve->used[1 + (first_day_of(total->month) + day - drawing->days.first) /
						 drawing->step_days];

		*step = money_add(*step, total->used[day]);
		curve->worth =
			money_add(curve->worth, unit_in_su(units, curve->unit, total->used[day]));
	}
}

/* A grant that was amended after a close goes on as another, which stands for all of its time. */
static bool is_continued(const struct budget *budget, const struct grant *grant)
{
	VEC_EACH (other, budget->grants)
		if (grant->replaced_on && other->id == grant->id &&
		    other->first == grant->replaced_on)
			return true;
	return false;
}

static bool is_plotted(const struct budget *budget, const struct grant *grant, int first)
{
	return !grant->is_void && grant_last_valid_day(grant) >= first &&
	       !is_continued(budget, grant);
}

/* Where the lines of the grants stand when a day begins. */
struct levels {
	double granted, even;
	bool has_grant; /* on that day or the one before */
	bool is_endless;
};

static struct levels levels_at(const struct budget *budget, const struct drawing *drawing, int day)
{
	struct levels levels = { 0 };

	VEC_EACH (grant, budget->grants) {
		int end = grant_last_valid_day(grant) + 1;
		bool has_begun =
			grant->began < day || (grant->began == day && day == drawing->days.first);

		if (!has_begun || !is_plotted(budget, grant, drawing->days.first))
			continue;
		/* What a grant left has lapsed, and what it was overdrawn is forgiven. */
		double amount = money_in_su(end < day && end <= drawing->today ? grant->drawn
									       : grant->amount);

		levels.granted += amount;
		levels.even += amount * (LESSER(day, end) - grant->began) / (end - grant->began);
		levels.has_grant |= day <= end;
		levels.is_endless |= grant->last == NO_LAST_DAY;
	}
	return levels;
}

/* What had been drawn, before the plot begins, from the grants that are valid when it does. */
static micro_su drawn_before(const struct drawing *drawing, const struct curve *curve)
{
	int first = drawing->days.first;
	struct allocations *all =
		snapshot_allocations_over(drawing->snapshot, curve->account,
					  (struct day_range){ .first = first - 1, .end = first });
	const struct budget *budget = allocations_budget(all, curve->unit, curve->account);
	micro_su drawn = 0;

	for (size_t i = 0; budget && i < budget->grants.count; i++) {
		const struct grant *grant = &budget->grants.items[i];

		if (grant_is_valid(grant, first - 1) &&
		    (grant_is_valid(grant, first) || is_continued(budget, grant)))
			drawn = money_add(drawn, grant->drawn);
	}
	allocations_destroy(all);
	return drawn;
}

static int day_at(const struct drawing *drawing, size_t point)
{
	return LESSER(drawing->days.first + (int)point * drawing->step_days, drawing->days.end);
}

static void add_value(json_object *list, double value)
{
	json_object_array_add(list, isnan(value) ? NULL : json_object_new_double(value));
}

/* Use on days without a grant raises these lines too, since no grant bears it. */
static void put_grant_lines(json_object *out, const struct drawing *drawing,
			    const struct curve *curve, const struct budget *budget)
{
	json_object *granted = put_list(out, "granted");
	json_object *even = put_list(out, "even");
	double uncovered = 0;
	bool has_grant = false;
	bool is_endless = false;

	for (size_t point = 0; point < drawing->points; point++) {
		struct levels levels = levels_at(budget, drawing, day_at(drawing, point));

		if (!levels.has_grant)
			uncovered += money_in_su(curve->used[point]);
		add_value(granted, levels.has_grant ? levels.granted + uncovered : NAN);
		add_value(even, levels.has_grant ? levels.even + uncovered : NAN);
		has_grant |= levels.has_grant;
		is_endless |= levels.is_endless;
	}
	if (!has_grant)
		json_object_object_del(out, "granted");
	if (!has_grant || is_endless)
		json_object_object_del(out, "even");
}

/* It goes on from the last point of "used" at balance's pace, until the allocation runs out. */
static void put_forecast(json_object *out, const struct drawing *drawing, const struct curve *curve,
			 micro_su used)
{
	const struct snapshot *snapshot = drawing->snapshot;
	const struct calendar *calendar = ledger_calendar(snapshot->ledger);
	struct allocations *all = snapshot_allocations(
		snapshot, curve->account,
		allocations_days(&snapshot->settings->policy, calendar, snapshot->now));
	struct budget *budget = allocations_budget(all, curve->unit, curve->account);
	struct forecast forecast = { 0 };
	size_t last_used = list_length(get_item(out, "used")) - 1;

	if (budget)
		forecast = budget_forecast(budget, calendar, snapshot->now);
	allocations_destroy(all);
	put_time(out, "runs_out", forecast.runs_out);
	if (forecast.per_day <= 0)
		return;
	json_object *values = put_list(out, "forecast");

	for (size_t point = 0; point < drawing->points; point++) {
		time_t when = calendar_start(calendar, day_at(drawing, point));
		bool is_last = forecast.runs_out && when >= forecast.runs_out;
		double days = (double)((is_last ? forecast.runs_out : when) - snapshot->now) / DAY;

		if (point < last_used)
			add_value(values, NAN);
		else
			add_value(values, money_in_su(used) +
						  (point == last_used
							   ? 0
							   : days * money_in_su(forecast.per_day)));
		if (is_last && point >= last_used)
			break;
	}
}

/* A part of an account's use, such as one member's, cannot be held against all of a grant. */
static bool is_of_all_use(const struct usage_query *query)
{
	return !query->users.list.count && !query->partitions.list.count &&
	       !query->qoses.list.count && !query->cluster;
}

static void put_curve(json_object *out, const struct drawing *drawing, const struct curve *curve)
{
	const struct snapshot *snapshot = drawing->snapshot;
	struct allocations *all =
		snapshot_allocations_over(snapshot, curve->account, drawing->days);
	const struct budget *budget = allocations_budget(all, curve->unit, curve->account);
	bool has_budget = budget && is_of_all_use(drawing->query);
	micro_su so_far = has_budget && drawing->days.first > 0 ? drawn_before(drawing, curve) : 0;
	json_object *days = put_list(out, "days");
	json_object *used = put_list(out, "used");

	put_text(out, "account", tree_at(snapshot->tree, curve->account)->account);
	put_text(out, "unit", unit_name(all->policy.units.at[curve->unit].name));
	put_money(out, "used_before", so_far);
	for (size_t point = 0; point < drawing->points; point++) {
		so_far = money_add(so_far, curve->used[point]);
		json_object_array_add(
			days, json_object_new_string(day_text(day_at(drawing, point)).text));
		if (day_at(drawing, point ? point - 1 : 0) <= drawing->today)
			add_value(used, money_in_su(so_far));
	}
	if (has_budget)
		put_grant_lines(out, drawing, curve, budget);
	allocations_destroy(all);
	if (has_budget && drawing->days.first <= drawing->today &&
	    drawing->today + 1 < drawing->days.end)
		put_forecast(out, drawing, curve, so_far);
}

static int largest_first(const void *left, const void *right)
{
	return COMPARE(((const struct curve *)right)->worth, ((const struct curve *)left)->worth);
}

void usage_put_curves(json_object *result, const struct snapshot *snapshot,
		      const struct access *access, const struct usage_query *query)
{
	struct drawing drawing = { .snapshot = snapshot,
				   .access = access,
				   .query = query,
				   .days = query->days,
				   .today = calendar_day(ledger_calendar(snapshot->ledger),
							 snapshot->now) };
	json_object *curves = put_list(result, "curves");

	if (!query->days.first) {
		drawing.days.first = query->days.end - 1;
		snapshot_each_use(snapshot, query->top, query->days, find_first_day, &drawing);
	}
	int length = drawing.days.end - drawing.days.first;

	drawing.step_days = (length + STEPS_MAX - 1) / STEPS_MAX;
	drawing.points = 1 + (size_t)((length + drawing.step_days - 1) / drawing.step_days);
	if (query->top != ROOT)
		curve_of(&drawing, query->top, query->unit % UNITS_MAX);
	snapshot_each_use(snapshot, query->top, drawing.days, add_total, &drawing);
	VEC_SORT(drawing.curves, largest_first);
	for (size_t i = 0; i < LESSER(drawing.curves.count, (size_t)CURVES_MAX); i++)
		put_curve(add_row(curves), &drawing, &drawing.curves.items[i]);
	id_index_free(&drawing.index);
	free(drawing.curves.items);
}
