#include "common/allocation/admission.h"

#include "common/allocation/ceiling.h"
#include "common/allocation/coverage.h"
#include "common/base/invariant.h"

/* Enough for a job that spans five periods of an account with two hundred grants. */
enum { BOUNDED_STEPS = 1024 };

/* What admission needs of each balance. */
struct place {
	uint32_t ceiling; /* or NOWHERE */
	int32_t stop_at;
	int32_t coverage_changes_on;
	bool ungranted;
};

struct admission {
	struct allocations *all;
	struct place *places; /* parallel to the balances */
	VEC(struct ceiling) ceilings;
	VEC(micro_su) needs;
	struct ceiling_work work;
};

struct admission *admission_create(const struct allocations *all, const struct balance *balances)
{
	struct admission *admission = NEW(struct admission, 1);
	uint32_t size = tree_size(all->tree);

	admission->all = allocations_keep(all);
	admission->places = NEW(struct place, allocations_size(all));
	for (size_t i = 0; i < allocations_size(all); i++) {
		struct ceiling ceiling;

		admission->places[i] =
			(struct place){ .ceiling = NOWHERE,
					.stop_at = balances[i].stop_at,
					.coverage_changes_on = balances[i].coverage_changes_on,
					.ungranted = balances[i].ungranted };
		if (!ceiling_make(&ceiling, all, &balances[i], i / size, (uint32_t)(i % size)))
			continue;
		ceiling.first_need = (uint32_t)admission->needs.count;
		for (uint32_t window = 0; window < ceiling.windows; window++)
			VEC_PUSH(admission->needs, 0);
		admission->places[i].ceiling = (uint32_t)admission->ceilings.count;
		VEC_PUSH(admission->ceilings, ceiling);
	}
	return admission;
}

struct admission *admission_copy(const struct admission *admission)
{
	struct admission *copy = memory_copy(admission, 1, sizeof(*admission));

	copy->all = allocations_keep(admission->all);
	copy->places =
		memory_copy(admission->places, allocations_size(copy->all), sizeof(struct place));
	copy->ceilings.items = memory_copy(admission->ceilings.items, admission->ceilings.count,
					   sizeof(struct ceiling));
	copy->needs.items =
		memory_copy(admission->needs.items, admission->needs.count, sizeof(micro_su));
	copy->work = (struct ceiling_work){ .most_steps = admission->work.most_steps };
	return copy;
}

void admission_destroy(struct admission *admission)
{
	if (!admission)
		return;
	allocations_destroy(admission->all);
	ceiling_work_free(&admission->work);
	free(admission->places);
	free(admission->ceilings.items);
	free(admission->needs.items);
	free(admission);
}

void admission_bound_work(struct admission *admission)
{
	admission->work.most_steps = BOUNDED_STEPS;
}

static const struct place *place_of(const struct admission *admission, size_t unit,
				    uint32_t position)
{
	return &admission->places[allocation_at(admission->all, unit, position)];
}

static struct ceiling *ceiling_of(const struct admission *admission, size_t unit, uint32_t position)
{
	uint32_t index = place_of(admission, unit, position)->ceiling;

	return index == NOWHERE ? NULL : &admission->ceilings.items[index];
}

static micro_su *needs_of(const struct admission *admission, const struct ceiling *ceiling)
{
	return &admission->needs.items[ceiling->first_need];
}

static uint32_t parent_of(const struct admission *admission, uint32_t position)
{
	return tree_at(admission->all->tree, position)->parent;
}

static uint32_t payer_of(const struct admission *admission, const struct claim *claim)
{
	return tree_at(admission->all->tree, claim->association)->member;
}

static uint32_t account_of(const struct admission *admission, const struct claim *claim)
{
	const struct association *owner = tree_at(admission->all->tree, claim->association);

	return *owner->user ? owner->parent : claim->association;
}

static bool draws_on(const struct unit_list *units, const struct claim *claim, size_t unit)
{
	return claim->unit < units->count &&
	       (unit == claim->unit || claim->other_units >> unit & 1);
}

micro_su claim_amount_in(const struct unit_list *units, const struct claim *claim, size_t unit)
{
	if (!draws_on(units, claim, unit))
		return 0;
	if (unit == claim->unit)
		return claim->amount;
	return money_scale(claim->amount, units->at[claim->unit].worth, units->at[unit].worth);
}

