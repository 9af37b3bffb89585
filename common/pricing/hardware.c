#include "common/pricing/hardware.h"

#include <string.h>

#include "common/base/hostlist.h"
#include "common/base/text.h"
#include "common/pricing/gpus.h"

/* clang-format off */
#define PARTITION(member) { .name = #member, .offset = offsetof(struct partition, member) }
#define SELECTION(member) { .name = #member, .offset = offsetof(struct selection, member) }

const struct hardware_field partition_fields[] = {
	PARTITION(is_default), PARTITION(unit), PARTITION(counts_memory),
	PARTITION(default_time_s), PARTITION(max_time_s), PARTITION(wall_s),
	PARTITION(default_mib_per_cpu), PARTITION(default_mib_per_node),
	PARTITION(default_mib_per_gpu), PARTITION(max_mib_per_cpu), PARTITION(max_mib_per_node),
	PARTITION(default_cpus_per_gpu), PARTITION(min_nodes), PARTITION(max_nodes),
	PARTITION(max_cpus_per_node), PARTITION(knows_grace), PARTITION(grace_s),
	PARTITION(takes_no_jobs), { 0 },
};

const struct hardware_field selection_fields[] = {
	SELECTION(release), SELECTION(one_task_per_core), SELECTION(packs_cores),
	SELECTION(binds_gpus), SELECTION(lends_special_cores), SELECTION(unknown_plugin),
	SELECTION(is_linear), SELECTION(array_size_max), SELECTION(knows_tracked),
	SELECTION(limits_enforced), { 0 },
};
/* clang-format on */

struct hardware *hardware_create(void)
{
	return NEW(struct hardware, 1);
}

void hardware_destroy(struct hardware *hardware)
{
	if (!hardware)
		return;
	VEC_EACH (partition, hardware->partitions) {
		free(partition->members.items);
		free(partition->groups.items);
	}
	VEC_EACH (kind, hardware->kinds) {
		names_free(&(*kind)->features);
		free(*kind);
	}
	free(hardware->partitions.items);
	free(hardware->kinds.items);
	free(hardware->kind_of_node.items);
	names_free(&hardware->node_names);
	names_free(&hardware->partition_names);
	names_free(&hardware->tracked);
	names_free(&hardware->texts);
	free(hardware);
}

bool kinds_have_same_size(const struct node_kind *a, const struct node_kind *b)
{
	if (a->cpus_per_core != b->cpus_per_core || a->whole.cpus != b->whole.cpus ||
	    a->whole.memory_mib != b->whole.memory_mib || a->whole.gpus != b->whole.gpus ||
	    a->whole.others != b->whole.others)
		return false;
	for (size_t i = 0; i < a->whole.others; i++)
		if (a->whole.other[i].count != b->whole.other[i].count ||
		    strcmp(a->whole.other[i].name, b->whole.other[i].name) != 0)
			return false;
	return true;
}

static bool are_alike(const struct node_kind *a, const struct node_kind *b)
{
	return a->sockets == b->sockets && a->cores_per_socket == b->cores_per_socket &&
	       kinds_have_same_size(a, b);
}

static uint32_t find_kind(struct hardware *hardware, const struct node_kind *wanted)
{
	for (size_t i = hardware->kinds.count; i-- > 0;)
		if (are_alike(hardware->kinds.items[i], wanted))
			return (uint32_t)i;
	struct node_kind *kind = memory_copy(wanted, 1, sizeof(*kind));

	kind->features = (struct names){ 0 };
	kind->whole.nodes = 1;
	kind->capacity = (struct capacity){
		.cores = GREATER(kind->whole.cpus / kind->cpus_per_core, 1),
		.cpus = kind->whole.cpus,
		.memory_mib = kind->whole.memory_mib,
		.cards = gpus_cards(&kind->whole),
		.shards = resources_count(&kind->whole, TRES_SHARD),
		.mps = resources_count(&kind->whole, TRES_MPS),
		.model = gpus_model(&kind->whole),
	};
	VEC_PUSH(hardware->kinds, kind);
	return (uint32_t)hardware->kinds.count - 1;
}

uint32_t hardware_add_node(struct hardware *hardware, const char *name,
			   const struct node_kind *kind, const char *features)
{
	uint32_t node = names_add(&hardware->node_names, name);
	char feature[256];

	if (node < hardware->kind_of_node.count)
		return node;
	uint32_t index = find_kind(hardware, kind);

	VEC_PUSH(hardware->kind_of_node, index);
	while (text_next_item(&features, ",", feature, sizeof(feature)))
		names_add(&hardware->kinds.items[index]->features, feature);
	return node;
}

static const char *kept(struct hardware *hardware, const char *text)
{
	uint32_t index = names_add(&hardware->texts, text ? text : "");

	return hardware->texts.list.items[index];
}

struct partition *hardware_add_partition(struct hardware *hardware, struct partition partition)
{
	uint32_t index = names_add(&hardware->partition_names, partition.name);

