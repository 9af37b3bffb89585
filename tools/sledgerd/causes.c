#include "tools/sledgerd/causes.h"

#include <string.h>

#include "common/base/text.h"
#include "common/ledger/notices.h"
#include "tools/output/result.h"

/* A grant whose notice could not be sent for so long gets none. */
static const time_t GRANT_IS_NEWS_S = 30 * DAY;

struct search {
	json_object *found;
	const struct allocations *all;
	uint32_t position;
	size_t unit;
};

static json_object *add_notice(json_object *found, const char *account, const char *user,
			       const char *unit)
{
	json_object *notice = add_row(found);

	put_text(notice, "account", account);
	put_text(notice, "user", user);
	put_text(notice, "unit", unit_name(unit));
	return notice;
}

/* The allocation is part of the cause, so that a top-up arms the step again. */
static json_object *add_step(const struct search *search, const char *kind, int32_t step)
{
	const struct association *whose = tree_at(search->all->tree, search->position);
	const struct balance *balance =
		&search->all->balances[allocation_at(search->all, search->unit, search->position)];
	const char *unit = search->all->policy.units.at[search->unit].name;
	json_object *notice = add_notice(search->found, whose->account, whose->user, unit);

	put_format(notice, "cause", "%s %d %ld %ld %s/%s/%s", kind, step, (long)balance->allocation,
		   (long)balance->until, unit, whose->account, whose->user);
	put_money(notice, "allocation", balance->allocation);
	put_money(notice, "used", balance->used);
	put_money(notice, "percent", step * INT64_C(100));
	return notice;
}

static void word_step(json_object *notice, const struct search *search,
		      const struct balance *balance, const char *kind)
{
	const char *user = get_text(notice, "user");
	const char *effect = !strcmp(kind, "stop") ? " New jobs cannot start until there is more."
			     : !strcmp(kind, "demote") ? " Its jobs now run behind all others."
						       : "";

	put_text(notice, "kind", kind);
	put_format(notice, "subject", "%s%s%s has used %s%% of %s", user, *user ? " in " : "",
		   get_text(notice, "account"), get_text(notice, "percent"),
		   *user ? "their cap" : "its allocation");
	put_format(notice, "text", "%s: %s of %s %s %s.%s", get_text(notice, "subject"),
		   money_brief(balance->used).text, money_brief(balance->allocation).text,
		   unit_label(search->all->policy.units.at[search->unit].name),
		   allocations_term(search->all, balance).text, effect);
}

static void find_steps(const struct search *search, const struct balance *balance)
{
	const struct ladder *ladder = allocations_ladder(search->all, search->position);
	json_object *highest = NULL;
	const char *highest_kind = NULL;
	int32_t highest_step = 0;
	bool goes_on = true;

	for (int i = 0; i < LADDER_WARNINGS + 2; i++) {
		const char *kind = i < LADDER_WARNINGS	  ? "warn"
				   : i == LADDER_WARNINGS ? "demote"
							  : "stop";
		int32_t step = i == LADDER_WARNINGS ? balance->demote_at : balance->stop_at;

		if (i < LADDER_WARNINGS) {
			goes_on &= ladder->warn_at[i] >= 0;
			step = goes_on ? ladder->warn_at[i] : STEP_NEVER;
		}
		if (balance->used <= 0 ||
		    !step_is_reached(step, balance->used, balance->allocation))
			continue;
		json_object *notice = add_step(search, kind, step);

		if (step >= highest_step) {
			highest = notice;
			highest_kind = kind;
			highest_step = step;
		}
	}
	if (highest)
		word_step(highest, search, balance, highest_kind);
}

