#include "common/ledger/closing.h"

#include "common/ledger/change_frame.h"
#include "common/ledger/closed_rules.h"
#include "common/ledger/price_terms.h"

struct closing {
	struct closing_order order;
	struct sealing *sealing;
	int *month; /* that was closed */
};

static int month_asked(const struct work *work)
{
	return work->snapshot.days.period.month + work->snapshot.days.period.months - 1;
}

static bool is_due(struct work *work)
{
	int month = month_asked(work);
	time_t end = work->snapshot.days.period.end;
	struct ledger *ledger = work->ledger;
	struct short_text name = period_text(month, 1);
	int last_closed = work->snapshot.state.first_open_month - 1;

	if (end > work->snapshot.now)
		return FAIL_AS(work->fault, FAULT_CONFLICT, "%s is not over yet", name.text);
	if (month < last_closed || seal_of_month(ledger, month).last_id)
		return FAIL_AS(work->fault, FAULT_CONFLICT, "%s is closed already", name.text);
	if (ledger->is_staging)
		return FAIL_AS(work->fault, FAULT_CONFLICT,
			       "an import is unfinished; let it end, or run it again, first");
	if (sql_run(ledger, "SELECT 1 FROM peers WHERE is_member AND heard_at < ?",
		    ARGS(NUM(GREATER(end, work->snapshot.now - MINUTE)))))
		return FAIL_AS(work->fault, FAULT_CONFLICT,
			       "another cluster may have charges for %s that we have not heard of; "
			       "see sledger clusters",
			       name.text);
	return true;
}

static void accrue(struct work *work, const struct entry *so_far, int month, time_t end)
{
	struct entry seconds = *so_far;
	struct entry accrual = *so_far;
	char *reason = text_format("still running at the end of %s", period_text(month, 1).text);

	seconds.su = so_far->elapsed_s;
	accrual.kind = ENTRY_ACCRUAL;
	accrual.su = entry_between(so_far, INT64_MIN, end);
	accrual.elapsed_s = entry_between(&seconds, INT64_MIN, end);
	accrual.charged_s = 0;
	accrual.ended = end;
	accrual.moved_before = accrual.moved_to = 0;
	accrual.names[REASON] = reason;
	work_append(work, accrual);
	free(reason);

	accrual.id = journal_last_id(work->ledger);
	struct entry reversal = entry_opposite(&accrual);

	reason = text_format("booked in %s already", period_text(month, 1).text);
	reversal.moved_before = reversal.moved_to = first_day_of(month + 1);
	reversal.names[REASON] = reason;
	work_append(work, reversal);
	free(reason);
}

static void accrue_running_jobs(struct work *work, int month, time_t end)
{
	size_t count = 0;

	VEC_EACH (job, work->snapshot.running) {
		struct run_so_far run;

		if (job->started >= end || !snapshot_run_so_far(&work->snapshot, job, &run))
			continue;
		accrue(work, &run.entry, month, end);
		count++;
	}
	if (work->snapshot.tree_is_slurms && !work->snapshot.live &&
	    !work->snapshot.view.header.facts.is_watched)
		work_note(work, "slurmctld is not running here, so jobs count as it last saw them. "
				"Any other use will count in an open month.");
	if (count)
		work_note(work, "%s includes what %zu running %s had used by its end.",
			  period_text(month, 1).text, count, count == 1 ? "job" : "jobs");
}

static void append_closing(struct work *work, int month)
{
	struct entry entry = {
		.kind = ENTRY_CLOSE, .month = month, .months = 1, .names = NO_NAMES
	};
	const char *why = work->change->reason;
	char *rules = closed_rules_text(&work->snapshot.settings->policy);
	char *reason = text_format("closed up to %s%s%s", period_text(month, 1).text,
				   why ? ": " : "", why ? why : "");

	entry.names[TERM_VALUE] = rules;
	entry.names[REASON] = reason;
	work_append(work, entry);
	meta_set(work->ledger, "first_open_month", META_NUM(month + 1));
	free(reason);
	free(rules);
}

/* The slow steps, which need no lock. If it is not due, making it will say why, or find its key. */
static bool prepare(struct work *work, const void *context)
{
	const struct closing *closing = context;
	const struct closing_order *order = &closing->order;

	if (work->change->dry_run || !is_due(work))
		return true;
	bool done = ledger_end(work->ledger, work->fault) &&
		    (!order->prepare || order->prepare(order->context, work->fault));

	ledger_begin(work->ledger, LEDGER_READ);
	if (done)
		sealing_catch_up(closing->sealing, work->ledger);
	return done;
}

/* A month that another cluster closed lacks our seal. One of an older format lacks its prices too.
 */
static bool make_closing(struct work *work, const void *context)
{
	const struct closing *closing = context;
	int month = month_asked(work);
	int kept_until = closed_rules_until(work->ledger);

	if (!is_due(work))
		return false;
	*closing->month = month;
	work->is_quiet = true;
	if (month >= work->snapshot.state.first_open_month)
		accrue_running_jobs(work, month, work->snapshot.days.period.end);
	if (month >= kept_until) {
		work_store_prices(work, (struct day_range){ .first = first_day_of(kept_until),
							    .end = first_day_of(month + 1) });
		work->is_quiet = false;
		append_closing(work, month);
	}
	if (!work->change->dry_run)
		sealing_finish(closing->sealing, work->ledger, month);
	return true;
}

bool ledger_close_and_seal(struct change *change, struct closing_order order, struct seal *seal,
			   struct fault *fault)
{
	int month = 0;
	struct closing closing = { .order = order, .sealing = sealing_create(), .month = &month };
	struct operation operation = { .make = make_closing,
				       .survey = prepare,
				       .order = &closing,
				       .request = hash_text(ENTRY_CLOSE, order.period),
				       .period = order.period };
	bool done = change_run(change, operation, fault);

	sealing_destroy(closing.sealing);
	*seal = (struct seal){ 0 };
	if (!done || change->dry_run)
		return done;
	/* A key's repeat has only the entries of the first time. */
	VEC_EACH (entry, change->entries)
		if (entry->kind == ENTRY_CLOSE)
			month = (int)entry->month;
	ledger_begin(change->ledger, LEDGER_READ);
	*seal = seal_of_month(change->ledger, month);
	return ledger_end(change->ledger, fault);
}
