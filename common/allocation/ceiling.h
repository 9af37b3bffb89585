/*
 * One limit on what jobs may spend: an account's grants up to its stop, or a member's cap.
 *
 * Jobs' needs are kept as a sum for each window of the account's budget, from today's on. While all
 * of them fall in today's, the room is one subtraction. Otherwise the windows are gone through.
 */
#ifndef SLEDGER_ALLOCATION_CEILING_H
#define SLEDGER_ALLOCATION_CEILING_H

#include "common/allocation/admission.h"

struct ceiling {
	/* NULL if only today's balance is known, which then allows nothing after its end. */
	const struct budget *budget;
	const struct cap *cap; /* NULL for an account */
	bool is_member, is_limited_today;
	int32_t stop_at;
	int last_day;	     /* of today's balance */
	time_t today_ends;   /* today's window */
	micro_su most, used; /* today */
	uint32_t first_need; /* in the caller's array, which has one need for each window */
	uint32_t windows;
	uint32_t windows_in_use; /* the later ones have neither use nor need */
};

/* Working memory, and its limit. Starts zeroed. */
struct ceiling_work {
	struct projection projection;
	VEC(micro_su) numbers;
	size_t most_steps; /* 0 for no limit */
};

void ceiling_work_free(struct ceiling_work *work);

/* False if no amount is too much at that position, now or later. */
bool ceiling_make(struct ceiling *ceiling, const struct allocations *all,
		  const struct balance *balance, size_t unit, uint32_t position);

/* In all of these, `needs` are the ceiling's own, and the claim's amount is in its unit. */
void ceiling_take(struct ceiling *ceiling, micro_su *needs, const struct claim *claim);

/* If the claim does not fit, returns false and says when and why in `limit`. */
bool ceiling_fits(const struct ceiling *ceiling, const micro_su *needs, const struct claim *claim,
		  struct ceiling_work *work, struct binding_limit *limit);

/* Is all that matters to the claim in today's window? The room is then ceiling_room_today(). */
bool ceiling_is_today(const struct ceiling *ceiling, const struct claim *claim);
micro_su ceiling_room_today(const struct ceiling *ceiling, const micro_su *needs);

bool ceiling_limits(const struct ceiling *ceiling, const struct claim *claim);

/* Is the account limited, with no grant that is valid at that time? */
bool ceiling_has_lapsed(const struct ceiling *ceiling, time_t when);

#endif
