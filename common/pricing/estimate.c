#include "common/pricing/estimate.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/base/hostlist.h"
#include "common/base/text.h"
#include "common/pricing/gpus.h"
#include "common/pricing/placement.h"

/* A kind of node in the partition. */
struct candidate {
	const struct node_kind *kind;
	int64_t nodes, named; /* that the job may use, and that it names */
};

/* The search of one partition, at one QOS. */
struct search {
	struct pricing pricing;
	struct partition rules; /* the partition's, or those that another may leave on the job */
	struct placement placement;
	struct candidate *candidates;
	size_t count;
	struct estimate *estimate;
};

enum obstacle { NO_SUCH_NODES, PARTITION_LIMIT };

/* The first is the one that is told. */
__attribute__((format(printf, 3, 4))) static void
obstruct(struct estimate *estimate, enum obstacle obstacle, const char *format, ...)
{
	va_list args;

	if (*estimate->obstacle)
		return;
	estimate->is_over_limits = obstacle == PARTITION_LIMIT;
	va_start(args, format);
	vsnprintf(estimate->obstacle, sizeof(estimate->obstacle), format, args);
	va_end(args);
}

static struct candidate *candidate_of(const struct search *search, const char *name)
{
	const struct hardware *hardware = search->pricing.book.hardware;
	uint32_t node = names_find(&hardware->node_names, name);

	for (size_t i = 0;
	     i < search->count && partition_has_node(search->placement.partition, node); i++)
		if (search->candidates[i].kind ==
		    hardware->kinds.items[hardware->kind_of_node.items[node]])
			return &search->candidates[i];
	return NULL;
}

struct naming {
	struct search *search;
	struct names seen;
	bool excludes;
};

static void take_named_node(const char *name, void *context)
{
	struct naming *naming = context;
	size_t before = naming->seen.list.count;

	if (names_add(&naming->seen, name) < before)
		return;
	struct candidate *candidate = candidate_of(naming->search, name);

	if (candidate && naming->excludes)
		candidate->nodes--;
	else if (candidate)
		candidate->named++;
	else if (!naming->excludes && !naming->search->estimate->has_no_nodes)
		obstruct(naming->search->estimate, NO_SUCH_NODES, "partition %s has no node %s",
			 naming->search->estimate->partition, name);
}

/* Returns how many the list names. */
static int64_t take_named_nodes(struct search *search, const char *list, bool excludes)
{
	struct naming naming = { .search = search, .excludes = excludes };

	if (list)
		hostlist_each(list, take_named_node, &naming);
	int64_t count = (int64_t)naming.seen.list.count;

	names_free(&naming.seen);
	return count;
}

/* Leaves those that can take a part of the job. If none can, all stay, to be paid for whole. */
static void drop_unfit(struct search *search, bool named_only)
{
	const char *shortage = NULL;
	size_t kept = 0;

	for (size_t i = 0; i < search->count; i++) {
		struct candidate candidate = search->candidates[i];

		if (candidate.nodes <= 0 || (named_only && !candidate.named))
			continue;
		const char *its_shortage = placement_shortage(&search->placement, candidate.kind);

		if (its_shortage)
			shortage = its_shortage;
		else
			search->candidates[kept++] = candidate;
	}
	if (kept) {
		search->count = kept;
		return;
	}
	obstruct(search->estimate, NO_SUCH_NODES, "no node of partition %s has %s that it asks for",
		 search->estimate->partition, shortage ? shortage : "the name");
	search->placement.unit = UNIT_NODE;
}

static struct node_range node_range(const struct search *search)
{
	struct node_range all = { .fewest = INT64_MAX };

	for (size_t i = 0; i < search->count; i++) {
		struct node_range range =
			placement_nodes(&search->placement, search->candidates[i].kind);

		all.fewest = LESSER(all.fewest, range.fewest);
		all.most = GREATER(all.most, range.most);
	}
	return all;
}

static struct node_range possible_range(struct search *search, const struct job_request *request)
{
	const struct partition *partition = search->placement.partition;
	int64_t asked = search->placement.demand.max_nodes;
	struct node_range range = node_range(search);
	int64_t there = 0;

