#include "common/ledger/adoption.h"

#include <math.h>
#include <string.h>

#include "common/ledger/change_frame.h"

/* What a balance's use is to be. */
struct aim {
	uint32_t position, depth;
	micro_su used;
};

typedef VEC(struct aim) aim_vec;

struct adopter {
	struct work *work;
	const struct adoption *order;
	size_t unit;
};

static bool start_entry(const struct adopter *adopter, enum entry_kind kind, const char *account,
			const char *user, struct entry *entry)
{
	struct target target = { .account = account,
				 .user = *user ? user : NULL,
				 .unit = adopter->order->unit };

	if (!work_entry(adopter->work, kind, target, entry))
		return false;
	entry->names[TERM_NAME] = ENTRY_ADOPTED;
	return true;
}

/* What this cluster has adopted before, for today or later. Returns how many entries that took. */
static int find_adopted(struct work *work, const struct entry *like, struct entry *sum)
{
	sqlite3_stmt *rows = sql_query(work->ledger,
				       "SELECT * FROM " SQL_STANDING_TERMS " AND account = ? AND "
				       "term = '" ENTRY_ADOPTED "' AND " SQL_IS_OWN " ORDER BY id",
				       ARGS(TEXT(like->names[ACCOUNT])));
	int count = 0;

	*sum = (struct entry){ 0 };
	for (struct entry old; journal_next(work->ledger, rows, &old);) {
		if (old.kind != like->kind || strcmp(old.names[USER], like->names[USER]) != 0 ||
		    strcmp(old.names[UNIT], like->names[UNIT]) != 0 ||
		    (old.kind == ENTRY_GRANT && old.last_day < work->today))
			continue;
		sum->su = old.kind == ENTRY_GRANT ? money_add(sum->su, old.su) : old.su;
		sum->first_day = old.first_day;
		sum->last_day = old.last_day;
		count++;
	}
	return count;
}

static struct allocations *load_balances(struct work *work)
{
	totals_write(work->ledger, HUGE_VAL);
	return snapshot_allocations(&work->snapshot, ROOT, work->snapshot.days);
}

/* NOWHERE if the ledger's tree lacks it, as before any run has been recorded. */
static uint32_t position_of(const struct tree *tree, const struct adopted_budget *budget)
{
	uint32_t account = tree_find(tree, budget->account, "", "");

	if (account == NOWHERE || !*budget->user)
		return account;
	uint32_t member = tree_member(tree, account, budget->user);

	return member == account ? NOWHERE : member;
}

static bool has_grant_today(const struct adopter *adopter, const struct allocations *all,
			    const struct adopted_budget *budget)
{
	uint32_t position = position_of(all->tree, budget);

	return position != NOWHERE &&
	       all->balances[allocation_at(all, adopter->unit, position)].allocation > 0;
}

static bool take_limit(const struct adopter *adopter, const struct allocations *before,
		       struct adopted_budget *budget)
{
	struct work *work = adopter->work;
	bool is_cap = *budget->user;
	struct entry entry;
	struct entry earlier;

	if (!start_entry(adopter, is_cap ? ENTRY_SET_CAP : ENTRY_GRANT, budget->account,
			 budget->user, &entry))
		return false;
	if (find_adopted(work, &entry, &earlier))
		budget->fate = earlier.su == budget->limit ? BUDGET_UNCHANGED : BUDGET_CHANGED;
	else if (!is_cap && has_grant_today(adopter, before, budget))
		budget->fate = BUDGET_GRANTED_OTHERWISE;
	else
		budget->fate = BUDGET_NEW;
	if (budget->fate == BUDGET_UNCHANGED || budget->fate == BUDGET_GRANTED_OTHERWISE)
		return true;

	entry.names[REASON] = budget->reason;
	entry.su = budget->limit;
	if (is_cap) {
		meta_set(work->ledger, "has_own_limits", META_NUM(1));
	} else if (budget->fate == BUDGET_NEW) {
		entry.first_day = adopter->order->first_day;
		entry.last_day = adopter->order->last_day;
	} else {
		entry.su -= earlier.su;
		entry.first_day = earlier.first_day;
		entry.last_day = earlier.last_day;
	}
	work_append(work, entry);
	return true;
}

