#include "common/allocation/allocation.h"

#include <string.h>

#include "common/base/text.h"

struct cap {
	uint32_t member;
	size_t unit;
	int64_t value;
	bool is_part;
};

struct move {
	uint32_t account, parent;
	int before_day;
};

/* Kept only in accounts whose grants have dates of their own. */
struct member_use {
	uint32_t member;
	uint32_t stretch : 24, unit : 8;
	micro_su used;
};

struct budget_days allocations_days(const struct policy *policy, const struct calendar *calendar,
				    time_t now)
{
	return (struct budget_days){ period_at(calendar, now, (int)policy->period_months),
				     calendar_day(calendar, now), 0, CALENDAR_DAYS };
}

struct allocations *allocations_create(const struct tree *tree, const struct policy *policy,
				       const struct calendar *calendar, struct budget_days days)
{
	struct allocations *all = NEW(struct allocations, 1);

	all->tree = tree;
	all->policy = *policy;
	all->calendar = *calendar;
	all->days = days;
	all->balances = NEW(struct balance, allocations_size(all));
	all->recovery = NEW(micro_su, tree_size(tree));
	all->first_days = NEW(int, tree_size(tree));
	all->stops_jobs = policy_holds_jobs(policy);
	return all;
}

struct allocations *allocations_outline(const struct allocations *all,
					const struct balance *balances)
{
	struct allocations *outline =
		allocations_create(all->tree, &all->policy, &all->calendar, all->days);

	memcpy(outline->balances, balances, allocations_size(all) * sizeof(*balances));
	outline->stops_jobs = all->stops_jobs;
	outline->leases =
		all->leases ? memory_copy(all->leases, allocations_size(all), sizeof(struct lease))
			    : NULL;
	return outline;
}

void allocations_destroy(struct allocations *all)
{
	if (!all)
		return;
	VEC_EACH (budget, all->budgets)
		budget_free(budget);
	id_index_free(&all->budget_of);
	id_index_free(&all->ladder_of);
	free(all->budgets.items);
	free(all->ladders.items);
	free(all->caps.items);
	free(all->moves.items);
	free(all->member_uses.items);
	free(all->first_days);
	free(all->leases);
	free(all->recovery);
	free(all->balances);
	free(all);
}

struct budget *allocations_budget(const struct allocations *all, size_t unit, uint32_t account)
{
	uint32_t index =
		id_index_find(&all->budget_of, (uint32_t)allocation_at(all, unit, account));

	return index == NOWHERE ? NULL : &all->budgets.items[index];
}

const struct ladder *allocations_ladder(const struct allocations *all, uint32_t account)
{
	for (uint32_t at = account; at != NOWHERE && all->ladders.count;
	     at = tree_at(all->tree, at)->parent) {
		uint32_t index = id_index_find(&all->ladder_of, at);

		if (index != NOWHERE)
			return &all->ladders.items[index];
	}
	return &all->policy.ladder;
}

uint32_t allocations_payer(const struct allocations *all, const char *account, const char *user)
{
	uint32_t position = tree_find(all->tree, account, "", "");

	return position == NOWHERE ? ROOT : tree_member(all->tree, position, user);
}

static void set_step(struct allocations *all, uint32_t account, const char *detail)
{
	char step[16] = "";

	if (id_index_find(&all->ladder_of, account) == NOWHERE) {
		id_index_set(&all->ladder_of, account, (uint32_t)all->ladders.count);
		VEC_PUSH(all->ladders, (struct ladder)INHERITED_LADDER);
	}
	text_next_item(&detail, " ", step, sizeof(step));
	ladder_set(&all->ladders.items[id_index_find(&all->ladder_of, account)], step,
		   detail + strspn(detail, " "));
}

