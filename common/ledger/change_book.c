#include "common/ledger/change_book.h"

#include <inttypes.h>
#include <string.h>

struct grant_terms terms_of(const struct entry *entry)
{
	return (struct grant_terms){
		.amount = entry->kind == ENTRY_AMEND ? entry->quantity : entry->su,
		.month = (int)entry->month,
		.months = (int)entry->months,
		.first_day = entry_first_day(entry),
		.last_day = entry_last_day(entry),
	};
}

void terms_put(struct grant_terms terms, struct entry *entry)
{
	entry->su = terms.amount;
	entry->month = terms.month;
	entry->months = terms.months;
	entry->first_day = terms.months ? 0 : terms.first_day;
	entry->last_day = terms.months ? 0 : terms.last_day;
}

bool terms_are_same(struct grant_terms a, struct grant_terms b)
{
	return a.amount == b.amount && a.first_day == b.first_day && a.last_day == b.last_day;
}

struct book_grant *book_find(const struct book *book, int64_t id)
{
	uint32_t position = id_index_find(&book->by_id, (uint32_t)id);

	if (position == NOWHERE || book->grants.items[position].id != id)
		return NULL;
	return &book->grants.items[position];
}

static size_t *count_for(const struct work *work, struct book *book, struct grant_terms terms)
{
	return terms.last_day < work->today ? &book->ended : &book->not_ended;
}

static void count_in(const struct work *work, struct book *book, struct grant_terms terms)
{
	++*count_for(work, book, terms);
	book->turnover = money_add(book->turnover, imaxabs(terms.amount));
	book->has_negatives |= terms.amount < 0;
}

static void add_grant(const struct work *work, struct book *book, const struct entry *entry)
{
	struct book_grant grant = { .id = entry->id,
				    .kind = entry->kind,
				    .batch = entry->change,
				    .not_before = (int)entry->moved_before,
				    .entered = terms_of(entry),
				    .terms = terms_of(entry) };

	id_index_set(&book->by_id, (uint32_t)grant.id, (uint32_t)book->grants.count);
	VEC_PUSH(book->grants, grant);
	count_in(work, book, grant.terms);
}

static void add_entry(const struct work *work, struct book *book, const struct entry *entry)
{
	book->entries++;
	if (entry->kind != ENTRY_REVOKE && entry->kind != ENTRY_AMEND) {
		add_grant(work, book, entry);
		return;
	}
	struct book_grant *grant = book_find(book, entry->corrects_id);

	if (!grant || grant->is_revoked)
		return;
	--*count_for(work, book, grant->terms);
	if (entry->kind == ENTRY_REVOKE) {
		grant->is_revoked = true;
		return;
	}
	grant->amendment_id = entry->id;
	grant->previous = grant->terms;
	grant->terms = terms_of(entry);
	count_in(work, book, grant->terms);
}

/* Up to before the entry `end_id`. */
static struct book *find_or_load(struct work *work, const struct entry *entry, int64_t end_id)
{
	char *name = text_format("%s %s", entry->names[UNIT], entry->names[ACCOUNT]);
	uint32_t position = names_add(&work->book_names, name);
	struct entry stored;

	free(name);
	if (position < work->books.count)
		return work->books.items[position];
	struct book *book = NEW(struct book, 1);

	book->account = work_keep_name(work, entry->names[ACCOUNT]);
	book->unit = work_keep_name(work, entry->names[UNIT]);
	sqlite3_stmt *rows = sql_query(work->ledger,
				       "SELECT * FROM " SQL_TERMS " AND account = ? AND +id < ? "
				       "ORDER BY " SQL_OLDEST_FIRST,
				       ARGS(TEXT(book->account), NUM(end_id)));

	while (journal_next(work->ledger, rows, &stored))
		if (entry_changes_allocation(&stored) && !strcmp(stored.names[UNIT], book->unit))
			add_entry(work, book, &stored);
	book->was_empty = !book->ended && !book->not_ended;
	VEC_PUSH(work->books, book);
	return book;
}

struct book *book_of(struct work *work, const struct entry *entry)
{
	return find_or_load(work, entry, INT64_MAX);
}

/* The sum of the grants that count in the year in which these terms end, or later. */
static micro_su granted_from_year_of(const struct book *book, struct grant_terms terms)
{
	int year = month_of(terms.last_day) / 12 * 12;
	micro_su sum = 0;

	VEC_EACH (grant, book->grants) {
		bool counts = grant->terms.last_day >= first_day_of(year) &&
			      (!grant->terms.months || grant->terms.month < year + 12);

		if (!grant->is_revoked && counts)
			sum = money_add(sum, grant->terms.amount);
	}
	return sum;
}

