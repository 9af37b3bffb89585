#include "common/ledger/change_names.h"

#include <string.h>

#include "common/base/text.h"
#include "common/ledger/catalog.h"
#include "common/ledger/journal.h"
#include "common/ledger/sql.h"
#include "common/ledger/totals.h"

static void append(struct ledger *ledger, struct entry entry, const char *reason)
{
	entry.at = time(NULL);
	entry.paid = UNSET;
	entry.names[AUTHOR] = "sledger";
	entry.names[REASON] = reason;
	journal_append(ledger, &entry, 0);
	ledger_announce(ledger);
}

struct renaming {
	const char *old_name, *new_name;
	struct names units; /* whose latest cap has been seen */
	entry_vec caps;
};

/* They come latest first. A cap that the new name has been given since is not replaced. */
static bool take_cap(const struct entry *cap, void *context)
{
	struct renaming *renaming = context;
	bool is_old = !strcmp(cap->names[USER], renaming->old_name);
	struct entry copy = *cap;

	if ((!is_old && strcmp(cap->names[USER], renaming->new_name) != 0) ||
	    names_find(&renaming->units, cap->names[UNIT]) != NOWHERE)
		return true;
	names_add(&renaming->units, cap->names[UNIT]);
	if (is_old && cap->su != UNSET) {
		entry_keep(&copy);
		VEC_PUSH(renaming->caps, copy);
	}
	return true;
}

static void pass_caps_on(struct ledger *ledger, const struct association *before,
			 const struct association *now)
{
	struct renaming renaming = { .old_name = before->user, .new_name = now->user };
	char *reason = text_format("the cap of %s, who has been renamed", before->user);

	journal_each_cap(ledger, now->account, take_cap, &renaming);
	VEC_EACH (old, renaming.caps) {
		struct entry cap = { .kind = old->kind,
				     .source = FROM_ADMIN,
				     .su = old->su,
				     .worth = old->worth,
				     .change = journal_last_id(ledger) + 1,
				     .names = NO_NAMES };

		cap.names[ACCOUNT] = now->account;
		cap.names[USER] = now->user;
		cap.names[UNIT] = old->names[UNIT];
		append(ledger, cap, reason);
	}
	entries_release(&renaming.caps);
	names_free(&renaming.units);
	free(reason);
}

/* One month's use on this cluster. Each other cluster sees to its own, when its Slurm is changed.
 */
struct month_use {
	struct ledger *ledger;
	struct names units;
	VEC(struct unit_use { micro_su days[MONTH_DAYS_MAX]; }) of_units;
};

static void add_total(const struct total *total, void *context)
{
	struct month_use *use = context;
	struct entry run = { .names = NO_NAMES };

	run.names[CLUSTER] = total->names[CLUSTER];
	if (journal_is_of_peer(use->ledger, &run))
		return;
	uint32_t unit = names_add(&use->units, total->names[UNIT]);

	if (unit == use->of_units.count)
		VEC_PUSH(use->of_units, (struct unit_use){ 0 });
	for (int day = 0; day < MONTH_DAYS_MAX; day++)
		use->of_units.items[unit].days[day] =
			money_add(use->of_units.items[unit].days[day], total->used[day]);
}

struct reuse {
	const char *account, *old_parent, *new_parent;
	struct month_use use;
};

/* They are not an administrator's adjustments, so they leave the wallets alone. */
static void leave_use_behind(struct ledger *ledger, const struct reuse *reuse, int month)
{
	char *reason = text_format("the use of an earlier account %s, which was under %s",
				   reuse->account, reuse->old_parent);

	for (size_t unit = 0; unit < reuse->use.of_units.count; unit++) {
		for (int day = 0; day < MONTH_DAYS_MAX; day++) {
			struct entry entry = { .kind = ENTRY_ADJUST,
					       .source = FROM_CONTROLLER,
					       .su = reuse->use.of_units.items[unit].days[day],
					       .month = month,
					       .months = 1,
					       .moved_before = CALENDAR_DAYS,
					       .moved_to = first_day_of(month) + day,
					       .names = NO_NAMES };

			if (!entry.su)
				continue;
			entry.names[UNIT] = reuse->use.units.list.items[unit];
			entry.names[ACCOUNT] = reuse->new_parent;
			append(ledger, entry, reason);
			entry.names[ACCOUNT] = reuse->old_parent;
			entry.su = -entry.su;
			append(ledger, entry, reason);
		}
	}
	sql_run(ledger, "INSERT OR IGNORE INTO moves (month, account, parent) VALUES (?, ?, ?)",
		ARGS(NUM(month), TEXT(reuse->account), TEXT(reuse->old_parent)));
	ledger_announce(ledger);
	free(reason);
}

static const char *parent_of(const struct tree *tree, uint32_t account)
{
	return tree_at(tree, tree_at(tree, account)->parent)->account;
}

/* All use is read before any entry is made, since one such account may have been under another. */
static void follow_accounts(struct ledger *ledger, const struct tree *old, const struct tree *tree)
{
	int month = month_of(calendar_day(&ledger->calendar, time(NULL)));
	VEC(struct reuse) reuses = { 0 };

	for (uint32_t was = ROOT + 1; was < tree_size(old); was++) {
		const struct association *deleted = tree_at(old, was);

		if (*deleted->user || !deleted->retired)
			continue;
		uint32_t is = tree_find(tree, deleted->account, "", "");

		if (is == NOWHERE || tree_at(tree, is)->retired ||
		    !strcmp(parent_of(old, was), parent_of(tree, is)))
			continue;
		struct reuse reuse = { .account = deleted->account,
				       .old_parent = parent_of(old, was),
				       .new_parent = parent_of(tree, is),
				       .use = { .ledger = ledger } };

		for (uint32_t i = was; i < deleted->end; i++)
			if (!*tree_at(old, i)->user)
				totals_each(ledger, tree_at(old, i)->account, month, month + 1,
					    add_total, &reuse.use);
		VEC_PUSH(reuses, reuse);
	}
	VEC_EACH (reuse, reuses) {
		leave_use_behind(ledger, reuse, month);
		names_free(&reuse->use.units);
		free(reuse->use.of_units.items);
	}
	free(reuses.items);
}

/* Slurm keeps an association's id when its user is renamed. */
static void follow_users(struct ledger *ledger, const struct tree *old, const struct tree *tree)
{
	VEC_EACH (before, old->associations) {
		uint32_t same = before->id ? id_index_find(&tree->ids, before->id) : NOWHERE;

		if (same == NOWHERE || !*before->user || before->retired)
			continue;
		const struct association *now = tree_at(tree, same);

		if (*now->user && strcmp(now->user, before->user) != 0 &&
		    !strcmp(now->account, before->account))
			pass_caps_on(ledger, before, now);
	}
}

void ledger_follow_names(struct ledger *ledger, const struct tree *tree)
{
	struct tree *old = catalog_load_tree(ledger);

	tree_finish(old);
	follow_users(ledger, old, tree);
	follow_accounts(ledger, old, tree);
	tree_destroy(old);
}
