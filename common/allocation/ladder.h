/* The ladder: at which parts of its allocation an account is warned, demoted and stopped. */
#ifndef SLEDGER_ALLOCATION_LADDER_H
#define SLEDGER_ALLOCATION_LADDER_H

#include "common/base/money.h"

enum { LADDER_WARNINGS = 6, STEP_NEVER = -1, STEP_INHERITED = -2 };

/* In millionths of the allocation. */
struct ladder {
	int32_t warn_at[LADDER_WARNINGS]; /* ends early with STEP_NEVER */
	int32_t demote_at, stop_at;
};

#define INHERITED_LADDER                                                                           \
	{                                                                                          \
		{ STEP_INHERITED }, STEP_INHERITED, STEP_INHERITED                                 \
	}

/*
 * `step` is warn_at, demote_at or stop_at. `text` is a percentage, several for warn_at, "none" or
 * "default". Returns NULL, or what to write instead.
 */
const char *ladder_set(struct ladder *ladder, const char *step, const char *text);

void ladder_inherit(struct ladder *ladder, const struct ladder *above);

static inline bool step_is_reached(int32_t step, micro_su used, micro_su allocation)
{
	return step >= 0 && used >= money_scale(allocation, step, MICRO);
}

/* The highest warning that this use has reached, or STEP_NEVER. */
int32_t ladder_warning(const struct ladder *ladder, micro_su used, micro_su allocation);

/* Such as "12.5%", in millionths of the whole. */
bool percent_parse(const char *text, int64_t *part);

#endif
