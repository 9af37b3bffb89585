/* CPUs, memory and GPUs: what a job can wait for. */
#ifndef SLEDGER_SIMULATE_AMOUNTS_H
#define SLEDGER_SIMULATE_AMOUNTS_H

#include "common/pricing/resources.h"

enum resource { CPUS, MEMORY_MIB, GPUS, RESOURCES };

struct amounts {
	int64_t of[RESOURCES];
};

static inline struct amounts amounts_of(const struct resources *resources)
{
	return (struct amounts){ .of = { [CPUS] = resources->cpus,
					 [MEMORY_MIB] = resources->memory_mib,
					 [GPUS] = resources->gpus } };
}

static inline bool amounts_fit(const struct amounts *wanted, const struct amounts *there)
{
	return wanted->of[CPUS] <= there->of[CPUS] &&
	       wanted->of[MEMORY_MIB] <= there->of[MEMORY_MIB] &&
	       wanted->of[GPUS] <= there->of[GPUS];
}

/* `times` is negative to take them away. */
static inline void amounts_add(struct amounts *sum, const struct amounts *more, int64_t times)
{
	for (int resource = 0; resource < RESOURCES; resource++)
		sum->of[resource] += times * more->of[resource];
}

#endif
