/* The forms: which command each one runs, and what its fields are called. */
#ifndef SLEDGER_WEB_FORMS_H
#define SLEDGER_WEB_FORMS_H

#include "tools/sledgerd/web/visit.h"

struct form;

/* NULL if there is none of that name. */
const struct form *form_find(const char *name);
const struct command *form_command(const struct form *form);

/*
 * Sets the facts "title", "about", "fields" and "more_fields", with what the visitor has typed.
 * Every option of the command has a field, so an error never asks for one that the form lacks.
 */
void form_put(struct visit *visit, const struct form *form);

/* What is filled in, as values for the command. To be put. */
json_object *form_values(const struct visit *visit);

/* Sets the visit's fault beside its field, with the fields' labels in place of options' names. */
void form_put_fault(struct visit *visit);

#endif
