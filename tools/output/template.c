#include "tools/output/template.h"

#include <string.h>

#include "common/base/invariant.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/base/zone.h"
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

static json_object *item_of(json_object *value, const char *key)
{
	int64_t index;

	if (json_object_is_type(value, json_type_array) && parse_count(key, &index))
		return json_object_array_get_idx(value, (size_t)index);
	return get_item(value, key);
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
		value = item_of(value, key);
	return value;
}

static bool is_true(json_object *value)
{
	if (json_object_is_type(value, json_type_array))
		return json_object_array_length(value);
	return json_object_is_type(value, json_type_object) || json_object_get_boolean(value);
}

static bool is_word(json_object *value, const char *word)
{
	if (!strcmp(word, "-"))
		return json_object_get_double(value) < 0;
	if (!strcmp(word, "null"))
		return !value;
	return value && !strcmp(json_object_get_string(value), word);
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

static micro_su amount_of(json_object *value)
{
	micro_su amount = 0;

	money_parse(json_object_get_string(value), &amount);
	return amount;
}

static bool is_small(micro_su amount)
{
	return amount && amount < MICRO && amount > -MICRO;
}

static micro_su rounded_down(micro_su amount)
{
	micro_su step = is_small(amount) ? MICRO / 10000 : MICRO / 100;

	return amount - (amount % step + step) % step;
}

static void write_money(FILE *file, micro_su amount)
{
	fputs(money_grouped(amount, is_small(amount) ? 4 : 2).text, file);
}

static void write_amount(FILE *file, json_object *value)
{
	write_money(file, amount_of(value));
}

static void write_floor(FILE *file, json_object *value)
{
	write_money(file, rounded_down(amount_of(value)));
}

static void write_ceiling(FILE *file, json_object *value)
{
	write_money(file, -rounded_down(-amount_of(value)));
}

static void write_size(FILE *file, json_object *value)
{
	write_money(file, llabs(amount_of(value)));
}

/* A browser would break a date at its hyphens. */
static void write_prose(FILE *file, json_object *value)
{
	for (const char *text = json_object_get_string(value); *text;) {
		size_t figures = strspn(text, "0123456789-");
		size_t length = figures ? figures : strcspn(text, "0123456789-");
		char *part = strndup(text, length);

		if (figures == strlen("2026-12-25"))
			fprintf(file, "<span class=\"whole\">%s</span>", part);
		else
			write_text(file, part);
		free(part);
		text += length;
	}
}

static void write_percent(FILE *file, json_object *value)
{
	fprintf(file, "%s%%", money_text(money_scale(amount_of(value), 100, 1)).text);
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
	struct tm local = zone_fields(when);
	char text[64] = "";

	strftime(text, sizeof(text), with_time ? "%F %H:%M " : "%F", &local);
	fputs(text, file);
	if (with_time)
		fputs(zone_text(when).text, file);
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
	output_url_text(file, json_object_get_string(value));
}

static const struct form {
	const char *name;
	void (*write)(FILE *file, json_object *value);
	const char *for_null;
} forms[] = {
	{ .name = "amount", .write = write_amount, .for_null = "&ndash;" },
	{ .name = "floor", .write = write_floor, .for_null = "&ndash;" },
	{ .name = "ceiling", .write = write_ceiling, .for_null = "&ndash;" },
	{ .name = "prose", .write = write_prose, .for_null = "" },
	{ .name = "size", .write = write_size, .for_null = "&ndash;" },
	{ .name = "percent", .write = write_percent, .for_null = "&ndash;" },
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
static const char *fill_section(FILE *file, const char *text, const struct scope *scope, char *tag)
{
	if (!file)
		return skip_section(text);
	char *word = tag + 1;
	json_object *value = look_up(scope, strsep(&word, "="));
	bool holds = word ? is_word(value, word) : is_true(value);
	bool is_shown = *tag == '^' ? !holds : holds;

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
