/* The changes that give and take allocation: grant, revoke and transfer. */
#include <string.h>

#include "common/ledger/change_frame.h"

enum { STEPS_MAX = 1200 };

struct granting {
	struct work *work;
	size_t made;
	struct names newly_limited;
};

static struct short_text dates_of(const struct entry *entry)
{
	struct short_text out;

	if (entry->months)
		return period_text((int)entry->month, (int)entry->months);
	snprintf(out.text, sizeof(out.text), "%.10s to %.10s", day_text((int)entry->first_day).text,
		 day_text((int)entry->last_day).text);
	return out;
}

static int64_t last_day_of(const struct entry *entry)
{
	return entry->months ? first_day_of((int)(entry->month + entry->months)) - 1
			     : entry->last_day;
}

/* Is anything that ends with the entry below zero, now that it has taken allocation away? */
static bool check_remainder(struct work *work, const struct entry *entry)
{
	uint32_t account;
	size_t unit;
	struct allocations *all = work_allocations(work, entry, &unit, &account);
	const struct balance *balance = &all->balances[allocation_at(all, unit, account)];
	const struct budget *budget = allocations_budget(all, unit, account);
	bool is_sound = true;

	for (size_t i = 0; budget && i < budget->grants.count; i++)
		is_sound &= budget->grants.items[i].amount >= 0 ||
			    budget->grants.items[i].last < last_day_of(entry) ||
			    budget->grants.items[i].first > last_day_of(entry);
	if (is_sound && balance->limited && !balance->allocation && entry->kind == ENTRY_GRANT)
		work_note(work,
			  "%s is now limited to 0 in %s. To lift the limit, revoke its grants, or "
			  "run: sledger set %s --allocation none",
			  entry->names[ACCOUNT], dates_of(entry).text, entry->names[ACCOUNT]);
	allocations_destroy(all);
	return is_sound ||
	       FAIL_AS(work->fault, FAULT_CONFLICT,
		       "that would leave %s an allocation below zero in %s%s",
		       entry->names[ACCOUNT], dates_of(entry).text,
		       entry->months
			       ? ""
			       : "; a negative grant comes off those that have the same last day");
}

#define OF_ACCOUNT " AND account = ?1 AND coalesce(unit, '') = ?2 AND kind IN (4, 5, 6, 10)"

static bool add_grant(struct granting *granting, struct entry entry)
{
	struct work *work = granting->work;
	int year = month_of((int)last_day_of(&entry)) / 12 * 12;
	sqlite3_stmt *rows =
		sql_query(work->ledger,
			  "SELECT count(*), sum(CASE WHEN month >= ?3 AND month < ?3 + 12 OR "
			  "last_day >= ?4 THEN su END) FROM " SQL_STANDING_TERMS OF_ACCOUNT,
			  ARGS(TEXT(entry.names[ACCOUNT]), TEXT(entry.names[UNIT]), NUM(year),
			       NUM(first_day_of(year))));

	if (sql_row(work->ledger, rows) && !sql_number(rows, 0)) {
		char *lack = text_format("%s had no allocation%s%s", entry.names[ACCOUNT],
					 *entry.names[UNIT] ? " in " : "", entry.names[UNIT]);

		names_add(&granting->newly_limited, lack);
		free(lack);
	}
	if (rows && !money_valid(money_add(LESSER(sql_number(rows, 1), MONEY_LIMIT), entry.su)))
		return FAIL(work->fault,
			    "%s's allocations for the year would be over the limit of 10^12 SU",
			    entry.names[ACCOUNT]);
	if (last_day_of(&entry) < work->ledger->first_open_day)
		return FAIL_AS(work->fault, FAULT_CONFLICT, "%s is closed", dates_of(&entry).text);
	if (granting->made++ == GRANT_ENTRIES_MAX)
		return FAIL(work->fault, "one change may make at most %d grants",
			    GRANT_ENTRIES_MAX);
	work_append(work, entry);
	return entry.su >= 0 || check_remainder(work, &entry);
}

