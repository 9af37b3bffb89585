#include "common/pricing/run_price.h"

#include <string.h>

static time_t job_started(const struct run *run)
{
	return run->earlier.job_started ? run->earlier.job_started : run->started;
}

const struct price_list *run_price_list(const struct prices *prices, const struct run *run)
{
	if (prices->before_records.settings && run->ended &&
	    run->ended < prices->lists.items[0].since)
		return &prices->before_records;
	return prices_list_of_run(prices, job_started(run), run->job_id);
}

struct pricing run_pricing(const struct prices *prices, const struct run *run)
{
	return pricing_for(prices_book(prices, run_price_list(prices, run), job_started(run)),
			   run->partition, run->qos);
}

static struct price price_in(const struct prices *prices, const struct run *run,
			     const struct pricing *pricing)
{
	struct price price;

	if (run->nodes)
		price = tariff_price_in(pricing, run->resources, *run->nodes);
	else
		price = tariff_price(pricing, run->resources);
	if (run->earlier.nodes && run->resources->nodes <= run->earlier.nodes)
		price.rate = LESSER(price.rate, run->earlier.rate);
	if (reservation_is_prepaid(run_price_list(prices, run)->settings, run->reservation))
		price.rate = 0;
	price.ran_before_s = run->earlier.seconds;
	return price;
}

struct price run_price(const struct prices *prices, const struct run *run)
{
	struct pricing pricing = run_pricing(prices, run);

	return price_in(prices, run, &pricing);
}

struct price run_charge(const struct prices *prices, const struct run *run, struct entry *charge,
			struct tres_text *others)
{
	const struct resources *resources = run->resources;
	struct pricing pricing = run_pricing(prices, run);
	struct price price = price_in(prices, run, &pricing);
	const struct unit *unit = &pricing.book.units->at[pricing.unit];

	charge->nodes = resources->nodes;
	charge->cpus = resources->cpus;
	charge->memory_mib = resources->memory_mib;
	charge->gpus = resources->gpus;
	resources_write_others(resources, others);
	charge->names[OTHER_TRES] = others->text;
	if (resources->node_list && strlen(resources->node_list) <= NODE_LIST_MAX)
		charge->names[NODE_LIST] = resources->node_list;

	charge->rate = price.rate;
	charge->su = price_over(price, charge->charged_s);
	charge->paid = charge->limit_s ? price_over(price, charge->limit_s) : UNSET;
	charge->worth = pricing.unit ? unit->worth : 0;
	charge->names[UNIT] = unit->name;
	return price;
}

struct run run_of_entry(const struct entry *entry, const struct resources *resources)
{
	return (struct run){ .job_id = entry->job_id,
			     .started = entry->started,
			     .ended = entry->ended,
			     .partition = entry->names[PARTITION],
			     .qos = entry->names[QOS],
			     .reservation = entry->names[RESERVATION_NAME],
			     .resources = resources };
}

void run_resources(const struct entry *charge, struct resources *resources)
{
	*resources = (struct resources){ .nodes = charge->nodes,
					 .cpus = charge->cpus,
					 .memory_mib = charge->memory_mib,
					 .gpus = charge->gpus };
	if (*charge->names[NODE_LIST])
		resources->node_list = charge->names[NODE_LIST];
	resources_parse(charge->names[OTHER_TRES], resources);
}

int64_t run_longest_s(int64_t limit_s, int64_t grace_s, int64_t ran_before_s)
{
	if (limit_s == NO_TIME_LIMIT || grace_s < 0)
		return INT64_MAX;
	return GREATER(limit_s + grace_s - ran_before_s, 0);
}
