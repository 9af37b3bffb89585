/*
 * The machine that a trace is replayed on, and what each job needs of it.
 *
 * Backfill plans by pools. A pool is the nodes of a partition, or of several that overlap, with
 * their CPUs, memory and GPUs added up. A job draws on every pool that holds all of its partition.
 * Partitions that share no node with the others are an island, which is scheduled by itself.
 *
 * For example, "debug" has two of the eight nodes of "work", and "gpu" has its own. There are three
 * pools and two islands, and a job in "debug" draws on the pools of "debug" and "work".
 *
 * A partition that Slurm's configuration lacks has no nodes, only a pool of the most CPUs and GPUs
 * that the trace shows in use there.
 */
#ifndef SLEDGER_SIMULATE_MACHINE_H
#define SLEDGER_SIMULATE_MACHINE_H

#include "common/pricing/hardware.h"
#include "tools/simulate/trace.h"

struct machine_partition {
	const char *name;
	struct amounts size; /* 0 for what it does not hand out */
	id_vec pools;
	uint32_t island;
	uint64_t *nodes;   /* a bit for each of the machine's; NULL if they are unknown */
	int64_t peak_cpus; /* the most that the trace shows in use at once */
};

/* What a job takes. Jobs that are alike share one. */
struct need {
	uint32_t partition;
	uint32_t nodes; /* 0 where the partition's are unknown */
	struct amounts whole, on_each_node;
};

struct machine {
	VEC(struct amounts) nodes; /* the plainest first, as jobs should take them */
	size_t node_words;	   /* in a set of them */
	VEC(struct amounts) pools;
	VEC(struct machine_partition) partitions;
	uint32_t islands;
	int64_t cpus;

	VEC(struct need) needs;
	uint32_t *need_of_shape; /* NOWHERE for one that is larger than its partition */
};

/* One pool of so many CPUs, in which nothing else runs short. */
struct machine *machine_of_cores(const struct trace *trace, int64_t cores);

/* The partitions that the trace uses, as far as `hardware` knows them. */
struct machine *machine_of_site(const struct trace *trace, const struct hardware *hardware);

void machine_destroy(struct machine *machine);

static inline bool node_set_has(const uint64_t *set, uint32_t node)
{
	return set[node / 64] >> node % 64 & 1;
}

static inline void node_set_put(uint64_t *set, uint32_t node, bool is_in)
{
	uint64_t bit = UINT64_C(1) << node % 64;

	if (is_in)
		set[node / 64] |= bit;
	else
		set[node / 64] &= ~bit;
}

#endif
