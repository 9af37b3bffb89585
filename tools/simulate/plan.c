#include "tools/simulate/plan.h"

#include <string.h>

void plan_begin(struct plan *plan, int64_t now)
{
	plan->now = now;
	plan->steps.count = 0;
	VEC_PUSH(plan->steps, (struct plan_step){ .when = now, .free = plan->free });
}

int64_t plan_longest(const struct plan *plan, int64_t amount)
{
	VEC_EACH (step, plan->steps)
		if (step->free < amount)
			return step->when - plan->now;
	return INT64_MAX;
}

void plan_start(struct plan *plan, uint32_t job, int64_t amount, int64_t limit_s)
{
	timeline_add(&plan->limits, plan->now + limit_s, job, amount);
	plan->free -= amount;
	VEC_EACH (step, plan->steps)
		if (step->when < plan->now + limit_s)
			step->free -= amount;
}

void plan_end(struct plan *plan, uint32_t job, int64_t amount, int64_t limit_end)
{
	timeline_remove(&plan->limits, limit_end, job);
	plan->free += amount;
}

int64_t plan_earliest(const struct plan *plan, int64_t amount, int64_t from, int64_t limit_s)
{
	const struct plan_step *steps = plan->steps.items;
	size_t count = plan->steps.count;

	for (size_t at = 0, next;; at = next) {
		int64_t start = steps[at].when;

		next = at + 1;
		if (next < count && steps[next].when <= from)
			continue;
		if (steps[at].free < amount)
			start = timeline_when(&plan->limits,
					      amount + steps[at].reserved - plan->free);
		start = GREATER(start, from);
		if (next < count && start >= steps[next].when)
			continue;
		while (next < count && steps[next].when < start + limit_s &&
		       steps[next].free >= amount)
			next++;
		if (next == count || steps[next].when >= start + limit_s)
			return start;
	}
}

/* Returns the step that begins at that time, which is not before step `from`. */
static size_t step_at(struct plan *plan, size_t from, int64_t when)
{
	size_t at = from;

	while (at < plan->steps.count && plan->steps.items[at].when < when)
		at++;
	if (at < plan->steps.count && plan->steps.items[at].when == when)
		return at;
	struct plan_step *steps = VEC_RESERVE(plan->steps, plan->steps.count + 1);
	int64_t reserved = steps[at - 1].reserved;

	memmove(steps + at + 1, steps + at, (plan->steps.count - at) * sizeof(*steps));
	plan->steps.count++;
	steps[at] = (struct plan_step){
		.when = when,
		.reserved = reserved,
		.free = plan->free + timeline_amount_by(&plan->limits, when) - reserved,
	};
	return at;
}

void plan_reserve(struct plan *plan, int64_t amount, int64_t start, int64_t limit_s)
{
	size_t first = step_at(plan, 0, start);
	size_t end = step_at(plan, first, start + limit_s);

	for (size_t i = first; i < end; i++) {
		plan->steps.items[i].reserved += amount;
		plan->steps.items[i].free -= amount;
	}
}

void plan_free(struct plan *plan)
{
	timeline_free(&plan->limits);
	free(plan->steps.items);
}
