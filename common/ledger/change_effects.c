/* The balances that a change reads, and those that a dry run shows. */
#include <math.h>
#include <string.h>

#include "common/leases/funds.h"
#include "common/ledger/change_frame.h"
#include "common/settings/periods.h"

/* A dry run works out the balances for each of at most so many different days. */
enum { EFFECT_DAYS_MAX = 12, NAMED_MEMBERS_MAX = 5 };

/* The day whose balance shows what the entry does: today, or its own nearest. */
static int day_of(const struct work *work, const struct entry *entry)
{
	const struct calendar *calendar = &work->ledger->calendar;
	int first = entry_first_day(entry);
	int last = entry_last_day(entry);

	if (!entry->months && entry->ended) {
		struct period period =
			policy_period(&work->snapshot.settings->policy, calendar,
				      month_of(calendar_day(calendar, entry->ended - 1)));

		first = first_day_of(period.month);
		last = first_day_of(period.month + period.months) - 1;
	}
	if (!last || (entry_changes_use(entry) && first < entry->moved_before))
		return work->today;
	return LESSER(GREATER(work->today, first), last);
}

static struct budget_days days_around(const struct work *work, int day)
{
	const struct calendar *calendar = &work->ledger->calendar;

	return allocations_days(&work->snapshot.settings->policy, calendar,
				calendar_start(calendar, day));
}

void work_touch(struct work *work, const struct entry *entry)
{
	bool is_cap = entry->kind == ENTRY_SET_CAP || entry->kind == ENTRY_SET_CAP_PART;
	struct effect effect = { .day = day_of(work, entry) };

	if (!work->change->dry_run || !*entry->names[ACCOUNT])
		return;
	char *key = text_format("%d %s %s\n%s", effect.day, entry->names[UNIT],
				entry->names[ACCOUNT], is_cap ? entry->names[USER] : "");

	if (names_add(&work->touched, key) == work->change->effects.count) {
		effect.account = text_copy(entry->names[ACCOUNT]);
		effect.user = text_copy(is_cap ? entry->names[USER] : "");
		effect.unit = text_copy(entry->names[UNIT]);
		VEC_PUSH(work->change->effects, effect);
	}
	free(key);
}

/* A name that is new to the ledger joins the tree. */
static void enrol(struct work *work, const char *account, const char *user)
{
	tree_add(work->snapshot.tree,
		 (struct association){
			 .account = account, .user = user, .shares = 1, .retired = true });
}

static void finish_tree(struct work *work, uint32_t old_size)
{
	if (tree_size(work->snapshot.tree) == old_size)
		return;
	struct tree *tree = work->snapshot.tree;
	uint32_t *ids = NEW(uint32_t, work->snapshot.running.count);

	VEC_EACH (job, work->snapshot.running)
		ids[job - work->snapshot.running.items] = tree_at(tree, job->association)->id;
	tree_finish(tree);
	VEC_EACH (job, work->snapshot.running) {
		uint32_t position =
			id_index_find(&tree->ids, ids[job - work->snapshot.running.items]);

		job->association = position == NOWHERE ? ROOT : position;
	}
	free(ids);
}

struct allocations *work_allocations_on(struct work *work, const struct entry *entry,
					struct budget_days days, size_t *unit, uint32_t *account)
{
	uint32_t size = tree_size(work->snapshot.tree);

	enrol(work, entry->names[ACCOUNT], "");
	finish_tree(work, size);
	totals_write(work->ledger, HUGE_VAL);
	*unit = unit_find(&work->snapshot.settings->policy.units, entry->names[UNIT]) % UNITS_MAX;
	*account = tree_find(work->snapshot.tree, entry->names[ACCOUNT], "", "");
	return snapshot_allocations(&work->snapshot, *account, days);
}

struct allocations *work_allocations(struct work *work, const struct entry *entry, size_t *unit,
				     uint32_t *account)
{
	return work_allocations_on(work, entry, days_around(work, day_of(work, entry)), unit,
				   account);
}

struct balance work_balance(struct work *work, const struct entry *entry)
{
	uint32_t account;
	size_t unit;
	struct allocations *all = work_allocations(work, entry, &unit, &account);
	struct balance balance = all->balances[allocation_at(all, unit, account)];

	allocations_destroy(all);
	return balance;
}

static int by_day(const void *left, const void *right)
{
	const struct effect *a = left;
	const struct effect *b = right;

	if (a->day != b->day)
		return COMPARE(a->day, b->day);
	return strcmp(a->account, b->account);
}

