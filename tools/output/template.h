/*
 * All our HTML comes from the files of tools/output/templates, filled from JSON. Every value is
 * escaped here, and nowhere else.
 *
 *   {{key}}                a value, of the innermost object that has the key; a.b and a.0 go deeper
 *   {{.key}}               a value of the innermost object alone; {{.}} is that object or item
 *   {{key|form}}           a value in one of the forms below
 *   {{#key}} ... {{/key}}  for each item of a list, or once for anything but null, false, 0 and ""
 *   {{?key}} ... {{/key}}  once, for the same values and for a list that is not empty
 *   {{^key}} ... {{/key}}  once, otherwise
 *   {{?key=word}} ...      once, if the value is that word. - stands for any negative number, and
 *                          null for null or absent. ^ has the opposite
 *   {{>name}}              another template
 *
 * The forms are amount (-1,280.50); floor and ceiling, which round it down and up; size (1,280.50);
 * count (1,280); percent (25% for 0.25); unit (SU); time, day and duration; prose, for a sentence
 * with dates; and url, for a part of one.
 *
 * A page begins with {{>head}}, which takes its "title", and ends with {{>foot}}. {{>notes}} shows
 * a result's notes, {{>table}} what table_for_page() returns, and {{>plot}} what plot.h adds.
 */
#ifndef SLEDGER_OUTPUT_TEMPLATE_H
#define SLEDGER_OUTPUT_TEMPLATE_H

#include <json.h>

#include "common/base/fault.h"

/* The name is without its ending. The text is to be freed. */
char *template_fill(const char *name, json_object *facts);

/*
 * Writes a page that needs no other file, and says when it was made. It replaces only an earlier
 * web page, so that a slip costs no other file.
 */
bool template_save(const char *path, const char *name, json_object *facts, struct fault *fault);

#endif
