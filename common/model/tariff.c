#include "common/model/tariff.h"

#include <math.h>
#include <string.h>

#include "common/base/text.h"

static int64_t or_else(int64_t setting, int64_t otherwise)
{
	return setting == UNSET ? otherwise : setting;
}

struct pricing pricing_for(const struct tariffs *tariffs, const struct hardware *hardware,
			   const char *partition, const char *qos, int64_t usage_factor)
{
	uint32_t section = names_find(&tariffs->partition_names, partition);
	uint32_t qos_section = names_find(&tariffs->qos_names, qos);

	if (qos_section != NOWHERE)
		usage_factor = or_else(tariffs->qos_factors.items[qos_section], usage_factor);
	return (struct pricing){
		.hardware = hardware,
		.partition = hardware_partition(hardware, partition),
		.tariff =
			section == NOWHERE ? &tariffs->others : &tariffs->partitions.items[section],
		.qos_factor = usage_factor,
	};
}

int64_t tariff_rule(const struct tariff *tariff, bool has_weights)
{
	if (tariff->rule != UNSET)
		return tariff->rule;
	if (tariff->core_rate != UNSET || tariff->memory_rate != UNSET || tariff->gpu_rate != UNSET)
		return RULE_MAX;
	bool describes_node = tariff->node_rate != UNSET || tariff->cores != UNSET ||
			      tariff->memory_mib != UNSET || tariff->gpus != UNSET;

	return has_weights && !describes_node ? RULE_WEIGHTS : RULE_FRACTION;
}

static int64_t times(int64_t a, int64_t b)
{
	return money_scale(a, b, 1);
}

/* All that `nodes` nodes have: the settings' figures, else those of the nodes themselves. */
static struct shape capacity(const struct pricing *pricing, int64_t nodes, const char *node_list)
{
	const struct partition *partition = pricing->partition;
	const struct tariff *tariff = pricing->tariff;
	struct shape all = { 0 };

	if (partition && partition->mixed && node_list)
		all = hardware_sum(pricing->hardware, node_list);
	if (partition && !all.cores)
		all = (struct shape){ times(partition->node.cores, nodes),
				      times(partition->node.cpus, nodes),
				      times(partition->node.memory_mib, nodes),
				      times(partition->node.gpus, nodes) };
	if (tariff->cores != UNSET) {
		int64_t cores = times(tariff->cores, nodes);

		all.cpus = all.cores ? money_scale(cores, all.cpus, all.cores) : cores;
		all.cores = cores;
	}
	if (tariff->threads != UNSET)
		all.cpus = times(all.cores, tariff->threads);
	if (tariff->memory_mib != UNSET)
		all.memory_mib = times(tariff->memory_mib, nodes);
	if (tariff->gpus != UNSET)
		all.gpus = times(tariff->gpus, nodes);
	return all;
}

struct shape pricing_node(const struct pricing *pricing)
{
	return capacity(pricing, 1, NULL);
}

static void take_larger(struct price *price, micro_su rate, enum basis basis)
{
	if (rate > price->rate) {
		price->rate = rate;
		price->basis = basis;
	}
}

static micro_su part_of(micro_su whole, int64_t taken, int64_t available)
{
	return available > 0 ? money_scale(whole, LESSER(taken, available), available) : 0;
}

static struct price by_fraction(const struct tariff *tariff, const struct resources *held,
				int64_t nodes, struct shape all)
{
	if (!all.cores)
		return (struct price){ .rate = times(MICRO, held->cpus), .basis = BY_CPUS_ALONE };
	micro_su whole = tariff->node_rate == UNSET ? times(MICRO, all.cores)
						    : times(tariff->node_rate, nodes);
	struct price price = { .rate = part_of(whole, nodes, all.cores), .basis = BY_CORES };

	take_larger(&price, part_of(whole, held->gpus, all.gpus), BY_GPUS);
	take_larger(&price, part_of(whole, held->cpus, all.cpus), BY_CORES);
	take_larger(&price, part_of(whole, held->memory_mib, all.memory_mib), BY_MEMORY);
	return price;
}

/* Without a slice, pro rata by `unit`; with one, each slice begun is paid whole. */
static micro_su in_slices(micro_su rate, int64_t amount, int64_t unit, int64_t slice)
{
	if (slice == UNSET)
		return money_scale(or_else(rate, 0), amount, unit);
	return times(or_else(rate, 0), (amount + slice - 1) / slice);
}

static struct price by_rates(const struct tariff *tariff, const struct resources *held,
			     int64_t nodes, struct shape all, bool sum)
{
	int64_t threads =
		or_else(tariff->threads, all.cores ? GREATER(all.cpus / all.cores, 1) : 1);
	int64_t cores = (held->cpus + threads - 1) / threads;
	const micro_su terms[] = {
		[BY_CORES] = in_slices(tariff->core_rate, cores, 1, tariff->core_slice),
		[BY_MEMORY] = in_slices(tariff->memory_rate, held->memory_mib, 1024,
					tariff->memory_slice_mib),
		[BY_GPUS] = in_slices(tariff->gpu_rate, held->gpus, 1, UNSET),
		[BY_NODES] = in_slices(tariff->node_rate, nodes, 1, UNSET),
	};
	struct price price = { .basis = sum ? BY_SUM : BY_CORES };

	for (enum basis term = BY_CORES; term <= BY_NODES; term++) {
		if (sum)
			price.rate = money_add(price.rate, terms[term]);
		else
			take_larger(&price, terms[term], term);
	}
	return price;
}