static struct claim claim_in(const struct admission *admission, struct claim claim, size_t unit)
{
	claim.amount = claim_amount_in(&admission->all->policy.units, &claim, unit);
	return claim;
}

void admission_take(struct admission *admission, struct claim claim)
{
	for (size_t unit = 0; unit < admission->all->policy.units.count; unit++) {
		struct claim part = claim_in(admission, claim, unit);

		for (uint32_t at = payer_of(admission, &claim); part.amount && at != NOWHERE;
		     at = parent_of(admission, at)) {
			struct ceiling *ceiling = ceiling_of(admission, unit, at);

			if (ceiling)
				ceiling_take(ceiling, needs_of(admission, ceiling), &part);
		}
	}
}

/* A stop at 0% binds with or without a grant. The root's is the site's, which the others inherit.
 */
static struct binding_limit find_stop(const struct admission *admission, const struct claim *claim,
				      size_t unit)
{
	for (uint32_t at = account_of(admission, claim); at != NOWHERE;
	     at = parent_of(admission, at))
		if (!place_of(admission, unit, at)->stop_at &&
		    (at != ROOT || ceiling_of(admission, unit, at)))
			return (struct binding_limit){ .position = at,
						       .unit = unit,
						       .kind = LIMIT_OF_STOP };
	return NOTHING_BINDS;
}

/* Finds a day of the claim's on which it needs a grant, and nobody from its account up has one. */
static struct binding_limit find_ungranted(const struct admission *admission,
					   const struct claim *claim, size_t unit)
{
	const struct allocations *all = admission->all;
	struct binding_limit limit = { .position = account_of(admission, claim),
				       .unit = unit,
				       .kind = LIMIT_OF_NO_GRANT };
	const struct place *place = place_of(admission, unit, limit.position);
	bool is_required =
		all->policy.ungranted_is_exhausted && !policy_ignores_limits(&all->policy);
	time_t last = claim->start + (claim->amount ? GREATER(claim->seconds - 1, 0) : 0);

	if (place->stop_at < 0 && !is_required)
		return NOTHING_BINDS;
	if (place->coverage_changes_on == CALENDAR_DAYS)
		return place->ungranted ? limit : NOTHING_BINDS;
	int day = GREATER(calendar_day(&all->calendar, claim->start), all->days.today);
	int last_day = GREATER(calendar_day(&all->calendar, last), day);

	if (place->ungranted && day < place->coverage_changes_on)
		return limit;
	day = GREATER(day, place->coverage_changes_on);
	for (size_t steps = 1; day <= last_day; steps++) {
		struct coverage coverage = coverage_on(all, unit, limit.position, day);

		limit.from_day = day;
		if (coverage.has_nothing || coverage.is_required)
			return limit;
		if (steps == admission->work.most_steps) {
			limit.kind = LIMIT_UNDECIDED;
			return limit;
		}
		day = coverage.changes_on;
	}
	return NOTHING_BINDS;
}

/* The limits that allow nothing at all. */
static struct binding_limit find_bar(const struct admission *admission, const struct claim *claim)
{
	const struct unit_list *units = &admission->all->policy.units;
	struct binding_limit limit = NOTHING_BINDS;

	for (size_t unit = 0; unit < units->count && limit.position == NOWHERE; unit++) {
		if (draws_on(units, claim, unit))
			limit = find_stop(admission, claim, unit);
		if (draws_on(units, claim, unit) && limit.position == NOWHERE)
			limit = find_ungranted(admission, claim, unit);
	}
	return limit;
}

/* Sets `limit` to that position, and to why it binds if it does. */
static bool fits_at(struct admission *admission, struct claim claim, size_t unit, uint32_t position,
		    const micro_su *set_aside, struct binding_limit *limit)
{
	const struct ceiling *ceiling = ceiling_of(admission, unit, position);
	struct claim part = claim_in(admission, claim, unit);

	*limit = (struct binding_limit){ .position = position, .unit = unit };
	if (set_aside)
		limit->set_aside = set_aside[allocation_at(admission->all, unit, position)];
	if (part.amount)
		return ceiling_fits(ceiling, needs_of(admission, ceiling), &part, &admission->work,
				    limit);
	limit->kind = LIMIT_OF_NO_GRANT;
	return claim.amount || !ceiling_has_lapsed(ceiling, claim.start);
}

