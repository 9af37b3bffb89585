/*
 * grant: adds to allocations, from one order or from a file's rows.
 *
 * Sending the same awards again never grants them twice. An order with a key is known by that, and
 * a file's row without one by its account, unit, amount and dates. For example, a list that had
 * astro yesterday has astro and chem today. Only chem is granted, and astro is listed as a repeat.
 */
#include <string.h>

#include "common/ledger/change_amend.h"
#include "common/settings/periods.h"

typedef VEC(struct grant_terms) terms_vec;
typedef VEC(int64_t) id_list;

struct granting {
	struct work *work;
	const struct grant_orders *orders;
	size_t made, repeated_rows;
	int64_t first_repeated_line;
	struct id_index undone_batches; /* 1 or 0, for those that have been looked at */

	/* The order in hand. */
	const struct grant_order *order;
	struct entry entry; /* with all but its terms */
	terms_vec plan;
};

static bool has_key(const struct grant_order *order)
{
	return order->key && *order->key;
}

static bool has_period(const struct grant_order *order)
{
	return order->period && *order->period;
}

static bool has_days(const struct grant_order *order)
{
	return order->first_day || order->last_day || order->every_months;
}

static uint64_t hash_order(uint64_t seed, const struct grant_order *order)
{
	const int64_t numbers[] = { order->amount,	 order->first_day, order->last_day,
				    order->every_months, order->ahead,	   order->carried };

	seed = hash_target(seed, (struct target){ .account = order->account,
						  .unit = order->unit,
						  .period = order->period });
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		seed = hash_number(seed, (uint64_t)numbers[i]);
	return seed;
}

/* A period longer than the site's gets one grant for each of the site's, with even parts. */
static bool plan_period(struct work *work, const struct grant_order *order, terms_vec *plan)
{
	const struct policy *policy = &work->snapshot.settings->policy;
	struct period whole = work->snapshot.days.period;

	if (has_period(order) && !policy_parse_period(policy, &work->ledger->calendar,
						      order->period, &whole, work->fault)) {
		work->fault->field = "period";
		return false;
	}
	int months = LESSER(whole.months, (int)policy->period_months);
	int parts = whole.months / months;

	for (int part = 0; part < parts; part++) {
		struct entry entry = { .month = whole.month + part * months,
				       .months = months,
				       .su = money_scale(order->amount, part + 1, parts) -
					     money_scale(order->amount, part, parts) };

		VEC_PUSH(*plan, terms_of(&entry));
	}
	return true;
}

static bool plan_recurring(struct work *work, const struct grant_order *order, int first,
			   terms_vec *plan)
{
	int every = order->every_months;

	if (order->last_day == NO_LAST_DAY)
		return FAIL_IN(work->fault, "until", "a grant that recurs needs a last day");
	if (!order->first_day)
		first = first_day_of(policy_first_month(&work->snapshot.settings->policy,
							month_of(first), every));
	for (int step = 0; day_months_later(first, step * every) <= order->last_day; step++) {
		int begins = day_months_later(first, (step - order->ahead) * every);
		int ends = day_months_later(first, (step + 1 + order->carried) * every) - 1;

		VEC_PUSH(*plan, (struct grant_terms){ .amount = order->amount,
						      .first_day = GREATER(begins, first),
						      .last_day = LESSER(ends, order->last_day) });
	}
	return true;
}

/* `first` is the first day if the order names none. */
static bool plan_order(struct work *work, const struct grant_order *order, int first,
		       terms_vec *plan)
{
	plan->count = 0;
	if (!order->every_months && (order->ahead || order->carried))
		return FAIL_IN(work->fault, "every", "--ahead and --carry go with --every");
	if (!has_days(order))
		return plan_period(work, order, plan);
	if (has_period(order))
		return FAIL_IN(work->fault, "period", "give a period or dates, not both");
	if (!order->last_day)
		return FAIL_IN(work->fault, "until",
			       "a grant with dates needs its last day, or none for that");
	if (order->first_day)
		first = order->first_day;
	if (order->last_day < first)
		return FAIL_IN(work->fault, "until", "the last day, %s, is before the first, %s",
			       day_text(order->last_day).text, day_text(first).text);
	if (order->every_months)
		return plan_recurring(work, order, first, plan);
	VEC_PUSH(*plan, (struct grant_terms){ .amount = order->amount,
					      .first_day = first,
					      .last_day = order->last_day });
	return true;
}

