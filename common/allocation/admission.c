#include "common/allocation/admission.h"

#include <string.h>

#include "common/base/text.h"

/* What can still be drawn on a grant, up to the ladder's stop. */
struct pot {
	micro_su left;
	micro_su trial;	    /* working memory */
	uint32_t from, to;  /* the spans in which it is valid */
	int64_t carry_over; /* the part of what is left that goes to the pot `next` */
	uint32_t next;
};

/* A stretch, from today's on, and what jobs need in it. */
struct span {
	time_t end;
	micro_su need;
	enum limit limit;
};

/* One account's or member's limit in one unit. */
struct ceiling {
	uint32_t first_pot, pots, first_span, spans;
	uint32_t spans_needed;
	micro_su today;	      /* in the pots of the first span */
	micro_su firm, loose; /* other clusters' leases */
	bool stops;
};

struct room {
	const struct tree *tree;
	struct unit_list units;
	bool needs_grant;
	uint32_t *ceiling_at; /* parallel to the balances */
	micro_su *lease_left; /* likewise; NULL unless the budget is shared */
	VEC(struct ceiling) ceilings;
	VEC(struct pot) pots;
	VEC(struct span) spans;
};

struct claim claim_of_job(const struct job *job, time_t now)
{
	struct claim claim = { job->association,	 job->unit,
			       job->other_units,	 job_whole_payment(job),
			       GREATER(now, job->since), job->limit_s };

	if (job->phase != PHASE_PENDING) {
		claim.amount = GREATER(job->payment - job_spent(job, now), 0);
		claim.seconds -= job_ran(job, now);
	}
	return claim;
}

/* An overdraft is a need of today's. */
static void add_pot(struct room *room, struct ceiling *ceiling, struct pot pot)
{
	struct span *today = &room->spans.items[ceiling->first_span];

	if (pot.left < 0 && !pot.from)
		today->need = money_add(today->need, -pot.left);
	pot.left = GREATER(pot.left, 0);
	ceiling->today = money_add(ceiling->today, pot.from ? 0 : pot.left);
	VEC_PUSH(room->pots, pot);
}

/* Next period's carry-over is whatever today's jobs will have left, so it starts empty. */
static void add_grants(struct room *room, struct ceiling *ceiling, const struct allocations *all,
		       const struct budget *budget, const struct balance *balance)
{
	micro_su use_since = balance->limited ? balance->used : 0;
	int today = all->days.today;

	for (size_t i = budget->today; i < budget->stretches.count; i++) {
		const struct stretch *stretch = &budget->stretches.items[i];

		VEC_PUSH(room->spans,
			 (struct span){ i + 1 < budget->stretches.count
						? calendar_start(&all->calendar, stretch[1].first)
						: INT64_MAX,
					0, stretch->limit });
	}
	VEC_EACH (grant, budget->grants) {
		if (grant->last < today || grant->is_void)
			continue;
		struct pot pot = {
			.left = money_scale(grant->amount, GREATER(balance->stop_at, 0), MICRO) -
				grant->drawn,
			.from = (uint32_t)(budget_stretch(budget, GREATER(grant->first, today)) -
					   budget->today),
			.to = (uint32_t)(budget_stretch(budget, grant->last) - budget->today)
		};

		if (grant->first <= today)
			use_since = money_add(use_since, -grant->drawn);
		if (grant->is_periodic && grant->first <= today &&
		    all->policy.carry_over != CARRY_ONCE)
			pot.carry_over = all->policy.carry_over;
		else if (grant->is_periodic && grant->first <= today && !grant_is_carried(grant))
			pot.carry_over = MICRO;
		if (grant_is_carried(grant) && grant->first > today) {
			pot.left = 0;
			for (size_t i = ceiling->first_pot; i < room->pots.count; i++)
				room->pots.items[i].next =
					(uint32_t)room->pots.count - ceiling->first_pot;
		}
		add_pot(room, ceiling, pot);
	}
	room->spans.items[ceiling->first_span].need =
		money_add(room->spans.items[ceiling->first_span].need, use_since);
}

/* For a cap, or a balance whose grants are unknown: as much again is assumed for afterwards. */
static void add_balance(struct room *room, struct ceiling *ceiling, const struct balance *balance)
{
	micro_su most = money_scale(balance->allocation, GREATER(balance->stop_at, 0), MICRO);

	VEC_PUSH(room->spans, (struct span){ balance->until, balance->used, LIMIT_SET });
	VEC_PUSH(room->spans, (struct span){ INT64_MAX, 0, LIMIT_SET });
	add_pot(room, ceiling, (struct pot){ .left = most });
	add_pot(room, ceiling, (struct pot){ .left = most, .from = 1, .to = 1 });
}

