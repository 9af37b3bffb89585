#include "tools/simulate/nodes.h"

#include <string.h>

#include "common/base/invariant.h"

enum { RELEASES_KEPT = 64 };

struct node {
	struct amounts free;
	VEC(int64_t) limit_ends; /* of its jobs */
	int64_t idle_at;	 /* the last of those */
};

struct choice {
	int64_t rank; /* the least is chosen */
	uint32_t node;
};

struct nodes {
	const struct machine *machine;
	struct node *all;
	uint64_t *idle, *partly_used; /* sets; a node with no free CPU is in neither */
	int64_t now;

	uint64_t *aside; /* a set */
	uint32_t aside_for;
	int64_t aside_from; /* 0 while none are set aside */

	/* A job that had no room can have found some only on the nodes released since. */
	uint32_t released[RELEASES_KEPT];
	int64_t releases;
	int64_t *no_room_at; /* for each need: `releases` when it had none, or -1 */

	VEC(struct choice) choices;
};

struct nodes *nodes_create(const struct machine *machine)
{
	struct nodes *nodes = NEW(struct nodes, 1);

	nodes->machine = machine;
	nodes->all = NEW(struct node, machine->nodes.count);
	nodes->idle = NEW(uint64_t, machine->node_words);
	nodes->partly_used = NEW(uint64_t, machine->node_words);
	nodes->aside = NEW(uint64_t, machine->node_words);
	nodes->aside_for = NOWHERE;
	nodes->no_room_at = NEW(int64_t, machine->needs.count);
	for (uint32_t i = 0; i < machine->nodes.count; i++) {
		nodes->all[i].free = machine->nodes.items[i];
		node_set_put(nodes->idle, i, true);
	}
	for (size_t i = 0; i < machine->needs.count; i++)
		nodes->no_room_at[i] = -1;
	return nodes;
}

void nodes_destroy(struct nodes *nodes)
{
	for (size_t i = 0; i < nodes->machine->nodes.count; i++)
		free(nodes->all[i].limit_ends.items);
	free(nodes->all);
	free(nodes->idle);
	free(nodes->partly_used);
	free(nodes->aside);
	free(nodes->no_room_at);
	free(nodes->choices.items);
	free(nodes);
}

void nodes_begin(struct nodes *nodes, int64_t now)
{
	nodes->now = now;
	nodes->aside_from = 0;
}

static const uint64_t *nodes_of(const struct nodes *nodes, const struct need *need)
{
	return nodes->machine->partitions.items[need->partition].nodes;
}

/* Adds those of the set that have room to `choices`, until that has `most`. */
static void find_room(struct nodes *nodes, const struct need *need, const uint64_t *set,
		      bool spares_aside, size_t most)
{
	const uint64_t *partition = nodes_of(nodes, need);

	for (size_t word = 0; word < nodes->machine->node_words; word++) {
		uint64_t rest = set[word] & partition[word];

		if (spares_aside)
			rest &= ~nodes->aside[word];
		for (; rest; rest &= rest - 1) {
			uint32_t node = (uint32_t)word * 64 + (uint32_t)__builtin_ctzll(rest);
			const struct amounts *free = &nodes->all[node].free;

			if (nodes->choices.count >= most)
				return;
			if (amounts_fit(&need->on_each_node, free))
				VEC_PUSH(nodes->choices,
					 (struct choice){ .rank = free->of[CPUS], .node = node });
		}
	}
}

static bool has_room(struct nodes *nodes, const struct need *need, bool spares_aside)
{
	nodes->choices.count = 0;
	find_room(nodes, need, nodes->idle, spares_aside, need->nodes);
	find_room(nodes, need, nodes->partly_used, spares_aside, need->nodes);
	return nodes->choices.count == need->nodes;
}

static bool may_have_room(const struct nodes *nodes, const struct need *need, int64_t no_room_at)
{
	if (no_room_at < 0 || nodes->releases - no_room_at > RELEASES_KEPT)
		return true;
	for (int64_t i = no_room_at; i < nodes->releases; i++) {
		uint32_t node = nodes->released[i % RELEASES_KEPT];

		if (node_set_has(nodes_of(nodes, need), node) &&
		    amounts_fit(&need->on_each_node, &nodes->all[node].free))
			return true;
	}
	return false;
}

int64_t nodes_longest(struct nodes *nodes, uint32_t position)
{
	const struct need *need = &nodes->machine->needs.items[position];

	if (!may_have_room(nodes, need, nodes->no_room_at[position]) ||
	    !has_room(nodes, need, false)) {
		nodes->no_room_at[position] = nodes->releases;
		return 0;
	}
	nodes->no_room_at[position] = -1;
	if (nodes->aside_from && !has_room(nodes, need, true))
		return nodes->aside_from - nodes->now;
	return INT64_MAX;
}

static bool is_better(struct choice a, struct choice b)
{
	return a.rank < b.rank || (a.rank == b.rank && a.node < b.node);
}

