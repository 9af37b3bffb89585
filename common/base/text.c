#include "common/base/text.h"

#include <ctype.h>
#include <locale.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "common/base/memory.h"

char *text_copy(const char *text)
{
	return text ? memory_copy(text, strlen(text) + 1, 1) : NEW(char, 1);
}

char *text_format(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	int length = vasprintf(&text, format, args);

	va_end(args);
	return memory_checked(length < 0 ? NULL : text);
}

bool text_copy_part(char *part, size_t room, const char *text, size_t length)
{
	*(char *)mempcpy(part, text, LESSER(length, room - 1)) = '\0';
	return length < room;
}

bool text_next_item(const char **list, const char *separators, char *item, size_t room)
{
	if (!*list)
		return false;
	*list += strspn(*list, separators);
	size_t length = strcspn(*list, separators);

	if (length)
		text_copy_part(item, room, *list, length);
	*list += length;
	return length;
}

FILE *text_stream_open(struct text_stream *stream)
{
	return stream->file = memory_checked(open_memstream(&stream->text, &stream->size));
}

char *text_stream_close(struct text_stream *stream)
{
	return memory_checked(fclose(stream->file) ? NULL : stream->text);
}

char *text_trim(char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
		*--end = '\0';
	return text;
}

char *text_lower(char *text)
{
	for (char *at = text; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return text;
}

bool text_starts(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static locale_t utf8;

static void load_utf8(void)
{
	utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

bool text_is_plain(const char *text)
{
	while (*text >= ' ' && *text <= '~')
		text++;
	return !*text;
}

char *text_make_printable(char *text)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	char *at = text;

	if (text_is_plain(text))
		return text;
	pthread_once(&once, load_utf8);
	locale_t previous = uselocale(utf8);

	for (const char *end = at + strlen(at); at < end;) {
		mbstate_t state = { 0 };
		wchar_t character = 0;
		size_t size = mbrtowc(&character, at, (size_t)(end - at), &state);

		if (size <= 4 && iswprint((wint_t)character))
			at += size;
		else
			*at++ = '?';
	}
	uselocale(previous);
	return text;
}

enum { WORD_MAX = 40 };

static size_t edit_distance(const char *a, const char *b)
{
	size_t row[WORD_MAX + 1];
	size_t length = strnlen(b, WORD_MAX);

	for (size_t j = 0; j <= WORD_MAX; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t replace = diagonal + (tolower((unsigned char)*a) != b[j - 1]);

			diagonal = row[j];
			row[j] = LESSER(replace, LESSER(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

const char *text_nearest(const char *word, const char *const *candidates)
{
	const char *nearest = NULL;
	size_t best = 3;

	for (; *candidates; candidates++) {
		size_t distance = edit_distance(word, *candidates);

		if (distance < best) {
			best = distance;
			nearest = *candidates;
		}
	}
	return nearest;
}

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size)
{
	const char *at = bytes;
	uint64_t word;

	seed = hash_number(seed, size);
	for (; size >= sizeof(word); size -= sizeof(word), at += sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		seed = hash_number(seed, word);
	}
	word = 0;
	if (size)
		memcpy(&word, at, size);
	return hash_number(seed, word);
}

uint64_t hash_text(uint64_t seed, const char *text)
{
	return hash_bytes(seed, text, text ? strlen(text) : 0);
}