struct room *room_create(const struct allocations *all, const struct balance *balances)
{
	struct room *room = NEW(struct room, 1);
	uint32_t size = tree_size(all->tree);

	room->tree = all->tree;
	room->units = all->policy.units;
	room->needs_grant =
		all->policy.ungranted_is_exhausted && !policy_ignores_limits(&all->policy);
	room->ceiling_at = NEW(uint32_t, allocations_size(all));
	room->lease_left = all->leases ? NEW(micro_su, allocations_size(all)) : NULL;
	for (size_t i = 0; i < allocations_size(all); i++) {
		const struct budget *budget =
			allocations_budget(all, i / size, (uint32_t)(i % size));
		struct ceiling ceiling = { .first_pot = (uint32_t)room->pots.count,
					   .first_span = (uint32_t)room->spans.count,
					   .spans_needed = 1,
					   .stops = balances[i].stop_at >= 0 };

		room->ceiling_at[i] = NOWHERE;
		if (all->leases) {
			room->lease_left[i] = all->leases[i].own - all->leases[i].spent;
			ceiling.firm = all->leases[i].firm;
			ceiling.loose = all->leases[i].loose;
		}
		if ((!budget && !balances[i].limited) || (!ceiling.stops && !room->needs_grant))
			continue;
		if (budget)
			add_grants(room, &ceiling, all, budget, &balances[i]);
		else
			add_balance(room, &ceiling, &balances[i]);
		ceiling.pots = (uint32_t)room->pots.count - ceiling.first_pot;
		ceiling.spans = (uint32_t)room->spans.count - ceiling.first_span;
		room->ceiling_at[i] = (uint32_t)room->ceilings.count;
		VEC_PUSH(room->ceilings, ceiling);
	}
	return room;
}

struct room *room_copy(const struct room *room)
{
	struct room *copy = memory_copy(room, 1, sizeof(*room));

	copy->ceiling_at = memory_copy(room->ceiling_at, room->units.count * tree_size(room->tree),
				       sizeof(uint32_t));
	copy->lease_left = room->lease_left ? memory_copy(room->lease_left,
							  room->units.count * tree_size(room->tree),
							  sizeof(micro_su))
					    : NULL;
	copy->ceilings.items =
		memory_copy(room->ceilings.items, room->ceilings.count, sizeof(struct ceiling));
	copy->pots.items = memory_copy(room->pots.items, room->pots.count, sizeof(struct pot));
	copy->spans.items = memory_copy(room->spans.items, room->spans.count, sizeof(struct span));
	return copy;
}

void room_destroy(struct room *room)
{
	if (!room)
		return;
	free(room->ceiling_at);
	free(room->lease_left);
	free(room->ceilings.items);
	free(room->pots.items);
	free(room->spans.items);
	free(room);
}

static struct ceiling *ceiling_of(const struct room *room, size_t unit, uint32_t position)
{
	uint32_t index = room->ceiling_at[unit * tree_size(room->tree) + position];

	return index == NOWHERE ? NULL : &room->ceilings.items[index];
}

static void add_need(struct room *room, struct ceiling *ceiling, const struct claim *claim,
		     micro_su amount)
{
	struct span *spans = &room->spans.items[ceiling->first_span];
	micro_su added = 0;

	for (uint32_t i = 0; added != amount; i++) {
		int64_t seconds = i + 1 < ceiling->spans ? spans[i].end - claim->start : INT64_MAX;
		micro_su so_far = seconds <= 0 ? 0
				  : seconds >= claim->seconds
					  ? amount
					  : money_scale(amount, seconds, claim->seconds);

		spans[i].need = money_add(spans[i].need, so_far - added);
		added = so_far;
		ceiling->spans_needed = GREATER(ceiling->spans_needed, i + 1);
	}
}

/* What the pots cannot cover, when they are drawn on as grants are. */
static micro_su shortfall(const struct room *room, const struct ceiling *ceiling)
{
	const struct span *spans = &room->spans.items[ceiling->first_span];
	micro_su total = 0;

	if (ceiling->spans_needed == 1)
		return spans->limit == LIMIT_SET ? GREATER(spans->need - ceiling->today, 0) : 0;
	for (uint32_t p = 0; p < ceiling->pots; p++)
		room->pots.items[ceiling->first_pot + p].trial =
			room->pots.items[ceiling->first_pot + p].left;
	for (uint32_t i = 0; i < ceiling->spans_needed; i++) {
		micro_su need = spans[i].limit == LIMIT_SET ? spans[i].need : 0;

		for (uint32_t p = 0; p < ceiling->pots; p++) {
			struct pot *pot = &room->pots.items[ceiling->first_pot + p];
			micro_su part =
				pot->from <= i && i <= pot->to ? LESSER(need, pot->trial) : 0;

			pot->trial -= part;
			need -= part;
			if (pot->to == i && pot->next)
				room->pots.items[ceiling->first_pot + pot->next].trial +=
					money_scale(pot->trial, pot->carry_over, MICRO);
		}
		total = money_add(total, GREATER(need, 0));
	}
	return total;
}

