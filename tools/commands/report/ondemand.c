#include "tools/commands/report/ondemand.h"

#include <stdio.h>

#include "common/base/memory.h"
#include "tools/output/result.h"

static micro_su least(json_object *row, micro_su so_far)
{
	return get_item(row, "available") ? LESSER(so_far, get_money(row, "available")) : so_far;
}

/* A member's balance is the least of their cap's, their account's and those above it. */
void ondemand_print(json_object *result, const char *unit)
{
	json_object *file = json_object_new_object();
	json_object *config = json_object_new_object();
	json_object *ceilings = json_object_new_object();

	put_count(file, "version", 1);
	put_time(file, "timestamp", time(NULL));
	put_text(config, "unit", unit);
	put_text(config, "project_type", "project");
	json_object_object_add(file, "config", config);
	json_object *balances = put_list(file, "balances");

	JSON_EACH (account, get_item(result, "accounts")) {
		const char *parent = get_text(account, "parent");
		micro_su ceiling =
			least(account, get_item(ceilings, parent) ? get_count(ceilings, parent)
								  : MONEY_LIMIT);

		put_count(ceilings, get_text(account, "account"), ceiling);
		JSON_EACH (user, get_item(account, "users")) {
			if (least(user, ceiling) == MONEY_LIMIT)
				continue;
			json_object *row = add_row(balances);

			put_text(row, "user", get_text(user, "user"));
			put_text(row, "project", get_text(account, "account"));
			put_count(row, "value", least(user, ceiling) / MICRO);
		}
	}
	puts(result_text(file));
	json_object_put(ceilings);
	json_object_put(file);
}