	for (size_t i = 0; i < search->count; i++)
		there += search->candidates[i].nodes;
	if (asked && range.fewest > asked)
		obstruct(search->estimate, NO_SUCH_NODES, "it needs %ld nodes, not %ld",
			 (long)range.fewest, (long)asked);
	else if (range.fewest > there)
		obstruct(search->estimate, PARTITION_LIMIT,
			 "it needs %ld nodes, and partition %s has %ld that suit it",
			 (long)range.fewest, partition->name, (long)there);
	if (partition->max_nodes && !request->overrides_partition) {
		if (range.fewest > partition->max_nodes)
			obstruct(search->estimate, PARTITION_LIMIT,
				 "it needs %ld nodes, and partition %s allows %ld",
				 (long)range.fewest, partition->name, (long)partition->max_nodes);
		there = LESSER(there, partition->max_nodes);
	}
	if (asked)
		there = LESSER(there, asked);
	range.most = GREATER(LESSER(range.most, there), range.fewest);
	return range;
}

static void take_dearer(struct price *dearest, struct price price)
{
	if (price.rate > dearest->rate)
		*dearest = price;
}

/* What the job has of the TRES's family beyond the types that it asked for. */
static int64_t untyped_count(const struct resources *resources, const char *tres)
{
	char family[TRES_NAME_MAX];

	text_copy_part(family, sizeof(family), tres, strcspn(tres, ":"));
	return resources_untyped(resources, family);
}

/* Gives what was asked for with no type the dearest type that the node has, family by family. */
static struct price price_with_types(const struct search *search, struct resources *resources,
				     const struct node_kind *kind, bool may_exceed, size_t from)
{
	const struct resources *whole = &kind->whole;
	struct price dearest = { .rate = -1 };

	for (size_t i = from; i < whole->others; i++) {
		const char *name = whole->other[i].name;
		int64_t count = strchr(name, ':') ? untyped_count(resources, name) : 0;
		size_t others = resources->others;

		if (count <= 0 || others == OTHER_TRES_MAX)
			continue;
		resources->other[resources->others] = whole->other[i];
		resources->other[resources->others++].count = count;
		take_dearer(&dearest, price_with_types(search, resources, kind, may_exceed, i + 1));
		resources->others = others;
	}
	if (dearest.rate >= 0)
		return dearest;
	return tariff_price_on(&search->pricing, resources, kind, may_exceed);
}

struct outcome {
	struct price price;
	int64_t nodes, cpus, memory_mib, gpus;
};

static void consider(struct outcome *dearest, struct price price, const struct resources *resources)
{
	if (price.rate > dearest->price.rate)
		*dearest = (struct outcome){ .price = price,
					     .nodes = resources->nodes,
					     .cpus = resources->cpus,
					     .memory_mib = resources->memory_mib,
					     .gpus = resources->gpus };
}

/*
 * Whole nodes, and a single node, cost most when all are of one kind. Parts of unlike nodes can
 * cost more than that, since a run is priced from its totals. Those are at most the largest that
 * any kind gives, and they cost most as a fraction of one kind.
 */
static struct outcome dearest_on(const struct search *search, int64_t nodes)
{
	bool mixes = nodes > 1 && search->count > 1 && search->placement.unit != UNIT_NODE;
	struct outcome dearest = { .price.rate = -1 };
	struct resources resources;
	int64_t cpus = 0;
	int64_t memory_mib = 0;

	for (size_t i = 0; mixes && i < search->count; i++) {
		placement_resources(&search->placement, search->candidates[i].kind, nodes,
				    &resources);
		cpus = GREATER(cpus, resources.cpus);
		memory_mib = GREATER(memory_mib, resources.memory_mib);
	}
	for (size_t i = 0; i < search->count; i++) {
		const struct node_kind *kind = search->candidates[i].kind;

		placement_resources(&search->placement, kind, nodes, &resources);
		resources.cpus = GREATER(resources.cpus, cpus);
		if (!search->placement.demand.all_memory || search->placement.demand.mib_per_gpu ||
		    tariff_rule(search->pricing.tariff, search->pricing.weights) != RULE_FRACTION)
			resources.memory_mib = GREATER(resources.memory_mib, memory_mib);
		consider(&dearest, price_with_types(search, &resources, kind, mixes, 0),
			 &resources);
	}
	return dearest;
}

