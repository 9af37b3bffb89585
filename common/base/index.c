#include "common/base/index.h"

#include <string.h>

#include "common/base/text.h"

/* Both tables probe linearly and stay under half full. Slots hold position + 1, so 0 is empty. */
struct id_slot {
	uint32_t id, place;
};

static struct id_slot *id_slot(const struct id_index *index, uint32_t id)
{
	size_t mask = index->capacity - 1;
	size_t at = hash_number(0, id) & mask;

	while (index->slots[at].place && index->slots[at].id != id)
		at = (at + 1) & mask;
	return &index->slots[at];
}

uint32_t id_index_find(const struct id_index *index, uint32_t id)
{
	return index->count ? id_slot(index, id)->place - 1 : NOWHERE;
}

void id_index_reserve(struct id_index *index, size_t count)
{
	if (count * 2 <= index->capacity)
		return;
	struct id_index old = *index;

	index->capacity = GREATER(old.capacity, 64);
	while (count * 2 > index->capacity)
		index->capacity *= 2;
	index->slots = NEW(struct id_slot, index->capacity);
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].place)
			*id_slot(index, old.slots[i].id) = old.slots[i];
	free(old.slots);
}

void id_index_set(struct id_index *index, uint32_t id, uint32_t position)
{
	id_index_reserve(index, index->count + 1);
	struct id_slot *slot = id_slot(index, id);

	index->count += !slot->place;
	*slot = (struct id_slot){ id, position + 1 };
}

void id_index_clear(struct id_index *index)
{
	if (index->count)
		memset(index->slots, 0, index->capacity * sizeof(*index->slots));
	index->count = 0;
}

void id_index_free(struct id_index *index)
{
	free(index->slots);
	*index = (struct id_index){ 0 };
}

static uint32_t *name_slot(const struct names *names, const char *name)
{
	size_t mask = names->capacity - 1;
	size_t at = hash_text(0, name) & mask;

	while (names->slots[at] && strcmp(names->list.items[names->slots[at] - 1], name) != 0)
		at = (at + 1) & mask;
	return &names->slots[at];
}

uint32_t names_find(const struct names *names, const char *name)
{
	return names->capacity ? *name_slot(names, name) - 1 : NOWHERE;
}

uint32_t names_add(struct names *names, const char *name)
{
	if (names->list.count * 2 >= names->capacity) {
		names->capacity = names->capacity ? names->capacity * 2 : 64;
		free(names->slots);
		names->slots = NEW(uint32_t, names->capacity);
		for (uint32_t i = 0; i < names->list.count; i++)
			*name_slot(names, names->list.items[i]) = i + 1;
	}
	uint32_t *slot = name_slot(names, name);

	if (!*slot) {
		VEC_PUSH(names->list, text_copy(name));
		*slot = (uint32_t)names->list.count;
	}
	return *slot - 1;
}

void names_free(struct names *names)
{
	VEC_EACH (name, names->list)
		free(*name);
	free(names->list.items);
	free(names->slots);
	*names = (struct names){ 0 };
}