/* A period longer than the site's gets one entry for each of the site's, with even parts. */
static bool grant_for_period(struct granting *granting, const struct grant_order *order,
			     struct entry entry)
{
	struct work *work = granting->work;
	struct period whole = work->snapshot.days.period;
	int past = 0;

	if (order->period && *order->period &&
	    !period_parse(&work->ledger->calendar, order->period, &whole, work->fault))
		return false;
	int months = LESSER(whole.months, (int)work->snapshot.settings->policy.period_months);
	int parts = whole.months / months;

	for (int part = 0; part < parts; part++) {
		entry.month = whole.month + part * months;
		entry.months = months;
		entry.su = money_scale(order->amount, part + 1, parts) -
			   money_scale(order->amount, part, parts);
		past += last_day_of(&entry) < work->today;
		if (!add_grant(granting, entry))
			return false;
	}
	if (past && past < parts)
		work_note(work,
			  "%d%% of a grant for %s goes to periods that are past. For one amount "
			  "that lasts, give --from and --until instead.",
			  100 * past / parts, period_text(whole.month, whole.months).text);
	return true;
}

static bool grant_for_days(struct granting *granting, const struct grant_order *order,
			   struct entry entry)
{
	struct work *work = granting->work;
	int every = order->every_months;
	int first = order->first_day ? order->first_day : work->today;

	if (!order->last_day)
		return FAIL(work->fault, "a grant with dates needs its last day");
	if (order->last_day < first)
		return FAIL(work->fault, "the last day, %s, is before the first, %s",
			    day_text(order->last_day).text, day_text(first).text);
	if (every && !order->first_day)
		first = first_day_of(month_of(first) - month_of(first) % every);
	entry.su = order->amount;
	for (int step = 0;
	     !step || (every && day_months_later(first, step * every) <= order->last_day); step++) {
		entry.first_day =
			GREATER(day_months_later(first, (step - order->ahead) * every), first);
		entry.last_day =
			every ? LESSER(day_months_later(first,
							(step + 1 + order->carried) * every) -
					       1,
				       order->last_day)
			      : order->last_day;
		if (step == STEPS_MAX)
			return FAIL(work->fault, "a grant may recur at most %d times", STEPS_MAX);
		if (!add_grant(granting, entry))
			return false;
	}
	if (order->last_day < work->today)
		work_note(work, "A grant that ended on %s covers only past use.",
			  day_text(order->last_day).text);
	return true;
}

static uint64_t hash_order(uint64_t seed, const struct grant_order *order)
{
	const int64_t numbers[] = { order->amount,	 order->first_day, order->last_day,
				    order->every_months, order->ahead,	   order->carried };

	seed = hash_target(seed, (struct target){ order->account, .unit = order->unit,
						  .period = order->period });
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		seed = hash_number(seed, (uint64_t)numbers[i]);
	return seed;
}

static bool has_key(const struct grant_order *order)
{
	return order->key && *order->key;
}

static bool grant(struct granting *granting, const struct grant_order *order)
{
	struct work *work = granting->work;
	bool has_days = order->first_day || order->last_day || order->every_months;
	int64_t first_id = journal_last_id(work->ledger) + 1;
	bool is_known = false;
	struct entry entry;

	if (has_key(order) && !key_recall(work, order->key, hash_order(0, order), &is_known))
		return false;
	if (is_known)
		return true;
	if (!order->every_months && (order->ahead || order->carried))
		return FAIL_IN(work->fault, "every", "--ahead and --carry go with --every");
	if (has_days && order->period && *order->period)
		return FAIL(work->fault, "give a period or dates, not both");
	if (!work_entry(work, ENTRY_GRANT, (struct target){ order->account, .unit = order->unit },
			&entry))
		return false;
	entry.names[REASON] = order->reason ? order->reason : "";
	if (!(has_days ? grant_for_days : grant_for_period)(granting, order, entry))
		return false;
	if (has_key(order))
		key_record(work, order->key, hash_order(0, order), first_id);
	return true;
}