static bool add_grant(struct granting *granting, struct grant_terms terms)
{
	struct work *work = granting->work;
	struct entry entry = granting->entry;

	terms_put(terms, &entry);
	if (terms.last_day < work->ledger->first_open_day)
		return FAIL_AS(work->fault, FAULT_CONFLICT, "%s is closed",
			       work_dates_text(work, &entry).text);
	if (!book_has_room(work, &entry))
		return false;
	work_append(work, entry);
	granting->made++;
	return true;
}

static void note_past_grants(struct granting *granting)
{
	const struct grant_order *order = granting->order;
	struct work *work = granting->work;
	size_t past = 0;

	VEC_EACH (terms, granting->plan)
		past += terms->last_day < work->today;
	if (has_days(order) && past == granting->plan.count)
		work_note(work, "A grant that ended on %s covers only past use.",
			  day_text(order->last_day).text);
	if (has_period(order) && past && past < granting->plan.count)
		work_note(work,
			  "%zu%% of a grant for %s goes to periods that are past. For one amount "
			  "that lasts, give --from and --until instead.",
			  100 * past / granting->plan.count, order->period);
}

static bool add_plan(struct granting *granting)
{
	const struct grant_order *order = granting->order;
	int64_t first_id = journal_last_id(granting->work->ledger) + 1;

	VEC_EACH (terms, granting->plan)
		if (!add_grant(granting, *terms))
			return false;
	note_past_grants(granting);
	if (has_key(order))
		key_record(granting->work, order->key, hash_order(0, order), first_id);
	return true;
}

/* A file whose grants have all been revoked is new again. One revoked grant of it stays revoked. */
static bool has_been_undone(struct work *work, const struct book_grant *grant)
{
	sqlite3_stmt *rows;

	if (!grant->is_revoked)
		return false;
	rows = sql_query(work->ledger, "SELECT id, change FROM journal WHERE id >= ? ORDER BY id",
			 ARGS(NUM(grant->batch)));
	while (grant->batch && sql_row(work->ledger, rows) && sql_number(rows, 1) == grant->batch)
		if (!work_is_revoked(work, sql_number(rows, 0)))
			return false;
	return true;
}

static bool is_undone(struct granting *granting, const struct book_grant *grant)
{
	if (!grant->is_revoked)
		return false;
	uint32_t known = id_index_find(&granting->undone_batches, (uint32_t)grant->batch);

	if (known == NOWHERE) {
		known = has_been_undone(granting->work, grant);
		id_index_set(&granting->undone_batches, (uint32_t)grant->batch, known);
	}
	return known;
}

/* A row with no first day starts today, so it started on another day when it was last sent. */
static bool says_the_same(const struct grant_order *order, struct grant_terms planned,
			  struct grant_terms known)
{
	if (has_days(order) && !order->first_day && !order->every_months)
		planned.first_day = known.first_day;
	return terms_are_same(planned, known);
}

/* Each grant of an earlier change stands for one row at most. NULL if none does. */
static struct book_grant *find_repeated(struct granting *granting, struct grant_terms terms)
{
	const struct grant_order *order = granting->order;
	struct work *work = granting->work;

	VEC_EACH (grant, book_of(work, &granting->entry)->grants) {
		if (grant->id >= work->first_id)
			break;
		if (grant->kind != ENTRY_GRANT || grant->is_repeated ||
		    (!says_the_same(order, terms, grant->entered) &&
		     !says_the_same(order, terms, grant->terms)) ||
		    is_undone(granting, grant))
			continue;
		grant->is_repeated = true;
		return grant;
	}
	return NULL;
}

static void list_repeats(struct granting *granting, const id_list *ids)
{
	struct work *work = granting->work;
	struct entry entry;

	if (!granting->repeated_rows++)
		granting->first_repeated_line = granting->order->line;
	VEC_EACH (id, *ids) {
		if (!work_find_entry(work, *id, &entry))
			continue;
		if (work_is_revoked(work, *id))
			work_note(work, REVOKED_STAYS_NOTE);
		work_list_repeat(work, entry);
		entry_release(&entry);
	}
}

