#include "tools/commands/report/usage_curves.h"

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
	int step_days;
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

/* What was carried over has been on the line once already. */
static double even_until(const struct budget *budget, int first, int end)
{
	double sum = 0;

	VEC_EACH (grant, budget->grants) {
		int days = LESSER(end, grant->last + 1) - GREATER(first, grant->first);

		if (days > 0 && !grant_is_carried(grant))
			sum += money_in_su(grant->given) * days / (grant->last + 1 - grant->first);
	}
	return sum;
}

static void put_curve(json_object *out, const struct drawing *drawing, const struct curve *curve)
{
	const struct snapshot *snapshot = drawing->snapshot;
	struct allocations *all =
		snapshot_allocations_over(snapshot, curve->account, drawing->days);
	const struct budget *budget = allocations_budget(all, curve->unit, curve->account);
	int today = calendar_day(&all->calendar, snapshot->now);
	json_object *days = put_list(out, "days");
	json_object *used = put_list(out, "used");
	json_object *even = budget && even_until(budget, drawing->days.first, drawing->days.end) > 0
				    ? put_list(out, "even")
				    : NULL;
	micro_su so_far = 0;

	put_text(out, "account", tree_at(snapshot->tree, curve->account)->account);
	put_text(out, "unit", unit_name(all->policy.units.at[curve->unit].name));
	for (int point = 0, day = drawing->days.first; day - drawing->step_days < drawing->days.end;
	     point++, day += drawing->step_days) {
		int until = LESSER(day, drawing->days.end);

		so_far = money_add(so_far, curve->used[point]);
		json_object_array_add(days, json_object_new_string(day_text(until).text));
		if (day - drawing->step_days <= today)
			json_object_array_add(used, json_object_new_double(money_in_su(so_far)));
		if (even)
			json_object_array_add(even, json_object_new_double(even_until(
							    budget, drawing->days.first, until)));
	}
	allocations_destroy(all);
}

static int largest_first(const void *left, const void *right)
{
	return COMPARE(((const struct curve *)right)->worth, ((const struct curve *)left)->worth);
}

void usage_put_curves(json_object *result, const struct snapshot *snapshot,
		      const struct access *access, const struct usage_query *query)
{
	struct drawing drawing = { snapshot, access, query, .days = query->days };
	json_object *curves = put_list(result, "curves");

	if (!query->days.first) {
		drawing.days.first = query->days.end - 1;
		snapshot_each_use(snapshot, query->top, query->days, find_first_day, &drawing);
	}
	drawing.step_days = (drawing.days.end - drawing.days.first + STEPS_MAX - 1) / STEPS_MAX;
	if (query->top != ROOT)
		curve_of(&drawing, query->top, query->unit % UNITS_MAX);
	snapshot_each_use(snapshot, query->top, drawing.days, add_total, &drawing);
	VEC_SORT(drawing.curves, largest_first);
	for (size_t i = 0; i < LESSER(drawing.curves.count, (size_t)CURVES_MAX); i++)
		put_curve(add_row(curves), &drawing, &drawing.curves.items[i]);
	id_index_free(&drawing.index);
	free(drawing.curves.items);
}