/* The rows that have no key, in any order. Those with no dates are new in each period. */
static struct short_text key_of_file(const struct work *work, const struct grant_orders *orders)
{
	struct period period = work->snapshot.days.period;
	struct short_text key = { "" };
	uint64_t sum = 0;

	for (const struct grant_order *order = orders->items; order < orders->items + orders->count;
	     order++) {
		bool is_dated = order->last_day || (order->period && *order->period);

		if (!has_key(order))
			sum += hash_text(
				hash_order(is_dated ? 0
						    : (uint64_t)(period.month * 16 + period.months),
					   order),
				order->reason);
	}
	if (sum && orders->file)
		snprintf(key.text, sizeof(key.text), "file %016lx", (unsigned long)sum);
	return key;
}

/* A file whose grants have all been revoked is new again. */
static bool is_applied(struct work *work, const char *key)
{
	return sql_run(work->ledger,
		       "SELECT 1 FROM keys, journal WHERE key = ? || ? AND " SQL_KEYED(
			       "first_id", "last_id") " AND id NOT IN "
						      "(SELECT mends FROM journal INDEXED BY "
						      "journal_revoked WHERE kind = " SQL_REVOKE
						      ") LIMIT 1",
		       ARGS(TEXT(key_prefix(work)), TEXT(key)));
}

static void note_undoing(struct work *work, const struct names *accounts, size_t made)
{
	if (accounts->list.count == 1)
		work_note(work,
			  "%s, and is now limited to this one. To undo all that this granted: "
			  "sledger revoke b%ld",
			  accounts->list.items[0], (long)work->first_id);
	else if (accounts->list.count)
		work_note(work,
			  "%zu accounts had no allocation, and are now limited. To undo all of "
			  "this: sledger revoke b%ld",
			  accounts->list.count, (long)work->first_id);
	else if (made > 1)
		work_note(work, "To undo all of this: sledger revoke b%ld", (long)work->first_id);
}

static bool make_grants(struct work *work, const void *context)
{
	const struct grant_orders *orders = context;
	struct short_text file_key = key_of_file(work, orders);
	struct granting granting = { .work = work };
	bool is_repeat = false;
	bool done = true;

	for (int with_keys = 0; with_keys < 2; with_keys++) {
		if (!with_keys && *file_key.text && !work->change->again &&
		    is_applied(work, file_key.text))
			done = key_recall(work, file_key.text, 0, &is_repeat);
		for (size_t i = 0; done && i < orders->count; i++) {
			const struct grant_order *order = &orders->items[i];

			if (has_key(order) == with_keys && (with_keys || !is_repeat) &&
			    !(done = grant(&granting, order)) && orders->file)
				fault_prefix(work->fault, "%s:%ld: ", orders->file,
					     (long)order->line);
		}
		if (done && !with_keys && *file_key.text && !is_repeat)
			key_record(work, file_key.text, 0, work->first_id);
	}
	if (is_repeat)
		work_note(work, "This file has been applied already, so its grants are not added "
				"again. If you mean them twice, pass --again.");
	else if (work->change->repeats)
		work_note(work,
			  "%zu of these grants had been made already, by their keys, and are not "
			  "added again.",
			  work->change->repeats);
	note_undoing(work, &granting.newly_limited, granting.made);
	names_free(&granting.newly_limited);
	return done;
}

bool ledger_grant(struct change *change, struct grant_orders orders, struct fault *fault)
{
	struct operation operation = { make_grants, &orders,
				       .accounts = { orders.items[0].account,
						     orders.items[orders.count - 1].account } };

	for (size_t i = 0; i < orders.count; i++)
		operation.request = hash_order(operation.request, &orders.items[i]);
	return change_run(change, operation, fault);
}

