#include "tools/simulate/books.h"

struct month_use {
	int month;
	micro_su used[MONTH_DAYS_MAX];
};

struct payer_name {
	size_t unit;
	uint32_t member;
};

/* One member or account, in one unit. */
struct payer {
	VEC(struct month_use) months;
	micro_su unreviewed;
	uint32_t run_out; /* its latest, or NOWHERE */
};

static size_t payer_count(const struct books *books)
{
	return books->policy->units.count * tree_size(books->tree);
}

static size_t payer_at(const struct books *books, size_t unit, uint32_t position)
{
	return unit * tree_size(books->tree) + position;
}

static micro_su *use_in_month(struct payer *payer, int month)
{
	for (size_t i = payer->months.count; i--;)
		if (payer->months.items[i].month == month)
			return payer->months.items[i].used;
	VEC_PUSH(payer->months, (struct month_use){ .month = month });
	return payer->months.items[payer->months.count - 1].used;
}

static void add_earlier_use(struct books *books, const struct earlier_use *use)
{
	size_t unit = unit_find(&books->policy->units, use->unit);
	uint32_t account = tree_find(books->tree, use->account, "", "");

	if (unit == UNITS_MAX || account == NOWHERE)
		return;
	uint32_t member = tree_member(books->tree, account, use->user);
	micro_su *used = use_in_month(&books->payers[payer_at(books, unit, member)], use->month);

	for (int day = 0; day < MONTH_DAYS_MAX; day++)
		used[day] = money_add(used[day], use->used[day]);
}

struct books *books_create(const struct tree *tree, const struct policy *policy,
			   const struct terms *terms)
{
	struct books *books = NEW(struct books, 1);

	books->tree = tree;
	books->policy = policy;
	books->terms = terms;
	books->demoted = NEW(unit_set, tree_size(tree));
	books->payers = NEW(struct payer, payer_count(books));
	for (size_t i = 0; i < payer_count(books); i++)
		books->payers[i].run_out = NOWHERE;
	VEC_EACH (use, terms->earlier_use)
		add_earlier_use(books, use);
	return books;
}

void books_destroy(struct books *books)
{
	for (size_t i = 0; i < payer_count(books); i++)
		free(books->payers[i].months.items);
	allocations_destroy(books->allocations);
	free(books->payers);
	free(books->unreviewed.items);
	free(books->run_outs.items);
	free(books->balances);
	free(books->demoted);
	free(books);
}

static void add_past_use(const struct books *books, size_t unit, uint32_t position)
{
	VEC_EACH (use, books->payers[payer_at(books, unit, position)].months) {
		int first = first_day_of(use->month);
		int end = first_day_of(use->month + 1);

		if (end > books->allocations->first_days[position])
			allocations_add_use(books->allocations,
					    (struct daily_use){ .payer = position,
								.unit = unit,
								.first_day = first,
								.days = end - first,
								.amounts = use->used });
	}
}

void books_open_day(struct books *books, time_t now)
{
	const struct calendar *calendar = &books->terms->calendar;

	if (books->allocations)
		books_review(books, now);
	allocations_destroy(books->allocations);
	books->allocations = allocations_create(books->tree, books->policy, calendar,
						allocations_days(books->policy, calendar, now));
	VEC_EACH (entry, books->terms->entries)
		allocations_add_entry(books->allocations, entry);
	allocations_plan(books->allocations);
	for (size_t unit = 0; unit < books->policy->units.count; unit++)
		for (uint32_t position = 0; position < tree_size(books->tree); position++)
			add_past_use(books, unit, position);
	allocations_finish(books->allocations);
	free(books->balances);
	books->balances = memory_copy(books->allocations->balances, payer_count(books),
				      sizeof(struct balance));
	books_review(books, now);
}

void books_add_use(struct books *books, uint32_t association, size_t unit, micro_su amount)
{
	uint32_t member = tree_at(books->tree, association)->member;
	struct payer *payer = &books->payers[payer_at(books, unit, member)];

	if (!payer->unreviewed)
		VEC_PUSH(books->unreviewed, (struct payer_name){ .unit = unit, .member = member });
	payer->unreviewed = money_add(payer->unreviewed, amount);
}

static struct run_out *run_out_of(struct books *books, size_t unit, uint32_t position)
{
	const struct balance *balance = &books->balances[payer_at(books, unit, position)];
	struct payer *payer = &books->payers[payer_at(books, unit, position)];
	int last_day = calendar_day(&books->terms->calendar, balance->until - 1);

	if (payer->run_out == NOWHERE ||
	    books->run_outs.items[payer->run_out].last_day != last_day) {
		payer->run_out = (uint32_t)books->run_outs.count;
		VEC_PUSH(books->run_outs,
			 (struct run_out){ .position = position,
					   .unit = unit,
					   .allocation =
						   balance->limited ? balance->allocation : UNSET,
					   .last_day = last_day });
	}
	return &books->run_outs.items[payer->run_out];
}

static void note_first(time_t *first, time_t now)
{
	if (!*first)
		*first = now;
}

static void note_steps(struct books *books, size_t unit, uint32_t position, time_t now)
{
	const struct balance *balance = &books->balances[payer_at(books, unit, position)];

	if (!balance->limited)
		return;
	if (step_is_reached(MICRO, balance->used, balance->allocation))
		note_first(&run_out_of(books, unit, position)->used_up_at, now);
	if (step_is_reached(balance->demote_at, balance->used, balance->allocation))
		note_first(&run_out_of(books, unit, position)->demoted_at, now);
}

static void review_payer(struct books *books, size_t unit, uint32_t member, time_t now)
{
	struct payer *payer = &books->payers[payer_at(books, unit, member)];
	int today = books->allocations->days.today;
	int month = month_of(today);
	micro_su *used = &use_in_month(payer, month)[today - first_day_of(month)];
	struct entry run = { .kind = ENTRY_CHARGE,
			     .su = payer->unreviewed,
			     .started = calendar_start(&books->terms->calendar, today),
			     .ended = calendar_start(&books->terms->calendar, today) + 1,
			     .names = NO_NAMES };

	*used = money_add(*used, payer->unreviewed);
	payer->unreviewed = 0;
	run.names[ACCOUNT] = tree_at(books->tree, member)->account;
	run.names[USER] = tree_at(books->tree, member)->user;
	run.names[UNIT] = books->policy->units.at[unit].name;
	balances_add_charge(books->allocations, books->balances, &run);
	for (uint32_t at = member; at != NOWHERE && run.su > 0;
	     at = tree_at(books->tree, at)->parent)
		note_steps(books, unit, at, now);
}

void books_review(struct books *books, time_t now)
{
	VEC_EACH (payer, books->unreviewed)
		review_payer(books, payer->unit, payer->member, now);
	books->unreviewed.count = 0;
	allocations_find_demoted(books->allocations, books->balances, books->demoted);
}

void books_note_stop(struct books *books, struct binding_limit limit, time_t now)
{
	struct run_out *run_out = run_out_of(books, limit.unit, limit.position);

	note_first(&run_out->stopped_at, now);
	run_out->jobs_stopped++;
}
