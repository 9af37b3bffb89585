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
		.tariff = &tariffs->others,
		.qos_factor = billing_usage_factor(book.billing, qos),
	};

	if (section != NOWHERE)
		pricing.tariff = &tariffs->partitions.items[section];
	if (qos_section != NOWHERE)
		pricing.qos_factor = tariffs->qos_factors.items[qos_section];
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
	if (!pricing->partition)
		return NULL;
	return hardware_usual_kind(pricing->book.hardware, pricing->partition);
}

struct capacity pricing_node(const struct pricing *pricing)
{
	return as_tariff_sees(pricing->tariff, capacity_of(usual_kind(pricing), 1), 1);
}

/* A run, and the nodes that it is on. */
struct tariff_run {
	const struct pricing *pricing;
	const struct resources *resources;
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
	struct tariff_run *run = context;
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

static micro_su part_of(const struct tariff_run *run, micro_su whole, int64_t taken,
			int64_t available)
{
	if (available <= 0)
		return 0;
	if (!run->may_exceed)
		taken = LESSER(taken, available);
	return money_scale(whole, taken, available);
}

static struct price by_fraction(const struct tariff_run *run)
{
	const struct resources *resources = run->resources;
	struct capacity all = run->all;
	micro_su node_rate = run->pricing->tariff->node_rate;
	micro_su whole = times(MICRO, all.cores);
	struct price price = { .rate = times(MICRO, resources->cpus), .basis = BY_CPUS_ALONE };