struct revocation {
	int64_t id;
	bool is_batch;
};

static entry_vec find_revocable(struct work *work, const struct revocation *order)
{
	sqlite3_stmt *rows =
		order->is_batch
			? NULL
			: sql_query(work->ledger, "SELECT kind, change FROM entries WHERE id = ?",
				    ARGS(NUM(order->id)));
	int64_t batch = order->is_batch ? order->id : 0;
	entry_vec found = { 0 };
	struct entry entry;

	/* Both sides of a transfer go together. */
	if (sql_row(work->ledger, rows) && sql_number(rows, 0) == ENTRY_TRANSFER)
		batch = sql_number(rows, 1);
	rows = sql_query(work->ledger,
			 "SELECT * FROM " SQL_STANDING_TERMS
			 " AND ((id = ?1 AND kind != 5) OR (change = ?2 AND ?2)) ORDER BY +id",
			 ARGS(NUM(order->is_batch ? 0 : order->id), NUM(batch)));
	while (journal_next(work->ledger, rows, &entry)) {
		if (!entry_changes_allocation(&entry))
			continue;
		entry_keep(&entry);
		VEC_PUSH(found, entry);
	}
	return found;
}

static bool revoke_entry(struct work *work, struct entry entry)
{
	int64_t first = entry.months ? first_day_of((int)entry.month) : entry.first_day;

	if (GREATER(first, entry.moved_before) < work->ledger->first_open_day)
		return FAIL_AS(work->fault, FAULT_CONFLICT,
			       "grant %ld was valid in a month that is closed; take back what is "
			       "left with a negative grant for %s",
			       (long)entry.id, dates_of(&entry).text);
	entry.kind = ENTRY_REVOKE;
	entry.corrects_id = entry.id;
	entry.su = -entry.su;
	entry.names[REASON] = "";
	work_append(work, entry);
	return true;
}

static bool make_revocation(struct work *work, const void *context)
{
	const struct revocation *order = context;
	entry_vec found = find_revocable(work, order);
	bool done = found.count || FAIL_AS(work->fault, FAULT_UNKNOWN,
					   "%s%ld is no grant or batch of grants, or has been "
					   "revoked already; sledger statement shows the ids",
					   order->is_batch ? "b" : "", (long)order->id);

	VEC_EACH (entry, found)
		done = done && revoke_entry(work, *entry);
	VEC_EACH (entry, found) {
		entry->kind = ENTRY_REVOKE;
		if (done && sql_run(work->ledger,
				    "SELECT 1 FROM " SQL_STANDING_TERMS OF_ACCOUNT " AND su < 0",
				    ARGS(TEXT(entry->names[ACCOUNT]), TEXT(entry->names[UNIT]))))
			done = check_remainder(work, entry);
	}
	entries_release(&found);
	return done;
}

bool ledger_revoke(struct change *change, int64_t id, bool is_batch, struct fault *fault)
{
	return change_run(change,
			  (struct operation){ make_revocation, &(struct revocation){ id, is_batch },
					      .request = hash_number(ENTRY_REVOKE + is_batch * 64U,
								     (uint64_t)id) },
			  fault);
}

struct transfer {
	struct target from;
	const char *to;
	micro_su amount;
};

static bool is_under(const struct tree *tree, const char *account, const char *above)
{
	uint32_t top = tree_find(tree, above, "", "");
	uint32_t position = tree_find(tree, account, "", "");

	return top != NOWHERE && position > top && position < tree_at(tree, top)->end;
}

static void add_side(struct work *work, struct entry entry, const char *direction,
		     const char *other)
{
	const char *reason = work->change->reason;
	char *text = text_format("%s %s%s%s", direction, other, reason ? ": " : "",
				 reason ? reason : "");

	entry.names[REASON] = text;
	work_append(work, entry);
	free(text);
}