	if (index < hardware->partitions.count)
		return NULL;
	partition.name = hardware->partition_names.list.items[index];
	partition.admits.allow_accounts = kept(hardware, partition.admits.allow_accounts);
	partition.admits.deny_accounts = kept(hardware, partition.admits.deny_accounts);
	partition.admits.allow_qos = kept(hardware, partition.admits.allow_qos);
	partition.admits.deny_qos = kept(hardware, partition.admits.deny_qos);
	hardware->memory_goes_uncounted |= !partition.counts_memory;
	VEC_PUSH(hardware->partitions, partition);
	return &hardware->partitions.items[index];
}

bool partition_has_node(const struct partition *partition, uint32_t node)
{
	return node / 64 < partition->members.count &&
	       (partition->members.items[node / 64] >> node % 64 & 1);
}

static bool have_node_in_common(const struct partition *a, const struct partition *b)
{
	for (size_t i = 0; i < LESSER(a->members.count, b->members.count); i++)
		if (a->members.items[i] & b->members.items[i])
			return true;
	return false;
}

bool hardware_splits_sockets_of(const struct hardware *hardware, const struct partition *partition)
{
	VEC_EACH (other, hardware->partitions)
		if (other->unit == UNIT_CORE && have_node_in_common(other, partition))
			return true;
	return false;
}

void hardware_add_member(const struct hardware *hardware, struct partition *partition,
			 uint32_t node)
{
	if (node >= hardware->kind_of_node.count || partition_has_node(partition, node))
		return;
	while (partition->members.count <= node / 64)
		VEC_PUSH(partition->members, 0);
	partition->members.items[node / 64] |= UINT64_C(1) << node % 64;
	for (size_t i = partition->groups.count; i-- > 0;) {
		if (partition->groups.items[i].kind == hardware->kind_of_node.items[node]) {
			partition->groups.items[i].nodes++;
			return;
		}
	}
	VEC_PUSH(partition->groups,
		 (struct node_group){ .kind = hardware->kind_of_node.items[node], .nodes = 1 });
}

struct joining {
	const struct hardware *hardware;
	struct partition *partition;
};

static void join(const char *name, void *context)
{
	const struct joining *joining = context;

	hardware_add_member(joining->hardware, joining->partition,
			    names_find(&joining->hardware->node_names, name));
}

void hardware_add_members(const struct hardware *hardware, struct partition *partition,
			  const char *node_list)
{
	hostlist_each(node_list, join,
		      &(struct joining){ .hardware = hardware, .partition = partition });
}

const struct partition *hardware_partition(const struct hardware *hardware, const char *name)
{
	if (name) {
		uint32_t index = names_find(&hardware->partition_names, name);

		return index == NOWHERE ? NULL : &hardware->partitions.items[index];
	}
	const struct partition *last_default = NULL;

	VEC_EACH (partition, hardware->partitions)
		if (partition->is_default)
			last_default = partition;
	return last_default;
}

const struct node_kind *hardware_usual_kind(const struct hardware *hardware,
					    const struct partition *partition)
{
	const struct node_group *usual = NULL;

	VEC_EACH (group, partition->groups)
		if (!usual || group->nodes > usual->nodes)
			usual = group;
	return usual ? hardware->kinds.items[usual->kind] : NULL;
}

const struct node_kind *hardware_kind_of(const struct hardware *hardware, const char *node)
{
	uint32_t index = names_find(&hardware->node_names, node);

	if (index == NOWHERE)
		return NULL;
	return hardware->kinds.items[hardware->kind_of_node.items[index]];
}

struct membership {
	const struct hardware *hardware;
	const struct partition *partition;
	int64_t listed, members;
};

static void count_member(const char *name, void *context)
{
	struct membership *membership = context;
	uint32_t node = names_find(&membership->hardware->node_names, name);

	membership->listed++;
	if (node != NOWHERE && partition_has_node(membership->partition, node))
		membership->members++;
}

const struct partition *hardware_only_partition_of(const struct hardware *hardware,
						   const char *node_list)
{
	const struct partition *found = NULL;

	VEC_EACH (partition, hardware->partitions) {
		struct membership membership = { .hardware = hardware, .partition = partition };

		if (!hostlist_each(node_list, count_member, &membership) || !membership.listed)
			return NULL;
		if (membership.members < membership.listed)
			continue;
		if (found)
			return NULL;
		found = partition;
	}
	return found;
}

void hardware_add_tracked(struct hardware *hardware, const char *list)
{
	char name[TRES_NAME_MAX];

	hardware->selection.knows_tracked = true;
	while (text_next_item(&list, ",", name, sizeof(name)))
		names_add(&hardware->tracked, text_lower(name));
}

static uint64_t hash_fields(uint64_t hash, const void *record, const struct hardware_field *field)
{
	for (; field->name; field++)
		hash = hash_number(hash, (uint64_t)*hardware_number(record, field));
	return hash;
}

