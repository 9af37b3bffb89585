#include "tools/sledgerd/web/forms.h"

#include <ctype.h>
#include <string.h>

#include "common/base/text.h"

enum { FIELDS_MAX = 8 };

/* An operand or option of the command, by its name in a request. */
struct field {
	const char *name, *label, *hint;
	bool is_needed;
};

/* Options that are not among its fields come after them, under "More options". */
struct form {
	const char *name, *command, *title, *about;
	struct field fields[FIELDS_MAX];
};

/* clang-format off */
#define ACCOUNT_FIELD { .name = "account", .label = "Account", .is_needed = true }
#define AMOUNT_FIELD { .name = "su", .label = "Amount", .hint = "Such as 25,000.", .is_needed = true }
#define UNIT_FIELD { .name = "unit", .label = "Unit", .hint = "Leave it empty for SU." }
#define REASON_FIELD { .name = "reason", .label = "Reason", .hint = "It goes in the statement." }
#define PERCENT_FIELD { .name = "percent", .label = "Percent", .hint = "Leave it empty to give back all." }
#define CAP_FIELD(key) { .name = (key), .label = "Cap", .is_needed = true, \
	.hint = "An amount such as 2,500, a percentage such as 25%, or none." }

static const struct form forms[] = {
	{ .name = "grant", .command = "grant", .title = "Grant",
	  .about = "A grant to a sub-account is a ceiling inside its parent's allocation.",
	  .fields = { ACCOUNT_FIELD, AMOUNT_FIELD,
		      { .name = "from", .label = "First day",
			.hint = "Such as 2027-01-01. Without dates, the grant is for this period." },
		      { .name = "until", .label = "Last day", .hint = "A date, or none for no end." },
		      UNIT_FIELD, REASON_FIELD } },
	{ .name = "amend", .command = "amend", .title = "Change a grant",
	  .about = "It stays one grant, with what has been used of it. What you leave empty stays as it is.",
	  .fields = { { .name = "id", .label = "Grant", .hint = "Its number.", .is_needed = true },
		      { .name = "amount", .label = "New amount" },
		      { .name = "from", .label = "New first day" },
		      { .name = "until", .label = "New last day", .hint = "A date, or none for no end." },
		      REASON_FIELD } },
	{ .name = "revoke", .command = "revoke", .title = "Take back",
	  .about = "A grant, a refund, an adjustment or a charge for an item is taken back as if it had never been made.",
	  .fields = { { .name = "id", .label = "Entry", .is_needed = true,
			.hint = "Its number in the statement, or a batch such as b12." },
		      REASON_FIELD } },
	{ .name = "transfer", .command = "transfer", .title = "Transfer",
	  .about = "Allocation that is available moves to another account, and keeps its last day.",
	  .fields = { { .name = "from", .label = "From account", .is_needed = true },
		      { .name = "to", .label = "To account", .is_needed = true },
		      AMOUNT_FIELD, UNIT_FIELD, REASON_FIELD } },
	{ .name = "cap", .command = "cap", .title = "Cap a member",
	  .about = "A cap limits a member's part of the allocation, until it is changed.",
	  .fields = { ACCOUNT_FIELD, { .name = "user", .label = "Member", .is_needed = true },
		      CAP_FIELD("cap"), UNIT_FIELD, REASON_FIELD } },
	{ .name = "cap-all", .command = "cap", .title = "Cap all members",
	  .about = "This cap is for each member who has none of their own, and for those who join later.",
	  .fields = { ACCOUNT_FIELD, CAP_FIELD("all"), UNIT_FIELD, REASON_FIELD } },
	{ .name = "refund", .command = "refund", .title = "Refund a job",
	  .about = "What the job was charged goes back to its allocation and its wallets.",
	  .fields = { { .name = "job", .label = "Job", .hint = "Such as 1234 or 1234_7.", .is_needed = true },
		      PERCENT_FIELD, REASON_FIELD } },
	{ .name = "outage", .command = "refund", .title = "Refund an outage",
	  .about = "Every run that went on at any time during the outage is refunded.",
	  .fields = { { .name = "start", .label = "It began", .hint = "Such as 2026-11-03 14:00.", .is_needed = true },
		      { .name = "end", .label = "It ended", .is_needed = true },
		      { .name = "nodes", .label = "Nodes", .hint = "Such as nid[1-8]. Leave it empty for all." },
		      { .name = "state", .label = "States", .hint = "Only runs that ended so, such as NODE_FAIL,FAILED." },
		      PERCENT_FIELD, REASON_FIELD } },
	{ .name = "charge", .command = "charge", .title = "Charge for an item",
	  .about = "An item, such as storage or a licence, draws on an account's grants as a run does.",
	  .fields = { ACCOUNT_FIELD, { .name = "item", .label = "Item", .is_needed = true },
		      { .name = "quantity", .label = "Quantity", .hint = "Such as 2, for 2 TB.", .is_needed = true },
		      { .name = "from", .label = "First day", .hint = "Leave it empty for today." },
		      { .name = "until", .label = "Last day", .hint = "Leave it empty for one day." },
		      REASON_FIELD } },
	{ .name = "adjust", .command = "adjust", .title = "Adjust use",
	  .about = "This changes what an account has used. Its allocation stays.",
	  .fields = { ACCOUNT_FIELD,
		      { .name = "user", .label = "Member", .hint = "Leave it empty for the account as a whole." },
		      { .name = "su", .label = "Credit", .hint = "A negative amount is a charge.", .is_needed = true },
		      UNIT_FIELD, REASON_FIELD } },
	{ .name = "set", .command = "set", .title = "Set an account's terms",
	  .about = "A step is a percentage of the allocation, none or default, and holds for the accounts below too. What you leave empty stays as it is.",
	  .fields = { ACCOUNT_FIELD,
		      { .name = "warn-at", .label = "Warn at", .hint = "Such as 75%,90%." },
		      { .name = "demote-at", .label = "Put jobs behind others at" },
		      { .name = "stop-at", .label = "Stop jobs at", .hint = "0% stops the account now." },
		      REASON_FIELD } },
	{ .name = "price", .command = "set", .title = "Set a price",
	  .about = "The price holds for the account and those below it, from its first day on.",
	  .fields = { ACCOUNT_FIELD,
		      { .name = "price", .label = "Price", .hint = "Such as 0.05 EUR, or none.", .is_needed = true },
		      { .name = "from", .label = "First day", .hint = "Leave it empty for today." },
		      UNIT_FIELD, REASON_FIELD } },
	{ .name = "close", .command = "close", .title = "Close a month",
	  .about = "The figures of that month and of all before it can never change again.",
	  .fields = { { .name = "month", .label = "Month", .hint = "Such as 2026-11.", .is_needed = true },
		      REASON_FIELD } },
};
/* clang-format on */