static micro_su amount_in(const struct room *room, const struct claim *claim, size_t unit)
{
	if (unit == claim->unit)
		return claim->amount;
	if (!(claim->other_units >> unit & 1) || claim->unit >= room->units.count)
		return 0;
	return money_scale(claim->amount, room->units.at[claim->unit].worth,
			   room->units.at[unit].worth);
}

/* As allocations_lease_holder() has it. */
static uint32_t holder_of(const struct room *room, size_t unit, uint32_t association)
{
	uint32_t member = tree_at(room->tree, association)->member;
	const struct ceiling *cap = ceiling_of(room, unit, member);

	return *tree_at(room->tree, member)->user && !(cap && cap->stops)
		       ? tree_at(room->tree, member)->parent
		       : member;
}

micro_su room_lease_left(const struct room *room, size_t unit, uint32_t holder)
{
	return room->lease_left[unit * tree_size(room->tree) + holder];
}

void room_spend_lease(struct room *room, size_t unit, uint32_t association, micro_su amount)
{
	if (!room->lease_left || unit >= room->units.count)
		return;
	micro_su *left = &room->lease_left[unit * tree_size(room->tree) +
					   holder_of(room, unit, association)];

	*left = money_add(*left, -amount);
}

bool room_stops(const struct room *room, size_t unit, uint32_t position, micro_su *free_today)
{
	const struct ceiling *ceiling = ceiling_of(room, unit, position);
	const struct span *today = ceiling ? &room->spans.items[ceiling->first_span] : NULL;

	if (ceiling && ceiling->stops && today->limit == LIMIT_SET)
		*free_today = GREATER(ceiling->today - today->need - ceiling->firm, 0);
	return ceiling && ceiling->stops;
}

void room_take(struct room *room, struct claim claim)
{
	for (size_t unit = 0; unit < room->units.count; unit++) {
		micro_su amount = amount_in(room, &claim, unit);

		room_spend_lease(room, unit, claim.association, amount);

		for (uint32_t at = tree_at(room->tree, claim.association)->member;
		     amount && at != NOWHERE; at = tree_at(room->tree, at)->parent) {
			struct ceiling *ceiling = ceiling_of(room, unit, at);

			if (ceiling && ceiling->stops)
				add_need(room, ceiling, &claim, amount);
		}
	}
}

/* Until when some account from here up has a grant, or is excused one, at `when`; or 0. */
static time_t granted_until(const struct room *room, size_t unit, uint32_t account, time_t when)
{
	for (uint32_t at = account; at != NOWHERE; at = tree_at(room->tree, at)->parent) {
		const struct ceiling *ceiling = ceiling_of(room, unit, at);
		const struct span *span = ceiling ? &room->spans.items[ceiling->first_span] : NULL;

		while (span && span->end <= when)
			span++;
		if (span && span->limit != LIMIT_NONE)
			return span->end;
	}
	return 0;
}

/*
 * Other clusters may spend what is `reserved` at any time, so it is tried in each of the claim's
 * spans. The copy of the spans undoes a trial exactly, even where a sum has stuck at its limit.
 */
static bool has_room(struct room *room, struct ceiling *ceiling, const struct claim *claim,
		     micro_su amount, micro_su reserved)
{
	struct span *spans = &room->spans.items[ceiling->first_span];

	if (ceiling->spans_needed == 1 && claim->start + claim->seconds < spans->end)
		return spans->limit != LIMIT_SET ||
		       amount <= ceiling->today - spans->need - reserved;
	struct span *saved = memory_copy(spans, ceiling->spans, sizeof(*spans));
	struct ceiling trial = *ceiling;
	bool fits = true;

	add_need(room, &trial, claim, amount);
	for (uint32_t i = 0; fits && i < (reserved ? trial.spans_needed : 1); i++) {
		memcpy(spans, saved, ceiling->spans * sizeof(*spans));
		spans[i].need = money_add(spans[i].need, reserved);
		micro_su without = shortfall(room, &trial);

		add_need(room, &trial, claim, amount);
		micro_su with = shortfall(room, &trial);

		fits = !with || (money_valid(with) && with <= without);
	}
	memcpy(spans, saved, ceiling->spans * sizeof(*spans));
	free(saved);
	return fits;
}

