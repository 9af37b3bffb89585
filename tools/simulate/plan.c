#include "tools/simulate/plan.h"

#include <string.h>

void plan_begin(struct plan *plan, int64_t now)
{
	plan->now = now;
	plan->steps.count = 0;
	VEC_PUSH(plan->steps, (struct plan_step){ now, 0, plan->free_cores });
}

int64_t plan_longest(const struct plan *plan, int64_t cores)
{
	VEC_EACH (step, plan->steps)
		if (step->free_cores < cores)
			return step->when - plan->now;
	return INT64_MAX;
}

void plan_start(struct plan *plan, uint32_t job, uint32_t cores, int64_t limit_s)
{
	timeline_add(&plan->limits, plan->now + limit_s, job, cores);
	plan->free_cores -= cores;
	VEC_EACH (step, plan->steps)
		step->free_cores -= step->when < plan->now + limit_s ? cores : 0;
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

	memmove(steps + at + 1, steps + at, (plan->steps.count++ - at) * sizeof(*steps));
	steps[at] = (struct plan_step){ when, steps[at - 1].reserved,
					plan->free_cores + timeline_cores_by(&plan->limits, when) -
						steps[at - 1].reserved };
	return at;
}

/* Sets the step in which it falls. */
static int64_t earliest_start(const struct plan *plan, int64_t cores, int64_t limit_s, size_t *at)
{
	const struct plan_step *steps = plan->steps.items;

	for (size_t next;; *at = next) {
		const struct plan_step *step = &steps[*at];
		int64_t start = step->free_cores >= cores
					? step->when
					: timeline_when(&plan->limits,
							cores + step->reserved - plan->free_cores);

		next = *at + 1;
		if (next < plan->steps.count && start >= steps[next].when)
			continue;
		while (next < plan->steps.count && steps[next].when < start + limit_s &&
		       steps[next].free_cores >= cores)
			next++;
		if (next == plan->steps.count || steps[next].when >= start + limit_s)
			return start;
	}
}

void plan_reserve(struct plan *plan, int64_t cores, int64_t limit_s)
{
	size_t first = 0;
	int64_t start = earliest_start(plan, cores, limit_s, &first);

	first = step_at(plan, first, start);
	for (size_t i = step_at(plan, first, start + limit_s); i-- > first;) {
		plan->steps.items[i].reserved += cores;
		plan->steps.items[i].free_cores -= cores;
	}
}

void plan_free(struct plan *plan)
{
	timeline_free(&plan->limits);
	free(plan->steps.items);
}
