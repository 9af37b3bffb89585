#include "tools/output/template.h"

#include <ctype.h>
#include <string.h>

#include "common/base/text.h"
#include "tools/commands/report/usage_page.h"
#include "tools/output/output_file.h"
#include "tools/output/result.h"
#include "tools/output/template_files.h"

struct scope {
	json_object *facts;
	const struct scope *outer;
};

static json_object *look_up(const struct scope *scope, const char *path)
{
	json_object *value = NULL;
	char key[64] = "";

	if (!text_next_item(&path, ".", key, sizeof(key)))
		return scope->facts;
	while (scope && !json_object_object_get_ex(scope->facts, key, &value))
		scope = scope->outer;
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

static struct short_text amount_text(json_object *value)
{
	micro_su amount = 0;

	money_parse(json_object_get_string(value), &amount);
	return money_grouped(amount, amount && amount < MICRO && amount > -MICRO ? 4 : 2);
}

/* Line breaks and tabs stay, so that a pasted script comes back as it was. */
static void write_lines(FILE *file, const char *text)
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

static void write_value(FILE *file, json_object *value, const char *form)
{
	const char *text = json_object_get_string(value);

	if (!value)
		fputs(strcmp(form, "amount") ? "" : "&ndash;", file);
	else if (!strcmp(form, "amount"))
		fputs(amount_text(value).text, file);
	else if (!strcmp(form, "time") || !strcmp(form, "day"))
		fprintf(file, *form == 't' ? "%.10s %.5s" : "%.10s%.0s",
			moment_text(json_object_get_int64(value)).text,
			moment_text(json_object_get_int64(value)).text + 11);
	else if (!strcmp(form, "duration"))
		fputs(duration_text(json_object_get_int64(value)).text, file);
	else if (!strcmp(form, "curve"))
		usage_write_curve(file, value);
	else if (!strcmp(form, "url"))
		for (; *text; text++)
			fprintf(file, isascii(*text) && isalnum(*text) ? "%c" : "%%%02X",
				(unsigned char)*text);
	else
		write_lines(file, text);
}

static const char *fill(FILE *file, const char *text, const struct scope *scope);

/* Returns what follows the section. */
static const char *fill_section(FILE *file, const char *text, const struct scope *scope,
				const char *tag)
{
	json_object *value = file ? look_up(scope, tag + 1) : NULL;

	if (*tag != '#' || !is_true(value))
		return fill(is_true(value) == (*tag != '^') ? file : NULL, text, scope);
	if (!json_object_is_type(value, json_type_array))
		return fill(file, text, &(struct scope){ value, scope });
	JSON_EACH (item, value)
		fill(file, text, &(struct scope){ item, scope });
	return fill(NULL, text, scope);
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
			fill(file, web_file(tag + 1), scope);
		else if (file)
			write_value(file, look_up(scope, key), form ? form : "");
	}
	if (file)
		fputs(text, file);
	return "";
}

char *template_fill(const char *name, json_object *facts)
{
	struct text_stream stream;

	fill(text_stream_open(&stream), web_file(name), &(struct scope){ facts, NULL });
	return text_stream_close(&stream);
}
