#include "tools/commands/report/ondemand.h"

#include <stdio.h>

#include "tools/output/result.h"

bool ondemand_choose_user(const struct access *access, const struct request *request,
			  const struct site *site, const char **user, struct fault *fault)
{
	if (!request_text(request, "ondemand") || !access->private_usage)
		return true;
	if (!request->uid || request->uid == site->slurm.user)
		return FAIL_AS(fault, FAULT_FORBIDDEN,
			       "PrivateData hides balances, and one file would show them to "
			       "everybody; run sledger balance --ondemand as each user, into a "
			       "file that only they can read");
	*user = access->user;
	return true;
}

/* Where no limit stops jobs, OnDemand should still warn of an allocation that runs low. */
static void add_member(json_object *balances, json_object *account, json_object *member)
{
	json_object *tightest = get_item(member, "tightest");

	if (!tightest && !get_item(member, "spendable"))
		return;
	json_object *row = add_row(balances);
	micro_su amount =
		tightest ? get_money(tightest, "available") : get_money(member, "spendable");

	put_text(row, "user", get_text(member, "user"));
	put_text(row, "project", get_text(account, "account"));
	put_count(row, "value", amount / MICRO);
}

void ondemand_print(json_object *result, const char *unit)
{
	json_object *file = json_object_new_object();
	json_object *config = json_object_new_object();

	put_count(file, "version", 1);
	put_time(file, "timestamp", time(NULL));
	put_text(config, "unit", unit);
	put_text(config, "project_type", "project");
	json_object_object_add(file, "config", config);
	json_object *balances = put_list(file, "balances");

	JSON_EACH (account, get_item(result, "accounts"))
		JSON_EACH (member, get_item(account, "users"))
			add_member(balances, account, member);
	puts(result_text(file));
	json_object_put(file);
}