/* For each balance of a member in or under a changed account: can they spend nothing today? */
static bool *find_stopped(const struct work *work, const struct allocations *all)
{
	const struct tree *tree = all->tree;
	bool *is_stopped = NEW(bool, allocations_size(all));
	bool *is_changed = NEW(bool, tree_size(tree));
	struct funds *funds = snapshot_funds(&work->snapshot, all, 0);

	VEC_EACH (effect, work->change->effects)
		is_changed[allocations_payer(all, effect->account, "")] = true;
	for (uint32_t i = ROOT + 1; i < tree_size(tree); i++) {
		const struct association *each = tree_at(tree, i);

		is_changed[i] |= is_changed[each->parent];
		if (!is_changed[i] || !*each->user || each->retired || each->member != i)
			continue;
		for (size_t unit = 0; unit < all->policy.units.count; unit++) {
			struct claim claim = { .association = i,
					       .unit = (uint8_t)unit,
					       .start = work->snapshot.now };
			struct spendable spendable = funds_spendable(funds, claim);

			is_stopped[allocation_at(all, unit, i)] =
				spendable.limit.position != NOWHERE && spendable.amount <= 0;
		}
	}
	funds_destroy(funds);
	free(is_changed);
	return is_stopped;
}

static void note_stopped(struct work *work, size_t unit, const bool *before, const bool *after)
{
	const struct tree *tree = work->snapshot.tree;
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);
	size_t count = 0;

	for (uint32_t i = 0; i < tree_size(tree); i++) {
		if (before[i] || !after[i])
			continue;
		if (count < NAMED_MEMBERS_MAX)
			fprintf(out, "%s%s in %s", count ? ", " : "", tree_at(tree, i)->user,
				tree_at(tree, i)->account);
		count++;
	}
	if (count > NAMED_MEMBERS_MAX)
		fprintf(out, " and %zu more", count - NAMED_MEMBERS_MAX);
	char *names = text_stream_close(&stream);

	if (count)
		work_note(work,
			  "This leaves no %s to spend for %s, so their new jobs will not start.",
			  unit_label(work->snapshot.settings->policy.units.at[unit].name), names);
	free(names);
}

/* Returns how many it got through. Sets `stopped`, to be freed, if any of them is of today. */
static size_t measure_effects(struct work *work, bool after, bool **stopped)
{
	struct allocations *all = NULL;
	size_t days = 0;
	size_t done = 0;
	uint32_t top = NOWHERE;

	VEC_EACH (effect, work->change->effects)
		top = account_over(work->snapshot.tree, top,
				   tree_find(work->snapshot.tree, effect->account, "", ""));
	totals_write(work->ledger, HUGE_VAL);
	VEC_EACH (effect, work->change->effects) {
		if (!all || all->days.today != effect->day) {
			if (days == EFFECT_DAYS_MAX)
				break;
			days++;
			allocations_destroy(all);
			all = snapshot_allocations(&work->snapshot, top,
						   days_around(work, effect->day));
			if (effect->day == work->today)
				*stopped = find_stopped(work, all);
		}
		size_t unit = unit_find(&all->policy.units, effect->unit) % UNITS_MAX;
		uint32_t payer = allocations_payer(all, effect->account, effect->user);
		struct balance balance = all->balances[allocation_at(all, unit, payer)];

		if (after)
			effect->after = balance;
		else
			effect->before = balance;
		done++;
	}
	allocations_destroy(all);
	return done;
}

void work_undo_and_measure(struct work *work)
{
	struct change *change = work->change;
	bool *stopped_before = NULL;
	bool *stopped_after = NULL;
	uint32_t size = tree_size(work->snapshot.tree);

	VEC_EACH (effect, change->effects)
		enrol(work, effect->account, effect->user);
	finish_tree(work, size);
	VEC_SORT(change->effects, by_day);
	measure_effects(work, true, &stopped_after);
	sql_reset(work->ledger);
	sql_script(work->ledger, "ROLLBACK TO change");
	work->ledger->calendar_version = -1;
	size_t measured = measure_effects(work, false, &stopped_before);

	for (size_t unit = 0;
	     stopped_before && stopped_after && unit < work->snapshot.settings->policy.units.count;
	     unit++) {
		size_t first = unit * tree_size(work->snapshot.tree);

		note_stopped(work, unit, stopped_before + first, stopped_after + first);
	}
	free(stopped_before);
	free(stopped_after);
	if (measured < change->effects.count)
		work_note(work, "The balances of days after %s are not shown.",
			  day_text(change->effects.items[measured - 1].day).text);
	for (; change->effects.count > measured; change->effects.count--) {
		struct effect *effect = &change->effects.items[change->effects.count - 1];

		free(effect->account);
		free(effect->user);
		free(effect->unit);
	}
}