static struct lack find_full_ceiling(struct room *room, const struct claim *claim, bool with_loose)
{
	for (size_t unit = 0; unit < room->units.count; unit++) {
		micro_su amount = amount_in(room, claim, unit);

		for (uint32_t at = tree_at(room->tree, claim->association)->member;
		     amount && at != NOWHERE; at = tree_at(room->tree, at)->parent) {
			struct ceiling *ceiling = ceiling_of(room, unit, at);

			if (ceiling && ceiling->stops &&
			    !has_room(room, ceiling, claim, amount,
				      ceiling->firm + (with_loose ? ceiling->loose : 0)))
				return (struct lack){
					at, unit,
					claim->start + claim->seconds >
						room->spans.items[ceiling->first_span].end,
					with_loose, false
				};
		}
	}
	return (struct lack){ .position = NOWHERE };
}

/* Root's own jobs are the administrators'. */
static struct lack find_ungranted_time(const struct room *room, const struct claim *claim)
{
	const struct association *owner = tree_at(room->tree, claim->association);
	uint32_t account = *owner->user ? owner->parent : claim->association;

	for (size_t unit = 0; room->needs_grant && account != ROOT && unit < room->units.count;
	     unit++)
		for (time_t when = claim->start;
		     amount_in(room, claim, unit) && when < claim->start + claim->seconds;)
			if (!(when = granted_until(room, unit, account, when)))
				return (struct lack){ account, unit, .is_ungranted = true };
	return (struct lack){ .position = NOWHERE };
}

static bool meets_a_limit(const struct room *room, const struct claim *claim, size_t unit)
{
	for (uint32_t at = tree_at(room->tree, claim->association)->member; at != NOWHERE;
	     at = tree_at(room->tree, at)->parent) {
		const struct ceiling *ceiling = ceiling_of(room, unit, at);
		const struct span *spans =
			ceiling && ceiling->stops ? &room->spans.items[ceiling->first_span] : NULL;

		for (uint32_t i = 0; spans && i < ceiling->spans &&
				     (!i || spans[i - 1].end <= claim->start + claim->seconds);
		     i++)
			if (spans[i].limit == LIMIT_SET)
				return true;
	}
	return false;
}

static struct lack find_short_lease(const struct room *room, const struct claim *claim)
{
	for (size_t unit = 0; unit < room->units.count; unit++) {
		uint32_t holder = holder_of(room, unit, claim->association);
		micro_su amount = amount_in(room, claim, unit);

		if (amount && amount > room_lease_left(room, unit, holder) &&
		    meets_a_limit(room, claim, unit))
			return (struct lack){ holder, unit, .awaits_lease = true };
	}
	return (struct lack){ .position = NOWHERE };
}

struct lack room_lease_to_recall(struct room *room, struct claim claim)
{
	return find_full_ceiling(room, &claim, true);
}

struct lack room_lack(struct room *room, struct claim claim, enum lease_test test)
{
	struct lack lack = find_full_ceiling(room, &claim, false);

	if (lack.position == NOWHERE)
		lack = find_ungranted_time(room, &claim);
	if (lack.position == NOWHERE && room->lease_left && test >= BY_OWN_LEASE)
		lack = find_short_lease(room, &claim);
	if (lack.position == NOWHERE && room->lease_left && test == BY_ALL_LEASES)
		lack = find_full_ceiling(room, &claim, true);
	return lack;
}

char *lack_text(const struct allocations *all, struct lack lack)
{
	const struct association *whose = tree_at(all->tree, lack.position);
	const struct balance *balance =
		&all->balances[allocation_at(all, lack.unit, lack.position)];
	struct short_text term = allocations_term(all, balance);

	const struct lease *lease =
		all->leases ? &all->leases[allocation_at(all, lack.unit, lack.position)] : NULL;

	if (lack.awaits_lease)
		return text_copy("which the shared budget has; it waits for this cluster's lease");
	if (lease && lease->firm > lease->paid && !lack.is_ungranted)
		return text_format("more than %s has left while %s is leased to clusters that need "
				   "it or cannot be reached",
				   tree_name(all->tree, lack.position),
				   money_brief(lease->firm - lease->paid).text);
	if (lack.is_ungranted)
		return text_format("but %s has no grant for %s", whose->account,
				   balance->ungranted ? "that" : "all of its time");
	if (*whose->user)
		return text_format("more than is left of %s's cap in %s", whose->user,
				   whose->account);
	return text_format(lack.is_later && balance->limited
				   ? "more than %s has left %s, or will have after"
				   : "more than %s has left %s",
			   whose->account, !balance->limited ? "for its time" : term.text);
}
