/* A command's result is JSON. Tables are printed from it, so every form says the same. */
#ifndef SLEDGER_OUTPUT_RESULT_H
#define SLEDGER_OUTPUT_RESULT_H

#include <json.h>
#include <time.h>

#include "common/base/fault.h"
#include "common/base/money.h"

#define JSON_EACH(item, array)                                                                     \
	for (size_t item##_at = 0, item##_count = (array) ? json_object_array_length(array) : 0;   \
	     item##_at < item##_count; item##_at++)                                                \
		for (json_object *item = json_object_array_get_idx(array, item##_at); item;        \
		     item = NULL)

/* Text is made printable here, once, for every form of output. */
void put_text(json_object *object, const char *key, const char *text);
/* null for "". */
void put_name(json_object *object, const char *key, const char *text);
void put_count(json_object *object, const char *key, int64_t count);
/* Exact, in SU. */
void put_money(json_object *object, const char *key, micro_su amount);
/* null unless it is finite. */
void put_number(json_object *object, const char *key, double number, int places);
/* Seconds since 1970; null for 0. */
void put_time(json_object *object, const char *key, time_t when);
void put_flag(json_object *object, const char *key, bool flag);
void put_null(json_object *object, const char *key);
__attribute__((format(printf, 3, 4))) void put_format(json_object *object, const char *key,
						      const char *format, ...);
/* The object takes the item over. */
void put_item(json_object *object, const char *key, json_object *item);
/* The item is shared with its present owner. */
void put_shared(json_object *object, const char *key, json_object *item);
json_object *put_object(json_object *object, const char *key);
json_object *put_list(json_object *object, const char *key);
json_object *add_row(json_object *list);

/* Adds a sentence to the result's "notes", which follow a table. */
__attribute__((format(printf, 2, 3))) void add_note(json_object *result, const char *format, ...);

/* "" and 0 for what is null or absent. */
const char *get_text(json_object *object, const char *key);
int64_t get_count(json_object *object, const char *key);
bool get_flag(json_object *object, const char *key);
micro_su get_money(json_object *object, const char *key);
struct short_text get_brief(json_object *object, const char *key);
#define get_item json_object_object_get

/* A text, or a number as it is written; "" for null. It may be in `room`. */
const char *item_text(json_object *item, struct short_text *room);

/* 0 for a list that is null or absent. */
size_t list_length(json_object *list);

/* What people call a result's "unit": SU for "su". */
const char *result_unit_label(const char *unit);

/* Sets "error", "code" and "field". */
void put_fault(json_object *object, const struct fault *fault);

const char *result_text(json_object *result);

#endif
