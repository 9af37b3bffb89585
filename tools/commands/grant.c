/* grant: adds to an account's allocation, or to many from a file. */
#include "common/base/text.h"
#include "common/ledger/journal.h"
#include "tools/commands/command.h"
#include "tools/site/change.h"
#include "tools/text/grants.h"

/* A period longer than the site's gets one entry for each of the site's, with even parts. */
static bool grant(struct change *change, const struct grant *wanted, struct fault *fault)
{
	const char *account = change_account(change, wanted->account, fault);
	const struct calendar *calendar = &change->snapshot.store->calendar;
	struct period whole = change->snapshot.period;

	if (!account || (*wanted->period && !period_parse(calendar, wanted->period, &whole, fault)))
		return false;

	int months = LESSER(whole.months, (int)change->snapshot.settings->policy.period_months);
	int parts = whole.months / months;

	for (int part = 0; part < parts; part++) {
		struct period period =
			period_of_month(calendar, whole.month + part * months, months);
		struct entry entry = change_entry(ENTRY_GRANT, account,
						  money_scale(wanted->su, part + 1, parts) -
							  money_scale(wanted->su, part, parts),
						  period);

		entry.names[REASON] = wanted->reason;
		change_append(change, entry);
		if (entry.su < 0 && change_balance(change, account, period).allocation < 0)
			return FAIL(fault, "that would leave %s an allocation below zero in %s",
				    account, period_text(period.month, months).text);
	}
	return true;
}

static bool make(struct change *change, struct fault *fault)
{
	const grant_vec *grants = change->context;

	const struct grant *first = grants->items;

	if (first->line && sql_run(change->snapshot.store,
				   "SELECT 1 FROM journal INDEXED BY journal_by_admin WHERE source "
				   "= " SQL_FROM_ADMIN " AND kind = " SQL_GRANT
				   " AND account = lower(?) AND at > ?",
				   ARGS(TEXT(first->account), NUM(change->snapshot.now - DAY))))
		add_note(change->result,
			 "%s had another grant within the last day. Grants add up; a negative one "
			 "takes one back.",
			 first->account);
	VEC_EACH (each, *grants) {
		if (grant(change, each, fault))
			continue;
		if (each->line)
			fault_prefix(fault, "%s:%ld: ", request_text(change->request, "file"),
				     (long)each->line);
		return false;
	}
	return true;
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	const char *file = request_text(request, "file");
	const char *account = request_text(request, "account");
	grant_vec grants = { 0 };

	if (file ? account != NULL : !request_text(request, "su"))
		return FAIL(fault,
			    "write: sledger grant ACCOUNT SU, or: sledger grant --file FILE");
	if (!file)
		VEC_PUSH(grants,
			 (struct grant){ text_copy(account), text_copy(""), text_copy(""), 0, 0 });

	bool done = (file ? grants_read(file, &grants, fault)
			  : request_money(request, "su", &grants.items->su, fault)) &&
		    change_run(site, request, make, &grants, result, fault);

	grants_free(&grants);
	return done;
}

const struct command grant_command = {
	.name = "grant",
	.operands = "[ACCOUNT SU]",
	.summary = "Add to an account's allocation",
	.details = "A year is split evenly over its periods. A negative amount takes a grant "
		   "back.\nA file has the columns account and su, and may have period and reason; "
		   "all of it is granted, or none.",
	.flags = FLAGS(PERIOD_FLAG, { "file", 0, "FILE", "many grants, from a spreadsheet's CSV" },
		       REASON_FLAG, FORCE_FLAG),
	.run = run,
	.print = change_print,
};