/* The page sets the first two itself. The rest are about files, or work only on the controller. */
static const char *const options_left_out[] = { "key",	    "dry-run",	      "again", "file",
						"encoding", "ignore-columns", "amend", "timezone" };

const struct form *form_find(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(forms); i++)
		if (!strcmp(forms[i].name, name) && form_command(&forms[i]))
			return &forms[i];
	return NULL;
}

const struct command *form_command(const struct form *form)
{
	return command_find(commands, form->command);
}

static bool is_among_more(const struct visit *visit, const struct form *form,
			  const struct flag *flag)
{
	for (const struct field *field = form->fields; field->name; field++)
		if (!strcmp(field->name, flag->name))
			return false;
	for (size_t i = 0; i < COUNT_OF(options_left_out); i++)
		if (!strcmp(options_left_out[i], flag->name))
			return false;
	return strcmp(flag->name, "force") != 0 || visit->role == ROLE_ADMINISTRATOR;
}

static json_object *add_field(json_object *list, const struct visit *visit,
			      const struct field *field)
{
	json_object *row = add_row(list);

	put_text(row, "name", field->name);
	put_text(row, "label", field->label);
	put_text(row, "hint", field->hint);
	put_flag(row, "is_needed", field->is_needed);
	put_text(row, "value", get_text(visit->given, field->name));
	return row;
}

