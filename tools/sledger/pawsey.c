#include "tools/sledger/pawsey.h"

#include <stdio.h>

#include "common/base/text.h"

const struct command *pawsey_as_balance(const struct request *request)
{
	const char *project = request_text(request, "project");

	put_text(request->values, project ? "account" : "default", project ? project : "");
	json_object_object_del(request->values, "project");
	return &balance_command;
}

static void print_row(const char *name, json_object *account, json_object *row)
{
	micro_su allocation = get_money(account, "allocation");
	micro_su used = get_money(row, "used");
	struct short_text granted = { "" };

	if (row == account)
		snprintf(granted.text, sizeof(granted.text),
			 get_item(account, "allocation") ? "%ld" : "-",
			 (long)money_scale(allocation, 1, MICRO));
	printf("%20s %14s %14ld ", name, granted.text, (long)money_scale(used, 1, MICRO));
	printf(allocation > 0 ? "%10.1f\n" : "         -\n",
	       100 * (double)used / (double)GREATER(allocation, 1));
}

static void print(json_object *result, const struct request *request)
{
	static const char headings[] = "%20s %14s %14s %10s\n";

	puts("Compute Information\n-------------------");
	printf(headings, "Project ID", "Allocation", "Usage", "% used");
	printf(headings, "----------", "----------", "-----", "------");
	JSON_EACH (account, get_item(result, "accounts")) {
		print_row(get_text(account, "account"), account, account);
		if (!request_text(request, "users"))
			continue;
		JSON_EACH (user, get_item(account, "users")) {
			char *name = text_format("--%s", get_text(user, "user"));

			print_row(name, account, user);
			free(name);
		}
	}
}

const struct command pawsey_command = {
	.name = "",
	.summary = "Show a project's allocation and usage in this period",
	.flags = FLAGS({ "project", 'p', "PROJECT", "the project; your default one otherwise" },
		       { "users", 'u', NULL, "add a row for each user" }),
	.print = print,
};