/* As Slurm bills, but with no rounding down to a whole number. */
static struct price by_weights(const struct pricing *pricing, const struct resources *held)
{
	const struct hardware *hardware = pricing->hardware;
	double largest = 0;
	double sum = 0;

	if (!pricing->partition || !pricing->partition->weights.count)
		return (struct price){ .rate = times(MICRO, held->cpus), .basis = BY_CPUS_ALONE };
	VEC_EACH (weight, pricing->partition->weights) {
		double term = weight->su_per_hour * (double)resources_count(held, weight->tres);
		bool gres = text_starts(weight->tres, "gres/");
		bool on_node = gres ? !hardware->weights_sum_gres : !strchr(weight->tres, '/');

		if (on_node && (hardware->weights_take_max || hardware->weights_sum_gres))
			largest = fmax(largest, term);
		else
			sum += term;
	}
	return (struct price){ .rate = money_round(fmax(largest + sum, 0) * (double)MICRO),
			       .basis = BY_WEIGHTS };
}

static micro_su with_factor(micro_su rate, int64_t factor)
{
	return money_valid(rate) ? money_scale(rate, or_else(factor, MICRO), MICRO) : rate;
}

struct price tariff_price(const struct pricing *pricing, const struct resources *resources)
{
	const struct tariff *tariff = pricing->tariff;
	int64_t rule = tariff_rule(tariff, pricing->partition && pricing->partition->weights.count);
	int64_t nodes = resources->nodes;
	struct price price;

	if (!nodes) {
		int64_t node_cpus = pricing_node(pricing).cpus;

		nodes = node_cpus ? GREATER((resources->cpus + node_cpus - 1) / node_cpus, 1) : 1;
	}
	if (rule == RULE_WEIGHTS)
		price = by_weights(pricing, resources);
	else if (rule == RULE_NODES)
		price = (struct price){ .rate = times(or_else(tariff->node_rate, MICRO), nodes),
					.basis = BY_NODES };
	else if (rule == RULE_FRACTION)
		price = by_fraction(tariff, resources, nodes,
				    capacity(pricing, nodes, resources->node_list));
	else
		price = by_rates(tariff, resources, nodes,
				 capacity(pricing, nodes, resources->node_list), rule == RULE_SUM);

	price.rate = with_factor(with_factor(price.rate, tariff->factor), pricing->qos_factor);
	if (tariff->large_job_nodes != UNSET && nodes >= tariff->large_job_nodes)
		price.rate = with_factor(price.rate, tariff->large_job_factor);
	price.minimum_s = or_else(tariff->minimum_time_s, 0);
	return price;
}

micro_su price_over(struct price price, int64_t seconds)
{
	if (seconds <= 0)
		return 0;
	return money_valid(price.rate) ? money_over(price.rate, GREATER(seconds, price.minimum_s))
				       : price.rate;
}

micro_su tariff_cluster_rate(const struct tariffs *tariffs, const struct hardware *hardware)
{
	micro_su *rates = NEW(micro_su, hardware->nodes.count);
	bool *in_default = NEW(bool, hardware->nodes.count);
	micro_su total = 0;

	VEC_EACH (partition, hardware->partitions) {
		struct pricing pricing = pricing_for(tariffs, hardware, partition->name, "", MICRO);

		VEC_EACH (index, partition->nodes) {
			const struct shape *node = &hardware->nodes.items[*index];
			struct resources whole = {
				.nodes = 1,
				.cpus = node->cpus,
				.memory_mib = node->memory_mib,
				.gpus = node->gpus,
				.node_list = hardware->node_names.list.items[*index]
			};
			micro_su rate = tariff_price(&pricing, &whole).rate;

			if (partition->is_default && rate) {
				in_default[*index] = true;
				rates[*index] = rate;
			} else if (!in_default[*index]) {
				rates[*index] = GREATER(rates[*index], rate);
			}
		}
	}
	for (size_t i = 0; i < hardware->nodes.count; i++)
		total = money_add(total, rates[i]);
	free(in_default);
	free(rates);
	return total;
}

const char *basis_name(enum basis basis)
{
	static const char *const names[] = {
		[BY_CORES] = "cores",	  [BY_MEMORY] = "memory",
		[BY_GPUS] = "gpus",	  [BY_NODES] = "nodes",
		[BY_SUM] = "sum",	  [BY_WEIGHTS] = "TRESBillingWeights",
		[BY_CPUS_ALONE] = "cpus",
	};

	return names[basis];
}
