#include "common/ledger/change_amend.h"

/* Closed days keep the old terms, so only what lies after them can be changed. */
static bool leaves_closed_days_alone(struct work *work, const struct book_grant *grant,
				     struct grant_terms terms)
{
	int open = work->ledger->first_open_day;
	int old_first = GREATER(grant->terms.first_day, grant->not_before);
	int new_first = GREATER(terms.first_day, grant->not_before);

	if (terms.last_day < open)
		return FAIL_AS_IN(
			work->fault, FAULT_CONFLICT, "until",
			"grant %ld would end in a month that is closed; give it a last day "
			"from %s on",
			(long)grant->id, day_text(open).text);
	if (grant->terms.months && grant->terms.last_day < open &&
	    work->snapshot.settings->policy.carry_over)
		return FAIL_AS(
			work->fault, FAULT_CONFLICT,
			"what grant %ld left has been carried over, and its period is closed; "
			"make a new grant",
			(long)grant->id);
	return old_first == new_first || LESSER(old_first, new_first) >= open ||
	       FAIL_AS_IN(work->fault, FAULT_CONFLICT, "from",
			  "grant %ld's first day cannot move into or out of a month that is closed",
			  (long)grant->id);
}

bool work_amend(struct work *work, const struct entry *grant, struct grant_terms terms,
		const char *reason)
{
	const struct book_grant *standing = book_find(book_of(work, grant), grant->id);
	struct entry was = { .names = NO_NAMES };
	struct entry amendment = { .kind = ENTRY_AMEND,
				   .corrects_id = grant->id,
				   .quantity = terms.amount,
				   .worth = grant->worth,
				   .moved_before = work->ledger->first_open_day,
				   .names = NO_NAMES };

	if (terms.last_day < terms.first_day)
		return FAIL_IN(work->fault, "until", "the last day, %s, is before the first, %s",
			       day_text(terms.last_day).text, day_text(terms.first_day).text);
	if (!leaves_closed_days_alone(work, standing, terms))
		return false;
	terms_put(standing->terms, &was);
	terms_put(terms, &amendment);
	amendment.su = money_add(terms.amount, -was.su);
	amendment.names[ACCOUNT] = grant->names[ACCOUNT];
	amendment.names[UNIT] = grant->names[UNIT];
	if (reason)
		amendment.names[REASON] = reason;
	if (!book_has_room(work, &amendment))
		return false;
	work_append_saying(work, amendment, "grant %ld was %s for %s", (long)grant->id,
			   money_text(was.su).text, work_dates_text(work, &was).text);
	return true;
}

struct needed_right need_for_entry(struct work *work, const struct entry *entry)
{
	return (struct needed_right){ .right = right_to_make(entry),
				      .account = work_keep_name(work, entry->names[ACCOUNT]),
				      .is_from_ledger = true };
}

/* Only an operator or an administrator, who sees all entries, is told that there is none. */
struct needed_right need_for_id(struct work *work, int64_t id)
{
	struct needed_right need = { .right = RIGHT_TO_CORRECT_USE, .is_from_ledger = true };
	struct entry entry;

	if (work_find_entry(work, id, &entry)) {
		need = need_for_entry(work, &entry);
		entry_release(&entry);
	}
	return need;
}

static void list_needs(struct work *work, const void *context, need_vec *needs)
{
	const struct amendment *order = context;

	VEC_PUSH(*needs, need_for_id(work, order->id));
}

/* A grant for a period that gets another day has dates of its own from then on. */
static struct grant_terms terms_after(struct grant_terms terms, const struct amendment *order)
{
	struct grant_terms before = terms;

	if (order->has_amount)
		terms.amount = order->amount;
	if (order->first_day)
		terms.first_day = order->first_day;
	if (order->last_day)
		terms.last_day = order->last_day;
	if (terms.first_day != before.first_day || terms.last_day != before.last_day) {
		terms.month = 0;
		terms.months = 0;
	}
	return terms;
}

static bool amend_entry(struct work *work, const struct entry *grant, const struct amendment *order)
{
	if (grant->kind == ENTRY_AMEND)
		return FAIL_IN(work->fault, "id", "entry %ld is an amendment; amend its grant, %ld",
			       (long)grant->id, (long)grant->corrects_id);
	if (grant->kind != ENTRY_GRANT)
		return FAIL_IN(work->fault, "id",
			       "entry %ld was not made by sledger grant, so it cannot be amended",
			       (long)grant->id);
	const struct book_grant *standing = book_find(book_of(work, grant), grant->id);

	if (!standing || standing->is_revoked)
		return FAIL_AS_IN(work->fault, FAULT_CONFLICT, "id",
				  "grant %ld has been revoked; make a new one", (long)grant->id);
	struct grant_terms terms = terms_after(standing->terms, order);

	if (!terms_are_same(terms, standing->terms))
		return work_amend(work, grant, terms, NULL);
	work_note(work, "Grant %ld has those terms already.", (long)grant->id);
	return true;
}

static bool make_amendment(struct work *work, const void *context)
{
	const struct amendment *order = context;
	struct entry grant;

	if (!work_find_entry(work, order->id, &grant))
		return FAIL_AS_IN(work->fault, FAULT_UNKNOWN, "id",
				  "there is no grant %ld; sledger balance ACCOUNT shows the ids",
				  (long)order->id);
	bool done = amend_entry(work, &grant, order);

	entry_release(&grant);
	return done;
}

bool ledger_amend(struct change *change, struct amendment amendment, struct fault *fault)
{
	const int64_t numbers[] = { amendment.id, amendment.has_amount, amendment.amount,
				    amendment.first_day, amendment.last_day };
	struct operation operation = { .make = make_amendment,
				       .order = &amendment,
				       .request = ENTRY_AMEND,
				       .list_needs = list_needs };

	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		operation.request = hash_number(operation.request, (uint64_t)numbers[i]);
	return change_run(change, operation, fault);
}
