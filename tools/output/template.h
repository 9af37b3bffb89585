/*
 * Fills a template of tools/output/templates from JSON. Every value is escaped here, and nowhere
 * else.
 *
 *   {{key}}                a value, of the innermost object that has the key; a.b goes deeper
 *   {{key|form}}           as an amount, a time, a day, a duration, part of a url, or a curve
 *   {{#key}} ... {{/key}}  for each item of a list, or once for anything but null, false, 0 and ""
 *   {{?key}} ... {{/key}}  once, for the same values and for a list that is not empty
 *   {{^key}} ... {{/key}}  once, otherwise
 *   {{>name}}              another template
 */
#ifndef SLEDGER_OUTPUT_TEMPLATE_H
#define SLEDGER_OUTPUT_TEMPLATE_H

#include <json.h>

/* To be freed. */
char *template_fill(const char *name, json_object *facts);

#endif
