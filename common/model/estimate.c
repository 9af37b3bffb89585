#include "common/model/estimate.h"

static int64_t times(int64_t a, int64_t b)
{
	return LESSER(money_scale(a, b, 1), COUNT_MAX);
}

static int64_t divide_up(int64_t amount, int64_t each)
{
	return each > 0 ? (amount + each - 1) / each : 0;
}

static int64_t estimate_memory(const struct pricing *pricing, const struct demand *demand,
			       const struct resources *held, struct shape node)
{
	const struct partition *partition = pricing->partition;

	if (demand->mib_per_node)
		return times(demand->mib_per_node, held->nodes);
	if (demand->mib_per_gpu && held->gpus)
		return times(demand->mib_per_gpu, held->gpus);
	if (demand->all_memory)
		return times(node.memory_mib, held->nodes);
	int64_t per_cpu = demand->mib_per_cpu;

	if (!per_cpu && partition)
		per_cpu = partition->default_mib_per_cpu;
	if (!per_cpu)
		return partition ? times(partition->default_mib_per_node, held->nodes) : 0;
	/* Slurm gives memory only for the threads that a job may use. */
	if (demand->one_thread && node.cores)
		return times(per_cpu, money_scale(held->cpus, node.cores, node.cpus));
	return times(per_cpu, held->cpus);
}

void estimate_resources(const struct pricing *pricing, const struct demand *demand,
			struct resources *resources)
{
	const struct partition *partition = pricing->partition;
	struct shape node =
		partition && partition->node.cores ? partition->node : pricing_node(pricing);
	int64_t threads = node.cores ? GREATER(node.cpus / node.cores, 1) : 1;
	int64_t nodes = GREATER(GREATER(demand->nodes, 1),
				divide_up(demand->tasks, demand->tasks_per_node));
	int64_t tasks =
		demand->tasks ? demand->tasks : times(nodes, GREATER(demand->tasks_per_node, 1));
	int64_t cpus = GREATER(demand->cpus, times(tasks, GREATER(demand->cpus_per_task, 1)));

	if (demand->one_thread)
		cpus = times(cpus, threads);
	nodes = GREATER(nodes,
			GREATER(divide_up(cpus, node.cpus), divide_up(demand->gpus, node.gpus)));
	/* Memory by the CPU or GPU must fit as well. */
	int64_t per_cpu = demand->mib_per_node || demand->mib_per_gpu || demand->one_thread
				  ? 0
				  : demand->mib_per_cpu;

	if (per_cpu && node.memory_mib >= per_cpu)
		nodes = GREATER(nodes, divide_up(cpus, node.memory_mib / per_cpu));
	if (demand->mib_per_gpu && node.memory_mib >= demand->mib_per_gpu)
		nodes = GREATER(nodes,
				divide_up(demand->gpus, node.memory_mib / demand->mib_per_gpu));
	resources->nodes = nodes;
	resources->cpus = times(GREATER(divide_up(cpus, threads), nodes), threads);
	resources->gpus = GREATER(demand->gpus, times(demand->gpus_per_node, nodes));
	if (node.cpus && (demand->exclusive || (partition && partition->exclusive))) {
		resources->cpus = times(node.cpus, nodes);
		resources->gpus = GREATER(resources->gpus, times(node.gpus, nodes));
	}
	resources->memory_mib = estimate_memory(pricing, demand, resources, node);
}
