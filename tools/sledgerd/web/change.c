/*
 * A change in three steps: the form, its preview by a dry run, and the change itself.
 *
 * A form changes things at most once. It gets a random key when it is opened, the key is part of
 * its address, and the command records the key with the change. So Confirm, Back, Confirm adds
 * nothing, and neither does going further back and typing another amount: that is refused, and a
 * new form is offered.
 *
 * The form and its preview are plain GET requests, with all that was typed in their addresses.
 * Back, reload and a restart of sledgerd therefore lose nothing. Only Confirm is a POST.
 */
#include <nettle/memops.h>
#include <pthread.h>
#include <string.h>

#include "common/base/text.h"
#include "tools/sledgerd/protocol.h"
#include "tools/sledgerd/web/forms.h"

enum { KEY_DIGITS = 32, ROWS_SHOWN = 20 };

/* Each user's Confirm carries a secret, which a page of another site cannot read. */
static struct short_text secret_of(uid_t uid)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct id_index users;
	static VEC(struct short_text) secrets;

	pthread_mutex_lock(&lock);
	if (id_index_find(&users, uid) == NOWHERE) {
		id_index_set(&users, uid, (uint32_t)secrets.count);
		VEC_PUSH(secrets, protocol_random());
	}
	struct short_text secret = secrets.items[id_index_find(&users, uid)];

	pthread_mutex_unlock(&lock);
	return secret;
}

static bool has_own_secret(const struct visit *visit)
{
	struct short_text secret = secret_of(visit->uid);
	const char *sent = get_text(visit->given, "secret");

	return strlen(sent) == strlen(secret.text) && memeql_sec(sent, secret.text, strlen(sent));
}

static bool has_key(const struct visit *visit)
{
	const char *key = get_text(visit->given, "key");

	return strlen(key) == KEY_DIGITS && strspn(key, "0123456789abcdef") == KEY_DIGITS;
}

/* The address of this form with what is typed in it. Without a key it is a new one. To be freed. */
static char *address_of(const struct visit *visit, const char *key, const char *step)
{
	json_object *query = VALUES("command", visit_given(visit, "command"), "back",
				    visit_given(visit, "back"), "key", key, "step", step);
	json_object *typed = form_values(visit);

	json_object_object_foreach (typed, name, value)
		put_shared(query, name, value);
	json_object_put(typed);
	return visit_address("change", query);
}

static void put_address(struct visit *visit, const char *name, char *address)
{
	put_text(visit->facts, name, address);
	free(address);
}

/* The values of the form that takes the change back, or NULL if there is none. */
static json_object *undoing_of(const struct visit *visit, const struct command *command,
			       json_object *result)
{
	json_object *first = json_object_array_get_idx(get_item(result, "entries"), 0);

	if (!first || command == &revoke_command || command == &set_command ||
	    command == &close_command)
		return NULL;
	if (command != &cap_command)
		return VALUES("command", "revoke", "id", get_text(first, "batch"));
	json_object *values = form_values(visit);

	put_text(values, "command", visit_given(visit, "command"));
	put_text(values, visit_given(visit, "all") ? "all" : "cap", get_text(result, "previous"));
	return values;
}

static void put_next_steps(struct visit *visit, const struct command *command, json_object *result)
{
	json_object *first = json_object_array_get_idx(get_item(result, "entries"), 0);
	json_object *undoing = undoing_of(visit, command, result);
	const char *back = visit_given(visit, "back");

	put_text(visit->facts, "back", back ? back : get_text(first, "account"));
	put_text(visit->facts, "back_unit", get_text(first, "unit"));
	if (!undoing)
		return;
	put_shared(undoing, "back", get_item(visit->facts, "back"));
	put_text(undoing, "reason", "undone");
	put_text(undoing, "step", "preview");
	put_address(visit, "undo_address", visit_address("change", undoing));
}

/* Returns the command's result, or NULL with a fault. */
static json_object *run_form(struct visit *visit, const struct form *form, bool is_confirmed)
{
	json_object *values = form_values(visit);

	put_format(values, "key", "form %s", visit_given(visit, "key"));
	if (!is_confirmed)
		put_text(values, "dry-run", "");
	return visit_run(visit, "result", form_command(form), values);
}

static const char *show_fault(struct visit *visit)
{
	const struct fault *fault = &visit->fault;

	if (fault->code == FAULT_CONFLICT && fault->field && !strcmp(fault->field, "key"))
		put_flag(visit->facts, "is_used", true);
	else
		form_put_fault(visit);
	return "form";
}

static const char *show_result(struct visit *visit, const struct form *form)
{
	bool is_confirmed = visit->is_post && has_own_secret(visit);
	json_object *result = run_form(visit, form, is_confirmed);

	if (!result)
		return show_fault(visit);
	visit_put_first(visit, "entries", get_item(result, "entries"), ROWS_SHOWN);
	visit_put_first(visit, "balances", get_item(result, "balances"), ROWS_SHOWN);
	if (is_confirmed || get_count(result, "repeated")) {
		put_next_steps(visit, form_command(form), result);
		return "done";
	}
	/* The secret is from before a restart, or the form is another site's. */
	if (visit->is_post) {
		visit->status = MHD_HTTP_FORBIDDEN;
		put_flag(visit->facts, "is_stale", true);
	}
	put_text(visit->facts, "secret", secret_of(visit->uid).text);
	put_address(visit, "edit_address", address_of(visit, visit_given(visit, "key"), NULL));
	return "effect";
}

const char *change_page(struct visit *visit)
{
	const struct form *form = form_find(get_text(visit->given, "command"));

	if (!form)
		return visit_refuse(visit, FAULT_UNKNOWN, "there is no such form");
	form_put(visit, form);
	if (!has_key(visit))
		return visit_redirect(visit, address_of(visit, protocol_random().text,
							visit_given(visit, "step")));
	put_address(visit, "new_address", address_of(visit, NULL, NULL));

	/* A dry run locks the ledger, so no other site may have a browser ask for one. */
	if (visit->is_post || (visit_given(visit, "step") && !visit->is_from_other_site))
		return show_result(visit, form);
	return "form";
}
