/* Tariffs: from resources to SU per hour. doc/tariffs.md gives the rules. */
#ifndef SLEDGER_PRICING_TARIFF_H
#define SLEDGER_PRICING_TARIFF_H

#include <time.h>

#include "common/base/zone.h"
#include "common/pricing/billing.h"
#include "common/pricing/hardware.h"
#include "common/settings/unit_list.h"

#define UNSET INT64_C(-1)

enum { RULE_FRACTION, RULE_MAX, RULE_SUM, RULE_NODES, RULE_WEIGHTS, RULE_BILLING };

/* One [partition] section. Any value may be UNSET; factors are in millionths. */
struct tariff {
	int64_t rule;
	micro_su node_rate, core_rate, memory_rate, gpu_rate;
	int64_t cores, threads, memory_mib, gpus;
	int64_t core_slice, memory_slice_mib;
	int64_t minimum_time_s;
	int64_t factor, large_job_nodes, large_job_factor;
	int64_t unit; /* its key */
};

/* All of sledger.conf's prices from one date until the next. */
struct tariffs {
	wall_time from; /* 0 for those with no date; zone_moment() says when that is */
	struct names partition_names, qos_names, gpu_names;
	VEC(struct tariff) partitions;
	VEC(int64_t) qos_factors;
	VEC(micro_su) gpu_rates;
	struct tariff others; /* [partition DEFAULT] */
};

/* All that prices a run at one moment. */
struct price_book {
	const struct tariffs *tariffs;
	const struct billing *billing;
	const struct hardware *hardware;
	const struct unit_list *units;
};

/* What sets a price. */
enum basis { BY_CORES, BY_MEMORY, BY_GPUS, BY_NODES, BY_SUM, BY_WEIGHTS, BY_CPUS_ALONE };

struct price {
	micro_su rate; /* per hour, in the partition's unit */
	int64_t minimum_s;
	enum basis basis;
	int64_t ran_before_s; /* in the job's earlier sizes, the first of which paid the minimum */
};

/* The book, opened at a partition and a QOS. */
struct pricing {
	struct price_book book;
	const struct partition *partition; /* NULL where Slurm's record is unknown */
	const struct weights *weights;	   /* may be NULL */
	const struct tariff *tariff;
	int64_t qos_factor;
	uint8_t unit; /* its position in the book's list */
};

struct pricing pricing_for(struct price_book book, const char *partition, const char *qos);

/* The rule in force, given the keys that are set. */
int64_t tariff_rule(const struct tariff *tariff, bool has_weights);

/* Does the rule go by Slurm's TRESBillingWeights? */
static inline bool rule_uses_weights(int64_t rule)
{
	return rule == RULE_WEIGHTS || rule == RULE_BILLING;
}

/* The partition's usual node as its tariff sees it; no cores if unknown. */
struct capacity pricing_node(const struct pricing *pricing);

/* The run's count of nodes; where that is unknown, the fewest usual ones that have its CPUs. */
int64_t pricing_nodes(const struct pricing *pricing, const struct resources *resources);

/* The price of a run, on the nodes that it lists or else on the partition's usual ones. */
struct price tariff_price(const struct pricing *pricing, const struct resources *resources);

/* The same on nodes that come to `nodes` together. */
struct price tariff_price_in(const struct pricing *pricing, const struct resources *resources,
			     struct capacity nodes);

/*
 * The same if all its nodes are of this kind. With `may_exceed`, a fraction of them can be over 1:
 * that bounds the price on a mixture of these nodes and larger ones.
 */
struct price tariff_price_on(const struct pricing *pricing, const struct resources *resources,
			     const struct node_kind *kind, bool may_exceed);

/* What `seconds` at this price come to. Nothing for no time, whatever the minimum. */
micro_su price_over(struct price price, int64_t seconds);

/* SU per hour with every node busy, each in the default partition or else its dearest. */
micro_su tariff_cluster_rate(struct price_book book);

const char *basis_name(enum basis basis);

#endif
