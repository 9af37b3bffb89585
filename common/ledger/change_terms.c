/* The changes that set something outright: an account's terms, a cap, the zone. */
#include <string.h>
#include <strings.h>

#include "common/ledger/change_book.h"
#include "common/ledger/change_frame.h"
#include "common/ledger/price_terms.h"

/* The reason says what was set, since an entry's amount alone does not. */
static void append(struct work *work, struct entry entry, const char *what, const char *value)
{
	work_append_saying(work, entry, "%s to %s", what, value);
}

static bool parse_amount(struct work *work, const char *what, const char *text, micro_su *amount)
{
	return money_parse_grouped(text, amount) ||
	       FAIL_IN(work->fault, what, "%s cannot be \"%s\"; write " MONEY_HINT, what, text);
}

/* Lifting a limit needs only today to be free of them. An amount is for the whole period. */
static bool has_dated_grants(struct work *work, const struct entry *entry)
{
	int first = entry_first_day(entry);
	int last = entry_last_day(entry);

	if (entry->kind == ENTRY_SET_UNLIMITED) {
		first = LESSER(GREATER(work->today, first), last);
		last = first;
	}
	VEC_EACH (grant, book_of(work, entry)->grants)
		if (!grant->is_revoked && !grant->terms.months && grant->terms.last_day >= first &&
		    grant->terms.first_day <= last)
			return true;
	return false;
}

static bool set_allocation(struct work *work, struct target whose, const char *text)
{
	bool unlimited = !strcasecmp(text, "none");
	micro_su wanted = 0;
	struct entry entry;

	if ((!unlimited && !parse_amount(work, "allocation", text, &wanted)) ||
	    !work_entry(work, unlimited ? ENTRY_SET_UNLIMITED : ENTRY_SET_ALLOCATION, whose,
			&entry) ||
	    !work_take_period(work, &entry))
		return false;
	if (wanted < 0 || whose.user)
		return FAIL(work->fault, "an allocation is an account's, and not below zero");
	if (has_dated_grants(work, &entry))
		return FAIL_AS(work->fault, FAULT_CONFLICT,
			       "%s has grants with dates of their own in that period; change "
			       "those with grant, amend or revoke. To lift the limit, first end "
			       "them with amend --until",
			       entry.names[ACCOUNT]);
	if (!book_has_room(work, &entry))
		return false;
	struct balance balance = work_balance(work, &entry);

	entry.su = wanted - balance.allocation + (unlimited ? balance.carried : 0);
	append(work, entry, "allocation", text);
	/* A limit that had been lifted comes back with what is carried over. */
	if (!unlimited && !balance.limited) {
		entry.su = wanted - work_balance(work, &entry).allocation;
		if (entry.su)
			append(work, entry, "allocation", text);
	}
	return true;
}

static bool set_wallet(struct work *work, struct target whose, enum entry_kind kind,
		       const char *text)
{
	const char *what = kind == ENTRY_SET_VALUE ? "value" : "recovery";
	const struct tree *tree = work->snapshot.tree;
	bool by_policy = kind == ENTRY_SET_RECOVERY && !strcasecmp(text, "default");
	struct entry entry;

	if (!work_entry(work, kind, whose, &entry))
		return false;
	entry.su = UNSET;
	if (*entry.names[UNIT])
		return FAIL(work->fault, "a wallet is in SU, whatever the units");
	if (!by_policy && !parse_amount(work, what, text, &entry.su))
		return false;
	if (kind == ENTRY_SET_RECOVERY && !by_policy && entry.su < 0)
		return FAIL(work->fault, "recovery cannot be below zero");
	uint32_t position =
		tree_find(tree, entry.names[ACCOUNT], entry.names[USER], entry.names[PARTITION]);

	if (position != NOWHERE && tree_at(tree, position)->shares == SHARES_OF_PARENT)
		return FAIL(work->fault,
			    "with Fairshare=parent it has no wallet of its own; set that of %s",
			    tree_at(tree, tree_at(tree, position)->wallet)->account);
	append(work, entry, what, text);
	return true;
}

static bool set_step(struct work *work, struct target whose, const char *step, const char *text)
{
	const char *hint = ladder_set(&(struct ladder){ 0 }, step, text);
	struct entry entry;

	if (hint)
		return FAIL(work->fault, "%s cannot be \"%s\"; write %s", step, text, hint);
	if (whose.user || whose.unit)
		return FAIL(work->fault, "a ladder is an account's, in all its units");
	if (!work_entry(work, ENTRY_SET_LADDER, whose, &entry))
		return false;
	entry.names[TERM_NAME] = step;
	entry.names[TERM_VALUE] = text;
	append(work, entry, step, text);
	meta_set(work->ledger, "has_own_limits", META_NUM(1));
	return true;
}

struct setting {
	struct target whose;
	struct account_terms terms;
};

static bool make_setting(struct work *work, const void *context)
{
	const struct setting *order = context;
	const struct account_terms *terms = &order->terms;

	return (!terms->allocation || set_allocation(work, order->whose, terms->allocation)) &&
	       (!terms->recovery ||
		set_wallet(work, order->whose, ENTRY_SET_RECOVERY, terms->recovery)) &&
	       (!terms->value || set_wallet(work, order->whose, ENTRY_SET_VALUE, terms->value)) &&
	       (!terms->warn_at || set_step(work, order->whose, "warn_at", terms->warn_at)) &&
	       (!terms->demote_at || set_step(work, order->whose, "demote_at", terms->demote_at)) &&
	       (!terms->stop_at || set_step(work, order->whose, "stop_at", terms->stop_at)) &&
	       (!terms->price ||
		work_set_price(work, order->whose, terms->price, terms->price_from_day));
}

