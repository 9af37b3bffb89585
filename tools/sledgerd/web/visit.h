/* One request for a page: who asks, what they sent, and the facts for its template. */
#ifndef SLEDGER_WEB_VISIT_H
#define SLEDGER_WEB_VISIT_H

#include "common/base/tree.h"
#include "tools/commands/list.h"

struct visit {
	const struct site *site;
	const char *user;
	uid_t uid;
	enum role role;
	json_object *given; /* the query's or the form's fields, less the empty ones */
	bool is_post;

	json_object *facts;
	unsigned status;
	struct fault fault; /* of the last command that failed */
};

/* Names and values by turns. A NULL value leaves its name out. */
#define VALUES(...) visit_values((const char *const[]){ __VA_ARGS__, NULL })

json_object *visit_values(const char *const *pairs);

/*
 * Runs the command as the visitor, and puts the values. The result becomes the fact of that name.
 * NULL, with the visit's status and fault, if it fails.
 */
json_object *visit_run(struct visit *visit, const char *name, const struct command *command,
		       json_object *values);

/* NULL if it was not given. */
const char *visit_given(const struct visit *visit, const char *name);

/* Adds what the "meter" template needs to a row of balance's. */
void visit_put_meter(json_object *balance);

/* Each of these returns the name of its template, or NULL with a fault. */
const char *mine_page(struct visit *visit);
const char *project_page(struct visit *visit);
const char *site_page(struct visit *visit);
const char *quote_page(struct visit *visit);
const char *change_page(struct visit *visit);

/* To be freed; NULL with a fault. */
char *project_csv(struct visit *visit);

#endif