/* Two awards with different keys are two awards, however alike. */
static bool add_row_unless_granted(struct granting *granting)
{
	const struct grant_order *order = granting->order;
	struct work *work = granting->work;
	id_list ids = { 0 };
	bool done = true;

	VEC_EACH (terms, granting->plan) {
		const struct book_grant *grant = find_repeated(granting, *terms);

		if (grant)
			VEC_PUSH(ids, grant->id);
	}
	int64_t last_id = ids.count ? ids.items[ids.count - 1] : 0;
	bool is_whole = ids.count == granting->plan.count;
	bool is_new = !ids.count;

	if (!is_new && has_key(order))
		is_new = !is_whole || key_ends_at(work, last_id, hash_order(0, order));
	if (is_new) {
		done = add_plan(granting);
	} else if (is_whole) {
		list_repeats(granting, &ids);
		if (has_key(order) && last_id - ids.items[0] + 1 == (int64_t)ids.count)
			key_record_range(work, order->key, hash_order(0, order), ids.items[0],
					 last_id);
	} else {
		done = FAIL_AS(work->fault, FAULT_CONFLICT,
			       "%s has a part of this row already, as grant %ld; leave those dates "
			       "out, or pass --again if you mean them twice",
			       granting->entry.names[ACCOUNT], (long)ids.items[0]);
	}
	free(ids.items);
	return done;
}

/* A key stands for entries in a row. A grant that an amendment adds later has this one. To be
 * freed. */
static char *key_of_addition(const struct grant_order *order, size_t position)
{
	return text_format("%s\t%zu", order->key, position);
}

static entry_vec grants_of_key(struct work *work, const struct grant_order *order)
{
	entry_vec grants = { 0 };

	for (bool goes_on = key_entries(work, order->key, &grants); goes_on;) {
		char *key = key_of_addition(order, grants.count);

		goes_on = key_entries(work, key, &grants);
		free(key);
	}
	return grants;
}

static bool add_to_key(struct granting *granting, size_t position)
{
	int64_t id = journal_last_id(granting->work->ledger) + 1;

	if (!add_grant(granting, granting->plan.items[position]))
		return false;
	char *key = key_of_addition(granting->order, position);

	key_record(granting->work, key, 0, id);
	free(key);
	return true;
}

/* One that the order no longer has becomes a grant of 0, so that a later order can bring it back.
 */
static bool amend_to_plan(struct granting *granting, const struct entry *grant, size_t position)
{
	struct work *work = granting->work;
	const struct book_grant *standing = book_find(book_of(work, grant), grant->id);
	struct grant_terms terms = standing->terms;

	terms.amount = 0;
	if (position < granting->plan.count)
		terms = granting->plan.items[position];
	if (standing->is_revoked)
		work_note(work, REVOKED_STAYS_NOTE);
	if (!standing->is_revoked && !terms_are_same(terms, standing->terms))
		return work_amend(work, grant, terms, granting->entry.names[REASON]);
	struct entry listed = *grant;

	terms_put(standing->terms, &listed);
	work_list_repeat(work, listed);
	return true;
}

/* The dates that the order leaves out stay as they are, and do not become today's. */
static bool amend_grants(struct granting *granting, const entry_vec *grants)
{
	const struct grant_order *order = granting->order;
	const struct entry *first = &grants->items[0];
	struct work *work = granting->work;

	if (first->kind != ENTRY_GRANT ||
	    strcmp(first->names[ACCOUNT], granting->entry.names[ACCOUNT]) != 0 ||
	    strcmp(first->names[UNIT], granting->entry.names[UNIT]) != 0)
		return FAIL_AS_IN(
			work->fault, FAULT_CONFLICT, "key",
			"the key \"%s\" is not that of a grant to this account in this unit; "
			"revoke entry %ld first, or give this one a key of its own",
			order->key, (long)first->id);
	struct grant_terms terms = book_find(book_of(work, first), first->id)->terms;

	if (!plan_order(work, order, terms.first_day, &granting->plan))
		return false;
	if (!has_days(order) && !has_period(order)) {
		if (grants->count > 1)
			return FAIL_IN(
				work->fault, "period",
				"the key \"%s\" stands for %zu grants; give their period or dates",
				order->key, grants->count);
		terms.amount = order->amount;
		granting->plan.items[0] = terms;
	}
	for (size_t i = 0; i < GREATER(grants->count, granting->plan.count); i++)
		if (i < grants->count ? !amend_to_plan(granting, &grants->items[i], i)
				      : !add_to_key(granting, i))
			return false;
	key_change_request(work, order->key, hash_order(0, order));
	return true;
}

static bool has_standing(struct work *work, const entry_vec *entries)
{
	VEC_EACH (entry, *entries)
		if (!work_is_revoked(work, entry->id))
			return true;
	return false;
}

static bool start_entry(struct granting *granting)
{
	const struct grant_order *order = granting->order;
	struct target target = { .account = order->account, .unit = order->unit };

	if (!work_entry(granting->work, ENTRY_GRANT, target, &granting->entry))
		return false;
	if (order->reason)
		granting->entry.names[REASON] = order->reason;
	return true;
}

