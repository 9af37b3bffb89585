/* balance: each account's allocation, use and payments in one period. */
#include "tools/commands/list.h"
#include "tools/commands/report/balance_row.h"
#include "tools/commands/report/balance_table.h"
#include "tools/commands/report/ondemand.h"
#include "tools/commands/support/clusters.h"

static uint32_t choose_account(const struct snapshot *snapshot, const struct access *access,
			       const struct request *request, struct fault *fault)
{
	if (!request_text(request, "default"))
		return access_account(access, snapshot, request, fault);
	if (*access->default_account)
		return snapshot_account(snapshot, access->default_account, fault);
	fault_set(fault, "you have no default account; name one");
	return NOWHERE;
}

/* Elsewhere -u takes a name, so here a user's name may follow it in place of an account's. */
static const char *user_named_instead(const struct access *access, const struct request *request)
{
	struct request as_user = { .values = json_object_new_object() };
	const char *user = NULL;
	struct fault ignored;

	if (request_text(request, "users") && request_text(request, "account")) {
		put_text(as_user.values, "user", request_text(request, "account"));
		access_user(access, &as_user, &user, &ignored);
	}
	json_object_put(as_user.values);
	return user;
}

static void put_balances(json_object *result, struct balance_report *report,
			 struct one_cluster only)
{
	balance_report_load(report, only, result);
	json_object *accounts = put_list(result, "accounts");
	listed_account_vec listed = balance_report_list(report, result);

	VEC_EACH (account, listed) {
		json_object *row = add_row(accounts);

		balance_put_account(row, report, account->position);
		put_count(row, "depth", account->depth);
	}
	free(listed.items);
	balance_report_free(report);
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct extent extent = { .period = request_text(request, "period"),
				 .account = request_text(request, "account"),
				 .without_wallets = true,
				 .with_pending = true };
	struct snapshot snapshot;
	uint32_t top = NOWHERE;

	if (extent.period && request_text(request, "at"))
		return FAIL_IN(fault, "at", "give --period or --at, not both");
	if (!request_day(request, "at", &extent.day, fault) ||
	    !snapshot_open(&snapshot, site, extent, fault))
		return false;
	struct access access = access_for(&snapshot, site, request);
	struct balance_report report = { .snapshot = &snapshot,
					 .access = &access,
					 .unit = snapshot_unit(&snapshot, request, fault),
					 .with_other_units = !request_text(request, "unit"),
					 .is_named =
						 extent.account || request_text(request, "default"),
					 .is_brief = request->is_for_table &&
						     !request_text(request, "users") &&
						     !request_text(request, "ondemand") };

	if (report.unit < UNITS_MAX)
		top = choose_account(&snapshot, &access, request, fault);
	if (report.unit < UNITS_MAX && top == NOWHERE)
		report.user = user_named_instead(&access, request);
	if (report.user)
		top = ROOT;
	if (top != NOWHERE && !ondemand_choose_user(&access, request, site, &report.user, fault))
		top = NOWHERE;
	report.top = top;
	if (top != NOWHERE)
		put_balances(result, &report, cluster_asked(site, request));
	snapshot_describe(&snapshot, result);
	access_free(&access);
	return snapshot_close(&snapshot, top != NOWHERE, fault);
}

const struct command balance_command = {
	.name = "balance",
	.operands = "[ACCOUNT]",
	.summary = "Show allocations: granted, used, paid and available",
	.details = "USED includes running jobs so far. PAID is what queued and running "
		   "jobs have paid and not yet used.\nAn account that never had a grant is not "
		   "limited. RUNS_OUT and "
		   "WILL_LAPSE are at the pace so far.",
	.flags = FLAGS(
		{ "account", 'A', "ACCOUNT", "this account and those under it" },
		{ "default", 0, NULL, "your default account" },
		{ "users", 'u', NULL, "add a row for each user, or for the one named after it" },
		{ "period", 0, "PERIOD",
		  "such as 2026Q4, 2026-12 or 2026; the current one otherwise" },
		{ "at", 0, "DATE", "as at the end of this day" },
		{ "unit", 0, "UNIT", "this unit, instead of SU" }, CLUSTER_FLAG, CSV_FLAG,
		{ "ondemand", 0, NULL, "print Open OnDemand's balance file" }),
	.served = true,
	.run = run,
	.print = balance_print,
};
