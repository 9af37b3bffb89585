#include "tools/simulate/occupancy.h"

#include "tools/simulate/nodes.h"
#include "tools/simulate/plan.h"

/* What a need takes of one resource of one pool. */
struct draw {
	struct plan *plan;
	int64_t amount;
};

typedef VEC(struct draw) draw_vec;

struct occupancy {
	const struct workload *workload;
	const struct machine *machine;
	int64_t now;
	struct plan *plans;   /* for each pool, one for each resource */
	draw_vec *draws;      /* for each need */
	struct nodes **nodes; /* for each island */
	uint32_t **nodes_of_job;
};

static draw_vec draws_of(const struct occupancy *occupancy, const struct need *need)
{
	draw_vec draws = { 0 };

	VEC_EACH (pool, occupancy->machine->partitions.items[need->partition].pools)
		for (size_t resource = 0; resource < RESOURCES; resource++)
			if (need->whole.of[resource])
				VEC_PUSH(
					draws,
					(struct draw){
						.plan = &occupancy
								 ->plans[*pool * (size_t)RESOURCES +
									 resource],
						.amount = need->whole.of[resource] });
	return draws;
}

struct occupancy *occupancy_create(const struct workload *workload)
{
	const struct machine *machine = workload->machine;
	struct occupancy *occupancy = NEW(struct occupancy, 1);

	occupancy->workload = workload;
	occupancy->machine = machine;
	occupancy->plans = NEW(struct plan, machine->pools.count * RESOURCES);
	for (size_t i = 0; i < machine->pools.count * RESOURCES; i++)
		occupancy->plans[i].free = machine->pools.items[i / RESOURCES].of[i % RESOURCES];
	occupancy->draws = NEW(draw_vec, machine->needs.count);
	for (size_t i = 0; i < machine->needs.count; i++)
		occupancy->draws[i] = draws_of(occupancy, &machine->needs.items[i]);
	occupancy->nodes = NEW(struct nodes *, machine->islands);
	for (uint32_t i = 0; i < machine->islands; i++)
		occupancy->nodes[i] = nodes_create(machine);
	occupancy->nodes_of_job = NEW(uint32_t *, workload->count);
	return occupancy;
}

void occupancy_destroy(struct occupancy *occupancy)
{
	const struct machine *machine = occupancy->machine;

	for (size_t i = 0; i < machine->pools.count * RESOURCES; i++)
		plan_free(&occupancy->plans[i]);
	for (size_t i = 0; i < machine->needs.count; i++)
		free(occupancy->draws[i].items);
	for (uint32_t i = 0; i < machine->islands; i++)
		nodes_destroy(occupancy->nodes[i]);
	free(occupancy->plans);
	free(occupancy->draws);
	free(occupancy->nodes);
	free(occupancy->nodes_of_job);
	free(occupancy);
}

void occupancy_begin(struct occupancy *occupancy, int64_t now)
{
	occupancy->now = now;
	for (size_t i = 0; i < occupancy->machine->pools.count * RESOURCES; i++)
		plan_begin(&occupancy->plans[i], now);
	for (uint32_t i = 0; i < occupancy->machine->islands; i++)
		nodes_begin(occupancy->nodes[i], now);
}

/* NULL if the nodes of its partition are unknown. */
static struct nodes *nodes_for(const struct occupancy *occupancy, uint32_t position)
{
	const struct need *need = &occupancy->machine->needs.items[position];

	if (!need->nodes)
		return NULL;
	return occupancy->nodes[occupancy->machine->partitions.items[need->partition].island];
}

int64_t occupancy_free_cpus(const struct occupancy *occupancy, uint32_t partition)
{
	int64_t cpus = INT64_MAX;

	VEC_EACH (pool, occupancy->machine->partitions.items[partition].pools)
		cpus = LESSER(cpus, occupancy->plans[*pool * RESOURCES + CPUS].free);
	return cpus;
}

int64_t occupancy_longest(struct occupancy *occupancy, uint32_t need, int64_t least_s)
{
	struct nodes *nodes = nodes_for(occupancy, need);
	int64_t longest = INT64_MAX;

	VEC_EACH (draw, occupancy->draws[need]) {
		int64_t in_pool = plan_longest(draw->plan, draw->amount);

		if (in_pool < least_s)
			return 0;
		longest = LESSER(longest, in_pool);
	}
	if (nodes) {
		int64_t on_nodes = nodes_longest(nodes, need);

		longest = LESSER(longest, on_nodes);
	}
	return longest >= least_s ? longest : 0;
}

static bool pools_have_room(const struct occupancy *occupancy, uint32_t need)
{
	VEC_EACH (draw, occupancy->draws[need])
		if (draw->plan->free < draw->amount)
			return false;
	return true;
}

bool occupancy_has_room(struct occupancy *occupancy, uint32_t need)
{
	struct nodes *nodes = nodes_for(occupancy, need);

	return pools_have_room(occupancy, need) && (!nodes || nodes_longest(nodes, need));
}

void occupancy_start(struct occupancy *occupancy, uint32_t job)
{
	uint32_t need = workload_need(occupancy->workload, job);
	int64_t limit_s = occupancy->workload->jobs[job].limit_s;
	struct nodes *nodes = nodes_for(occupancy, need);

	VEC_EACH (draw, occupancy->draws[need])
		plan_start(draw->plan, job, draw->amount, limit_s);
	if (nodes)
		occupancy->nodes_of_job[job] = nodes_take(nodes, need, limit_s);
}

void occupancy_end(struct occupancy *occupancy, uint32_t job, int64_t started)
{
	uint32_t need = workload_need(occupancy->workload, job);
	int64_t limit_end = started + occupancy->workload->jobs[job].limit_s;
	struct nodes *nodes = nodes_for(occupancy, need);

	VEC_EACH (draw, occupancy->draws[need])
		plan_end(draw->plan, job, draw->amount, limit_end);
	if (nodes)
		nodes_release(nodes, need, occupancy->nodes_of_job[job], limit_end);
}

/* Each resource may put the start off, and then the others are asked again. */
static int64_t earliest_start(const draw_vec *draws, int64_t start, int64_t limit_s)
{
	size_t agreeing = 0;

	for (size_t i = 0; agreeing < draws->count; i = (i + 1) % draws->count) {
		const struct draw *draw = &draws->items[i];
		int64_t earliest = plan_earliest(draw->plan, draw->amount, start, limit_s);

		agreeing = earliest == start ? agreeing + 1 : 1;
		start = earliest;
	}
	return start;
}

void occupancy_reserve(struct occupancy *occupancy, uint32_t job)
{
	uint32_t need = workload_need(occupancy->workload, job);
	int64_t limit_s = occupancy->workload->jobs[job].limit_s;
	struct nodes *nodes = nodes_for(occupancy, need);
	int64_t start = earliest_start(&occupancy->draws[need], occupancy->now, limit_s);

	if (nodes && start == occupancy->now)
		start = earliest_start(&occupancy->draws[need], nodes_set_aside(nodes, need),
				       limit_s);
	VEC_EACH (draw, occupancy->draws[need])
		plan_reserve(draw->plan, draw->amount, start, limit_s);
}