static void price_range(struct search *search, struct node_range range)
{
	struct estimate *estimate = search->estimate;
	/* A discount for large jobs makes the largest job without it a candidate too. */
	int64_t sizes[] = { search->pricing.tariff->large_job_nodes - 1, range.most };
	struct outcome dearest = dearest_on(search, range.fewest);

	estimate->fewest_nodes = range.fewest;
	estimate->packed_rate = dearest.price.rate;
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		if (sizes[i] <= range.fewest || sizes[i] > range.most)
			continue;
		struct outcome outcome = dearest_on(search, sizes[i]);

		if (outcome.price.rate > dearest.price.rate)
			dearest = outcome;
	}
	estimate->price = dearest.price;
	estimate->nodes = dearest.nodes;
	estimate->cpus = dearest.cpus;
	estimate->memory_mib = dearest.memory_mib;
	estimate->gpus = dearest.gpus;
}

/* The node that the tariff describes. It has plenty of whatever the tariff does not mention. */
static void imagine_node(const struct pricing *pricing, const struct demand *demand,
			 struct node_kind *kind)
{
	struct capacity node = pricing_node(pricing);
	bool whole = demand->exclusive || demand->unpriced;
	int64_t cores = node.cores ? node.cores : UINT16_MAX;
	int64_t threads = node.cores ? GREATER(node.cpus / node.cores, 1) : 1;

	*kind = (struct node_kind){ .sockets = 1,
				    .cores_per_socket = cores,
				    .cpus_per_core = threads };
	kind->whole.cpus = cores * threads;
	kind->whole.memory_mib = node.memory_mib;
	if (!demand->all_memory)
		kind->whole.memory_mib = GREATER(node.memory_mib, demand->mib_per_node);
	kind->whole.gpus = node.cards / CARD;
	for (const struct want *want = demand->want; want < demand->want + demand->wants; want++)
		if (!want_is_gpu(want) || !node.cards)
			resources_add(&kind->whole, want->name,
				      whole ? want->per[PER_NODE] : DEMAND_MAX);
	kind->capacity =
		(struct capacity){ .cores = cores,
				   .cpus = kind->whole.cpus,
				   .memory_mib = node.memory_mib ? node.memory_mib : COUNT_MAX };
}

/* Where Slurm's nodes are unknown, a job is priced on the fewest that hold it. */
static void estimate_without_nodes(struct search *search, const struct job_request *request)
{
	static const struct partition plain = { .name = "", .counts_memory = true };
	const struct partition *partition = search->pricing.partition;
	struct demand demand = request->demand;
	struct node_kind kind;
	struct resources resources;

	search->estimate->has_no_nodes = true;
	demand.min_nodes =
		GREATER(demand.min_nodes, take_named_nodes(search, demand.named_nodes, true));
	imagine_node(&search->pricing, &demand, &kind);
	placement_prepare(&search->placement, &demand, search->pricing.book.hardware,
			  partition ? partition : &plain, 0);
	search->placement.demand.all_memory = demand.all_memory;
	int64_t nodes = placement_nodes(&search->placement, &kind).fewest;

	if (demand.max_nodes && nodes > demand.max_nodes)
		obstruct(search->estimate, NO_SUCH_NODES, "it needs %ld nodes, not %ld",
			 (long)nodes, (long)demand.max_nodes);
	placement_resources(&search->placement, &kind, GREATER(nodes, demand.max_nodes),
			    &resources);
	search->estimate->price = tariff_price(&search->pricing, &resources);
	search->estimate->packed_rate = search->estimate->price.rate;
	search->estimate->nodes = search->estimate->fewest_nodes = resources.nodes;
	search->estimate->cpus = resources.cpus;
	search->estimate->memory_mib = resources.memory_mib;
	search->estimate->gpus = resources.gpus;
}

static void estimate_on_nodes(struct search *search, const struct job_request *request)
{
	const struct hardware *hardware = search->pricing.book.hardware;
	const struct partition *partition = &search->rules;
	struct demand demand = request->demand;
	int64_t largest_mib = 0;

	search->placement.partition = partition;
	search->candidates = NEW(struct candidate, partition->groups.count);
	VEC_EACH (group, partition->groups) {
		const struct node_kind *kind = hardware->kinds.items[group->kind];

		search->candidates[search->count++] =
			(struct candidate){ .kind = kind, .nodes = group->nodes };
		largest_mib = GREATER(largest_mib, kind->whole.memory_mib);
	}
	take_named_nodes(search, demand.excluded_nodes, true);
	int64_t named = take_named_nodes(search, demand.named_nodes, false);

	demand.min_nodes = GREATER(demand.min_nodes,
				   demand.max_nodes ? LESSER(named, demand.max_nodes) : named);
	placement_prepare(&search->placement, &demand, hardware, partition, largest_mib);
	drop_unfit(search, named && node_range(search).most <= named);
	search->placement.is_mixed = search->count > 1;
	if (partition->max_mib_per_node && demand.mib_per_node > partition->max_mib_per_node)
		obstruct(search->estimate, NO_SUCH_NODES, "partition %s allows %ld MiB on a node",
			 partition->name, (long)partition->max_mib_per_node);
	price_range(search, possible_range(search, request));
	free(search->candidates);
}

