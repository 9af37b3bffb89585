#include "common/pricing/tariff.h"

#include <math.h>
#include <string.h>

#include "common/base/text.h"
#include "common/pricing/gpus.h"

static int64_t or_else(int64_t setting, int64_t otherwise)
{
	return setting == UNSET ? otherwise : setting;
}

struct pricing pricing_for(struct price_book book, const char *partition, const char *qos)
{
	const struct tariffs *tariffs = book.tariffs;
	uint32_t section = names_find(&tariffs->partition_names, partition);
	uint32_t qos_section = names_find(&tariffs->qos_names, qos);

	struct pricing pricing = {
		.book = book,
		.partition = hardware_partition(book.hardware, partition),
		.weights = billing_weights(book.billing, partition),
		.tariff =
			section == NOWHERE ? &tariffs->others : &tariffs->partitions.items[section],
		.qos_factor = qos_section == NOWHERE ? billing_usage_factor(book.billing, qos)
						     : tariffs->qos_factors.items[qos_section],
	};

	for (uint8_t i = 1; i < book.units->count; i++)
		if (book.units->at[i].key == pricing.tariff->unit)
			pricing.unit = i;
	return pricing;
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

static struct capacity capacity_of(const struct node_kind *kind, int64_t nodes)
{
	if (!kind)
		return (struct capacity){ .model = "" };
	const struct capacity *node = &kind->capacity;

	return (struct capacity){ times(node->cores, nodes),
				  times(node->cpus, nodes),
				  times(node->memory_mib, nodes),
				  times(node->cards, nodes),
				  times(node->shards, nodes),
				  times(node->mps, nodes),
				  node->model };
}

/* The settings' figures overrule those of the nodes themselves. */
static struct capacity as_tariff_sees(const struct tariff *tariff, struct capacity all,
				      int64_t nodes)
{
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
		all.cards = times(times(tariff->gpus, nodes), CARD);
	return all;
}

static const struct node_kind *usual_kind(const struct pricing *pricing)
{
	return pricing->partition ? hardware_usual_kind(pricing->book.hardware, pricing->partition)
				  : NULL;
}

struct capacity pricing_node(const struct pricing *pricing)
{
	return as_tariff_sees(pricing->tariff, capacity_of(usual_kind(pricing), 1), 1);
}

/* A run, and the nodes that it is on. */
struct run {
	const struct pricing *pricing;
	const struct resources *held;
	int64_t nodes;
	struct capacity all;
	bool may_exceed;

	/* Its GPUs: the price of those whose model has a rate, and the cards of the rest. */
	micro_su model_rates;
	int64_t rated_cards, other_cards;
};

/* For a whole card. A slice with no rate of its own has that of the card that its name or node
 * gives. */
static micro_su card_rate(const struct tariffs *tariffs, const char *type, const char *node_model)
{
	uint32_t section = names_find(&tariffs->gpu_names, type);
	int64_t part = gpu_part(type);

	if (section != NOWHERE)
		return money_scale(tariffs->gpu_rates.items[section], CARD, part);
	for (size_t i = 0, longest = 0; part < CARD && i < tariffs->gpu_rates.count; i++) {
		const char *model = tariffs->gpu_names.list.items[i];

		if (gpu_part(model) == CARD && strstr(type, model) && strlen(model) > longest) {
			longest = strlen(model);
			section = (uint32_t)i;
		}
	}
	if (section == NOWHERE && part < CARD && gpu_part(node_model) == CARD)
		section = names_find(&tariffs->gpu_names, node_model);
	return section == NOWHERE ? UNSET : tariffs->gpu_rates.items[section];
}

static void add_gpus(const char *type, int64_t cards, void *context)
{
	struct run *run = context;
	micro_su rate = card_rate(run->pricing->book.tariffs, type, run->all.model);
	int64_t *sum = rate == UNSET ? &run->other_cards : &run->rated_cards;

	*sum = money_add(*sum, cards);
	if (rate != UNSET)
		run->model_rates = money_add(run->model_rates, money_scale(rate, cards, CARD));
}

static void take_larger(struct price *price, micro_su rate, enum basis basis)
{
	if (rate > price->rate) {
		price->rate = rate;
		price->basis = basis;
	}
}

static micro_su part_of(const struct run *run, micro_su whole, int64_t taken, int64_t available)
{
	return available > 0
		       ? money_scale(whole, run->may_exceed ? taken : LESSER(taken, available),
				     available)
		       : 0;
}

static struct price by_fraction(const struct run *run)
{
	const struct tariff *tariff = run->pricing->tariff;
	const struct resources *held = run->held;
	struct capacity all = run->all;
	micro_su whole = tariff->node_rate == UNSET ? times(MICRO, all.cores)
						    : times(tariff->node_rate, run->nodes);
	struct price price = { .rate = part_of(run, whole, run->nodes, all.cores),
			       .basis = BY_CORES };