void allocations_add_entry(struct allocations *all, const struct entry *entry)
{
	uint32_t account = tree_find(all->tree, entry->names[ACCOUNT], "", "");
	size_t unit = unit_find(&all->policy.units, entry->names[UNIT]);

	if (account == NOWHERE || unit == UNITS_MAX || entry->kind == ENTRY_REVOKE)
		return;
	if (entry_changes_allocation(entry)) {
		if (!allocations_budget(all, unit, account)) {
			id_index_set(&all->budget_of, (uint32_t)allocation_at(all, unit, account),
				     (uint32_t)all->budgets.count);
			VEC_PUSH(all->budgets, (struct budget){ 0 });
		}
		budget_add_entry(allocations_budget(all, unit, account), entry);
	} else if (entry->kind == ENTRY_SET_LADDER) {
		set_step(all, account, entry->names[DETAIL]);
	} else if (entry->kind == ENTRY_SET_CAP || entry->kind == ENTRY_SET_CAP_PART) {
		uint32_t member = tree_member(all->tree, account, entry->names[USER]);

		if (member != account)
			VEC_PUSH(all->caps, (struct cap){ member, unit, entry->su,
							  entry->kind == ENTRY_SET_CAP_PART });
	}
}

void allocations_add_move(struct allocations *all, const char *account, const char *parent,
			  int month)
{
	struct move move = { tree_find(all->tree, account, "", ""),
			     allocations_payer(all, parent, ""), first_day_of(month) };

	if (move.account != NOWHERE)
		VEC_PUSH(all->moves, move);
}

void allocations_plan(struct allocations *all)
{
	const struct tree *tree = all->tree;
	int earliest = CALENDAR_DAYS;

	for (uint32_t i = 0; i < tree_size(tree); i++) {
		uint32_t parent = tree_at(tree, i)->parent;
		uint32_t ladder = id_index_find(&all->ladder_of, i);

		all->first_days[i] =
			i == ROOT ? first_day_of(all->days.period.month) : all->first_days[parent];
		for (size_t unit = 0; unit < all->policy.units.count && !*tree_at(tree, i)->user;
		     unit++) {
			struct budget *budget = allocations_budget(all, unit, i);

			if (!budget)
				continue;
			budget_plan(budget, &all->policy, &all->days);
			all->first_days[i] =
				LESSER(all->first_days[i], budget->stretches.items[0].first);
		}
		earliest = LESSER(earliest, all->first_days[i]);
		if (ladder != NOWHERE) {
			ladder_inherit(&all->ladders.items[ladder],
				       allocations_ladder(all, parent));
			all->stops_jobs |= all->ladders.items[ladder].stop_at >= 0;
		}
	}
	VEC_EACH (move, all->moves)
		for (uint32_t i = move->account; i < tree_at(tree, move->account)->end; i++)
			all->first_days[i] = earliest;
}

static uint32_t parent_on(const struct allocations *all, uint32_t position, int day)
{
	VEC_EACH (move, all->moves)
		if (move->account == position && day < move->before_day)
			return move->parent;
	return tree_at(all->tree, position)->parent;
}

/* Use on some days in a row. */
struct spread {
	uint32_t payer;
	size_t unit;
	int first, end;
	micro_su until[32]; /* the sum before each day, and after the last */
	bool only_earlier;  /* than the stretch of today */
};

static micro_su spread_between(const struct spread *spread, int first, int end)
{
	first = GREATER(first, spread->first);
	end = LESSER(end, spread->end);
	return first < end
		       ? spread->until[end - spread->first] - spread->until[first - spread->first]
		       : 0;
}

static void add_to_budget(struct allocations *all, struct budget *budget, uint32_t account,
			  const struct spread *spread)
{
	const struct association *payer = tree_at(all->tree, spread->payer);
	size_t count = spread->only_earlier ? budget->today : budget->stretches.count;

	for (size_t i = budget_stretch(budget, spread->first);
	     i < count && budget->stretches.items[i].first < spread->end; i++) {
		struct stretch *stretch = &budget->stretches.items[i];
		micro_su used = spread_between(spread, stretch->first,
					       i + 1 < budget->stretches.count ? stretch[1].first
									       : spread->end);

		stretch->use = money_add(stretch->use, used);
		if (used && budget->has_dates && *payer->user && payer->parent == account)
			VEC_PUSH(all->member_uses,
				 (struct member_use){ spread->payer, i & 0xffffff,
						      spread->unit & 0xff, used });
	}
}

