/* One request for a page: who asks, what they sent, and the facts for its template. */
#ifndef SLEDGER_WEB_VISIT_H
#define SLEDGER_WEB_VISIT_H

#include <microhttpd.h>

#include "common/base/tree.h"
#include "tools/commands/list.h"

struct visit {
	const struct site *site;
	const char *user;
	uid_t uid;
	enum role role;
	struct names memberships, coordinated; /* the visitor's accounts */
	json_object *given; /* the query's or the form's fields, less the empty ones */
	bool is_post, is_from_other_site;

	json_object *facts;
	unsigned status;
	struct fault fault; /* of the last command that failed */
	char *redirect;	    /* the address to go to in place of a page, or NULL */
};

/* Names and values by turns. A NULL value leaves its name out. */
#define VALUES(...) visit_values((const char *const[]){ __VA_ARGS__, NULL })

json_object *visit_values(const char *const *pairs);

/* A page's address with a query of these values, which are put. To be freed. */
char *visit_address(const char *page, json_object *values);

/*
 * Runs the command as the visitor, and puts the values. The result becomes the fact of that name.
 * NULL, with the visit's status and fault, if it fails.
 */
json_object *visit_run(struct visit *visit, const char *name, const struct command *command,
		       json_object *values);

/* NULL if it was not given. */
const char *visit_given(const struct visit *visit, const char *name);

/* Sets a fact with the "first" few items of the list, their "count", and how many "more" it has. */
void visit_put_first(struct visit *visit, const char *name, json_object *list, size_t few);

/* Sets "units", each with its "unit" and "is_chosen". It is empty at a site that has only SU. */
void visit_put_units(struct visit *visit, const char *chosen);

/* Adds an account's row of balance to the list, and then a row for each of its other units. */
void visit_add_units(json_object *rows, json_object *account);

/* Sets "meter" in a row of balance that has an allocation, for the template of that name. */
void visit_put_meter(json_object *balance);

/* These two return NULL, for a page to return. The visit frees the address. */
const char *visit_refuse(struct visit *visit, enum fault_code code, const char *why);
const char *visit_redirect(struct visit *visit, char *address);

/* Each of these returns the name of its template, or NULL with a fault or a redirect. */
const char *mine_page(struct visit *visit);
const char *job_page(struct visit *visit);
const char *project_page(struct visit *visit);
const char *site_page(struct visit *visit);
const char *quote_page(struct visit *visit);
const char *change_page(struct visit *visit);

/* The visitor's filters, as values for statement. To be put. */
json_object *project_statement_values(const struct visit *visit);

/* To be freed; NULL with a fault. */
char *statement_csv(struct visit *visit);

#endif