	if (!all.cores)
		price = (struct price){ .rate = times(MICRO, held->cpus), .basis = BY_CPUS_ALONE };
	take_larger(&price,
		    money_add(run->model_rates,
			      all.cores ? part_of(run, whole, run->other_cards, all.cards) : 0),
		    BY_GPUS);
	if (all.cores) {
		take_larger(&price, part_of(run, whole, held->cpus, all.cpus), BY_CORES);
		take_larger(&price, part_of(run, whole, held->memory_mib, all.memory_mib),
			    BY_MEMORY);
	}
	return price;
}

/* Without a slice, pro rata by `unit`; with one, each slice begun is paid whole. */
static micro_su in_slices(micro_su rate, int64_t amount, int64_t unit, int64_t slice)
{
	if (slice == UNSET)
		return money_scale(or_else(rate, 0), amount, unit);
	return times(or_else(rate, 0), (amount + slice - 1) / slice);
}

static struct price by_rates(const struct run *run, bool sum)
{
	const struct tariff *tariff = run->pricing->tariff;
	const struct resources *held = run->held;
	int64_t nodes = run->nodes;
	int64_t threads = or_else(tariff->threads, 1);
	/* Rounded up; among unlike nodes, by their mean of threads on a core. */
	int64_t cores =
		run->all.cores
			? (int64_t)(((__int128)held->cpus * run->all.cores + run->all.cpus - 1) /
				    run->all.cpus)
			: (held->cpus + threads - 1) / threads;
	const micro_su terms[] = {
		[BY_CORES] = in_slices(tariff->core_rate, cores, 1, tariff->core_slice),
		[BY_MEMORY] = in_slices(tariff->memory_rate, held->memory_mib, 1024,
					tariff->memory_slice_mib),
		[BY_GPUS] = money_add(run->model_rates,
				      in_slices(tariff->gpu_rate, run->other_cards, CARD, UNSET)),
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

/* What a weight applies to. GPUs whose model has a rate in the settings are priced by that instead.
 */
static double weighed_count(const struct run *run, const char *tres)
{
	static const char *const families[] = { TRES_GPU, TRES_SHARD, TRES_MPS };
	double count = (double)resources_count(run->held, tres);

	for (size_t i = 0; run->rated_cards && i < COUNT_OF(families); i++) {
		const char *type = tres_type(tres, families[i]);

		if (type)
			return card_rate(run->pricing->book.tariffs, type, run->all.model) == UNSET
				       ? count
				       : 0;
		if (!strcmp(tres, families[i]))
			return count * (double)run->other_cards /
			       (double)(run->other_cards + run->rated_cards);
	}
	return count;
}

/* As Slurm bills, but with no rounding down to a whole number. */
static struct price by_weights(const struct run *run)
{
	enum weighing weighing = run->pricing->book.billing->weighing;
	double largest = weighing == WEIGH_MAX ? money_in_su(run->model_rates) : 0;
	double sum = weighing == WEIGH_MAX ? 0 : money_in_su(run->model_rates);

	if (!run->pricing->weights)
		return (struct price){ .rate = money_add(times(MICRO, run->held->cpus),
							 run->model_rates),
				       .basis = BY_CPUS_ALONE };
	VEC_EACH (weight, run->pricing->weights->terms) {
		double term = weight->su_per_hour * weighed_count(run, weight->tres);
		bool on_node = text_starts(weight->tres, "gres/") ? weighing == WEIGH_MAX
								  : !strchr(weight->tres, '/');

		if (on_node && weighing != WEIGH_SUM)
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

static struct price price_of(struct run run)
{
	const struct pricing *pricing = run.pricing;
	const struct tariff *tariff = pricing->tariff;
	int64_t rule = tariff_rule(tariff, pricing->weights);
	struct price price;

	run.all = as_tariff_sees(tariff, run.all, run.nodes);
	if (run.held->gpus || run.held->others)
		gpus_each(run.held, &run.all, add_gpus, &run);
	if (rule == RULE_WEIGHTS)
		price = by_weights(&run);
	else if (rule == RULE_NODES)
		price = (struct price){ .rate = times(or_else(tariff->node_rate, MICRO), run.nodes),
					.basis = BY_NODES };
	else
		price = rule == RULE_FRACTION ? by_fraction(&run)
					      : by_rates(&run, rule == RULE_SUM);

	price.rate = with_factor(with_factor(price.rate, tariff->factor), pricing->qos_factor);
	if (tariff->large_job_nodes != UNSET && run.nodes >= tariff->large_job_nodes)
		price.rate = with_factor(price.rate, tariff->large_job_factor);
	price.minimum_s = or_else(tariff->minimum_time_s, 0);
	return price;
}

struct price tariff_price(const struct pricing *pricing, const struct resources *held)
{
	struct run run = { pricing, held, held->nodes, .all.model = "" };

	if (!run.nodes) {
		int64_t node_cpus = pricing_node(pricing).cpus;

		run.nodes = node_cpus ? GREATER((held->cpus + node_cpus - 1) / node_cpus, 1) : 1;
	}
	if (held->node_list && !(pricing->partition && pricing->partition->groups.count == 1))
		run.all = hardware_sum(pricing->book.hardware, held->node_list);
	if (!run.all.cores)
		run.all = capacity_of(usual_kind(pricing), run.nodes);
	return price_of(run);
}

struct price tariff_price_on(const struct pricing *pricing, const struct resources *held,
			     const struct node_kind *kind, bool may_exceed)
{
	return price_of((struct run){ pricing, held, held->nodes, capacity_of(kind, held->nodes),
				      .may_exceed = may_exceed });
}

micro_su price_over(struct price price, int64_t seconds)
{
	if (seconds <= 0)
		return 0;
	return money_valid(price.rate) ? money_over(price.rate, GREATER(seconds, price.minimum_s))
				       : price.rate;
}

micro_su tariff_cluster_rate(struct price_book book)
{
	const struct hardware *hardware = book.hardware;
	size_t nodes = hardware->kind_of_node.count;
	micro_su *of_kind = NEW(micro_su, hardware->kinds.count);
	micro_su *rates = NEW(micro_su, nodes);
	bool *in_default = NEW(bool, nodes);
	micro_su total = 0;

	VEC_EACH (partition, hardware->partitions) {
		struct pricing pricing = pricing_for(book, partition->name, "");

		VEC_EACH (group, partition->groups) {
			const struct node_kind *kind = hardware->kinds.items[group->kind];
			struct resources whole = kind->whole;

			whole.memory_mib = partition->counts_memory ? whole.memory_mib : 0;
			of_kind[group->kind] =
				unit_in_su(book.units, pricing.unit,
					   tariff_price_on(&pricing, &whole, kind, false).rate);
		}
		for (uint32_t node = 0; node < nodes; node++) {
			micro_su rate = of_kind[hardware->kind_of_node.items[node]];

			if (!partition_has_node(partition, node) || in_default[node])
				continue;
			in_default[node] = partition->is_default && rate;
			rates[node] = in_default[node] ? rate : GREATER(rates[node], rate);
		}
	}
	for (size_t i = 0; i < nodes; i++)
		total = money_add(total, rates[i]);
	free(in_default);
	free(rates);
	free(of_kind);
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