static bool is_within_counts(struct work *work, struct book *book, const struct entry *entry)
{
	bool is_coordinator = work->change->has_coordinators_limits;
	size_t most = is_coordinator ? COORDINATOR_GRANTS_MAX : ACCOUNT_GRANTS_MAX;
	size_t most_at_once = is_coordinator ? COORDINATOR_ENTRIES_MAX : CHANGE_ENTRIES_MAX;
	const size_t *count = count_for(work, book, terms_of(entry));
	const struct book_grant *amended =
		entry->kind == ENTRY_AMEND ? book_find(book, entry->corrects_id) : NULL;
	bool adds_one = !amended || count != count_for(work, book, amended->terms);

	if (work->change->entries.count - work->change->repeats >= most_at_once)
		return FAIL(work->fault, "one change may make at most %zu grants; split it",
			    most_at_once);
	if (is_coordinator && book->entries >= COORDINATOR_ENTRIES_MAX)
		return FAIL_AS(work->fault, FAULT_CONFLICT,
			       "%s's grants have been changed %d times, which is a coordinator's "
			       "limit; ask an administrator",
			       book->account, COORDINATOR_ENTRIES_MAX);
	return !adds_one || *count < most ||
	       FAIL_AS(work->fault, FAULT_CONFLICT,
		       "%s would have over %zu grants that have %s, which is %s limit; amend one "
		       "in "
		       "place of adding another",
		       book->account, most, count == &book->ended ? "ended" : "not ended",
		       is_coordinator ? "a coordinator's" : "the");
}

bool book_has_room(struct work *work, const struct entry *entry)
{
	struct book *book = book_of(work, entry);
	int latest_start = day_months_later(work->today, 12 * GRANT_BEGINS_WITHIN_YEARS);

	if (entry_first_day(entry) > latest_start)
		return FAIL(work->fault,
			    "a grant must begin within %d years, by %s; for one that does not end, "
			    "give --until none",
			    GRANT_BEGINS_WITHIN_YEARS, day_text(latest_start).text);
	if (!money_valid(money_add(book->turnover, imaxabs(entry->su))) &&
	    !money_valid(money_add(granted_from_year_of(book, terms_of(entry)), entry->su)))
		return FAIL_IN(work->fault, "su",
			       "%s's allocations for the year would be over the limit of 10^12 SU",
			       book->account);
	return is_within_counts(work, book, entry);
}

static void mark_lowered(struct book *book, struct grant_terms terms)
{
	if (!book->lowered.end || terms.last_day < book->lowered.first)
		book->lowered.first = terms.last_day;
	book->lowered.end = GREATER(book->lowered.end, terms.last_day + 1);
	if (terms.months)
		book->lowered_month = GREATER(book->lowered_month, terms.month);
}

void books_add(struct work *work, const struct entry *entry)
{
	if (!entry_changes_allocation(entry))
		return;
	struct book *book = find_or_load(work, entry, entry->id);

	add_entry(work, book, entry);
	if (entry->kind == ENTRY_REVOKE || (entry->kind == ENTRY_GRANT && entry->su < 0))
		mark_lowered(book, terms_of(entry));
	if (entry->kind == ENTRY_AMEND) {
		mark_lowered(book, terms_of(entry));
		mark_lowered(book, book_find(book, entry->corrects_id)->previous);
	}
}

/* What a negative grant comes off depends on carry-over and on the periods, so the model is asked.
 */
static bool check_book(struct work *work, const struct book *book)
{
	const struct calendar *calendar = &work->ledger->calendar;
	int day = GREATER(work->today, first_day_of(book->lowered_month));
	struct budget_days days = allocations_days(&work->snapshot.settings->policy, calendar,
						   calendar_start(calendar, day));
	struct entry entry = { .names = NO_NAMES };
	const struct grant *negative = NULL;
	uint32_t account;
	size_t unit;

	entry.names[ACCOUNT] = book->account;
	entry.names[UNIT] = book->unit;
	days.first = book->lowered.first;
	struct allocations *all = work_allocations_on(work, &entry, days, &unit, &account);
	const struct budget *budget = allocations_budget(all, unit, account);
	const struct balance *balance = &all->balances[allocation_at(all, unit, account)];

	for (size_t i = 0; budget && i < budget->grants.count; i++) {
		const struct grant *grant = &budget->grants.items[i];

		if (grant->amount < 0 && grant->last >= book->lowered.first &&
		    grant->last < book->lowered.end)
			negative = grant;
	}
	if (negative)
		(void)FAIL_AS(work->fault, FAULT_CONFLICT,
			      "that would leave %s an allocation below zero until %s; a negative "
			      "grant comes off those that have the same last day",
			      book->account, last_day_text(negative->last).text);
	else if (balance->limited && !balance->allocation && day == work->today)
		work_note(work,
			  "%s is now limited to 0. To lift the limit: sledger set %s --allocation "
			  "none",
			  book->account, book->account);
	allocations_destroy(all);
	return !negative;
}

bool books_check(struct work *work)
{
	VEC_EACH (book, work->books)
		if ((*book)->has_negatives && (*book)->lowered.end && !check_book(work, *book))
			return false;
	return true;
}

void books_free(struct work *work)
{
	VEC_EACH (book, work->books) {
		id_index_free(&(*book)->by_id);
		free((*book)->grants.items);
		free(*book);
	}
	VEC_FREE(work->books);
	names_free(&work->book_names);
}
