/* Hash tables from a job id or a name to a position in the caller's array. Both start zeroed. */
#ifndef SLEDGER_BASE_INDEX_H
#define SLEDGER_BASE_INDEX_H

#include <stdbool.h>
#include <stdint.h>

#include "common/base/memory.h"

#define NOWHERE UINT32_MAX

typedef VEC(uint32_t) id_vec;

struct id_index {
	struct id_slot *slots;
	size_t count, capacity;
};

uint32_t id_index_find(const struct id_index *index, uint32_t id);
void id_index_set(struct id_index *index, uint32_t id, uint32_t position);
void id_index_reserve(struct id_index *index, size_t count);
void id_index_clear(struct id_index *index);
void id_index_free(struct id_index *index);

/* Numbers distinct names from 0, in the order of their arrival. */
struct names {
	VEC(char *) list;
	uint32_t *slots;
	size_t capacity;
};

uint32_t names_find(const struct names *names, const char *name);
uint32_t names_add(struct names *names, const char *name);
void names_free(struct names *names);

#endif
