#include "common/pricing/demand.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/base/units.h"

/* Cuts the count off the end of "gpu:a100:2" or "gres/gpu=2". One without a count asks for 1. */
static int64_t take_count(char *term)
{
	char *mark = strrchr(term, strchr(term, '=') ? '=' : ':');
	int64_t count;

	if (!mark)
		return 1;
	const char *digits = mark + 1 + strspn(mark + 1, " +");

	if (!isdigit((unsigned char)*digits) || strchr(digits, '.') ||
	    !parse_scaled(digits, &count))
		return 1;
	*mark = '\0';
	return LESSER(count, DEMAND_MAX);
}

struct want *demand_want(struct demand *demand, const char *name)
{
	for (size_t i = 0; i < demand->wants; i++)
		if (!strcmp(demand->want[i].name, name))
			return &demand->want[i];
	if (demand->wants == WANTS_MAX) {
		demand->unpriced = "so many generic resources";
		return NULL;
	}
	struct want *want = &demand->want[demand->wants++];

	*want = (struct want){ 0 };
	text_copy_part(want->name, sizeof(want->name), name, strlen(name));
	return want;
}

void demand_add_wants(struct demand *demand, enum scope scope, const char *family, const char *list)
{
	char term[2 * TRES_NAME_MAX];
	char name[3 * TRES_NAME_MAX];

	/* Of licences between bars the job gets one; all together cost no less. */
	while (text_next_item(&list, ",;|", term, sizeof(term))) {
		if (text_starts(text_lower(term), "gres:"))
			term[strlen("gres")] = '/';
		int64_t count = take_count(term);

		if (!count || !strcmp(term, "cpu") || !strcmp(term, "none"))
			continue;
		stpcpy(stpcpy(name, strchr(term, '/') ? "" : family), term);
		name[TRES_NAME_MAX - 1] = '\0';
		struct want *want = demand_want(demand, name);

		if (!want)
			continue;
		if (text_starts(name, "license/"))
			count = LESSER(count + want->per[scope], DEMAND_MAX);
		want->per[scope] = count;
	}
}

bool want_is_gpu(const struct want *want)
{
	return !strcmp(want->name, TRES_GPU) || tres_type(want->name, TRES_GPU);
}
