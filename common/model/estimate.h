/* What a job that has not started will hold, from what it asks for. */
#ifndef SLEDGER_MODEL_ESTIMATE_H
#define SLEDGER_MODEL_ESTIMATE_H

#include "common/model/tariff.h"

/* Zero means "not given". */
struct demand {
	int64_t nodes, tasks, tasks_per_node, cpus_per_task, cpus;
	int64_t mib_per_node, mib_per_cpu, mib_per_gpu;
	int64_t gpus, gpus_per_node;
	bool exclusive;
	bool all_memory; /* --mem=0 */
	bool one_thread; /* --threads-per-core=1: each CPU asked for takes a whole core */
};

/* Sets nodes, CPUs, memory and GPUs, and leaves the other TRES in `resources` alone. */
void estimate_resources(const struct pricing *pricing, const struct demand *demand,
			struct resources *resources);

#endif