	if (!all.cores) {
		take_larger(&price, run->model_rates, BY_GPUS);
		return price;
	}
	if (node_rate != UNSET)
		whole = times(node_rate, run->nodes);
	price = (struct price){ .rate = part_of(run, whole, run->nodes, all.cores),
				.basis = BY_CORES };
	take_larger(&price,
		    money_add(run->model_rates, part_of(run, whole, run->other_cards, all.cards)),
		    BY_GPUS);
	take_larger(&price, part_of(run, whole, resources->cpus, all.cpus), BY_CORES);
	take_larger(&price, part_of(run, whole, resources->memory_mib, all.memory_mib), BY_MEMORY);
	return price;
}

/* Without a slice, pro rata by `unit`; with one, each slice begun is paid whole. */
static micro_su in_slices(micro_su rate, int64_t amount, int64_t unit, int64_t slice)
{
	if (slice == UNSET)
		return money_scale(or_else(rate, 0), amount, unit);
	return times(or_else(rate, 0), (amount + slice - 1) / slice);
}

/* Rounded up; among unlike nodes, by their mean of threads on a core. */
static int64_t cores_taken(const struct tariff_run *run)
{
	int64_t cpus = run->resources->cpus;
	int64_t threads = or_else(run->pricing->tariff->threads, 1);

	if (!run->all.cores)
		return (cpus + threads - 1) / threads;
	return (int64_t)(((__int128)cpus * run->all.cores + run->all.cpus - 1) / run->all.cpus);
}

static struct price by_rates(const struct tariff_run *run, bool sum)
{
	const struct tariff *tariff = run->pricing->tariff;
	const struct resources *resources = run->resources;
	int64_t nodes = run->nodes;
	int64_t cores = cores_taken(run);
	const micro_su terms[] = {
		[BY_CORES] = in_slices(tariff->core_rate, cores, 1, tariff->core_slice),
		[BY_MEMORY] = in_slices(tariff->memory_rate, resources->memory_mib, 1024,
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
static double weighed_count(const struct tariff_run *run, const char *tres)
{
	static const char *const families[] = { TRES_GPU, TRES_SHARD, TRES_MPS };
	double count = (double)resources_count(run->resources, tres);

	for (size_t i = 0; run->rated_cards && i < COUNT_OF(families); i++) {
		const char *type = tres_type(tres, families[i]);

		if (type && card_rate(run->pricing->book.tariffs, type, run->all.model) != UNSET)
			return 0;
		if (!strcmp(tres, families[i]))
			return count * (double)run->other_cards /
			       (double)(run->other_cards + run->rated_cards);
	}
	return count;
}

/* A term that belongs to a node is one of those that MAX_TRES takes the largest of. */
static bool belongs_to_node(const char *tres, enum weighing weighing)
{
	if (text_starts(tres, "gres/"))
		return weighing == WEIGH_MAX;
	return weighing != WEIGH_SUM && !strchr(tres, '/');
}

/* As Slurm bills, before it rounds down. */
static double weighed(const struct tariff_run *run)
{
	enum weighing weighing = run->pricing->book.billing->weighing;
	double largest = 0;
	double sum = 0;

	if (!run->pricing->weights)
		return (double)run->resources->cpus + money_in_su(run->model_rates);
	if (weighing == WEIGH_MAX)
		largest = money_in_su(run->model_rates);
	else
		sum = money_in_su(run->model_rates);
	VEC_EACH (weight, run->pricing->weights->terms) {
		double term = weight->su_per_hour * weighed_count(run, weight->tres);

		if (belongs_to_node(weight->tres, weighing))
			largest = fmax(largest, term);
		else
			sum += term;
	}
	return fmax(largest + sum, 0);
}

static struct price by_weights(const struct tariff_run *run)
{
	return (struct price){ .rate = money_round(weighed(run) * (double)MICRO),
			       .basis = run->pricing->weights ? BY_WEIGHTS : BY_CPUS_ALONE };
}

/* Slurm knows nothing of [gpu] sections. */
static struct price by_billing(struct tariff_run run)
{
	double billing = (double)run.resources->billing;

	run.model_rates = run.rated_cards = 0;
	if (!run.resources->billing)
		billing = floor(weighed(&run));
	return (struct price){ .rate = money_round(billing * (double)MICRO), .basis = BY_WEIGHTS };
}

static struct price by_rule(const struct tariff_run *run)
{
	const struct tariff *tariff = run->pricing->tariff;
	int64_t rule = tariff_rule(tariff, run->pricing->weights);

	switch (rule) {
	case RULE_WEIGHTS:
		return by_weights(run);
	case RULE_BILLING:
		return by_billing(*run);
	case RULE_NODES:
		return (struct price){ .rate = times(or_else(tariff->node_rate, MICRO), run->nodes),
				       .basis = BY_NODES };
	case RULE_FRACTION:
		return by_fraction(run);
	default:
		return by_rates(run, rule == RULE_SUM);
	}
}

static micro_su with_factor(micro_su rate, int64_t factor)
{
	if (!money_valid(rate))
		return rate;
	return money_scale(rate, or_else(factor, MICRO), MICRO);
}

static struct price price_of(struct tariff_run run)
{
	const struct pricing *pricing = run.pricing;
	const struct tariff *tariff = pricing->tariff;

	run.all = as_tariff_sees(tariff, run.all, run.nodes);
	if (run.resources->gpus || run.resources->others)
		gpus_each(run.resources, &run.all, add_gpus, &run);
	struct price price = by_rule(&run);

	price.rate = with_factor(with_factor(price.rate, tariff->factor), pricing->qos_factor);
	if (tariff->large_job_nodes != UNSET && run.nodes >= tariff->large_job_nodes)
		price.rate = with_factor(price.rate, tariff->large_job_factor);
	price.minimum_s = or_else(tariff->minimum_time_s, 0);
	return price;
}

int64_t pricing_nodes(const struct pricing *pricing, const struct resources *resources)
{
	if (resources->nodes)
		return resources->nodes;
	int64_t node_cpus = pricing_node(pricing).cpus;

	if (!node_cpus)
		return 1;
	return GREATER((resources->cpus + node_cpus - 1) / node_cpus, 1);
}

struct price tariff_price_in(const struct pricing *pricing, const struct resources *resources,
			     struct capacity nodes)
{
	return price_of((struct tariff_run){ .pricing = pricing,
					     .resources = resources,
					     .nodes = pricing_nodes(pricing, resources),
					     .all = nodes });
}

struct price tariff_price(const struct pricing *pricing, const struct resources *resources)
{
	bool nodes_are_alike = pricing->partition && pricing->partition->groups.count == 1;
	struct capacity nodes = { .model = "" };

	if (resources->node_list && !nodes_are_alike)
		nodes = hardware_sum(pricing->book.hardware, resources->node_list);
	if (!nodes.cores)
		nodes = capacity_of(usual_kind(pricing), pricing_nodes(pricing, resources));
	return tariff_price_in(pricing, resources, nodes);
}

struct price tariff_price_on(const struct pricing *pricing, const struct resources *resources,
			     const struct node_kind *kind, bool may_exceed)
{
	return price_of((struct tariff_run){ .pricing = pricing,
					     .resources = resources,
					     .nodes = resources->nodes,
					     .all = capacity_of(kind, resources->nodes),
					     .may_exceed = may_exceed });
}

micro_su price_over(struct price price, int64_t seconds)
{
	if (seconds <= 0)
		return 0;
	if (!money_valid(price.rate))
		return price.rate;
	if (!price.ran_before_s)
		return money_over(price.rate, GREATER(seconds, price.minimum_s));
	int64_t paid_ahead_s = GREATER(price.minimum_s - price.ran_before_s, 0);

	return money_over(price.rate, GREATER(seconds - paid_ahead_s, 0));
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

			if (!partition->counts_memory)
				whole.memory_mib = 0;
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
