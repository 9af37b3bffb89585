/* set: gives an allocation, a price, a ladder, a wallet or the time zone outright. */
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
	struct account_terms terms = { .allocation = request_text(request, "allocation"),
				       .recovery = request_text(request, "recovery"),
				       .value = request_text(request, "value"),
				       .warn_at = request_text(request, "warn-at"),
				       .demote_at = request_text(request, "demote-at"),
				       .stop_at = request_text(request, "stop-at"),
				       .price = request_text(request, "price") };
	bool of_account = terms.allocation || terms.recovery || terms.value || terms.warn_at ||
			  terms.demote_at || terms.stop_at || terms.price;
	const char *zone = request_text(request, "timezone");

	if (zone && request->remote)
		return FAIL(fault, "the time zone can be set only on the controller");
	bool has_account = request_text(request, "account");

	if (zone ? of_account || has_account : !of_account || !has_account)
		return FAIL(fault,
			    "give an account with --allocation, --price, --value, --recovery or a "
			    "step of its ladder; or --timezone alone");
	if (request_text(request, "from") && !terms.price)
		return FAIL_IN(fault, "from", "--from goes with --price");
	if (!request_day(request, "from", &terms.price_from_day, fault) ||
	    !change_begin(&change, site, request, fault))
		return false;
	if (zone)
		return change_end(&change, set_zone(&change, zone, fault), result);
	return change_end(&change,
			  ledger_set(&change, change_target(request, "account"), terms, fault),
			  result);
}

const struct command set_command = {
	.name = "set",
	.operands = "[ACCOUNT]",
	.summary = "Set an allocation, a price, a ladder, a wallet's value or recovery, or the "
		   "time zone",
	.details = "A step of the ladder is a percentage, none or default. It holds for the "
		   "accounts below too.",
	.flags = FLAGS(
		{ "allocation", 0, "SU", "the account's allocation in the period, or \"none\"" },
		{ "price", 0, "PRICE",
		  "of its use and that under it, such as \"0.05 EUR\", or \"none\"" },
		{ "from", 0, "DATE", "the price's first day; today otherwise" },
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
