#include "common/allocation/grants.h"

#include "common/base/memory.h"
#include "common/settings/policy.h"

int64_t grant_carried_part(const struct grant *grant, int64_t carry_over)
{
	bool is_replaced = grant->replaced_on && grant->replaced_on <= grant->last + 1;

	if (!grant->is_periodic || is_replaced)
		return 0;
	if (carry_over != CARRY_ONCE)
		return carry_over;
	return grant_is_carried(grant) ? 0 : MICRO;
}

/* An overdraft of one of the period's grants comes off what the others leave. */
static void carry_into(struct grant *carried, struct grant_slice grants, int64_t carry_over)
{
	micro_su left = 0;
	int64_t part = 0;

	for (const struct grant *grant = grants.start; grant < carried; grant++) {
		if (grant->last != carried->first - 1 || !grant_carried_part(grant, carry_over))
			continue;
		left = money_add(left, grant->amount - grant->drawn);
		part = grant_carried_part(grant, carry_over);
	}
	carried->given = money_scale(GREATER(left, 0), part, MICRO);
	carried->amount = carried->given;
	carried->is_void = !carried->given;
}

/* From the newest of the grants that end with it. */
static void take_back(struct grant *negative, struct grant_slice grants, bool even_if_used)
{
	for (struct grant *next = grants.end; next > grants.start && negative->amount; next--) {
		struct grant *grant = next - 1;
		micro_su spare = grant->amount;

		if (grant->last != negative->last || !grant_is_valid(grant, negative->first))
			continue;
		if (!even_if_used)
			spare -= GREATER(grant->drawn, 0);
		micro_su part = LESSER(GREATER(spare, 0), -negative->amount);

		grant->amount -= part;
		negative->amount += part;
	}
}

void grants_begin_day(struct grant_slice grants, int day, int64_t carry_over)
{
	for (struct grant *grant = grants.start; grant < grants.end; grant++)
		if (grant->first == day && grant_is_carried(grant))
			carry_into(grant, grants, carry_over);
	for (struct grant *grant = grants.start; grant < grants.end; grant++) {
		if (grant->first == day && grant->amount < 0) {
			take_back(grant, grants, false);
			take_back(grant, grants, true);
		}
	}
}

static void draw_on(struct grant *grant, micro_su amount, micro_su *counted)
{
	grant->drawn = money_add(grant->drawn, amount);
	if (grant->counts_today)
		*counted = money_add(*counted, amount);
}

/* What is over after all grants goes to the last that was tried, unless that is a negative one. */
static struct grant *last_resort(struct grant *so_far, struct grant *tried)
{
	if (so_far && tried->given < 0)
		return so_far;
	return tried;
}

static micro_su draw_use(struct grant_slice grants, int day, micro_su rest)
{
	struct grant *last = NULL;
	micro_su counted = 0;

	for (struct grant *grant = grants.start; grant < grants.end && rest; grant++) {
		if (!grant_is_valid(grant, day))
			continue;
		micro_su part = LESSER(rest, GREATER(grant->amount - grant->drawn, 0));

		draw_on(grant, part, &counted);
		rest -= part;
		last = last_resort(last, grant);
	}
	if (last)
		draw_on(last, rest, &counted);
	return counted;
}

/* A credit undoes the draws in the opposite order. */
static micro_su give_back(struct grant_slice grants, int day, micro_su rest)
{
	struct grant *last = NULL;
	micro_su counted = 0;

	for (struct grant *next = grants.end; next > grants.start && rest; next--) {
		struct grant *grant = next - 1;

		if (!grant_is_valid(grant, day))
			continue;
		micro_su part = LESSER(rest, GREATER(grant->drawn, 0));

		draw_on(grant, -part, &counted);
		rest -= part;
		last = last_resort(last, grant);
	}
	if (last)
		draw_on(last, -rest, &counted);
	return counted;
}

micro_su grants_draw(struct grant_slice grants, int day, micro_su use)
{
	if (use < 0)
		return give_back(grants, day, -use);
	return draw_use(grants, day, use);
}

struct grant_sums grants_sum(struct grant_slice grants, int day)
{
	struct grant_sums sums = { 0 };

	for (const struct grant *grant = grants.start; grant < grants.end; grant++) {
		if (!grant_is_valid(grant, day))
			continue;
		sums.amount = money_add(sums.amount, grant->amount);
		sums.drawn = money_add(sums.drawn, grant->drawn);
		sums.has_any = true;
	}
	return sums;
}
