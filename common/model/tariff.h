/* Tariffs: from resources to SU per hour. doc/tariffs.md gives the rules. */
#ifndef SLEDGER_MODEL_TARIFF_H
#define SLEDGER_MODEL_TARIFF_H

#include "common/model/hardware.h"
#include "common/model/money.h"
#include "common/model/resources.h"

#define UNSET INT64_C(-1)

enum { RULE_FRACTION, RULE_MAX, RULE_SUM, RULE_NODES, RULE_WEIGHTS };

/* One [partition] section. Any value may be UNSET; factors are in millionths. */
struct tariff {
	int64_t rule;
	micro_su node_rate, core_rate, memory_rate, gpu_rate;
	int64_t cores, threads, memory_mib, gpus;
	int64_t core_slice, memory_slice_mib;
	int64_t minimum_time_s;
	int64_t factor, large_job_nodes, large_job_factor;
};

struct tariffs {
	struct names partition_names, qos_names;
	VEC(struct tariff) partitions;
	VEC(int64_t) qos_factors;
	struct tariff others; /* [partition DEFAULT] */
};

/* What sets a price. */
enum basis { BY_CORES, BY_MEMORY, BY_GPUS, BY_NODES, BY_SUM, BY_WEIGHTS, BY_CPUS_ALONE };

struct price {
	micro_su rate; /* per hour */
	int64_t minimum_s;
	enum basis basis;
};

/* Everything but the resources that a price depends on. */
struct pricing {
	const struct hardware *hardware;
	const struct partition *partition; /* NULL where Slurm's record is unknown */
	const struct tariff *tariff;
	int64_t qos_factor;
};

/* `usage_factor` is Slurm's for the QOS, in millionths; the settings may overrule it. */
struct pricing pricing_for(const struct tariffs *tariffs, const struct hardware *hardware,
			   const char *partition, const char *qos, int64_t usage_factor);

/* A node of the partition as its tariff sees it; no cores if unknown. */
struct shape pricing_node(const struct pricing *pricing);

struct price tariff_price(const struct pricing *pricing, const struct resources *resources);

/* What `seconds` at this price come to. Nothing for no time, whatever the minimum. */
micro_su price_over(struct price price, int64_t seconds);

/* The rule in force, given the keys that are set. */
int64_t tariff_rule(const struct tariff *tariff, bool has_weights);

/* SU per hour with every node busy, each in the default partition or else its dearest. */
micro_su tariff_cluster_rate(const struct tariffs *tariffs, const struct hardware *hardware);

const char *basis_name(enum basis basis);

#endif