static void add_spread(struct allocations *all, struct spread *spread)
{
	struct period period = all->days.period;
	uint32_t steps = tree_size(all->tree);

	spread->end = LESSER(spread->end, all->days.last + 1);
	micro_su in_period = spread->only_earlier
				     ? 0
				     : spread_between(spread, first_day_of(period.month),
						      first_day_of(period.month + period.months));

	/* Parents of different times could make a ring. */
	for (uint32_t at = spread->payer; at != NOWHERE && steps--;
	     at = parent_on(all, at, spread->first)) {
		struct balance *balance = &all->balances[allocation_at(all, spread->unit, at)];
		struct budget *budget = allocations_budget(all, spread->unit, at);

		balance->used = money_add(balance->used, in_period);
		if (budget)
			add_to_budget(all, budget, at, spread);
	}
}

void allocations_add_use(struct allocations *all, uint32_t payer, size_t unit, int first_day,
			 const micro_su *amounts, int days)
{
	struct spread spread = {
		.payer = payer, .unit = unit, .first = first_day, .end = first_day + days
	};

	for (int i = 0; i < days; i++)
		spread.until[i + 1] = money_add(spread.until[i], amounts[i]);
	add_spread(all, &spread);
}

struct adding {
	struct allocations *all;
	struct spread spread;
};

static void add_day(const struct entry *entry, struct day_use use, void *context)
{
	struct adding *adding = context;

	(void)entry;
	if (use.day < adding->all->first_open_day && !adding->spread.only_earlier)
		use.day = adding->all->days.today;
	adding->spread.first = use.day;
	adding->spread.end = use.day + 1;
	adding->spread.until[1] = use.used;
	add_spread(adding->all, &adding->spread);
}

void allocations_add_charge(struct allocations *all, const struct entry *charge)
{
	struct adding adding = { all,
				 { .payer = allocations_payer(all, charge->names[ACCOUNT],
							      charge->names[USER]),
				   .unit = unit_find(&all->policy.units, charge->names[UNIT]) } };

	if (all->leases && adding.spread.unit < UNITS_MAX)
		all->leases[allocation_at(all, adding.spread.unit, adding.spread.payer)].spent +=
			charge->su;
	if (!charge->refund_due && adding.spread.unit < UNITS_MAX)
		entry_each_day(charge, &all->calendar, add_day, &adding);
}

void allocations_add_running(struct allocations *all, const job_vec *jobs, time_t now, bool wholly)
{
	VEC_EACH (job, *jobs) {
		if (!job_is_under_way(job) || job->unit >= all->policy.units.count)
			continue;
		struct entry so_far = { .kind = ENTRY_CHARGE,
					.su = job_spent(job, now),
					.started = job->started,
					.ended = now };
		struct adding adding = { all,
					 { .payer = tree_at(all->tree, job->association)->member,
					   .unit = job->unit,
					   .only_earlier = !wholly } };

		entry_each_day(&so_far, &all->calendar, add_day, &adding);
	}
}

static void take_grants(struct allocations *all, size_t unit, uint32_t account,
			const struct budget *budget)
{
	struct balance *balance = &all->balances[allocation_at(all, unit, account)];
	const struct stretch *today = &budget->stretches.items[budget->today];
	micro_su recovery = 0;
	int end = 0;

	balance->limited = true;
	balance->used = 0;
	balance->since = calendar_start(&all->calendar, today->first);
	VEC_EACH (grant, budget->grants) {
		if (!grant_is_valid(grant, all->days.today))
			continue;
		balance->allocation = money_add(balance->allocation, grant->amount);
		balance->carried =
			money_add(balance->carried, grant_is_carried(grant) ? grant->given : 0);
		balance->used = money_add(balance->used, grant->drawn);
		recovery = money_add(
			recovery,
			money_scale(grant->amount, HOUR,
				    calendar_start(&all->calendar, grant->last + 1) -
					    calendar_start(&all->calendar, grant->first)));
		end = GREATER(end, grant->last + 1);
	}
	if (!end)
		balance->used = today->use;
	balance->until = calendar_start(&all->calendar, end ? end : today[1].first);
	all->recovery[account] =
		money_add(GREATER(all->recovery[account], 0),
			  unit_in_su(&all->policy.units, unit, GREATER(recovery, 0)));
}

