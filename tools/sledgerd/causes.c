#include "tools/sledgerd/causes.h"

#include <string.h>

#include "common/allocation/limit_words.h"
#include "common/base/text.h"
#include "common/leases/funds.h"
#include "common/ledger/change.h"
#include "common/ledger/notices.h"
#include "tools/output/result.h"

/* A grant whose notice could not be sent for so long gets none. */
static const time_t GRANT_IS_NEWS_S = 30 * DAY;

struct search {
	json_object *found;
	const struct snapshot *snapshot;
	const struct allocations *all;
	struct funds *funds; /* NULL if nothing can stop jobs */
	bool is_private;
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

/* A notice goes to the account's own people, so PrivateData keeps limits above it from them. */
static void write_spendable(FILE *text, const struct search *search)
{
	struct claim claim = { .association = search->position,
			       .unit = (uint8_t)search->unit,
			       .start = search->snapshot->now };
	struct limit_answer answer = { .all = search->all,
				       .claim = claim,
				       .spendable = funds_spendable(search->funds, claim) };

	if (answer.spendable.limit.position == NOWHERE)
		return;
	answer.is_hidden = search->is_private && !limit_is_own(search->all->tree, search->position,
							       answer.spendable.limit);
	char *words = limit_text(&answer);

	fprintf(text, " For new jobs, %s.", words);
	free(words);
}

static void word_step(json_object *notice, const struct search *search,
		      const struct balance *balance, const char *kind)
{
	const char *account = get_text(notice, "account");
	const char *user = get_text(notice, "user");
	struct text_stream stream;
	FILE *text = text_stream_open(&stream);

	put_text(notice, "kind", kind);
	if (*user)
		put_format(notice, "subject", "%s in %s has used %s%% of their cap", user, account,
			   get_text(notice, "percent"));
	else if (!balance->allocation)
		put_format(notice, "subject", "%s has no allocation", account);
	else
		put_format(notice, "subject", "%s has used %s%% of its allocation", account,
			   get_text(notice, "percent"));
	fprintf(text, "%s: %s of %s %s %s.", get_text(notice, "subject"),
		money_brief(balance->used).text, money_brief(balance->allocation).text,
		result_unit_label(get_text(notice, "unit")),
		allocations_term(search->all, balance).text);
	if (policy_enforces(&search->all->policy) && !strcmp(kind, "demote"))
		fputs(" Its jobs now run behind all others.", text);
	if (search->funds)
		write_spendable(text, search);
	char *whole = text_stream_close(&stream);

	put_text(notice, "text", whole);
	free(whole);
}

/* Each step that has been reached is a cause, and only the highest is put into words. */
static void find_steps(const struct search *search, const struct balance *balance)
{
	const struct ladder *ladder = allocations_ladder(search->all, search->position);
	struct step {
		const char *kind;
		int32_t at;
	} steps[LADDER_WARNINGS + 2];
	const struct step *highest = NULL;
	json_object *to_word = NULL;
	size_t count = 0;

	for (; count < LADDER_WARNINGS && ladder->warn_at[count] >= 0; count++)
		steps[count] = (struct step){ .kind = "warn", .at = ladder->warn_at[count] };
	steps[count++] = (struct step){ .kind = "demote", .at = balance->demote_at };
	steps[count++] = (struct step){ .kind = "stop", .at = balance->stop_at };
	for (const struct step *step = steps; step < steps + count; step++) {
		if (balance->used <= 0 ||
		    !step_is_reached(step->at, balance->used, balance->allocation))
			continue;
		json_object *notice = add_step(search, step->kind, step->at);

		if (!highest || step->at >= highest->at) {
			highest = step;
			to_word = notice;
		}
	}
	if (highest)
		word_step(to_word, search, balance, highest->kind);
}

/* Of the grants that are valid today and end on one day. */
struct ending {
	int last;
	micro_su amount, left;
	micro_su carried; /* the part of what is left that would go on to the next period */
};

static void add_ending(const struct search *search, struct ending ending)
{
	const char *account = tree_at(search->all->tree, search->position)->account;
	const char *unit = search->all->policy.units.at[search->unit].name;
	json_object *notice = add_notice(search->found, account, "", unit);

	put_format(notice, "cause", "ending %d %s/%s", ending.last, unit, account);
	put_text(notice, "kind", "ending");
	put_money(notice, "amount", ending.amount);
	put_money(notice, "left", ending.left);
	put_text(notice, "until", day_text(ending.last).text);
	put_format(notice, "subject", "a grant of %s ends on %s", account,
		   day_text(ending.last).text);
	put_format(notice, "text",
		   "Account %s has %s of %s %s left of what it was granted until %s. If it uses no "
		   "more, %s will lapse.",
		   account, money_brief(ending.left).text, money_brief(ending.amount).text,
		   unit_label(unit), day_text(ending.last).text,
		   money_brief(ending.left - ending.carried).text);
}

/* Grants that end together make one notice. They are next to each other in the budget. */
static void find_endings(const struct search *search, const struct budget *budget,
			 const struct settings *settings)
{
	int today = search->all->days.today;
	struct ending ending = { 0 };

	VEC_EACH (grant, budget->grants) {
		micro_su left = grant->amount - grant->drawn;

		if (grant_is_valid(grant, today)) {
			ending.amount = money_add(ending.amount, grant->amount);
			ending.left = money_add(ending.left, left);
			ending.carried = money_add(
				ending.carried,
				money_scale(left, grant_carried_part(grant, budget->carry_over),
					    MICRO));
		}
		if (grant + 1 < budget->grants.items + budget->grants.count &&
		    grant[1].last == grant->last)
			continue;
		micro_su lapsing = ending.left - ending.carried;

		ending.last = grant->last;
		if (ending.last - today < settings->notice_days && lapsing > 0 &&
		    lapsing >= money_scale(ending.amount, settings->notice_unused, MICRO))
			add_ending(search, ending);
		ending = (struct ending){ 0 };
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
			from = LESSER(from, GREATER(entry_first_day(part), part->moved_before));
			until = GREATER(until, entry_last_day(part));
		}
		put_format(notice, "cause", "grant %ld %s/%s", (long)first->change,
			   first->names[UNIT], first->names[ACCOUNT]);
		put_text(notice, "kind", "grant");
		put_money(notice, "amount", amount);
		put_text(notice, "from", day_text((int)from).text);
		put_text(notice, "until",
			 until == NO_LAST_DAY ? "none" : day_text((int)until).text);
		put_format(notice, "subject", "%s has been granted %s %s", first->names[ACCOUNT],
			   money_brief(amount).text, unit_label(first->names[UNIT]));
		if (until == NO_LAST_DAY)
			put_format(notice, "text", "Account %s, from %s with no end.",
				   get_text(notice, "subject"), get_text(notice, "from"));
		else
			put_format(notice, "text", "Account %s, from %s to %s.",
				   get_text(notice, "subject"), get_text(notice, "from"),
				   get_text(notice, "until"));
	}
	entries_release(&grants);
}

json_object *causes_find(const struct snapshot *snapshot, const struct settings *settings)
{
	struct allocations *all = snapshot_allocations(snapshot, ROOT, snapshot->days);
	struct search search = { .found = json_object_new_array(),
				 .snapshot = snapshot,
				 .all = all,
				 .is_private = snapshot->view.header.facts.private_usage ||
					       !snapshot->live };

	if (all->stops_jobs)
		search.funds = snapshot_funds(snapshot, all, 0);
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
	funds_destroy(search.funds);
	allocations_destroy(all);
	return search.found;
}