static int64_t limit_in(const struct partition *partition, const struct job_request *request)
{
	if (request->limit_s)
		return request->limit_s;
	if (partition && partition->default_time_s)
		return partition->default_time_s;
	int64_t limit_s =
		partition && partition->max_time_s ? partition->max_time_s : NO_TIME_LIMIT;
	int64_t own_wall_s = partition ? partition->wall_s : 0;
	int64_t wall_s = own_wall_s ? own_wall_s : request->wall_s;

	if (request->wall_s && request->overrides_partition)
		return GREATER(request->wall_s, own_wall_s);
	return wall_s ? LESSER(limit_s, wall_s) : limit_s;
}

/*
 * Slurm writes a partition's defaults into a job as it tries it, and may then start the job in
 * another of its partitions with those. An exclusive partition makes the job exclusive for good.
 */
struct other_partitions {
	const struct partition *unlike[8]; /* in their defaults */
	size_t count;
	bool is_exclusive;
};

static bool asks_for_gpus(const struct demand *demand)
{
	for (size_t i = 0; i < demand->wants; i++)
		if (want_is_gpu(&demand->want[i]))
			return true;
	return demand->tasks_per_gpu;
}

static void take_defaults(struct partition *rules, const struct partition *other,
			  const struct demand *demand)
{
	rules->default_mib_per_cpu = other->default_mib_per_cpu;
	rules->default_mib_per_node = other->default_mib_per_node;
	rules->max_mib_per_cpu = other->max_mib_per_cpu;
	rules->default_cpus_per_gpu =
		GREATER(rules->default_cpus_per_gpu, other->default_cpus_per_gpu);
	/* DefMemPerGPU clears the job's memory, which means all of it where there is none. */
	if (other->default_mib_per_gpu && !rules->default_mib_per_gpu && asks_for_gpus(demand))
		rules->default_mib_per_cpu = rules->default_mib_per_node = 0;
}

static bool have_like_defaults(const struct partition *a, const struct partition *b)
{
	return a->default_mib_per_cpu == b->default_mib_per_cpu &&
	       a->default_mib_per_node == b->default_mib_per_node &&
	       !a->default_mib_per_gpu == !b->default_mib_per_gpu &&
	       a->max_mib_per_cpu == b->max_mib_per_cpu &&
	       a->default_cpus_per_gpu == b->default_cpus_per_gpu;
}

/* Returns false if there are too many kinds of defaults to try each. */
static bool survey_partitions(const struct hardware *hardware, const char *names,
			      struct other_partitions *others)
{
	char name[256];

	while (text_next_item(&names, ",", name, sizeof(name))) {
		const struct partition *partition = hardware_partition(hardware, name);
		size_t i = 0;

		if (!partition)
			continue;
		others->is_exclusive |= partition->unit == UNIT_NODE;
		while (i < others->count && !have_like_defaults(partition, others->unlike[i]))
			i++;
		if (i == COUNT_OF(others->unlike))
			return false;
		if (i == others->count)
			others->unlike[others->count++] = partition;
	}
	return true;
}

static int64_t least_limit(const struct job_request *request)
{
	return request->least_limit_s ? request->least_limit_s : request->limit_s;
}

static void estimate_in(struct price_book book, const struct job_request *request, const char *name,
			const char *qos, const struct partition *defaults,
			struct estimate *estimate)
{
	struct search search;
	const struct partition *partition;