/* Keeps the `count` best choices, in any order. This is quickselect. */
static void keep_best(struct nodes *nodes, size_t count)
{
	struct choice *choices = nodes->choices.items;
	size_t low = 0;
	size_t high = nodes->choices.count;

	while (low < count && count < high) {
		struct choice pivot = choices[(low + high) / 2];
		size_t better = low;

		choices[(low + high) / 2] = choices[high - 1];
		for (size_t i = low; i < high - 1; i++) {
			struct choice choice = choices[i];

			if (is_better(choice, pivot)) {
				choices[i] = choices[better];
				choices[better++] = choice;
			}
		}
		choices[high - 1] = choices[better];
		choices[better] = pivot;
		if (better < count)
			low = better + 1;
		else
			high = better;
	}
	nodes->choices.count = LESSER(nodes->choices.count, count);
}

static void note_change(struct nodes *nodes, uint32_t number)
{
	struct node *node = &nodes->all[number];
	bool is_idle = !node->limit_ends.count;

	INVARIANT(amounts_fit(&(struct amounts){ 0 }, &node->free));
	node_set_put(nodes->idle, number, is_idle);
	node_set_put(nodes->partly_used, number, !is_idle && node->free.of[CPUS]);
}

uint32_t *nodes_take(struct nodes *nodes, uint32_t position, int64_t limit_s)
{
	const struct need *need = &nodes->machine->needs.items[position];
	int64_t limit_end = nodes->now + limit_s;
	bool spares_aside = nodes->aside_from && limit_end > nodes->aside_from;
	uint32_t *taken = NEW(uint32_t, need->nodes);

	nodes->choices.count = 0;
	find_room(nodes, need, nodes->partly_used, spares_aside, SIZE_MAX);
	keep_best(nodes, need->nodes);
	find_room(nodes, need, nodes->idle, spares_aside, need->nodes);
	INVARIANT(nodes->choices.count == need->nodes);
	for (size_t i = 0; i < nodes->choices.count; i++) {
		taken[i] = nodes->choices.items[i].node;
		struct node *node = &nodes->all[taken[i]];

		amounts_add(&node->free, &need->on_each_node, -1);
		VEC_PUSH(node->limit_ends, limit_end);
		node->idle_at = GREATER(node->idle_at, limit_end);
		note_change(nodes, taken[i]);
	}
	if (position == nodes->aside_for)
		nodes->aside_for = NOWHERE;
	return taken;
}

static void forget_limit(struct node *node, int64_t limit_end)
{
	size_t at = 0;

	while (node->limit_ends.items[at] != limit_end)
		at++;
	node->limit_ends.items[at] = node->limit_ends.items[--node->limit_ends.count];
	node->idle_at = 0;
	VEC_EACH (end, node->limit_ends)
		node->idle_at = GREATER(node->idle_at, *end);
}

void nodes_release(struct nodes *nodes, uint32_t position, uint32_t *taken, int64_t limit_end)
{
	const struct need *need = &nodes->machine->needs.items[position];

	for (uint32_t i = 0; i < need->nodes; i++) {
		amounts_add(&nodes->all[taken[i]].free, &need->on_each_node, 1);
		forget_limit(&nodes->all[taken[i]], limit_end);
		note_change(nodes, taken[i]);
		nodes->released[nodes->releases++ % RELEASES_KEPT] = taken[i];
	}
	free(taken);
}

/* Lists the nodes of the set that could hold their part of the job, by when they will. */
static void list_by_time(struct nodes *nodes, const struct need *need, const uint64_t *set)
{
	nodes->choices.count = 0;
	for (size_t word = 0; word < nodes->machine->node_words; word++) {
		for (uint64_t rest = set[word]; rest; rest &= rest - 1) {
			uint32_t number = (uint32_t)word * 64 + (uint32_t)__builtin_ctzll(rest);
			const struct node *node = &nodes->all[number];
			struct choice choice = { .rank = node->idle_at, .node = number };

			if (amounts_fit(&need->on_each_node, &node->free))
				choice.rank = nodes->now;
			if (amounts_fit(&need->on_each_node, &nodes->machine->nodes.items[number]))
				VEC_PUSH(nodes->choices, choice);
		}
	}
}

int64_t nodes_set_aside(struct nodes *nodes, uint32_t position)
{
	const struct need *need = &nodes->machine->needs.items[position];

	if (nodes->aside_from)
		return nodes->aside_from;
	/* A job that was blocked in the last pass too keeps its nodes, which saves the search. */
	list_by_time(nodes, need,
		     position == nodes->aside_for ? nodes->aside : nodes_of(nodes, need));
	keep_best(nodes, need->nodes);
	memset(nodes->aside, 0, nodes->machine->node_words * sizeof(*nodes->aside));
	nodes->aside_for = position;
	VEC_EACH (choice, nodes->choices) {
		node_set_put(nodes->aside, choice->node, true);
		nodes->aside_from = GREATER(nodes->aside_from, choice->rank);
	}
	return nodes->aside_from;
}
