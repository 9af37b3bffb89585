/* A change in three steps: the form, its effect by a dry run, and the change with a way to undo it.
 */
#include <string.h>
#include <strings.h>

#include "common/base/text.h"
#include "tools/sledgerd/protocol.h"
#include "tools/sledgerd/web/visit.h"

struct field {
	const char *name, *label, *hint;
	bool is_needed;
};

#define ACCOUNT_FIELD                                                                              \
	{                                                                                          \
		"account", "Account", "", true                                                     \
	}
#define UNIT_FIELD                                                                                 \
	{                                                                                          \
		"unit", "Unit", "Leave it empty for SU.", false                                    \
	}
#define REASON_FIELD                                                                               \
	{                                                                                          \
		"reason", "Reason", "It goes in the statement.", false                             \
	}

static const struct form {
	const struct command *command;
	const char *title;
	struct field fields[7];
} forms[] = {
	{ &cap_command,
	  "Cap a member",
	  { ACCOUNT_FIELD,
	    { "user", "Member", "", true },
	    { "cap", "Cap", "An amount such as 2500, a percentage such as 25%, or none.", true },
	    UNIT_FIELD,
	    REASON_FIELD } },
	{ &grant_command,
	  "Grant",
	  { ACCOUNT_FIELD,
	    { "su", "Amount", "Such as 25000.", true },
	    { "from", "First day",
	      "Such as 2027-01-01. Without dates, the grant is for this period.", false },
	    { "until", "Last day", "", false },
	    UNIT_FIELD,
	    REASON_FIELD } },
	{ &revoke_command,
	  "Take back a grant",
	  { { "id", "Grant", "Its number, or a batch such as b12.", true }, REASON_FIELD } },
	{ &refund_command,
	  "Refund a job",
	  { { "job", "Job", "Such as 1234 or 1234_7.", true }, REASON_FIELD } },
	{ &adjust_command,
	  "Adjust use",
	  { ACCOUNT_FIELD,
	    { "user", "Member", "Leave it empty for the account as a whole.", false },
	    { "su", "Credit", "A negative amount is a charge.", true },
	    UNIT_FIELD,
	    REASON_FIELD } },
};

/* Lists the fields for the page, and returns those that are filled in. */
static json_object *put_fields(struct visit *visit, const struct form *form)
{
	json_object *list = put_list(visit->facts, "fields");
	json_object *values = json_object_new_object();

	for (const struct field *field = form->fields; field->name; field++) {
		json_object *row = add_row(list);

		put_text(row, "name", field->name);
		put_text(row, "label", field->label);
		put_text(row, "hint", field->hint);
		put_flag(row, "is_needed", field->is_needed);
		put_text(row, "value", get_text(visit->given, field->name));
		if (visit_given(visit, field->name))
			put_text(values, field->name, visit_given(visit, field->name));
	}
	return values;
}

/* A cap that was a percentage comes back as one. */
static void put_former_cap(struct visit *visit)
{
	json_object *statement =
		visit_run(visit, "earlier", &statement_command,
			  VALUES("account", visit_given(visit, "account"), "user",
				 visit_given(visit, "user"), "caps", "", "limit", "64"));
	const char *unit = visit_given(visit, "unit") ? visit_given(visit, "unit") : "su";

	put_text(visit->facts, "former", statement ? "none" : "");
	JSON_EACH (entry, get_item(statement, "entries")) {
		bool is_part = !strcmp(get_text(entry, "sets"), "cap_part");
		char text[64];

		snprintf(text, sizeof(text), "%s%s",
			 money_text(get_money(entry, "su") * (is_part ? 100 : 1)).text,
			 is_part ? "%" : "");
		if (!strcasecmp(get_text(entry, "account"), get_text(visit->given, "account")) &&
		    !strcasecmp(get_text(entry, "unit"), unit))
			put_text(visit->facts, "former", get_item(entry, "su") ? text : "none");
	}
	visit->status = 200;
}

static void put_undoing(struct visit *visit, const struct form *form, json_object *result)
{
	json_object *first = json_object_array_get_idx(get_item(result, "entries"), 0);
	json_object *undoing = NULL;

	if (form->command == &grant_command)
		undoing = VALUES("command", "revoke", "id", get_text(first, "batch"));
	else if (form->command == &cap_command && visit_given(visit, "former"))
		undoing = VALUES("command", "cap", "cap", visit_given(visit, "former"));
	else if (form->command == &adjust_command)
		undoing =
			VALUES("command", "adjust", "su", money_text(-get_money(first, "su")).text);
	json_object_object_add(visit->facts, "undoing", undoing);
	put_text(visit->facts, "back",
		 visit_given(visit, "back") ? visit_given(visit, "back")
					    : get_text(first, "account"));
}

const char *change_page(struct visit *visit)
{
	const struct form *form = forms;

	while (form < forms + COUNT_OF(forms) &&
	       strcmp(form->command->name, get_text(visit->given, "command")) != 0)
		form++;
	if (form == forms + COUNT_OF(forms)) {
		visit->status = 404;
		fault_set(&visit->fault, "there is no such form");
		return NULL;
	}
	json_object *values = put_fields(visit, form);
	const char *key = visit_given(visit, "confirm");

	put_text(visit->facts, "title", form->title);
	put_text(visit->facts, "key", protocol_random().text);
	if (!visit->is_post || visit_given(visit, "edit")) {
		json_object_put(values);
		return "change";
	}
	/* The key of the confirmation makes a second click or a reload harmless. */
	put_text(values, key ? "key" : "dry-run", key ? key : "");
	json_object *result = visit_run(visit, key ? "done" : "effect", form->command, values);

	if (result && key)
		put_undoing(visit, form, result);
	else if (result && form->command == &cap_command)
		put_former_cap(visit);
	return "change";
}
