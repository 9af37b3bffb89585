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

struct admission {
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
static void add_pot(struct admission *admission, struct ceiling *ceiling, struct pot pot)
{
	struct span *today = &admission->spans.items[ceiling->first_span];

	if (pot.left < 0 && !pot.from)
		today->need = money_add(today->need, -pot.left);
	pot.left = GREATER(pot.left, 0);
	ceiling->today = money_add(ceiling->today, pot.from ? 0 : pot.left);
	VEC_PUSH(admission->pots, pot);
}

/* Next period's carry-over is whatever today's jobs will have left, so it starts empty. */
static void add_grants(struct admission *admission, struct ceiling *ceiling,
		       const struct allocations *all, const struct budget *budget,
		       const struct balance *balance)
{
	micro_su use_since = balance->limited ? balance->used : 0;
	int today = all->days.today;

	for (size_t i = budget->today; i < budget->stretches.count; i++) {
		const struct stretch *stretch = &budget->stretches.items[i];

		VEC_PUSH(admission->spans,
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
			for (size_t i = ceiling->first_pot; i < admission->pots.count; i++)
				admission->pots.items[i].next =
					(uint32_t)admission->pots.count - ceiling->first_pot;
		}
		add_pot(admission, ceiling, pot);
	}
	admission->spans.items[ceiling->first_span].need =
		money_add(admission->spans.items[ceiling->first_span].need, use_since);
}

/* For a cap, or a balance whose grants are unknown: as much again is assumed for afterwards. */
static void add_balance(struct admission *admission, struct ceiling *ceiling,
			const struct balance *balance)
{
	micro_su most = money_scale(balance->allocation, GREATER(balance->stop_at, 0), MICRO);

	VEC_PUSH(admission->spans, (struct span){ balance->until, balance->used, LIMIT_SET });
	VEC_PUSH(admission->spans, (struct span){ INT64_MAX, 0, LIMIT_SET });
	add_pot(admission, ceiling, (struct pot){ .left = most });
	add_pot(admission, ceiling, (struct pot){ .left = most, .from = 1, .to = 1 });
}

struct admission *admission_create(const struct allocations *all, const struct balance *balances)
{
	struct admission *admission = NEW(struct admission, 1);
	uint32_t size = tree_size(all->tree);

	admission->tree = all->tree;
	admission->units = all->policy.units;
	admission->needs_grant =
		all->policy.ungranted_is_exhausted && !policy_ignores_limits(&all->policy);
	admission->ceiling_at = NEW(uint32_t, allocations_size(all));
	admission->lease_left = all->leases ? NEW(micro_su, allocations_size(all)) : NULL;
	for (size_t i = 0; i < allocations_size(all); i++) {
		const struct budget *budget =
			allocations_budget(all, i / size, (uint32_t)(i % size));
		struct ceiling ceiling = { .first_pot = (uint32_t)admission->pots.count,
					   .first_span = (uint32_t)admission->spans.count,
					   .spans_needed = 1,
					   .stops = balances[i].stop_at >= 0 };

		admission->ceiling_at[i] = NOWHERE;
		if (all->leases) {
			admission->lease_left[i] = all->leases[i].own - all->leases[i].spent;
			ceiling.firm = all->leases[i].firm;
			ceiling.loose = all->leases[i].loose;
		}
		if ((!budget && !balances[i].limited) ||
		    (!ceiling.stops && !admission->needs_grant))
			continue;
		if (budget)
			add_grants(admission, &ceiling, all, budget, &balances[i]);
		else
			add_balance(admission, &ceiling, &balances[i]);
		ceiling.pots = (uint32_t)admission->pots.count - ceiling.first_pot;
		ceiling.spans = (uint32_t)admission->spans.count - ceiling.first_span;
		admission->ceiling_at[i] = (uint32_t)admission->ceilings.count;
		VEC_PUSH(admission->ceilings, ceiling);
	}
	return admission;
}

struct admission *admission_copy(const struct admission *admission)
{
	struct admission *copy = memory_copy(admission, 1, sizeof(*admission));

	copy->ceiling_at =
		memory_copy(admission->ceiling_at,
			    admission->units.count * tree_size(admission->tree), sizeof(uint32_t));
	copy->lease_left =
		admission->lease_left
			? memory_copy(admission->lease_left,
				      admission->units.count * tree_size(admission->tree),
				      sizeof(micro_su))
			: NULL;
	copy->ceilings.items = memory_copy(admission->ceilings.items, admission->ceilings.count,
					   sizeof(struct ceiling));
	copy->pots.items =
		memory_copy(admission->pots.items, admission->pots.count, sizeof(struct pot));
	copy->spans.items =
		memory_copy(admission->spans.items, admission->spans.count, sizeof(struct span));
	return copy;
}

void admission_destroy(struct admission *admission)
{
	if (!admission)
		return;
	free(admission->ceiling_at);
	free(admission->lease_left);
	free(admission->ceilings.items);
	free(admission->pots.items);
	free(admission->spans.items);
	free(admission);
}

static struct ceiling *ceiling_of(const struct admission *admission, size_t unit, uint32_t position)
{
	uint32_t index = admission->ceiling_at[unit * tree_size(admission->tree) + position];