static void finish_account(struct allocations *all, size_t unit, uint32_t account)
{
	struct balance *balance = &all->balances[allocation_at(all, unit, account)];
	struct budget *budget = allocations_budget(all, unit, account);
	const struct ladder *ladder = allocations_ladder(all, account);
	uint32_t parent = tree_at(all->tree, account)->parent;

	balance->since = all->days.period.start;
	balance->until = all->days.period.end;
	balance->demote_at = ladder->demote_at;
	balance->stop_at = ladder->stop_at;
	if (budget)
		budget_draw(budget, &all->policy, &all->days);
	enum limit limit = budget ? budget->stretches.items[budget->today].limit : LIMIT_NONE;

	if (limit == LIMIT_SET)
		take_grants(all, unit, account, budget);
	balance->ungranted =
		limit == LIMIT_NONE &&
		(parent == NOWHERE ? all->policy.ungranted_is_exhausted != 0
				   : all->balances[allocation_at(all, unit, parent)].ungranted);
}

static void finish_member(struct allocations *all, size_t unit, uint32_t member)
{
	uint32_t account = tree_at(all->tree, member)->parent;
	struct balance *balance = &all->balances[allocation_at(all, unit, member)];
	const struct balance *whole = &all->balances[allocation_at(all, unit, account)];

	balance->since = whole->since;
	balance->until = whole->until;
	balance->demote_at = STEP_NEVER;
	balance->stop_at = policy_ignores_limits(&all->policy) ? STEP_NEVER : MICRO;
	if (whole->limited && allocations_budget(all, unit, account)->has_dates)
		balance->used = 0;
}

/* Where a stretch drew on today's grants and on others, each member's use is split likewise. */
static void count_member_use(struct allocations *all, const struct member_use *use)
{
	uint32_t account = tree_at(all->tree, use->member)->parent;
	const struct budget *budget = allocations_budget(all, use->unit, account);
	const struct stretch *stretch = &budget->stretches.items[use->stretch];
	struct balance *balance = &all->balances[allocation_at(all, use->unit, use->member)];
	int sign = stretch->use < 0 ? -1 : 1;

	if (!all->balances[allocation_at(all, use->unit, account)].limited)
		return;
	if (use->stretch == budget->today)
		balance->used = money_add(balance->used, use->used);
	else if (stretch->use)
		balance->used =
			money_add(balance->used, money_scale(use->used, sign * stretch->counted,
							     sign * stretch->use));
}

static void apply_cap(struct allocations *all, const struct cap *cap)
{
	struct balance *balance = &all->balances[allocation_at(all, cap->unit, cap->member)];
	const struct balance *whole = &all->balances[allocation_at(
		all, cap->unit, tree_at(all->tree, cap->member)->parent)];

	balance->limited = cap->value != UNSET && (!cap->is_part || whole->limited);
	balance->allocation = !balance->limited ? 0
			      : cap->is_part	? money_scale(whole->allocation, cap->value, MICRO)
						: cap->value;
}

uint32_t allocations_lease_holder(const struct allocations *all, size_t unit, uint32_t association)
{
	uint32_t member = tree_at(all->tree, association)->member;
	const struct balance *balance = &all->balances[allocation_at(all, unit, member)];

	return *tree_at(all->tree, member)->user && !(balance->limited && balance->stop_at >= 0)
		       ? tree_at(all->tree, member)->parent
		       : member;
}

static void sum_leases(struct allocations *all, size_t unit)
{
	struct lease *leases = &all->leases[allocation_at(all, unit, ROOT)];

	for (uint32_t i = tree_size(all->tree); --i;) {
		struct lease *above = &leases[tree_at(all->tree, i)->parent];

		above->firm = money_add(above->firm, leases[i].firm);
		above->loose = money_add(above->loose, leases[i].loose);
		above->paid = money_add(above->paid, leases[i].paid);
		if (allocations_lease_holder(all, unit, i) != i)
			above->spent = money_add(above->spent, leases[i].spent);
	}
}

void balances_add_paid_elsewhere(const struct allocations *all, struct balance *balances)
{
	for (size_t i = 0; all->leases && i < allocations_size(all); i++)
		balances[i].paid = money_add(balances[i].paid, all->leases[i].paid);
}

