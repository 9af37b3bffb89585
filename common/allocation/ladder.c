#include "common/allocation/ladder.h"

#include <string.h>
#include <strings.h>

#include "common/base/memory.h"
#include "common/base/text.h"

bool percent_parse(const char *text, int64_t *part)
{
	size_t length = strlen(text);
	char number[32];

	if (!length || text[length - 1] != '%' ||
	    !text_copy_part(number, sizeof(number), text, length - 1) ||
	    !money_parse(text_trim(number), part) || *part < 0)
		return false;
	*part /= 100;
	return true;
}

const char *ladder_set(struct ladder *ladder, const char *step, const char *text)
{
	bool warns = !strcmp(step, "warn_at");
	int32_t *steps = warns			   ? ladder->warn_at
			 : strcmp(step, "stop_at") ? &ladder->demote_at
						   : &ladder->stop_at;
	size_t most = warns ? LADDER_WARNINGS : 1;
	const char *hint = warns ? "up to six percentages, such as 75%, 90%, or none"
				 : "a percentage up to 1000%, such as 110%, or none";
	size_t count = 0;
	char item[32];

	if (!strcasecmp(text, "none") || !strcasecmp(text, "default")) {
		*steps = strcasecmp(text, "none") ? STEP_INHERITED : STEP_NEVER;
		return NULL;
	}
	while (text_next_item(&text, ",", item, sizeof(item))) {
		int64_t part;

		if (count == most || !percent_parse(text_trim(item), &part) || part > 10 * MICRO)
			return hint;
		steps[count++] = (int32_t)part;
	}
	if (count < most)
		steps[count] = STEP_NEVER;
	return count ? NULL : hint;
}

void ladder_inherit(struct ladder *ladder, const struct ladder *above)
{
	if (*ladder->warn_at == STEP_INHERITED)
		memcpy(ladder->warn_at, above->warn_at, sizeof(ladder->warn_at));
	if (ladder->demote_at == STEP_INHERITED)
		ladder->demote_at = above->demote_at;
	if (ladder->stop_at == STEP_INHERITED)
		ladder->stop_at = above->stop_at;
}

int32_t ladder_warning(const struct ladder *ladder, micro_su used, micro_su allocation)
{
	int32_t highest = STEP_NEVER;

	for (size_t i = 0; i < LADDER_WARNINGS && ladder->warn_at[i] >= 0; i++)
		if (step_is_reached(ladder->warn_at[i], used, allocation))
			highest = GREATER(highest, ladder->warn_at[i]);
	return highest;
}
