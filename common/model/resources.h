/* What a run holds, in totals over its nodes: all that sacct keeps. */
#ifndef SLEDGER_MODEL_RESOURCES_H
#define SLEDGER_MODEL_RESOURCES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { OTHER_TRES_MAX = 16, TRES_NAME_MAX = 64 };

struct resources {
	int64_t nodes, cpus, memory_mib, gpus;
	const char *node_list; /* may be NULL; read only in a partition of unlike nodes */

	/* Licences, typed GPUs and the like, which only TRESBillingWeights can price. */
	size_t others;
	struct {
		char name[TRES_NAME_MAX];
		int64_t count;
	} other[OTHER_TRES_MAX];
	int64_t typed_gpus;
};

/* Takes one TRES by Slurm's name for it. A GPU listed with and without its type counts once. */
void resources_add(struct resources *resources, const char *tres, int64_t count);

/* Takes a list such as "cpu=4,mem=8G,node=1". */
bool resources_parse(const char *text, struct resources *resources);

int64_t resources_count(const struct resources *resources, const char *tres);

#endif