bool ledger_set(struct change *change, struct target whose, struct account_terms terms,
		struct fault *fault)
{
	const char *texts[] = { terms.allocation, terms.recovery,  terms.value,
				terms.warn_at,	  terms.demote_at, terms.stop_at };
	uint64_t request = hash_target(ENTRY_SET_ALLOCATION, whose);

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		request = hash_text(hash_number(request, i), texts[i]);
	if (terms.price)
		request = hash_number(hash_text(request, terms.price),
				      (uint64_t)terms.price_from_day);
	struct setting order = { .whose = whose, .terms = terms };
	struct operation operation = { .make = make_setting,
				       .order = &order,
				       .request = request,
				       .period = whose.period,
				       .accounts = { whose.account },
				       .right = RIGHT_TO_GRANT };

	/* All but the first of them are an administrator's. */
	for (size_t i = 1; i < COUNT_OF(texts); i++)
		if (texts[i])
			operation.right = RIGHT_TO_ADMINISTER;
	if (terms.price)
		operation.right = RIGHT_TO_ADMINISTER;
	return change_run(change, operation, fault);
}

struct capping {
	struct target whose;
	const char *cap;
};

static bool parse_cap(const char *text, bool is_part, int64_t *value)
{
	if (!strcasecmp(text, "none")) {
		*value = UNSET;
		return true;
	}
	if (is_part)
		return percent_parse(text, value) && *value <= MICRO;
	return money_parse_grouped(text, value) && *value >= 0;
}

static bool make_cap(struct work *work, const void *context)
{
	const struct capping *order = context;
	const char *text = order->cap;
	bool is_part = strchr(text, '%');
	struct entry entry;

	if (!work_entry(work, is_part ? ENTRY_SET_CAP_PART : ENTRY_SET_CAP, order->whose, &entry))
		return false;
	if (!parse_cap(text, is_part, &entry.su))
		return FAIL_IN(work->fault, order->whose.user ? "cap" : "all",
			       "a cap cannot be \"%s\"; write an amount such as 2500, a percentage "
			       "up to 100%%, or none",
			       text);
	if (is_part && !work_balance(work, &entry).limited)
		work_note(work,
			  "%s has no allocation today, so this cap has no effect until it has one.",
			  entry.names[ACCOUNT]);
	if (policy_ignores_limits(&work->snapshot.settings->policy))
		work_note(work, "With exhausted = ignore, a cap is shown but stops no job.");
	append(work, entry, order->whose.user ? "cap" : "cap for all members", text);
	meta_set(work->ledger, "has_own_limits", META_NUM(1));
	return true;
}

bool ledger_cap(struct change *change, struct target whose, const char *cap, struct fault *fault)
{
	struct capping order = { .whose = whose, .cap = cap };
	struct operation operation = { .make = make_cap,
				       .order = &order,
				       .request = hash_text(hash_target(ENTRY_SET_CAP, whose), cap),
				       .accounts = { whose.account },
				       .right = RIGHT_TO_CAP };

	return change_run(change, operation, fault);
}

struct short_text ledger_cap_before(struct ledger *ledger, const struct entry *cap)
{
	struct short_text out = { "none" };
	struct fault ignored;
	struct entry before;

	ledger_begin(ledger, LEDGER_READ);
	sqlite3_stmt *rows = sql_query(ledger,
				       "SELECT * FROM " SQL_STANDING_TERMS " AND " SQL_IS_CAP
				       " AND account = ? AND user = ? AND unit = ? AND +id < ? "
				       "ORDER BY " SQL_LATEST_FIRST,
				       ARGS(TEXT(cap->names[ACCOUNT]), TEXT(cap->names[USER]),
					    TEXT(cap->names[UNIT]), NUM(cap->id)));

	if (journal_next(ledger, rows, &before)) {
		if (before.kind == ENTRY_SET_CAP_PART)
			snprintf(out.text, sizeof(out.text), "%.20s%%",
				 money_text(before.su * 100).text);
		else if (before.su != UNSET)
			out = money_text(before.su);
	}
	ledger_end(ledger, &ignored);
	return out;
}

struct zone {
	const char *name;
	const struct calendar *calendar;
};

static bool make_zone(struct work *work, const void *context)
{
	const struct zone *zone = context;

	if (work->snapshot.state.is_shared)
		return FAIL_AS(
			work->fault, FAULT_CONFLICT,
			"clusters that share a budget have one time zone; run sledger leave first");
	if (work->ledger->first_open_day)
		return FAIL_AS(
			work->fault, FAULT_CONFLICT,
			"another time zone would change the figures of months that are closed");
	work->ledger->calendar = *zone->calendar;
	schema_write_calendar(work->ledger);
	totals_rebuild(work->ledger);
	append(work, (struct entry){ .kind = ENTRY_SET_TIMEZONE, .names = NO_NAMES }, "timezone",
	       zone->name);
	return true;
}

bool ledger_set_zone(struct change *change, const char *zone, const struct calendar *calendar,
		     struct fault *fault)
{
	struct zone order = { .name = zone, .calendar = calendar };
	struct operation operation = { .make = make_zone,
				       .order = &order,
				       .request = hash_text(ENTRY_SET_TIMEZONE, zone) };

	return change_run(change, operation, fault);
}