void allocations_finish(struct allocations *all)
{
	for (uint32_t i = 0; i < tree_size(all->tree); i++) {
		all->recovery[i] = UNSET;
		for (size_t unit = 0; unit < all->policy.units.count; unit++)
			(*tree_at(all->tree, i)->user ? finish_member : finish_account)(all, unit,
											i);
	}
	VEC_EACH (use, all->member_uses)
		count_member_use(all, use);
	VEC_FREE(all->member_uses);
	VEC_EACH (cap, all->caps)
		apply_cap(all, cap);
	VEC_EACH (cap, all->caps)
		all->stops_jobs |=
			all->balances[allocation_at(all, cap->unit, cap->member)].limited &&
			!policy_ignores_limits(&all->policy);
	for (size_t unit = 0; all->leases && unit < all->policy.units.count; unit++)
		sum_leases(all, unit);
}

void balances_add_use(const struct allocations *all, struct balance *balances, uint32_t payer,
		      size_t unit, const struct entry *run)
{
	for (uint32_t at = tree_at(all->tree, payer)->member;
	     at != NOWHERE && unit < all->policy.units.count; at = tree_at(all->tree, at)->parent) {
		struct balance *balance = &balances[allocation_at(all, unit, at)];

		balance->used =
			money_add(balance->used, entry_between(run, balance->since, INT64_MAX));
	}
}

void balances_add_payment(const struct allocations *all, struct balance *balances,
			  const struct job *job, time_t now)
{
	bool waits = job->phase == PHASE_PENDING && (job->flags & NOT_ADMITTED);
	micro_su amount = waits ? job_whole_payment(job) : job_unspent(job, &all->policy, now);

	if (!amount || job->unit >= all->policy.units.count)
		return;
	for (uint32_t at = tree_at(all->tree, job->association)->member; at != NOWHERE;
	     at = tree_at(all->tree, at)->parent) {
		struct balance *balance = &balances[allocation_at(all, job->unit, at)];

		if (waits)
			balance->waiting = money_add(balance->waiting, amount);
		else if (!balance->limited || job->since < balance->until)
			balance->paid = money_add(balance->paid, amount);
	}
}

uint32_t balances_tightest(const struct balance *balances, const struct tree *tree,
			   uint32_t association)
{
	uint32_t tightest = NOWHERE;

	for (uint32_t at = tree_at(tree, association)->member; at != NOWHERE;
	     at = tree_at(tree, at)->parent)
		if (balances[at].limited &&
		    (tightest == NOWHERE ||
		     balance_available(&balances[at]) < balance_available(&balances[tightest])))
			tightest = at;
	return tightest;
}

static uint32_t nearest_at(const struct balance *balances, const struct tree *tree,
			   uint32_t association, bool demotion)
{
	for (uint32_t at = tree_at(tree, association)->member; at != NOWHERE;
	     at = tree_at(tree, at)->parent)
		if (balances[at].limited &&
		    step_is_reached(demotion ? balances[at].demote_at : (int32_t)MICRO,
				    balances[at].used, balances[at].allocation))
			return at;
	return NOWHERE;
}

uint32_t balances_exhausted(const struct balance *balances, const struct tree *tree,
			    uint32_t association)
{
	return nearest_at(balances, tree, association, false);
}

uint32_t balances_demoted(const struct balance *balances, const struct tree *tree,
			  uint32_t association)
{
	return nearest_at(balances, tree, association, true);
}

bool allocations_find_demoted(const struct allocations *all, const struct balance *balances,
			      unit_set *demoted)
{
	bool any = false;

	for (uint32_t i = 0; i < tree_size(all->tree); i++) {
		demoted[i] = i == ROOT ? 0 : demoted[tree_at(all->tree, i)->parent];
		for (size_t unit = 0; unit < all->policy.units.count; unit++) {
			const struct balance *balance = &balances[allocation_at(all, unit, i)];

			if (balance->limited &&
			    step_is_reached(balance->demote_at, balance->used, balance->allocation))
				demoted[i] |= (unit_set)(1U << unit);
		}
		any |= demoted[i] != 0;
	}
	return any;
}

struct short_text allocations_term(const struct allocations *all, const struct balance *balance)
{
	struct short_text out;

	if (balance->until == all->days.period.end)
		snprintf(out.text, sizeof(out.text), "in %.20s",
			 period_text(all->days.period.month, all->days.period.months).text);
	else
		snprintf(out.text, sizeof(out.text), "until %.20s",
			 day_text(calendar_day(&all->calendar, balance->until - 1)).text);
	return out;
}
