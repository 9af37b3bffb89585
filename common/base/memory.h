/* Allocation and growable arrays. Like Slurm's own allocator, these abort when memory runs out. */
#ifndef SLEDGER_BASE_MEMORY_H
#define SLEDGER_BASE_MEMORY_H

#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Told before the abort, where standard error goes nowhere. May be NULL. */
extern void (*memory_last_words)(const char *text);

/* Passes on what an allocator has returned, unless that is NULL. */
__attribute__((returns_nonnull)) void *memory_checked(void *memory);

/* Zeroed, and never NULL even for no items. */
__attribute__((returns_nonnull)) void *memory_new(size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_copy(const void *items, size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_reserve(void *items, size_t *capacity, size_t count,
						      size_t size);
void memory_sort(void *items, size_t count, size_t size,
		 int (*compare)(const void *, const void *));

#define NEW(type, count) ((type *)memory_new(count, sizeof(type)))

#define VEC(...)                                                                                   \
	struct {                                                                                   \
		__VA_ARGS__ *items;                                                                \
		size_t count, capacity;                                                            \
	}
#define VEC_RESERVE(vec, total)                                                                    \
	((vec).items = memory_reserve((vec).items, &(vec).capacity, total,                         \
				      sizeof(__typeof__(*(vec).items))))
/* The value is worked out first, so it may depend on the array. */
#define VEC_PUSH(vec, ...)                                                                         \
	__extension__({                                                                            \
		__typeof__(*(vec).items) pushed = (__VA_ARGS__);                                   \
		VEC_RESERVE(vec, (vec).count + 1);                                                 \
		(vec).items[(vec).count++] = pushed;                                               \
	})
#define VEC_SORT(vec, compare) memory_sort((vec).items, (vec).count, sizeof(*(vec).items), compare)
#define VEC_FREE(vec) (free((vec).items), (vec).items = NULL, (vec).count = (vec).capacity = 0)
#define VEC_EACH(item, vec)                                                                        \
	for (__typeof__(*(vec).items) *item = (vec).items;                                         \
	     (vec).count && item < (vec).items + (vec).count; item++)

#endif