	search.pricing = pricing_for(book, name, qos);
	search.placement.partition = partition = search.pricing.partition;
	search.count = 0;
	search.estimate = estimate;
	*estimate = (struct estimate){
		.limit_s = limit_in(partition, request),
		.unit = search.pricing.unit,
		.units = (unit_set)(1U << search.pricing.unit),
		.partitions = UINT64_MAX,
		.unpriced = request->demand.unpriced,
	};
	if (partition)
		estimate->partitions = UINT64_C(1)
				       << (partition - book.hardware->partitions.items) % 64;
	if (book.hardware->selection.unknown_plugin)
		estimate->unpriced = "this cluster's SelectType";
	text_copy_part(estimate->partition, sizeof(estimate->partition), name, strlen(name));
	text_copy_part(estimate->qos, sizeof(estimate->qos), qos, strlen(qos));
	if (partition && partition->groups.count) {
		search.rules = *partition;
		take_defaults(&search.rules, defaults ? defaults : partition, &request->demand);
		estimate_on_nodes(&search, request);
	} else {
		estimate_without_nodes(&search, request);
	}
	if (partition && partition->max_time_s && least_limit(request) > partition->max_time_s &&
	    !request->overrides_partition)
		obstruct(estimate, PARTITION_LIMIT, "partition %s allows a time limit of %s", name,
			 duration_text(partition->max_time_s).text);
}

/* A partition in which the job cannot run counts only if it can run in none. */
static void merge(const struct unit_list *units, struct estimate *all, const struct estimate *one)
{
	struct estimate before = *all;
	bool as_possible = !*one->obstacle == !*all->obstacle;
	bool is_dearer = unit_in_su(units, one->unit, one->price.rate) >
			 unit_in_su(units, all->unit, all->price.rate);

	if (as_possible ? is_dearer : !*one->obstacle)
		*all = *one;
	all->partitions = before.partitions | one->partitions;
	/* The default limit of one of its partitions is the job's in all of them. */
	all->limit_s = GREATER(before.limit_s, one->limit_s);
	if (as_possible) {
		all->price.minimum_s = GREATER(before.price.minimum_s, one->price.minimum_s);
		all->units = before.units | one->units;
		if (before.unit == one->unit)
			all->packed_rate = GREATER(before.packed_rate, one->packed_rate);
	}
}

static void estimate_each(struct price_book book, const struct job_request *request,
			  const struct other_partitions *others, struct estimate *estimate)
{
	const char *partitions = request->partitions;
	char partition[256] = "";
	bool first = true;

	text_next_item(&partitions, ",", partition, sizeof(partition));
	do {
		const char *names = request->qos;
		char qos[256] = "";
		struct estimate one;

		text_next_item(&names, ",", qos, sizeof(qos));
		do {
			for (size_t i = 0; i < GREATER(others->count, 1U); i++, first = false) {
				estimate_in(book, request, partition, text_lower(qos),
					    others->unlike[i], first ? estimate : &one);
				if (!first)
					merge(book.units, estimate, &one);
			}
		} while (text_next_item(&names, ",", qos, sizeof(qos)));
	} while (text_next_item(&partitions, ",", partition, sizeof(partition)));
}

static void estimate_as_asked(struct price_book book, const struct job_request *request,
			      struct estimate *estimate)
{
	struct other_partitions others = { 0 };

	if (!request->partitions || !strchr(request->partitions, ',')) {
		estimate_each(book, request, &others, estimate);
		return;
	}
	struct job_request changed = *request;

	changed.demand.is_retried = true;
	if (!survey_partitions(book.hardware, request->partitions, &others))
		changed.demand.unpriced = "so many unlike partitions";
	estimate_each(book, &changed, &others, estimate);
	if (others.is_exclusive && !changed.demand.exclusive) {
		struct estimate exclusive;

		changed.demand.exclusive = true;
		estimate_each(book, &changed, &others, &exclusive);
		merge(book.units, estimate, &exclusive);
	}
}

/* Where a job fits in no other way, Slurm may start it with more tasks on a socket or core. */
void estimate_job(struct price_book book, const struct job_request *request,
		  struct estimate *estimate)
{
	estimate_as_asked(book, request, estimate);
	if (!*estimate->obstacle ||
	    !(request->demand.tasks_per_socket || request->demand.tasks_per_core))
		return;
	struct job_request relaxed = *request;
	struct estimate whole;

	relaxed.demand.tasks_per_socket = relaxed.demand.tasks_per_core = 0;
	relaxed.demand.spreads = true;
	relaxed.demand.unpriced = "more tasks than its limit for a socket or core allows";
	estimate_as_asked(book, &relaxed, &whole);
	if (!*whole.obstacle)
		*estimate = whole;
}
