#include "tools/sledger/pawsey.h"

#include <stdio.h>
#include <string.h>

#include "common/base/text.h"
#include "tools/commands/support/options.h"

/* Pawsey's own tool takes its long options with one dash. */
bool pawsey_parse(int count, char **arguments, struct request *request, struct fault *fault)
{
	char **spelt = NEW(char *, (size_t)count + 1);

	for (int i = 0; i < count; i++)
		spelt[i] = text_format("%s%s",
				       !strcmp(arguments[i], "-project") ||
						       text_starts(arguments[i], "-project=") ||
						       !strcmp(arguments[i], "-users") ||
						       !strcmp(arguments[i], "-help")
					       ? "-"
					       : "",
				       arguments[i]);
	bool done = options_parse_for(&pawsey_command, count, spelt, request, fault);

	for (int i = 0; i < count; i++)
		free(spelt[i]);
	free(spelt);
	return done;
}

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

static micro_su print_member(const char *name, json_object *account, json_object *row)
{
	char *label = text_format("--%s", name);

	print_row(label, account, row);
	free(label);
	return get_money(row, "used");
}

/* Its users, its sub-accounts, and whatever else makes the rows add up. */
static void print_members(json_object *result, json_object *account)
{
	json_object *others = json_object_new_object();
	micro_su rest = get_money(account, "used");

	JSON_EACH (user, get_item(account, "users"))
		rest -= print_member(get_text(user, "user"), account, user);
	JSON_EACH (below, get_item(result, "accounts"))
		if (!strcmp(get_text(below, "parent"), get_text(account, "account")))
			rest -= print_member(get_text(below, "account"), account, below);
	put_money(others, "used", rest);
	if (money_scale(rest, 1, MICRO))
		print_member("(others)", account, others);
	json_object_put(others);
}

static void print(json_object *result, const struct request *request)
{
	static const char headings[] = "%20s %14s %14s %10s\n";

	puts("Compute Information\n-------------------");
	printf(headings, "Project ID", "Allocation", "Usage", "% used");
	printf(headings, "----------", "----------", "-----", "------");
	JSON_EACH (account, get_item(result, "accounts")) {
		print_row(get_text(account, "account"), account, account);
		if (request_text(request, "users"))
			print_members(result, account);
	}
}

const struct command pawsey_command = {
	.name = "",
	.summary = "Show a project's allocation and usage in this period",
	.flags = FLAGS({ "project", 'p', "PROJECT", "the project; your default one otherwise" },
		       { "users", 'u', NULL, "add a row for each user" }),
	.print = print,
};
