#include "tools/simulate/terms.h"

#include "common/base/text.h"
#include "common/base/zone.h"
#include "common/ledger/load.h"
#include "tools/input/grants.h"

struct reading {
	struct terms *terms;
	int end_day;
};

static void take_total(const struct total *total, void *context)
{
	const struct reading *reading = context;
	struct earlier_use use = { .account = text_copy(total->names[ACCOUNT]),
				   .user = text_copy(total->names[USER]),
				   .unit = text_copy(total->names[UNIT]),
				   .month = total->month };
	int days = LESSER(reading->end_day - first_day_of(total->month), MONTH_DAYS_MAX);

	for (int day = 0; day < days; day++)
		use.used[day] = total->used[day];
	VEC_PUSH(reading->terms->earlier_use, use);
}

struct terms *terms_of_ledger(struct ledger *ledger, const struct workload *workload)
{
	struct terms *terms = NEW(struct terms, 1);
	struct reading reading = { .terms = terms };

	terms->calendar = *ledger_calendar(ledger);
	reading.end_day = calendar_day(&terms->calendar, workload->jobs[0].submit);
	ledger_load_terms(ledger, &terms->entries);
	VEC_EACH (association, workload->tree->associations)
		if (!*association->user)
			totals_each(ledger, association->account, 0, month_of(reading.end_day) + 1,
				    take_total, &reading);
	return terms;
}

static void complete_dates(struct grant_order *row, const struct workload *workload)
{
	if (row->period && *row->period)
		return;
	if (!row->last_day && !row->first_day)
		row->last_day = NO_LAST_DAY;
	if (!row->first_day)
		row->first_day = LESSER(zone_day(workload->jobs[0].submit), row->last_day);
}

/* The grants go into a ledger in memory, so that they are read by the rules of a real one. */
static struct terms *terms_of_rows(const struct grant_file *file, const struct settings *settings,
				   const struct workload *workload, struct fault *fault)
{
	struct change change = {
		.ledger = ledger_open(":memory:", LEDGER_SCRATCH, fault),
		.settings = { .settings = settings, .exists = true, .is_chosen = true },
		.author = "simulate",
		.force = true,
	};
	struct grant_orders orders = { .items = file->orders.items,
				       .count = file->orders.count,
				       .file = file->sheet.name };
	struct terms *terms = NULL;

	if (change.ledger && ledger_grant(&change, orders, fault)) {
		ledger_begin(change.ledger, LEDGER_READ);
		terms = terms_of_ledger(change.ledger, workload);
		if (!ledger_end(change.ledger, fault)) {
			terms_destroy(terms);
			terms = NULL;
		}
	}
	change_release(&change);
	ledger_close(change.ledger);
	return terms;
}

struct terms *terms_of_file(struct sheet_source source, const struct settings *settings,
			    const struct workload *workload, struct fault *fault)
{
	struct grant_order no_options = { 0 };
	struct grant_file file = { 0 };
	struct terms *terms = NULL;

	if (grants_read(source, &settings->policy.units, &no_options, &file, fault)) {
		VEC_EACH (row, file.orders)
			complete_dates(row, workload);
		terms = terms_of_rows(&file, settings, workload, fault);
	}
	grants_free(&file);
	return terms;
}

void terms_destroy(struct terms *terms)
{
	if (!terms)
		return;
	VEC_EACH (use, terms->earlier_use) {
		free(use->account);
		free(use->user);
		free(use->unit);
	}
	free(terms->earlier_use.items);
	entries_release(&terms->entries);
	free(terms);
}
