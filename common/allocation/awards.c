#include "common/allocation/awards.h"

#include "common/base/index.h"

enum award_kind { AWARD_GRANT, AWARD_LIFT, AWARD_REVOKE, AWARD_AMEND };

struct award {
	enum award_kind kind;
	int64_t id; /* for a revocation or an amendment, that of the grant */
	micro_su amount;
	int month, months; /* 0 months if it has dates of its own */
	int first, last;
	int not_before; /* the first day that was open when it was made, or 0 */
	int entered_on;
	uint32_t rank;
	uint32_t revoked_rank; /* of the entry that revoked it, or 0 */
	int began;	       /* if it continues the terms of a closed month; otherwise 0 */
	int replaced_on;
};

void awards_add(award_vec *awards, const struct entry *entry, const struct calendar *calendar)
{
	struct award award = { .kind = AWARD_GRANT,
			       .id = entry->id,
			       .amount = entry->su,
			       .month = (int)entry->month,
			       .months = (int)entry->months,
			       .first = (int)entry->first_day,
			       .last = (int)entry->last_day,
			       .not_before = (int)entry->moved_before,
			       .entered_on = calendar_day(calendar, entry->at),
			       .rank = (uint32_t)awards->count + 1 };

	if (award.months) {
		award.first = first_day_of(award.month);
		award.last = first_day_of(award.month + award.months) - 1;
	}
	if (entry->kind == ENTRY_SET_UNLIMITED) {
		award.kind = AWARD_LIFT;
	} else if (entry->kind == ENTRY_REVOKE) {
		award.kind = AWARD_REVOKE;
		award.id = entry->revokes_id;
	} else if (entry->kind == ENTRY_AMEND) {
		award.kind = AWARD_AMEND;
		award.id = entry->corrects_id;
		award.amount = entry->quantity;
	}
	VEC_PUSH(*awards, award);
}

int period_start_like(struct period period, int month)
{
	int into = (month - period.month) % period.months;

	if (into < 0)
		into += period.months;
	return month - into;
}

static int first_valid_day(const struct award *award)
{
	return GREATER(award->first, award->not_before);
}

/* The amendment takes the grant's place. The old terms stay in force for the closed days. */
static void amend(struct award *grant, struct award *amendment)
{
	amendment->kind = AWARD_GRANT;
	amendment->rank = grant->rank;
	amendment->revoked_rank = grant->revoked_rank;
	amendment->entered_on = grant->entered_on;
	amendment->began = grant->began;
	amendment->not_before = GREATER(amendment->not_before, grant->not_before);
	grant->replaced_on = GREATER(amendment->not_before, 1);
	if (!grant->began && first_valid_day(grant) < amendment->not_before)
		amendment->began = first_valid_day(grant);
}

/* Another cluster's revocation or amendment can come before its grant, so all are listed first. */
static void apply_corrections(award_vec *awards, int last_day)
{
	struct id_index in_force = { 0 };

	VEC_EACH (award, *awards)
		if (award->kind == AWARD_GRANT || award->kind == AWARD_LIFT)
			id_index_set(&in_force, (uint32_t)award->id, award->rank - 1);
	for (uint32_t i = 0; i < awards->count; i++) {
		struct award *award = &awards->items[i];
		uint32_t target = id_index_find(&in_force, (uint32_t)award->id);

		if (target != NOWHERE && award->kind == AWARD_REVOKE)
			awards->items[target].revoked_rank = award->rank;
	}
	for (uint32_t i = 0; i < awards->count; i++) {
		struct award *award = &awards->items[i];
		uint32_t target = id_index_find(&in_force, (uint32_t)award->id);

		if (target != NOWHERE && award->kind == AWARD_AMEND &&
		    award->not_before <= last_day) {
			amend(&awards->items[target], award);
			id_index_set(&in_force, (uint32_t)award->id, i);
		}
	}
	id_index_free(&in_force);
}

static bool is_in_force(const struct award *award)
{
	bool was_never_valid = award->replaced_on && award->replaced_on <= first_valid_day(award);

	return award->kind == AWARD_GRANT && !award->revoked_rank && !was_never_valid;
}

static struct grant grant_of(const struct award *award, int first, int last)
{
	struct grant grant = { .id = award->id,
			       .rank = award->rank,
			       .first = GREATER(first, award->not_before),
			       .last = last,
			       .replaced_on = award->replaced_on };

	grant.began = grant.first;
	return grant;
}

static void keep(struct granted *granted, struct grant grant)
{
	grant.amount = grant.given;
	if (grant.first <= grant_last_valid_day(&grant)) {
		VEC_PUSH(granted->grants, grant);
		granted->first_granted = LESSER(granted->first_granted, grant.first);
	}
}

/* A lift takes away the grants for its months that were made before it. NULL if there is none. */
static const struct award *lift_over(const award_vec *lifts, uint32_t rank, int month)
{
	VEC_EACH (lift, *lifts)
		if (lift->rank > rank && lift->month <= month && month < lift->month + lift->months)
			return lift;
	return NULL;
}