/* A sub-account's use counts toward its parent anyway, so between those only the ceiling moves. */
static void move_part(struct work *work, struct entry from, struct entry to,
		      const struct grant *grant, micro_su amount)
{
	const struct tree *tree = work->snapshot.tree;

	if (!grant->is_periodic) {
		from.month = from.months = 0;
		from.first_day = GREATER(grant->first, LESSER(work->today, grant->last));
		from.last_day = grant->last;
	}
	from.su = -amount;
	if (!is_under(tree, to.names[ACCOUNT], from.names[ACCOUNT]))
		add_side(work, from, "to", to.names[ACCOUNT]);
	const char *giver = from.names[ACCOUNT];

	from.su = amount;
	from.names[ACCOUNT] = to.names[ACCOUNT];
	if (!is_under(tree, giver, to.names[ACCOUNT]))
		add_side(work, from, "from", giver);
}

/* The amount keeps its last day, and comes from the grants that end first. */
static void move_allocation(struct work *work, struct entry from, struct entry to,
			    const struct budget *budget, int day, micro_su amount)
{
	for (size_t i = 0; i < budget->grants.count && amount;) {
		const struct grant *first = &budget->grants.items[i];
		micro_su left = 0;

		for (; i < budget->grants.count && budget->grants.items[i].last == first->last; i++)
			if (grant_is_valid(&budget->grants.items[i], day))
				left += budget->grants.items[i].amount -
					GREATER(budget->grants.items[i].drawn, 0);
		if (left > 0)
			move_part(work, from, to, first, LESSER(left, amount));
		amount -= LESSER(GREATER(left, 0), amount);
	}
}

static bool make_transfer(struct work *work, const void *context)
{
	const struct transfer *order = context;
	struct entry from;
	struct entry to;
	uint32_t account;
	size_t unit;

	if (!work_entry(work, ENTRY_TRANSFER, order->from, &from) ||
	    !work_entry(work, ENTRY_TRANSFER,
			(struct target){ order->to, .unit = order->from.unit }, &to) ||
	    !work_take_period(work, &from) || !work_take_period(work, &to))
		return false;
	if (order->amount <= 0 || from.names[ACCOUNT] == to.names[ACCOUNT])
		return FAIL(work->fault, "a transfer needs two accounts and an amount above zero");
	if (!work_balance(work, &to).limited &&
	    !is_under(work->snapshot.tree, from.names[ACCOUNT], to.names[ACCOUNT]))
		work_note(work, "%s had no allocation, and is now limited to this one.",
			  to.names[ACCOUNT]);
	struct allocations *all = work_allocations(work, &from, &unit, &account);
	const struct balance *balance = &all->balances[allocation_at(all, unit, account)];
	micro_su most = LESSER(balance_available(balance), balance->allocation);
	bool done = balance->limited && order->amount <= most;

	if (done)
		move_allocation(work, from, to, allocations_budget(all, unit, account),
				all->days.today, order->amount);
	else if (!balance->limited)
		fault_set(work->fault, "%s has no allocation in %s", from.names[ACCOUNT],
			  dates_of(&from).text);
	else
		fault_set(work->fault, "%s has only %s %s available in %s", from.names[ACCOUNT],
			  money_text(most).text, unit_label(from.names[UNIT]),
			  dates_of(&from).text);
	work->fault->code = FAULT_CONFLICT;
	allocations_destroy(all);
	return done;
}

bool ledger_transfer(struct change *change, struct target from, const char *to, micro_su amount,
		     struct fault *fault)
{
	uint64_t request =
		hash_target(hash_target(hash_number(ENTRY_TRANSFER, (uint64_t)amount), from),
			    (struct target){ .account = to });

	return change_run(change,
			  (struct operation){ make_transfer,
					      &(struct transfer){ from, to, amount },
					      request,
					      from.period,
					      { from.account, to } },
			  fault);
}