static int deepest_first(const void *left, const void *right)
{
	const struct aim *a = left;
	const struct aim *b = right;

	if (a->depth != b->depth)
		return COMPARE(b->depth, a->depth);
	return COMPARE(a->position, b->position);
}

/* An account that was adopted earlier keeps its use, whatever is now booked under it. */
static bool find_aims(const struct adopter *adopter, const struct allocations *all, aim_vec *aims)
{
	for (size_t i = 0; i < adopter->order->count; i++) {
		const struct adopted_budget *budget = &adopter->order->budgets[i];
		struct aim aim = { .position = position_of(all->tree, budget),
				   .used = budget->used };

		if (aim.position == NOWHERE)
			return FAIL_AS(adopter->work->fault, FAULT_UNAVAILABLE,
				       "account %s has just changed in Slurm; try again",
				       budget->account);
		if (budget->fate == BUDGET_GRANTED_OTHERWISE ||
		    (budget->fate != BUDGET_NEW && !adopter->work->change->again))
			aim.used =
				all->balances[allocation_at(all, adopter->unit, aim.position)].used;
		for (uint32_t at = aim.position; at != ROOT; at = tree_at(all->tree, at)->parent)
			aim.depth++;
		VEC_PUSH(*aims, aim);
	}
	VEC_SORT(*aims, deepest_first);
	return true;
}

/* The difference is from the past, and would spoil this month's use and the forecast. */
static int first_day_that_counts(const struct adopter *adopter, const struct balance *balance)
{
	const struct work *work = adopter->work;
	int first = GREATER(balance->since_day, adopter->order->first_day);

	return LESSER(GREATER(first, work->ledger->first_open_day), work->today);
}

static bool book_difference(const struct adopter *adopter, const struct allocations *all,
			    const struct aim *aim)
{
	const struct balance *balance =
		&all->balances[allocation_at(all, adopter->unit, aim->position)];
	const struct association *whose = tree_at(all->tree, aim->position);
	micro_su credit = balance->used - aim->used;
	struct entry entry;

	if (credit >= 0 && credit < adopter->order->precision)
		return true;
	if (!start_entry(adopter, ENTRY_ADJUST, whose->account, whose->user, &entry))
		return false;
	int day = first_day_that_counts(adopter, balance);

	entry.su = credit;
	entry.month = month_of(day);
	entry.months = 1;
	entry.moved_before = CALENDAR_DAYS;
	entry.moved_to = day;
	entry.names[REASON] = "to agree with the use that Slurm has counted";
	work_append(adopter->work, entry);
	return true;
}

/* Takes running jobs back to the moment up to which Slurm has counted them. */
static void wind_back(job_vec *running, time_t now, time_t until)
{
	VEC_EACH (job, *running)
		if (job->phase == PHASE_RUNNING)
			job->since = LESSER(job->since + GREATER(now - until, 0), now);
}

static bool take_use(const struct adopter *adopter)
{
	struct work *work = adopter->work;
	aim_vec aims = { 0 };

	wind_back(&work->snapshot.running, work->snapshot.now, adopter->order->counted_until);
	struct allocations *all = load_balances(work);
	bool done = find_aims(adopter, all, &aims);

	for (size_t i = 0; done && i < aims.count; i++) {
		if (i && aims.items[i].depth != aims.items[i - 1].depth) {
			allocations_destroy(all);
			all = load_balances(work);
		}
		done = book_difference(adopter, all, &aims.items[i]);
	}
	allocations_destroy(all);
	free(aims.items);
	return done;
}

static bool make_adoption(struct work *work, const void *context)
{
	const struct adoption *order = context;
	const char *unit = order->unit ? order->unit : "";
	struct adopter adopter = { .work = work,
				   .order = order,
				   .unit = unit_find(&work->snapshot.settings->policy.units,
						     unit) };
	struct allocations *before = load_balances(work);
	bool done = true;

	for (size_t i = 0; done && i < order->count; i++)
		done = take_limit(&adopter, before, &order->budgets[i]);
	allocations_destroy(before);
	return done && (work->change->dry_run || take_use(&adopter));
}

bool ledger_adopt(struct change *change, const struct adoption *adoption, struct fault *fault)
{
	return change_run(change, (struct operation){ .make = make_adoption, .order = adoption },
			  fault);
}