static uint64_t hash_names(uint64_t hash, const struct names *names)
{
	VEC_EACH (name, names->list)
		hash = hash_text(hash, *name);
	return hash_number(hash, names->list.count);
}

static uint64_t hash_kind(uint64_t hash, const struct node_kind *kind)
{
	struct tres_text whole;

	resources_write(&kind->whole, &whole);
	hash = hash_number(hash, (uint64_t)kind->sockets);
	hash = hash_number(hash, (uint64_t)kind->cores_per_socket);
	hash = hash_number(hash, (uint64_t)kind->cpus_per_core);
	return hash_names(hash_text(hash, whole.text), &kind->features);
}

uint64_t hardware_hash(const struct hardware *hardware)
{
	uint64_t hash = hash_fields(0, &hardware->selection, selection_fields);

	hash = hash_names(hash, &hardware->tracked);
	hash = hash_names(hash, &hardware->node_names);
	hash = hash_names(hash, &hardware->partition_names);
	VEC_EACH (kind, hardware->kind_of_node)
		hash = hash_number(hash, *kind);
	VEC_EACH (kind, hardware->kinds)
		hash = hash_kind(hash, *kind);
	VEC_EACH (partition, hardware->partitions) {
		hash = hash_fields(hash, partition, partition_fields);
		hash = hash_text(hash, partition->admits.allow_accounts);
		hash = hash_text(hash, partition->admits.deny_accounts);
		hash = hash_text(hash, partition->admits.allow_qos);
		hash = hash_text(hash, partition->admits.deny_qos);
		VEC_EACH (members, partition->members)
			hash = hash_number(hash, *members);
	}
	return hash;
}

struct capacity capacity_of(const struct node_kind *kind, int64_t nodes)
{
	if (!kind)
		return (struct capacity){ .model = "" };
	const struct capacity *node = &kind->capacity;

	return (struct capacity){ .cores = money_scale(node->cores, nodes, 1),
				  .cpus = money_scale(node->cpus, nodes, 1),
				  .memory_mib = money_scale(node->memory_mib, nodes, 1),
				  .cards = money_scale(node->cards, nodes, 1),
				  .shards = money_scale(node->shards, nodes, 1),
				  .mps = money_scale(node->mps, nodes, 1),
				  .model = node->model };
}

void capacity_add(struct capacity *sum, struct capacity more)
{
	if (more.cards && !sum->cards)
		sum->model = more.model;
	else if (more.cards && strcmp(sum->model, more.model) != 0)
		sum->model = "";
	sum->cores = money_add(sum->cores, more.cores);
	sum->cpus = money_add(sum->cpus, more.cpus);
	sum->memory_mib = money_add(sum->memory_mib, more.memory_mib);
	sum->cards = money_add(sum->cards, more.cards);
	sum->shards = money_add(sum->shards, more.shards);
	sum->mps = money_add(sum->mps, more.mps);
}

static int64_t plus_nodes(int64_t sum, int64_t on_each, int64_t nodes)
{
	int64_t total = money_add(sum, money_scale(on_each, nodes, 1));

	return LESSER(total, COUNT_MAX);
}

void kind_add_gres(const struct node_kind *kind, int64_t nodes, struct resources *sum)
{
	const struct resources *whole = &kind->whole;
	int64_t gpus = plus_nodes(sum->gpus, whole->gpus, nodes);
	int64_t totals[OTHER_TRES_MAX];

	/* A type's count is part of its family's, so all are worked out before any is set. */
	for (size_t i = 0; i < whole->others; i++)
		totals[i] = plus_nodes(resources_count(sum, whole->other[i].name),
				       whole->other[i].count, nodes);
	for (size_t i = 0; i < whole->others; i++)
		resources_add(sum, whole->other[i].name, totals[i]);
	sum->gpus = gpus;
}

struct summing {
	const struct hardware *hardware;
	struct capacity sum;
	struct resources *gres;
	bool has_unknown_node;
};

static void add_capacity(const char *name, void *context)
{
	struct summing *summing = context;
	const struct node_kind *kind = hardware_kind_of(summing->hardware, name);

	if (kind)
		capacity_add(&summing->sum, kind->capacity);
	else
		summing->has_unknown_node = true;
}

struct capacity hardware_sum(const struct hardware *hardware, const char *node_list)
{
	struct summing summing = { .hardware = hardware, .sum.model = "" };

	if (!hostlist_each(node_list, add_capacity, &summing) || summing.has_unknown_node)
		return (struct capacity){ .model = "" };
	return summing.sum;
}

static void add_gres(const char *name, void *context)
{
	const struct summing *summing = context;
	const struct node_kind *kind = hardware_kind_of(summing->hardware, name);

	if (kind)
		kind_add_gres(kind, 1, summing->gres);
}

void hardware_add_gpus(const struct hardware *hardware, struct resources *resources)
{
	struct resources gres = { 0 };

	hostlist_each(resources->node_list, add_gres,
		      &(struct summing){ .hardware = hardware, .gres = &gres });
	resources_add_family(resources, &gres, TRES_GPU);
}
