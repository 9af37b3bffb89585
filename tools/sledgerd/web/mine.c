/* The first page: what the visitor can spend in each account, and why their jobs wait. */
#include <string.h>

#include "tools/sledgerd/web/visit.h"

enum { ACCOUNTS_SHOWN = 24 };

static void put_own_row(json_object *card, const char *user)
{
	JSON_EACH (member, get_item(card, "users"))
		if (!strcmp(get_text(member, "user"), user))
			put_shared(card, "own", member);
}

/* Several accounts' results may have the same note. */
static void take_notes(json_object *facts, struct names *seen, json_object *result)
{
	JSON_EACH (note, get_item(result, "notes")) {
		size_t count = seen->list.count;

		if (names_add(seen, json_object_get_string(note)) == count)
			add_note(facts, "%s", json_object_get_string(note));
	}
}

static void put_names(json_object *list, const struct names *names, size_t from)
{
	for (size_t i = from; i < names->list.count; i++)
		put_text(add_row(list), "account", names->list.items[i]);
}

static bool put_cards(struct visit *visit, struct names *notes)
{
	json_object *cards = put_list(visit->facts, "cards");

	for (size_t i = 0; i < LESSER(visit->memberships.list.count, (size_t)ACCOUNTS_SHOWN); i++) {
		json_object *result =
			visit_run(visit, "latest", &balance_command,
				  VALUES("account", visit->memberships.list.items[i]));

		if (!result)
			return false;
		visit_add_units(cards, json_object_array_get_idx(get_item(result, "accounts"), 0));
		take_notes(visit->facts, notes, result);
	}
	JSON_EACH (card, cards) {
		visit_put_meter(card);
		put_own_row(card, visit->user);
	}
	return true;
}

const char *mine_page(struct visit *visit)
{
	struct names notes = { 0 };
	bool done = put_cards(visit, &notes);

	if (done)
		take_notes(visit->facts, &notes,
			   visit_run(visit, "waiting", &explain_command, VALUES(NULL)));
	put_names(put_list(visit->facts, "more_accounts"), &visit->memberships, ACCOUNTS_SHOWN);
	put_names(put_list(visit->facts, "coordinated"), &visit->coordinated, 0);
	names_free(&notes);
	return done ? "mine" : NULL;
}

const char *job_page(struct visit *visit)
{
	const char *job = get_text(visit->given, "job");

	put_format(visit->facts, "title", "Job %s", job);
	return visit_run(visit, "explanation", &explain_command, VALUES("job", job)) ? "job" : NULL;
}
