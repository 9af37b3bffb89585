#include "tools/output/result.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/settings/unit_list.h"

static json_object *new_text(const char *text)
{
	if (text && text_is_plain(text))
		return json_object_new_string(text);
	char *copy = text_make_printable(text_copy(text));
	json_object *value = json_object_new_string(copy);

	free(copy);
	return value;
}

void put_text(json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, new_text(text));
}

void put_name(json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, *text ? new_text(text) : NULL);
}

void put_count(json_object *object, const char *key, int64_t count)
{
	json_object_object_add(object, key, json_object_new_int64(count));
}

void put_money(json_object *object, const char *key, micro_su amount)
{
	json_object_object_add(
		object, key,
		json_object_new_double_s(money_in_su(amount), money_text(amount).text));
}

void put_number(json_object *object, const char *key, double number, int places)
{
	char *text = text_format("%.*f", places, number);

	json_object_object_add(object, key,
			       isfinite(number) ? json_object_new_double_s(number, text) : NULL);
	free(text);
}

void put_time(json_object *object, const char *key, time_t when)
{
	json_object_object_add(object, key, when ? json_object_new_int64(when) : NULL);
}

void put_flag(json_object *object, const char *key, bool flag)
{
	json_object_object_add(object, key, json_object_new_boolean(flag));
}

void put_null(json_object *object, const char *key)
{
	json_object_object_add(object, key, NULL);
}

void put_format(json_object *object, const char *key, const char *format, ...)
{
	char *text = NULL;
	va_list args;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	put_text(object, key, memory_checked(text));
	free(text);
}

void put_item(json_object *object, const char *key, json_object *item)
{
	json_object_object_add(object, key, item);
}

void put_shared(json_object *object, const char *key, json_object *item)
{
	json_object_object_add(object, key, json_object_get(item));
}

json_object *put_object(json_object *object, const char *key)
{
	json_object *inner = json_object_new_object();

	json_object_object_add(object, key, inner);
	return inner;
}

json_object *put_list(json_object *object, const char *key)
{
	json_object *list = json_object_new_array();

	json_object_object_add(object, key, list);
	return list;
}

json_object *add_row(json_object *list)
{
	json_object *row = json_object_new_object();

	json_object_array_add(list, row);
	return row;
}

void add_note(json_object *result, const char *format, ...)
{
	json_object *notes = get_item(result, "notes");
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	json_object_array_add(notes ? notes : put_list(result, "notes"), new_text(text));
}

/* json-c would give each number a buffer to be written in, though an amount has its text. */
static const char *own_text(json_object *item)
{
	const char *text = NULL;

	if (json_object_is_type(item, json_type_double))
		text = json_object_get_userdata(item);
	if (!text)
		text = json_object_get_string(item);
	return text ? text : "";
}

const char *item_text(json_object *item, struct short_text *room)
{
	if (!json_object_is_type(item, json_type_int))
		return own_text(item);
	snprintf(room->text, sizeof(room->text), "%" PRId64, json_object_get_int64(item));
	return room->text;
}

const char *get_text(json_object *object, const char *key)
{
	return own_text(get_item(object, key));
}

int64_t get_count(json_object *object, const char *key)
{
	return json_object_get_int64(get_item(object, key));
}

bool get_flag(json_object *object, const char *key)
{
	return json_object_get_boolean(get_item(object, key));
}

micro_su get_money(json_object *object, const char *key)
{
	micro_su amount;

	return money_parse(get_text(object, key), &amount)
		       ? amount
		       : money_round(json_object_get_double(get_item(object, key)) * (double)MICRO);
}

struct short_text get_brief(json_object *object, const char *key)
{
	return money_brief(get_money(object, key));
}

size_t list_length(json_object *list)
{
	return list ? json_object_array_length(list) : 0;
}

const char *result_unit_label(const char *unit)
{
	return unit_label(strcmp(unit, "su") ? unit : "");
}

void put_fault(json_object *object, const struct fault *fault)
{
	static const char *const codes[] = { [FAULT_INVALID] = "invalid",
					     [FAULT_UNKNOWN] = "unknown",
					     [FAULT_CONFLICT] = "conflict",
					     [FAULT_FORBIDDEN] = "forbidden",
					     [FAULT_UNAVAILABLE] = "unavailable" };

	put_text(object, "error", fault->text);
	put_text(object, "code", codes[fault->code]);
	put_name(object, "field", fault->field ? fault->field : "");
}

const char *result_text(json_object *result)
{
	return json_object_to_json_string_ext(result, JSON_C_TO_STRING_PRETTY |
							      JSON_C_TO_STRING_SPACED |
							      JSON_C_TO_STRING_NOSLASHESCAPE);
}
