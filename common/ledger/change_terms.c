/* The changes that set something outright: an account's terms, a cap, the zone, a closing. */
#include <string.h>
#include <strings.h>

#include "common/ledger/change_frame.h"

/* The reason says what was set, since an entry's amount alone does not. */
static void append(struct work *work, struct entry entry, const char *what, const char *value)
{
	const char *reason = work->change->reason;
	char *text =
		text_format("%s to %s%s%s", what, value, reason ? ": " : "", reason ? reason : "");

	entry.names[REASON] = text;
	work_append(work, entry);
	free(text);
}

static bool parse_amount(struct work *work, const char *what, const char *text, micro_su *amount)
{
	return money_parse_grouped(text, amount) ||
	       FAIL_IN(work->fault, what, "%s cannot be \"%s\"; write " MONEY_HINT, what, text);
}

static bool has_dated_grants(struct work *work, const struct entry *entry)
{
	return sql_run(work->ledger,
		       "SELECT 1 FROM " SQL_STANDING_TERMS
		       " AND account = ? AND unit = ? AND last_day >= ? AND first_day < ?",
		       ARGS(TEXT(entry->names[ACCOUNT]), TEXT(entry->names[UNIT]),
			    NUM(first_day_of((int)entry->month)),
			    NUM(first_day_of((int)(entry->month + entry->months)))));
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
		return FAIL_AS(
			work->fault, FAULT_CONFLICT,
			"%s has grants with dates of their own in that period; use grant or revoke",
			entry.names[ACCOUNT]);
	struct balance balance = work_balance(work, &entry);

	entry.su = wanted - balance.allocation + (unlimited ? balance.carried : 0);
	append(work, entry, "allocation", text);
	/* A limit that had been lifted comes back with what is carried over. */
	if (!unlimited && !balance.limited &&
	    (entry.su = wanted - work_balance(work, &entry).allocation))
		append(work, entry, "allocation", text);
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
	char *detail = text_format("%s %s", step, text);

	entry.names[DETAIL] = detail;
	append(work, entry, step, text);
	meta_set(work->ledger, "has_own_limits", META_NUM(1));
	free(detail);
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
	       (!terms->stop_at || set_step(work, order->whose, "stop_at", terms->stop_at));
}

bool ledger_set(struct change *change, struct target whose, struct account_terms terms,
		struct fault *fault)
{
	const char *texts[] = { terms.allocation, terms.recovery,  terms.value,
				terms.warn_at,	  terms.demote_at, terms.stop_at };
	uint64_t request = hash_target(ENTRY_SET_ALLOCATION, whose);

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		request = hash_text(hash_number(request, i), texts[i]);
	return change_run(change,
			  (struct operation){ make_setting,
					      &(struct setting){ whose, terms },
					      request,
					      whose.period,
					      { whose.account } },
			  fault);
}

static bool make_cap(struct work *work, const void *context)
{
	const struct setting *order = context;
	const char *text = order->terms.allocation;
	bool is_part = strchr(text, '%');
	struct entry entry;

	if (!work_entry(work, is_part ? ENTRY_SET_CAP_PART : ENTRY_SET_CAP, order->whose, &entry))
		return false;
	if (!strcasecmp(text, "none"))
		entry.su = UNSET;
	else if (is_part ? !percent_parse(text, &entry.su) || entry.su > MICRO
			 : !money_parse_grouped(text, &entry.su) || entry.su < 0)
		return FAIL(work->fault,
			    "a cap cannot be \"%s\"; write an amount such as 2500, a percentage up "
			    "to 100%%, or none",
			    text);
	if (is_part && !work_balance(work, &entry).limited)
		work_note(work,
			  "%s has no allocation today, so this cap has no effect until it has one.",
			  entry.names[ACCOUNT]);
	if (policy_ignores_limits(&work->snapshot.settings->policy))
		work_note(work, "With exhausted = ignore, a cap is shown but stops no job.");
	append(work, entry, "cap", text);
	meta_set(work->ledger, "has_own_limits", META_NUM(1));
	return true;
}

bool ledger_cap(struct change *change, struct target whose, const char *cap, struct fault *fault)
{
	return change_run(change,
			  (struct operation){ make_cap,
					      &(struct setting){ whose, { .allocation = cap } },
					      hash_text(hash_target(ENTRY_SET_CAP, whose), cap),
					      NULL,
					      { whose.account } },
			  fault);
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
	return change_run(change,
			  (struct operation){ make_zone, &(struct zone){ zone, calendar },
					      .request = hash_text(ENTRY_SET_TIMEZONE, zone) },
			  fault);
}

static bool make_closing(struct work *work, const void *context)
{
	struct period period = work->snapshot.days.period;
	struct entry entry = { .kind = ENTRY_CLOSE,
			       .month = period.month + period.months - 1,
			       .months = 1,
			       .names = NO_NAMES };
	struct short_text month = period_text((int)entry.month, 1);
	size_t running = 0;

	(void)context;
	if (period.end > work->snapshot.now)
		return FAIL_AS(work->fault, FAULT_CONFLICT, "%s is not over yet", month.text);
	if (entry.month < work->snapshot.state.first_open_month)
		return FAIL_AS(work->fault, FAULT_CONFLICT, "%s is closed already", month.text);
	if (work->ledger->is_staging)
		return FAIL_AS(work->fault, FAULT_CONFLICT,
			       "an import is unfinished; let it end, or run it again, first");
	if (sql_run(work->ledger, "SELECT 1 FROM peers WHERE is_member AND heard_at < ?",
		    ARGS(NUM(GREATER(period.end, work->snapshot.now - MINUTE)))))
		return FAIL_AS(work->fault, FAULT_CONFLICT,
			       "another cluster may have charges for %s that we have not heard of; "
			       "see sledger clusters",
			       month.text);
	VEC_EACH (job, work->snapshot.running)
		running += job->started < period.end;
	if (running)
		work_note(work,
			  "%zu jobs that started by the end of %s still run. What they used in it "
			  "will count in the month in which they end.",
			  running, month.text);
	meta_set(work->ledger, "first_open_month", META_NUM(entry.month + 1));
	append(work, entry, "closed up", month.text);
	return true;
}

bool ledger_close_months(struct change *change, const char *period, struct fault *fault)
{
	return change_run(change,
			  (struct operation){ make_closing, NULL, hash_text(ENTRY_CLOSE, period),
					      .period = period },
			  fault);
}
