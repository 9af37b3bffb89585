/* Small string helpers. */
#ifndef SLEDGER_BASE_TEXT_H
#define SLEDGER_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* A copy to free; NULL gives "". */
__attribute__((returns_nonnull)) char *text_copy(const char *text);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *text_format(const char *format, ...);

/* Copies the first `length` bytes, or as many as fit. Returns whether all did. */
bool text_copy_part(char *part, size_t room, const char *text, size_t length);

/* Takes the next item that is not empty off a list, which may be NULL. False at the list's end. */
bool text_next_item(const char **list, const char *separators, char *item, size_t room);

/* A text that is written as to a file. Closing returns it, to be freed. */
struct text_stream {
	FILE *file;
	char *text;
	size_t size;
};

FILE *text_stream_open(struct text_stream *stream);
char *text_stream_close(struct text_stream *stream);

/* Cuts white space off both ends, in place. */
char *text_trim(char *text);
char *text_lower(char *text);
bool text_starts(const char *text, const char *prefix);

/* Has it only printable ASCII? */
bool text_is_plain(const char *text);

/* Replaces control characters and bytes that are not UTF-8 with '?'. */
char *text_make_printable(char *text);

/* The candidate that `word` is probably a slip for, or NULL. The list ends with NULL. */
const char *text_nearest(const char *word, const char *const *candidates);

/* Detects accidents, not attacks. Feed one result in as the next seed to hash several parts. */
uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size);
uint64_t hash_text(uint64_t seed, const char *text);

static inline uint64_t hash_number(uint64_t seed, uint64_t number)
{
	uint64_t mixed = (seed + number + 1) * 0x9e3779b97f4a7c15;

	return mixed ^ (mixed >> 29);
}

#endif
