#include "tools/finance/reserved_nodes.h"

#include <string.h>

#include "common/base/hostlist.h"
#include "common/pricing/run_price.h"

struct grouping {
	struct price_book book;
	reserved_vec groups;
	int64_t cpus;
};

static micro_su node_rate(const struct pricing *pricing, const struct node_kind *kind)
{
	struct resources whole = kind->whole;

	if (!pricing->partition->counts_memory)
		whole.memory_mib = 0;
	return tariff_price_on(pricing, &whole, kind, false).rate;
}

/* It has no nodes if the node is in no partition. */
static struct reserved_nodes price_node(struct price_book book, uint32_t node,
					const struct node_kind *kind)
{
	struct reserved_nodes dearest = { 0 };

	VEC_EACH (partition, book.hardware->partitions) {
		if (!partition_has_node(partition, node))
			continue;
		struct reserved_nodes one = { .pricing = pricing_for(book, partition->name, ""),
					      .nodes = 1 };

		one.rate = node_rate(&one.pricing, kind);
		if (partition->is_default && one.rate)
			return one;
		if (!dearest.nodes ||
		    unit_in_su(book.units, one.pricing.unit, one.rate) >
			    unit_in_su(book.units, dearest.pricing.unit, dearest.rate))
			dearest = one;
	}
	return dearest;
}

static void add_node(const char *name, void *context)
{
	struct grouping *grouping = context;
	const struct hardware *hardware = grouping->book.hardware;
	uint32_t node = names_find(&hardware->node_names, name);

	if (node == NOWHERE)
		return;
	const struct node_kind *kind = hardware->kinds.items[hardware->kind_of_node.items[node]];
	struct reserved_nodes one = price_node(grouping->book, node, kind);

	grouping->cpus += kind->whole.cpus;
	VEC_EACH (group, grouping->groups) {
		if (group->pricing.partition == one.pricing.partition) {
			group->nodes++;
			group->rate = money_add(group->rate, one.rate);
			return;
		}
	}
	if (one.nodes)
		VEC_PUSH(grouping->groups, one);
}

reserved_vec reserved_nodes_price(const struct reservation *reservation, struct price_book book)
{
	struct grouping grouping = { .book = book };

	hostlist_each(reservation->node_list, add_node, &grouping);
	if (reservation->cpus > 0 && reservation->cpus < grouping.cpus)
		VEC_EACH (group, grouping.groups)
			group->rate = money_scale(group->rate, reservation->cpus, grouping.cpus);
	return grouping.groups;
}

struct node_search {
	const struct hardware *hardware;
	uint32_t node;
};

static void note_first_node(const char *name, void *context)
{
	struct node_search *search = context;

	if (search->node == NOWHERE)
		search->node = names_find(&search->hardware->node_names, name);
}

size_t reserved_nodes_of_run(const reserved_vec *groups, const struct entry *run)
{
	struct node_search first = { .hardware = groups->items[0].pricing.book.hardware,
				     .node = NOWHERE };

	for (size_t i = 0; i < groups->count; i++)
		if (!strcmp(groups->items[i].pricing.partition->name, run->names[PARTITION]))
			return i;
	hostlist_each(run->names[NODE_LIST], note_first_node, &first);
	for (size_t i = 0; i < groups->count && first.node != NOWHERE; i++)
		if (partition_has_node(groups->items[i].pricing.partition, first.node))
			return i;
	return 0;
}

micro_su reserved_nodes_taken(const struct reserved_nodes *group, const struct entry *run)
{
	struct pricing pricing = group->pricing;
	struct tariff undiscounted = *pricing.tariff;
	struct resources resources;

	undiscounted.large_job_nodes = UNSET;
	undiscounted.large_job_factor = UNSET;
	pricing.tariff = &undiscounted;
	run_resources(run, &resources);
	return tariff_price(&pricing, &resources).rate;
}