struct binding_limit admission_binding_limit(struct admission *admission, struct claim claim,
					     const micro_su *set_aside)
{
	const struct unit_list *units = &admission->all->policy.units;
	struct binding_limit limit = find_bar(admission, &claim);

	if (limit.position != NOWHERE)
		return limit;
	for (size_t unit = 0; unit < units->count; unit++) {
		if (!draws_on(units, &claim, unit))
			continue;
		for (uint32_t at = payer_of(admission, &claim); at != NOWHERE;
		     at = parent_of(admission, at))
			if (ceiling_of(admission, unit, at) &&
			    !fits_at(admission, claim, unit, at, set_aside, &limit))
				return limit;
	}
	return NOTHING_BINDS;
}

/* Lowers `spendable` to what that position allows, if that is less. */
static void lower_to(struct spendable *spendable, struct admission *admission, struct claim claim,
		     size_t unit, uint32_t position, const micro_su *set_aside)
{
	const struct ceiling *ceiling = ceiling_of(admission, unit, position);
	struct binding_limit limit;
	micro_su fits = 0;
	micro_su fails = GREATER(spendable->amount, 1);

	claim.amount = fails;
	if (fits_at(admission, claim, unit, position, set_aside, &limit))
		return;
	if (!spendable->amount && limit.kind != LIMIT_OF_NO_GRANT)
		return;
	spendable->limit = limit;
	if (unit == claim.unit && ceiling_is_today(ceiling, &claim)) {
		fits = ceiling_room_today(ceiling, needs_of(admission, ceiling)) - limit.set_aside;
		spendable->amount = GREATER(fits, 0);
		return;
	}
	while (fails - fits > 1 && spendable->limit.kind != LIMIT_UNDECIDED) {
		claim.amount = fits + (fails - fits) / 2;
		if (fits_at(admission, claim, unit, position, set_aside, &limit)) {
			fits = claim.amount;
		} else {
			fails = claim.amount;
			spendable->limit = limit;
		}
	}
	spendable->amount = fits;
}

struct spendable admission_spendable(struct admission *admission, struct claim claim,
				     const micro_su *set_aside)
{
	const struct unit_list *units = &admission->all->policy.units;
	struct spendable spendable = { 0 };

	claim.amount = 1;
	spendable.limit = find_bar(admission, &claim);
	if (spendable.limit.position != NOWHERE)
		return spendable;
	spendable.amount = MONEY_LIMIT;
	for (size_t unit = 0; unit < units->count; unit++) {
		if (!draws_on(units, &claim, unit))
			continue;
		for (uint32_t at = payer_of(admission, &claim); at != NOWHERE;
		     at = parent_of(admission, at))
			if (ceiling_of(admission, unit, at))
				lower_to(&spendable, admission, claim, unit, at, set_aside);
	}
	INVARIANT(spendable.amount >= 0);
	return spendable;
}

bool admission_meets_limit(const struct admission *admission, struct claim claim, size_t unit)
{
	for (uint32_t at = payer_of(admission, &claim); at != NOWHERE;
	     at = parent_of(admission, at)) {
		const struct ceiling *ceiling = ceiling_of(admission, unit, at);

		if (ceiling && ceiling_limits(ceiling, &claim))
			return true;
	}
	return false;
}

time_t admission_even_until(const struct admission *admission, struct claim claim)
{
	time_t until = INT64_MAX;

	if (claim.unit >= admission->all->policy.units.count)
		return until;
	for (uint32_t at = payer_of(admission, &claim); at != NOWHERE;
	     at = parent_of(admission, at)) {
		const struct ceiling *ceiling = ceiling_of(admission, claim.unit, at);

		if (ceiling)
			until = LESSER(until, ceiling->today_ends);
	}
	return until;
}

bool admission_stops(const struct admission *admission, size_t unit, uint32_t position,
		     micro_su *free_today)
{
	const struct ceiling *ceiling = ceiling_of(admission, unit, position);

	if (ceiling && ceiling->is_limited_today)
		*free_today = GREATER(ceiling_room_today(ceiling, needs_of(admission, ceiling)), 0);
	return ceiling;
}
