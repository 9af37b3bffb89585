#include "common/pricing/constraint.h"

#include <string.h>

#include "common/base/text.h"

enum { DEPTH_MAX = 8 };

/*
 * Reads up to a closing bracket. Slurm goes from left to right where we bind & more tightly,
 * which allows every node that Slurm does.
 */
static bool evaluate(const char **at, const struct names *features, int depth)
{
	bool any = false;
	bool all = true;
	char name[256];

	while (**at) {
		size_t length = strcspn(*at, "&,|()[]");
		char mark = **at;

		if (length) {
			text_copy_part(name, sizeof(name), *at, length);
			all &= names_find(features, name) != NOWHERE;
		}
		*at += GREATER(length, 1U);
		if (mark == '|') {
			any |= all;
			all = true;
		} else if (mark == '(' || mark == '[') {
			any |= depth == DEPTH_MAX;
			all &= depth == DEPTH_MAX || evaluate(at, features, depth + 1);
		} else if (mark == ')' || mark == ']') {
			break;
		}
	}
	return any || all;
}

bool constraint_allows(const char *constraint, const struct names *features)
{
	return !constraint || strpbrk(constraint, "*! ") || evaluate(&constraint, features, 0);
}

int64_t constraint_nodes(const char *constraint)
{
	int64_t nodes = 0;

	for (const char *at = constraint; at && (at = strchr(at, '*')); at++)
		nodes += LESSER(GREATER(strtol(at + 1, NULL, 10), 0), INT32_MAX);
	return nodes;
}
