#include "common/base/memory.h"

#include <stdio.h>
#include <string.h>

void (*memory_last_words)(const char *text);

void *memory_checked(void *memory)
{
	if (!memory) {
		if (memory_last_words)
			memory_last_words("out of memory");
		fputs("sledger: out of memory\n", stderr);
		abort();
	}
	return memory;
}

void *memory_new(size_t count, size_t size)
{
	return memory_checked(calloc(count ? count : 1, size));
}

void *memory_copy(const void *items, size_t count, size_t size)
{
	void *copy = memory_new(count, size);

	return count ? memcpy(copy, items, count * size) : copy;
}

void *memory_reserve(void *items, size_t *capacity, size_t count, size_t size)
{
	if (items && count <= *capacity)
		return items;
	*capacity = GREATER(count, *capacity + *capacity / 2 + 8);
	return memory_checked(reallocarray(items, *capacity, size));
}

void memory_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	if (count > 1)
		qsort(items, count, size, compare);
}
