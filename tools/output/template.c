#include "tools/output/template.h"

#include <ctype.h>
#include <string.h>

#include "common/base/invariant.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "tools/output/output_file.h"
#include "tools/output/result.h"
#include "tools/output/template_files.h"

struct scope {
	json_object *facts;
	const struct scope *outer;
};

static const char *text_of(const char *name)
{
	const struct template_file *file = template_files;

	while (file->name && strcmp(file->name, name) != 0)
		file++;
	INVARIANT(file->name);
	return file->name ? file->text : "";
}

static json_object *look_up(const struct scope *scope, const char *path)
{
	json_object *value = scope->facts;
	char key[64] = "";

	if (*path != '.' && text_next_item(&path, ".", key, sizeof(key))) {
		while (scope && !json_object_object_get_ex(scope->facts, key, &value))
			scope = scope->outer;
	}
	while (text_next_item(&path, ".", key, sizeof(key)))
		value = get_item(value, key);
	return value;
}

static bool is_true(json_object *value)
{
	if (json_object_is_type(value, json_type_array))
		return json_object_array_length(value);
	return json_object_is_type(value, json_type_object) || json_object_get_boolean(value);
}

/* Line breaks and tabs stay, so that a pasted script comes back as it was. */
static void write_text(FILE *file, const char *text)
{
	while (*text) {
		char *part = strndup(text, strcspn(text, "\t\r\n"));

		output_html_text(file, part);
		text += strlen(part);
		free(part);
		if (*text)
			fputc(*text++, file);
	}
}

static void write_amount(FILE *file, json_object *value)
{
	micro_su amount = 0;

	money_parse(json_object_get_string(value), &amount);
	bool is_small = amount && amount < MICRO && amount > -MICRO;

	fputs(money_grouped(amount, is_small ? 4 : 2).text, file);
}

static void write_count(FILE *file, json_object *value)
{
	fputs(money_grouped(json_object_get_int64(value) * MICRO, 0).text, file);
}

static void write_unit(FILE *file, json_object *value)
{
	write_text(file, result_unit_label(json_object_get_string(value)));
}

static void write_moment(FILE *file, json_object *value, bool with_time)
{
	time_t when = json_object_get_int64(value);
	struct tm local;
	char text[64] = "";

	if (localtime_r(&when, &local))
		strftime(text, sizeof(text), with_time ? "%F %H:%M %Z" : "%F", &local);
	write_text(file, text);
}

static void write_time(FILE *file, json_object *value)
{
	write_moment(file, value, true);
}

static void write_day(FILE *file, json_object *value)
{
	write_moment(file, value, false);
}

static void write_duration(FILE *file, json_object *value)
{
	fputs(duration_text(json_object_get_int64(value)).text, file);
}

static void write_url_part(FILE *file, json_object *value)
{
	for (const char *at = json_object_get_string(value); *at; at++) {
		if (isascii(*at) && (isalnum(*at) || strchr("-_.", *at)))
			fputc(*at, file);
		else
			fprintf(file, "%%%02X", (unsigned char)*at);
	}
}

static const struct form {
	const char *name;
	void (*write)(FILE *file, json_object *value);
	const char *for_null;
} forms[] = {
	{ .name = "amount", .write = write_amount, .for_null = "&ndash;" },
	{ .name = "count", .write = write_count, .for_null = "&ndash;" },
	{ .name = "unit", .write = write_unit, .for_null = "" },
	{ .name = "time", .write = write_time, .for_null = "&ndash;" },
	{ .name = "day", .write = write_day, .for_null = "&ndash;" },
	{ .name = "duration", .write = write_duration, .for_null = "&ndash;" },
	{ .name = "url", .write = write_url_part, .for_null = "" },
};

static void write_value(FILE *file, json_object *value, const char *form_name)
{
	const struct form *form = NULL;

	for (size_t i = 0; form_name && i < COUNT_OF(forms); i++)
		if (!strcmp(forms[i].name, form_name))
			form = &forms[i];
	INVARIANT(form || !form_name);
	if (form && value)
		form->write(file, value);
	else if (form)
		fputs(form->for_null, file);
	else if (value)
		write_text(file, json_object_get_string(value));
}

static const char *fill(FILE *file, const char *text, const struct scope *scope);

static const char *skip_section(const char *text)
{
	return fill(NULL, text, NULL);
}

/* Returns what follows the section. */
static const char *fill_section(FILE *file, const char *text, const struct scope *scope,
				const char *tag)
{
	if (!file)
		return skip_section(text);
	json_object *value = look_up(scope, tag + 1);
	bool is_shown = *tag == '^' ? !is_true(value) : is_true(value);

	if (!is_shown)
		return skip_section(text);
	if (*tag != '#')
		return fill(file, text, scope);
	if (!json_object_is_type(value, json_type_array))
		return fill(file, text, &(struct scope){ .facts = value, .outer = scope });
	JSON_EACH (item, value)
		fill(file, text, &(struct scope){ .facts = item, .outer = scope });
	return skip_section(text);
}

/* Goes to the end of the text or of the section. With no file, it only finds that end. */
static const char *fill(FILE *file, const char *text, const struct scope *scope)
{
	for (const char *open; (open = strstr(text, "{{"));) {
		const char *close = strstr(open, "}}");
		char tag[64];

		if (file)
			fwrite(text, 1, (size_t)(open - text), file);
		text_copy_part(tag, sizeof(tag), open + 2, (size_t)(close - open - 2));
		text = close + 2;
		char *form = tag;
		const char *key = strsep(&form, "|");

		if (*tag == '/')
			return text;
		if (strchr("#?^", *tag))
			text = fill_section(file, text, scope, tag);
		else if (file && *tag == '>')
			fill(file, text_of(tag + 1), scope);
		else if (file)
			write_value(file, look_up(scope, key), form);
	}
	if (file)
		fputs(text, file);
	return "";
}

char *template_fill(const char *name, json_object *facts)
{
	struct text_stream stream;

	fill(text_stream_open(&stream), text_of(name), &(struct scope){ .facts = facts });
	return text_stream_close(&stream);
}

bool template_save(const char *path, const char *name, json_object *facts, struct fault *fault)
{
	FILE *file = output_open_page(path, fault);

	if (!file)
		return false;
	struct scope of_file = { .facts = json_object_new_object() };

	put_time(of_file.facts, "saved_at", time(NULL));
	fill(file, text_of(name), &(struct scope){ .facts = facts, .outer = &of_file });
	json_object_put(of_file.facts);
	return output_close(file, path, fault);
}
