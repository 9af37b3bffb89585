/* What a run holds, in totals over its nodes: all that sacct keeps. */
#ifndef SLEDGER_PRICING_RESOURCES_H
#define SLEDGER_PRICING_RESOURCES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { OTHER_TRES_MAX = 24, TRES_NAME_MAX = 64 };

#define TRES_GPU "gres/gpu"
#define TRES_SHARD "gres/shard"
#define TRES_MPS "gres/mps"

/* One trackable resource, by Slurm's name for it, such as "gres/gpu:a100". */
struct tres {
	char name[TRES_NAME_MAX];
	int64_t count;
};

struct resources {
	int64_t nodes, cpus, memory_mib;
	int64_t gpus;	       /* of every model, with a slice counted as one */
	int64_t billing;       /* Slurm's own figure for a run, or 0 if it has given none */
	const char *node_list; /* may be NULL; read only in a partition of unlike nodes */

	/* GPUs by model, shards, licences and the like. Only the first `others` mean anything. */
	size_t others;
	struct tres other[OTHER_TRES_MAX];
};

/* Takes one TRES. One that is listed again, or with and without its type, counts once. */
void resources_add(struct resources *resources, const char *tres, int64_t count);

/* Takes all that `more` has of a family such as "gres/gpu", with its types. */
void resources_add_family(struct resources *resources, const struct resources *more,
			  const char *family);

/* Takes a list such as "cpu=4,mem=8G,node=1". */
bool resources_parse(const char *text, struct resources *resources);

/* Lists in Slurm's form, which resources_parse() reads back. */
struct tres_text {
	char text[(OTHER_TRES_MAX + 4) * (TRES_NAME_MAX + 22)];
};

void resources_write(const struct resources *resources, struct tres_text *list);

/* Leaves out the nodes, the CPUs, the memory and the count of all GPUs. */
void resources_write_others(const struct resources *resources, struct tres_text *list);

/* How many of a family such as "gres/gpu" have no type. */
int64_t resources_untyped(const struct resources *resources, const char *family);

/* For a name without a type, that of all types. */
int64_t resources_count(const struct resources *resources, const char *tres);

/* "a100" if the TRES is `family` with that type, and otherwise NULL. */
const char *tres_type(const char *tres, const char *family);

#endif
