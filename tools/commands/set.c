/* set: gives an allocation, a ladder, a wallet's value or recovery, or the time zone outright. */
#include "common/base/moment.h"
#include "tools/commands/list.h"
#include "tools/commands/support/changing.h"

static bool set_zone(struct change *change, const char *zone, struct fault *fault)
{
	struct calendar calendar;

	if (!moment_use_zone(zone, fault))
		return false;
	calendar_from_local_zone(&calendar);
	return ledger_set_zone(change, zone, &calendar, fault);
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct change change;
	struct account_terms terms = {
		request_text(request, "allocation"), request_text(request, "recovery"),
		request_text(request, "value"),	     request_text(request, "warn-at"),
		request_text(request, "demote-at"),  request_text(request, "stop-at")
	};
	bool of_account = terms.allocation || terms.recovery || terms.value || terms.warn_at ||
			  terms.demote_at || terms.stop_at;
	const char *zone = request_text(request, "timezone");

	if (zone && request->remote)
		return FAIL(fault, "the time zone can be set only on the controller");
	if (of_account != !!request_text(request, "account") || of_account == !!zone)
		return FAIL(fault, "give an account with --allocation, --value, --recovery or a "
				   "step of its ladder; or --timezone alone");
	return change_begin(&change, site, request, fault) &&
	       change_end(
		       &change,
		       zone ? set_zone(&change, zone, fault)
			    : ledger_set(&change, change_target(request, "account"), terms, fault),
		       result);
}

const struct command set_command = {
	.name = "set",
	.operands = "[ACCOUNT]",
	.summary = "Set an allocation, a ladder, a wallet's value or recovery, or the time zone",
	.details = "A step of the ladder is a percentage, none or default. It holds for the "
		   "accounts below too.",
	.flags = FLAGS(
		{ "allocation", 0, "SU", "the account's allocation in the period, or \"none\"" },
		{ "warn-at", 0, "STEPS", "when the account is warned, such as 75%,90%" },
		{ "demote-at", 0, "STEP", "when its jobs go behind all others" },
		{ "stop-at", 0, "STEP", "past which its jobs wait, or are refused" },
		{ "value", 0, "SU", "the wallet's value before payments, up to its cap" },
		{ "recovery", 0, "SU", "the wallet's recovery per hour, or \"default\"" },
		{ "user", 'u', "USER", "this user's wallet in the account" },
		{ "partition", 'p', "NAME", "where the user's association is for one partition" },
		{ "timezone", 0, "ZONE", "where days begin, such as Australia/Perth" }, PERIOD_FLAG,
		UNIT_FLAG, CHANGE_FLAGS, FORCE_FLAG),
	.posted = true,
	.run = run,
	.print = change_print,
};