/* The part of the award that falls in the period from the month `start`. */
static void add_part(struct granted *granted, const struct award *award, const award_vec *lifts,
		     int start, int months)
{
	const struct entry whole = { .su = award->amount, .months = award->months };
	struct grant grant = grant_of(award, first_day_of(start), first_day_of(start + months) - 1);
	int first = GREATER(start, award->month);
	int end = LESSER(start + months, award->month + award->months);
	bool has_months = false;

	grant.is_periodic = true;
	if (award->began && grant.first == award->not_before)
		grant.began = GREATER(award->began, first_day_of(start));
	/* Months that were closed when it was made give their shares to its first open period. */
	else if (grant.first == award->not_before)
		first = award->month;
	for (int month = first; month < end; month++) {
		const struct award *lift = lift_over(lifts, award->rank, month);

		if (lift && lift->not_before <= grant.first)
			continue;
		if (lift && (!grant.replaced_on || lift->not_before < grant.replaced_on))
			grant.replaced_on = lift->not_before;
		grant.given +=
			entry_in_months(&whole, month - award->month, month - award->month + 1);
		has_months = true;
	}
	if (has_months)
		keep(granted, grant);
}

static void add_award(struct granted *granted, const struct award *award, const award_vec *lifts,
		      struct period period)
{
	if (award->months) {
		for (int start = period_start_like(period, award->month);
		     start < award->month + award->months; start += period.months)
			add_part(granted, award, lifts, start, period.months);
		return;
	}
	struct grant grant = grant_of(award, award->first, award->last);

	grant.given = award->amount;
	if (award->began) {
		grant.first = award->not_before;
		grant.began = award->began;
	}
	keep(granted, grant);
}

/* A grant that is revoked later has still ended the lift, since a revocation frees nobody. */
static bool ends_lift(const struct award *award, const struct award *lift)
{
	if (award->kind != AWARD_GRANT || award->last < lift->first)
		return false;
	if (award->revoked_rank && award->revoked_rank < lift->rank)
		return false;
	return award->rank > lift->rank || award->first > lift->last;
}

static struct day_range lifted_days(const award_vec *awards, const struct award *lift,
				    const struct policy *policy, struct period period)
{
	struct day_range days = { .first = first_day_of(period_start_like(period, lift->month)),
				  .end = CALENDAR_DAYS };

	days.first = GREATER(days.first, lift->not_before);
	/* Before format 3, a lift was made for its period alone. */
	if (lift->entered_on < policy->strict_from)
		days.end = first_day_of(period_start_like(period, month_of(lift->last)) +
					period.months);
	VEC_EACH (award, *awards)
		if (ends_lift(award, lift))
			days.end = LESSER(days.end, first_valid_day(award));
	return days;
}

/* Nothing is carried into a period that has been lifted, unless it has been granted again. */
static void add_carried(struct granted *granted, const award_vec *lifts, struct period period,
			int month)
{
	struct grant carried = { .first = first_day_of(month),
				 .began = first_day_of(month),
				 .last = first_day_of(month + period.months) - 1,
				 .is_periodic = true,
				 .is_void = true };
	const struct award *lift = NULL;

	for (int each = month; each < month + period.months && !lift; each++)
		lift = lift_over(lifts, 0, each);
	for (size_t i = 0; lift && i < granted->grants.count; i++) {
		const struct grant *grant = &granted->grants.items[i];

		if (grant->is_periodic && grant->last == carried.last && !grant->replaced_on)
			lift = NULL;
	}
	if (lift && lift->not_before <= carried.first)
		return;
	if (lift)
		carried.replaced_on = lift->not_before;
	VEC_PUSH(granted->grants, carried);
}

static int in_drawing_order(const void *left, const void *right)
{
	const struct grant *a = left;
	const struct grant *b = right;

	if (a->last != b->last)
		return COMPARE(a->last, b->last);
	if (a->rank != b->rank)
		return COMPARE(a->rank, b->rank);
	return COMPARE(a->first, b->first);
}

struct granted awards_resolve(award_vec *awards, const struct policy *policy, struct period period,
			      int last_day)
{
	struct granted granted = { .first_granted = CALENDAR_DAYS, .first_awarded = CALENDAR_DAYS };
	int first_periodic = CALENDAR_DAYS;
	award_vec lifts = { 0 };

	apply_corrections(awards, last_day);
	VEC_EACH (award, *awards)
		if (award->kind == AWARD_LIFT && !award->revoked_rank &&
		    award->not_before <= last_day)
			VEC_PUSH(lifts, *award);
	VEC_EACH (lift, lifts)
		VEC_PUSH(granted.lifted, lifted_days(awards, lift, policy, period));
	VEC_EACH (award, *awards) {
		int since = GREATER(LESSER(award->first, award->entered_on), award->not_before);

		if (award->kind == AWARD_GRANT)
			granted.first_awarded = LESSER(granted.first_awarded, since);
		if (!is_in_force(award))
			continue;
		add_award(&granted, award, &lifts, period);
		if (award->months)
			first_periodic = LESSER(first_periodic, award->first);
	}
	for (int month = period.month + period.months;
	     policy->carry_over && first_day_of(month) > first_periodic; month -= period.months)
		add_carried(&granted, &lifts, period, month);
	VEC_SORT(granted.grants, in_drawing_order);
	free(lifts.items);
	return granted;
}