/* Sets `is_known` if the key has been granted, and so nothing is left to do. */
static bool follow_key(struct granting *granting, bool *is_known)
{
	const struct grant_order *order = granting->order;
	struct work *work = granting->work;
	entry_vec grants = { 0 };
	bool done;

	if (work->change->amend)
		grants = grants_of_key(work, order);
	*is_known = has_standing(work, &grants);
	if (grants.count && *is_known)
		done = start_entry(granting) && amend_grants(granting, &grants);
	else
		done = key_recall(work, order->key, hash_order(0, order), is_known);
	entries_release(&grants);
	return done;
}

static bool grant(struct granting *granting)
{
	const struct grant_order *order = granting->order;
	struct work *work = granting->work;
	bool is_row = granting->orders->file;
	bool is_known = false;

	if (work->change->amend && !has_key(order))
		return FAIL_IN(
			work->fault, "key",
			"--amend finds a grant by its key, and this one has none; give it one, "
			"or use sledger amend ID");
	if (has_key(order) && !follow_key(granting, &is_known))
		return false;
	if (is_known)
		return true;
	if (!start_entry(granting) || !plan_order(work, order, work->today, &granting->plan))
		return false;
	if (is_row && !work->change->again)
		return add_row_unless_granted(granting);
	return add_plan(granting);
}

static int first_day_in(const struct book *book)
{
	int first = CALENDAR_DAYS;

	VEC_EACH (grant, book->grants) {
		struct entry entry = { 0 };

		terms_put(grant->terms, &entry);
		if (!grant->is_revoked)
			first = LESSER(first, entry_first_day(&entry));
	}
	return first;
}

static void note_new_limits(struct work *work)
{
	const struct book *first = NULL;
	size_t count = 0;
	size_t late = 0;

	VEC_EACH (book, work->books) {
		if (!(*book)->was_empty || !((*book)->ended + (*book)->not_ended))
			continue;
		if (!count++)
			first = *book;
		late += first_day_in(*book) > work->today;
	}
	if (count == 1)
		work_note(work, "%s had no allocation%s%s, and is now limited to this one.",
			  first->account, *first->unit ? " in " : "", first->unit);
	else if (count)
		work_note(work,
			  "%zu of these allocations are their accounts' first, and limit them.",
			  count);
	if (!late || !work->snapshot.settings->policy.lapsed_is_exhausted)
		return;
	if (count == 1)
		work_note(work, "Until that begins on %s, it has nothing of its own to spend.",
			  day_text(first_day_in(first)).text);
	else
		work_note(work, "%zu of those accounts have nothing of their own to spend today.",
			  late);
}

static void note_outcome(const struct granting *granting)
{
	struct work *work = granting->work;

	if (granting->repeated_rows)
		work_note(
			work,
			"%zu of the rows, from line %ld on, had been granted already, and are not "
			"granted again. To grant a row twice, give it a key of its own or pass "
			"--again.",
			granting->repeated_rows, (long)granting->first_repeated_line);
	else if (work->change->repeats && granting->orders->file)
		work_note(work,
			  "%zu of these grants had been made already, by their keys, and are not "
			  "added again.",
			  work->change->repeats);
	note_new_limits(work);
	if (granting->made > 1)
		work_note(work, "To undo all of this: sledger revoke b%ld", (long)work->first_id);
}

static bool make_grants(struct work *work, const void *context)
{
	const struct grant_orders *orders = context;
	struct granting granting = { .work = work, .orders = orders };
	bool done = true;

	for (size_t i = 0; done && i < orders->count; i++) {
		granting.order = &orders->items[i];
		done = grant(&granting);
	}
	if (!done && orders->file)
		fault_prefix(work->fault, "%s:%ld: ", orders->file, (long)granting.order->line);
	note_outcome(&granting);
	free(granting.plan.items);
	id_index_free(&granting.undone_batches);
	return done;
}

static void list_needs(struct work *work, const void *context, need_vec *needs)
{
	const struct grant_orders *orders = context;

	(void)work;
	for (size_t i = 0; i < orders->count; i++)
		VEC_PUSH(*needs, (struct needed_right){ .right = RIGHT_TO_GRANT,
							.account = orders->items[i].account });
}

bool ledger_grant(struct change *change, struct grant_orders orders, struct fault *fault)
{
	struct operation operation = {
		.make = make_grants,
		.order = &orders,
		.accounts = { orders.items[0].account, orders.items[orders.count - 1].account },
		.list_needs = list_needs,
	};

	for (size_t i = 0; i < orders.count; i++)
		operation.request = hash_order(operation.request, &orders.items[i]);
	return change_run(change, operation, fault);
}