/* Grants that end together make one notice. They are next to each other in the budget. */
static void find_endings(const struct search *search, const struct budget *budget,
			 const struct settings *settings)
{
	const char *account = tree_at(search->all->tree, search->position)->account;
	const char *unit = search->all->policy.units.at[search->unit].name;
	int today = search->all->days.today;
	micro_su amount = 0;
	micro_su left = 0;

	VEC_EACH (grant, budget->grants) {
		if (grant_is_valid(grant, today)) {
			amount = money_add(amount, grant->amount);
			left = money_add(left, grant->amount - grant->drawn);
		}
		if (grant + 1 < budget->grants.items + budget->grants.count &&
		    grant[1].last == grant->last)
			continue;
		if (grant->last - today < settings->notice_days && left > 0 &&
		    left >= money_scale(amount, settings->notice_unused, MICRO)) {
			json_object *notice = add_notice(search->found, account, "", unit);

			put_format(notice, "cause", "ending %d %s/%s", grant->last, unit, account);
			put_text(notice, "kind", "ending");
			put_money(notice, "amount", amount);
			put_money(notice, "left", left);
			put_text(notice, "until", day_text(grant->last).text);
			put_format(notice, "subject", "a grant of %s ends on %s", account,
				   day_text(grant->last).text);
			put_format(
				notice, "text",
				"Account %s has %s of %s %s left of what it was granted until %s.",
				account, money_brief(left).text, money_brief(amount).text,
				unit_label(unit), day_text(grant->last).text);
		}
		amount = left = 0;
	}
}

static bool are_one_grant(const struct entry *a, const struct entry *b)
{
	return a->change == b->change && !strcmp(a->names[ACCOUNT], b->names[ACCOUNT]) &&
	       !strcmp(a->names[UNIT], b->names[UNIT]);
}

/* All that one command gave an account makes one notice. */
static void find_grants(json_object *found, const struct snapshot *snapshot)
{
	entry_vec grants = { 0 };

	ledger_load_new_grants(snapshot->ledger, snapshot->now - GRANT_IS_NEWS_S, &grants);
	for (size_t i = 0; i < grants.count;) {
		const struct entry *first = &grants.items[i];
		json_object *notice =
			add_notice(found, first->names[ACCOUNT], "", first->names[UNIT]);
		int64_t from = CALENDAR_DAYS;
		int64_t until = 0;
		micro_su amount = 0;

		for (; i < grants.count && are_one_grant(first, &grants.items[i]); i++) {
			const struct entry *part = &grants.items[i];

			amount = money_add(amount, part->su);
			from = LESSER(from, part->months ? first_day_of((int)part->month)
							 : part->first_day);
			until = GREATER(
				until, part->months
					       ? first_day_of((int)(part->month + part->months)) - 1
					       : part->last_day);
		}
		put_format(notice, "cause", "grant %ld %s/%s", (long)first->change,
			   first->names[UNIT], first->names[ACCOUNT]);
		put_text(notice, "kind", "grant");
		put_money(notice, "amount", amount);
		put_text(notice, "from", day_text((int)from).text);
		put_text(notice, "until", day_text((int)until).text);
		put_format(notice, "subject", "%s has been granted %s %s", first->names[ACCOUNT],
			   money_brief(amount).text, unit_label(first->names[UNIT]));
		put_format(notice, "text", "Account %s, from %s to %s.",
			   get_text(notice, "subject"), get_text(notice, "from"),
			   get_text(notice, "until"));
	}
	entries_release(&grants);
}

json_object *causes_find(const struct snapshot *snapshot, const struct settings *settings)
{
	struct allocations *all = snapshot_allocations(snapshot, ROOT, snapshot->days);
	struct search search = { json_object_new_array(), all, ROOT, 0 };

	find_grants(search.found, snapshot);
	for (search.unit = 0; search.unit < all->policy.units.count; search.unit++) {
		for (search.position = ROOT; search.position < tree_size(all->tree);
		     search.position++) {
			const struct balance *balance =
				&all->balances[allocation_at(all, search.unit, search.position)];
			const struct budget *budget =
				allocations_budget(all, search.unit, search.position);

			if (balance->limited)
				find_steps(&search, balance);
			if (balance->limited && budget)
				find_endings(&search, budget, settings);
		}
	}
	allocations_destroy(all);
	return search.found;
}
