/* set: gives an allocation, a wallet's value or recovery, or the ledger's time zone outright. */
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "common/base/text.h"
#include "tools/commands/command.h"
#include "tools/site/audit.h"
#include "tools/site/change.h"
#include "tools/text/moment.h"

/* The reason says what was set, since an entry's amount alone does not. */
static void append(struct change *change, struct entry entry, const char *option)
{
	const char *reason = request_text(change->request, "reason");
	char *text = text_format("%s to %s%s%s", option, request_text(change->request, option),
				 reason ? ": " : "", reason ? reason : "");

	entry.names[REASON] = text;
	change_append(change, entry);
	free(text);
}

static bool set_timezone(struct change *change, const char *zone, struct fault *fault)
{
	struct store *store = change->snapshot.store;

	if (!moment_use_zone(zone, fault))
		return false;
	calendar_from_local_zone(&store->calendar);
	for (int month = 0; month <= CALENDAR_MONTHS; month++)
		sql_run(store, "REPLACE INTO months VALUES (?, ?)",
			ARGS(NUM(month), NUM(store->calendar.starts[month])));
	audit_rebuild_totals(store);

	append(change, change_entry(ENTRY_SET_TIMEZONE, "", 0, (struct period){ 0 }), "timezone");
	return true;
}

static bool set_allocation(struct change *change, const char *account, struct fault *fault)
{
	struct period period = change->snapshot.period;
	bool unlimited = !strcasecmp(request_text(change->request, "allocation"), "none");
	micro_su wanted = 0;

	if ((!unlimited && !request_money(change->request, "allocation", &wanted, fault)) ||
	    !change_is_in_one_period(change, fault))
		return false;
	if (wanted < 0 || request_text(change->request, "user"))
		return FAIL(fault, "an allocation is an account's, and not below zero");
	struct balance balance = change_balance(change, account, period);
	micro_su granted = change_granted(change, account, period);

	append(change,
	       change_entry(unlimited ? ENTRY_SET_UNLIMITED : ENTRY_SET_ALLOCATION, account,
			    wanted - granted - (unlimited ? 0 : balance.carried), period),
	       "allocation");
	return true;
}

static bool set_wallet(struct change *change, const char *account, enum entry_kind kind,
		       const char *option, struct fault *fault)
{
	const struct tree *tree = change->snapshot.tree;
	struct entry entry = change_entry(kind, account, UNSET, (struct period){ 0 });
	bool by_policy = kind == ENTRY_SET_RECOVERY &&
			 !strcasecmp(request_text(change->request, option), "default");

	if (!change_take_user(change, &entry, fault) ||
	    (!by_policy && !request_money(change->request, option, &entry.su, fault)))
		return false;
	if (kind == ENTRY_SET_RECOVERY && !by_policy && entry.su < 0)
		return FAIL(fault, "recovery cannot be below zero");

	uint32_t position = tree_find(tree, account, entry.names[USER], entry.names[PARTITION]);

	if (position != NOWHERE && tree_at(tree, position)->shares == SHARES_OF_PARENT)
		return FAIL(fault,
			    "with Fairshare=parent it has no wallet of its own; set that of %s",
			    tree_at(tree, tree_at(tree, position)->wallet)->account);
	append(change, entry, option);
	return true;
}

static bool make(struct change *change, struct fault *fault)
{
	const struct request *request = change->request;
	const char *name = request_text(request, "account");

	if (!name)
		return set_timezone(change, request_text(request, "timezone"), fault);

	const char *account = change_account(change, name, fault);

	return account &&
	       (!request_text(request, "allocation") || set_allocation(change, account, fault)) &&
	       (!request_text(request, "recovery") ||
		set_wallet(change, account, ENTRY_SET_RECOVERY, "recovery", fault)) &&
	       (!request_text(request, "value") ||
		set_wallet(change, account, ENTRY_SET_VALUE, "value", fault));
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	bool of_account = request_text(request, "allocation") ||
			  request_text(request, "recovery") || request_text(request, "value");

	if (of_account != !!request_text(request, "account") ||
	    of_account == !!request_text(request, "timezone"))
		return FAIL(fault, "give an account with --allocation, --value or --recovery; or "
				   "--timezone alone");
	return change_run(site, request, make, NULL, result, fault);
}

const struct command set_command = {
	.name = "set",
	.operands = "[ACCOUNT]",
	.summary = "Set an allocation, a wallet's value or recovery, or the time zone",
	.flags = FLAGS(
		{ "allocation", 0, "SU", "the account's allocation in the period, or \"none\"" },
		{ "value", 0, "SU", "the wallet's value before payments, up to its cap" },
		{ "recovery", 0, "SU", "the wallet's recovery per hour, or \"default\"" },
		{ "user", 'u', "USER", "this user's wallet in the account" },
		{ "partition", 'p', "NAME", "where the user's association is for one partition" },
		{ "timezone", 0, "ZONE", "where periods begin, such as Australia/Perth" },
		PERIOD_FLAG, REASON_FLAG, FORCE_FLAG),
	.run = run,
	.print = change_print,
};