static void add_option(json_object *list, struct visit *visit, const struct flag *flag)
{
	char *label = text_copy(flag->name);
	char *hint = text_format("%s.", flag->help);

	for (char *at = label; (at = strchr(at, '-'));)
		*at = ' ';
	*label = (char)toupper((unsigned char)*label);
	*hint = (char)toupper((unsigned char)*hint);
	json_object *row = add_field(
		list, visit, &(struct field){ .name = flag->name, .label = label, .hint = hint });

	put_flag(row, "is_switch", !flag->value);
	if (visit_given(visit, flag->name))
		put_flag(visit->facts, "shows_more", true);
	free(hint);
	free(label);
}

void form_put(struct visit *visit, const struct form *form)
{
	json_object *fields = put_list(visit->facts, "fields");
	json_object *more = put_list(visit->facts, "more_fields");
	json_object *items = put_list(visit->facts, "items");
	const struct settings *settings = visit->site->settings;

	visit_put_units(visit, "");
	for (size_t i = 0; settings && i < settings->items.items.count; i++)
		put_text(add_row(items), "name", settings->items.items.items[i].name);
	put_text(visit->facts, "title", form->title);
	put_text(visit->facts, "about", form->about);
	for (const struct field *field = form->fields; field->name; field++)
		add_field(fields, visit, field);
	for (const struct flag *flag = form_command(form)->flags; flag->name; flag++)
		if (flag->help && is_among_more(visit, form, flag))
			add_option(more, visit, flag);
}

static const char *const field_lists[] = { "fields", "more_fields" };

json_object *form_values(const struct visit *visit)
{
	json_object *values = json_object_new_object();

	for (size_t i = 0; i < COUNT_OF(field_lists); i++) {
		JSON_EACH (field, get_item(visit->facts, field_lists[i])) {
			if (*get_text(field, "value"))
				put_shared(values, get_text(field, "name"),
					   get_item(field, "value"));
		}
	}
	return values;
}

/* The field whose name the text begins with, as a whole word; or NULL. */
static json_object *field_at(const struct visit *visit, const char *text)
{
	size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz-");

	for (size_t i = 0; i < COUNT_OF(field_lists); i++) {
		JSON_EACH (field, get_item(visit->facts, field_lists[i])) {
			const char *name = get_text(field, "name");

			if (strlen(name) == length && !strncmp(name, text, length))
				return field;
		}
	}
	return NULL;
}

/* A command calls an option --until, or opens with the name of the one at fault. To be freed. */
static char *with_labels(const struct visit *visit, const char *text, json_object *at_fault)
{
	struct text_stream stream;
	FILE *file = text_stream_open(&stream);

	if (at_fault && field_at(visit, text) == at_fault) {
		fputs(get_text(at_fault, "label"), file);
		text += strlen(get_text(at_fault, "name"));
	}
	while (*text) {
		json_object *field = text_starts(text, "--") ? field_at(visit, text + 2) : NULL;

		if (field) {
			fprintf(file, "“%s”", get_text(field, "label"));
			text += 2 + strlen(get_text(field, "name"));
		} else {
			fputc(*text++, file);
		}
	}
	return text_stream_close(&stream);
}

void form_put_fault(struct visit *visit)
{
	json_object *at_fault = visit->fault.field ? field_at(visit, visit->fault.field) : NULL;
	char *text = with_labels(visit, visit->fault.text, at_fault);

	put_text(visit->facts, "form_error", text);
	if (at_fault)
		put_flag(at_fault, "is_at_fault", true);
	/* The error may ask for one of the other options. */
	if (!at_fault)
		put_flag(visit->facts, "shows_more", true);
	free(text);
}