	return index == NOWHERE ? NULL : &admission->ceilings.items[index];
}

static void add_need(struct admission *admission, struct ceiling *ceiling,
		     const struct claim *claim, micro_su amount)
{
	struct span *spans = &admission->spans.items[ceiling->first_span];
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
static micro_su shortfall(const struct admission *admission, const struct ceiling *ceiling)
{
	const struct span *spans = &admission->spans.items[ceiling->first_span];
	micro_su total = 0;

	if (ceiling->spans_needed == 1)
		return spans->limit == LIMIT_SET ? GREATER(spans->need - ceiling->today, 0) : 0;
	for (uint32_t p = 0; p < ceiling->pots; p++)
		admission->pots.items[ceiling->first_pot + p].trial =
			admission->pots.items[ceiling->first_pot + p].left;
	for (uint32_t i = 0; i < ceiling->spans_needed; i++) {
		micro_su need = spans[i].limit == LIMIT_SET ? spans[i].need : 0;

		for (uint32_t p = 0; p < ceiling->pots; p++) {
			struct pot *pot = &admission->pots.items[ceiling->first_pot + p];
			micro_su part =
				pot->from <= i && i <= pot->to ? LESSER(need, pot->trial) : 0;

			pot->trial -= part;
			need -= part;
			if (pot->to == i && pot->next)
				admission->pots.items[ceiling->first_pot + pot->next].trial +=
					money_scale(pot->trial, pot->carry_over, MICRO);
		}
		total = money_add(total, GREATER(need, 0));
	}
	return total;
}

static micro_su amount_in(const struct admission *admission, const struct claim *claim, size_t unit)
{
	if (unit == claim->unit)
		return claim->amount;
	if (!(claim->other_units >> unit & 1) || claim->unit >= admission->units.count)
		return 0;
	return money_scale(claim->amount, admission->units.at[claim->unit].worth,
			   admission->units.at[unit].worth);
}

/* As allocations_lease_holder() has it. */
static uint32_t holder_of(const struct admission *admission, size_t unit, uint32_t association)
{
	uint32_t member = tree_at(admission->tree, association)->member;
	const struct ceiling *cap = ceiling_of(admission, unit, member);

	return *tree_at(admission->tree, member)->user && !(cap && cap->stops)
		       ? tree_at(admission->tree, member)->parent
		       : member;
}

micro_su admission_lease_left(const struct admission *admission, size_t unit, uint32_t holder)
{
	return admission->lease_left[unit * tree_size(admission->tree) + holder];
}

void admission_spend_lease(struct admission *admission, size_t unit, uint32_t association,
			   micro_su amount)
{
	if (!admission->lease_left || unit >= admission->units.count)
		return;
	micro_su *left = &admission->lease_left[unit * tree_size(admission->tree) +
						holder_of(admission, unit, association)];

	*left = money_add(*left, -amount);
}

bool admission_stops(const struct admission *admission, size_t unit, uint32_t position,
		     micro_su *free_today)
{
	const struct ceiling *ceiling = ceiling_of(admission, unit, position);
	const struct span *today = ceiling ? &admission->spans.items[ceiling->first_span] : NULL;

	if (ceiling && ceiling->stops && today->limit == LIMIT_SET)
		*free_today = GREATER(ceiling->today - today->need - ceiling->firm, 0);
	return ceiling && ceiling->stops;
}

void admission_take(struct admission *admission, struct claim claim)
{
	for (size_t unit = 0; unit < admission->units.count; unit++) {
		micro_su amount = amount_in(admission, &claim, unit);

		admission_spend_lease(admission, unit, claim.association, amount);

		for (uint32_t at = tree_at(admission->tree, claim.association)->member;
		     amount && at != NOWHERE; at = tree_at(admission->tree, at)->parent) {
			struct ceiling *ceiling = ceiling_of(admission, unit, at);

			if (ceiling && ceiling->stops)
				add_need(admission, ceiling, &claim, amount);
		}
	}
}

/* Until when some account from here up has a grant, or is excused one, at `when`; or 0. */
static time_t granted_until(const struct admission *admission, size_t unit, uint32_t account,
			    time_t when)
{
	for (uint32_t at = account; at != NOWHERE; at = tree_at(admission->tree, at)->parent) {
		const struct ceiling *ceiling = ceiling_of(admission, unit, at);
		const struct span *span =
			ceiling ? &admission->spans.items[ceiling->first_span] : NULL;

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
static bool has_room(struct admission *admission, struct ceiling *ceiling,
		     const struct claim *claim, micro_su amount, micro_su reserved)
{
	struct span *spans = &admission->spans.items[ceiling->first_span];

	if (ceiling->spans_needed == 1 && claim->start + claim->seconds < spans->end)
		return spans->limit != LIMIT_SET ||
		       amount <= ceiling->today - spans->need - reserved;
	struct span *saved = memory_copy(spans, ceiling->spans, sizeof(*spans));
	struct ceiling trial = *ceiling;
	bool fits = true;

	add_need(admission, &trial, claim, amount);
	for (uint32_t i = 0; fits && i < (reserved ? trial.spans_needed : 1); i++) {
		memcpy(spans, saved, ceiling->spans * sizeof(*spans));
		spans[i].need = money_add(spans[i].need, reserved);
		micro_su without = shortfall(admission, &trial);

		add_need(admission, &trial, claim, amount);
		micro_su with = shortfall(admission, &trial);

		fits = !with || (money_valid(with) && with <= without);
	}
	memcpy(spans, saved, ceiling->spans * sizeof(*spans));
	free(saved);
	return fits;
}

static struct binding_limit find_full_ceiling(struct admission *admission,
					      const struct claim *claim, bool with_loose)
{
	for (size_t unit = 0; unit < admission->units.count; unit++) {
		micro_su amount = amount_in(admission, claim, unit);

		for (uint32_t at = tree_at(admission->tree, claim->association)->member;
		     amount && at != NOWHERE; at = tree_at(admission->tree, at)->parent) {
			struct ceiling *ceiling = ceiling_of(admission, unit, at);

			if (ceiling && ceiling->stops &&
			    !has_room(admission, ceiling, claim, amount,
				      ceiling->firm + (with_loose ? ceiling->loose : 0)))
				return (struct binding_limit){
					at, unit,
					claim->start + claim->seconds >
						admission->spans.items[ceiling->first_span].end,
					with_loose, false
				};
		}
	}
	return (struct binding_limit){ .position = NOWHERE };
}

/* Root's own jobs are the administrators'. */
static struct binding_limit find_ungranted_time(const struct admission *admission,
						const struct claim *claim)
{
	const struct association *owner = tree_at(admission->tree, claim->association);
	uint32_t account = *owner->user ? owner->parent : claim->association;

	for (size_t unit = 0;
	     admission->needs_grant && account != ROOT && unit < admission->units.count; unit++)
		for (time_t when = claim->start;
		     amount_in(admission, claim, unit) && when < claim->start + claim->seconds;)
			if (!(when = granted_until(admission, unit, account, when)))
				return (struct binding_limit){ account, unit,
							       .is_ungranted = true };
	return (struct binding_limit){ .position = NOWHERE };
}

static bool meets_a_limit(const struct admission *admission, const struct claim *claim, size_t unit)
{
	for (uint32_t at = tree_at(admission->tree, claim->association)->member; at != NOWHERE;
	     at = tree_at(admission->tree, at)->parent) {
		const struct ceiling *ceiling = ceiling_of(admission, unit, at);
		const struct span *spans = ceiling && ceiling->stops
						   ? &admission->spans.items[ceiling->first_span]
						   : NULL;

		for (uint32_t i = 0; spans && i < ceiling->spans &&
				     (!i || spans[i - 1].end <= claim->start + claim->seconds);
		     i++)
			if (spans[i].limit == LIMIT_SET)
				return true;
	}
	return false;
}

static struct binding_limit find_short_lease(const struct admission *admission,
					     const struct claim *claim)
{
	for (size_t unit = 0; unit < admission->units.count; unit++) {
		uint32_t holder = holder_of(admission, unit, claim->association);
		micro_su amount = amount_in(admission, claim, unit);

		if (amount && amount > admission_lease_left(admission, unit, holder) &&
		    meets_a_limit(admission, claim, unit))
			return (struct binding_limit){ holder, unit, .awaits_lease = true };
	}
	return (struct binding_limit){ .position = NOWHERE };
}

struct binding_limit admission_lease_to_recall(struct admission *admission, struct claim claim)
{
	return find_full_ceiling(admission, &claim, true);
}

struct binding_limit admission_binding_limit(struct admission *admission, struct claim claim,
					     enum lease_test test)
{
	struct binding_limit lack = find_full_ceiling(admission, &claim, false);

	if (lack.position == NOWHERE)
		lack = find_ungranted_time(admission, &claim);
	if (lack.position == NOWHERE && admission->lease_left && test >= BY_OWN_LEASE)
		lack = find_short_lease(admission, &claim);
	if (lack.position == NOWHERE && admission->lease_left && test == BY_ALL_LEASES)
		lack = find_full_ceiling(admission, &claim, true);
	return lack;
}

char *binding_limit_text(const struct allocations *all, struct binding_limit lack)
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
