#include "common/base/hostlist.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct expansion {
	char name[256];
	long names_left;
	void (*visit)(const char *name, void *context);
	void *context;
};

/* Expands the one pattern at `at` onto name[used]. Returns where the pattern ends, or NULL. */
static const char *expand(struct expansion *state, const char *at, size_t used)
{
	size_t plain = strcspn(at, "[,");

	if (used + plain + 24 >= sizeof(state->name))
		return NULL;
	memcpy(state->name + used, at, plain);
	used += plain;
	at += plain;
	if (*at != '[') {
		state->name[used] = '\0';
		if (state->names_left-- == 0)
			return NULL;
		state->visit(state->name, state->context);
		return at;
	}
	const char *close = strchr(at, ']');
	const char *end = NULL;

	while (close && at < close) {
		char *next;

		if (!isdigit((unsigned char)*++at))
			return NULL;
		long first = strtol(at, &next, 10);
		int width = (int)(next - at);
		long last = *next == '-' ? strtol(next + 1, &next, 10) : first;

		if (width > 9 || last < first || last > 999999999 || (*next != ',' && *next != ']'))
			return NULL;
		for (long number = first; number <= last; number++) {
			int digits = snprintf(state->name + used, 24, "%0*ld", width, number);

			if (!(end = expand(state, close + 1, used + (size_t)digits)))
				return NULL;
		}
		at = next;
	}
	return end;
}

bool hostlist_each(const char *list, void (*visit)(const char *name, void *context), void *context)
{
	struct expansion state = { .names_left = 1000000, .visit = visit, .context = context };

	while (list && *list)
		list = *list == ',' ? list + 1 : expand(&state, list, 0);
	return list != NULL;
}
