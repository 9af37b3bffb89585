#include "tools/simulate/timeline.h"

#include "common/base/text.h"

/* A node of a treap. Node 0 is the empty tree. */
struct release {
	int64_t when;
	uint32_t job, rank;
	int64_t amount, sum; /* its own, and its subtree's */
	uint32_t left, right;
};

static bool is_before(const struct release *node, int64_t when, uint32_t job)
{
	return node->when < when || (node->when == when && node->job < job);
}

static uint32_t recount(struct release *nodes, uint32_t at)
{
	nodes[at].sum = nodes[at].amount + nodes[nodes[at].left].sum + nodes[nodes[at].right].sum;
	return at;
}

/* Parts the tree into what comes before `key` and what comes after. */
static void split(struct release *nodes, uint32_t tree, const struct release *key, uint32_t *before,
		  uint32_t *after)
{
	if (!tree) {
		*before = *after = 0;
	} else if (is_before(&nodes[tree], key->when, key->job)) {
		split(nodes, nodes[tree].right, key, &nodes[tree].right, after);
		*before = recount(nodes, tree);
	} else {
		split(nodes, nodes[tree].left, key, before, &nodes[tree].left);
		*after = recount(nodes, tree);
	}
}

static uint32_t join(struct release *nodes, uint32_t before, uint32_t after)
{
	if (!before || !after)
		return before + after;
	if (nodes[before].rank > nodes[after].rank) {
		nodes[before].right = join(nodes, nodes[before].right, after);
		return recount(nodes, before);
	}
	nodes[after].left = join(nodes, before, nodes[after].left);
	return recount(nodes, after);
}

static uint32_t take_node(struct timeline *timeline)
{
	uint32_t node = timeline->unused;

	if (node) {
		timeline->unused = timeline->nodes.items[node].left;
		return node;
	}
	if (!timeline->nodes.count)
		VEC_PUSH(timeline->nodes, (struct release){ 0 });
	VEC_PUSH(timeline->nodes, (struct release){ 0 });
	return (uint32_t)timeline->nodes.count - 1;
}

void timeline_add(struct timeline *timeline, int64_t when, uint32_t job, int64_t amount)
{
	uint32_t added = take_node(timeline);
	struct release *nodes = timeline->nodes.items;
	uint32_t *link = &timeline->root;

	nodes[added] = (struct release){ .when = when,
					 .job = job,
					 .rank = (uint32_t)hash_number(hash_number(0, job), 0),
					 .amount = amount };
	while (*link && nodes[*link].rank > nodes[added].rank) {
		nodes[*link].sum += amount;
		link = is_before(&nodes[*link], when, job) ? &nodes[*link].right
							   : &nodes[*link].left;
	}
	split(nodes, *link, &nodes[added], &nodes[added].left, &nodes[added].right);
	*link = recount(nodes, added);
}

void timeline_remove(struct timeline *timeline, int64_t when, uint32_t job)
{
	struct release *nodes = timeline->nodes.items;
	uint32_t *link = &timeline->root;

	while (nodes[*link].job != job)
		link = is_before(&nodes[*link], when, job) ? &nodes[*link].right
							   : &nodes[*link].left;

	uint32_t removed = *link;

	for (uint32_t at = timeline->root; at != removed;
	     at = is_before(&nodes[at], when, job) ? nodes[at].right : nodes[at].left)
		nodes[at].sum -= nodes[removed].amount;
	*link = join(nodes, nodes[removed].left, nodes[removed].right);
	nodes[removed].left = timeline->unused;
	timeline->unused = removed;
}

int64_t timeline_first(const struct timeline *timeline, uint32_t *job)
{
	const struct release *nodes = timeline->nodes.items;
	uint32_t at = timeline->root;

	*job = NOWHERE;
	if (!at)
		return INT64_MAX;
	while (nodes[at].left)
		at = nodes[at].left;
	*job = nodes[at].job;
	return nodes[at].when;
}

int64_t timeline_when(const struct timeline *timeline, int64_t amount)
{
	const struct release *nodes = timeline->nodes.items;

	for (uint32_t at = timeline->root; at;) {
		int64_t earlier = nodes[nodes[at].left].sum;

		if (amount <= earlier) {
			at = nodes[at].left;
			continue;
		}
		amount -= earlier + nodes[at].amount;
		if (amount <= 0)
			return nodes[at].when;
		at = nodes[at].right;
	}
	return INT64_MAX;
}

int64_t timeline_amount_by(const struct timeline *timeline, int64_t when)
{
	const struct release *nodes = timeline->nodes.items;
	int64_t amount = 0;

	for (uint32_t at = timeline->root; at;
	     at = nodes[at].when <= when ? nodes[at].right : nodes[at].left)
		if (nodes[at].when <= when)
			amount += nodes[at].amount + nodes[nodes[at].left].sum;
	return amount;
}

void timeline_free(struct timeline *timeline)
{
	free(timeline->nodes.items);
	*timeline = (struct timeline){ 0 };
}
