#include "tools/output/table.h"

#include <ctype.h>
#include <libsmartcols.h>
#include <string.h>
#include <unistd.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "tools/output/output_file.h"
#include "tools/output/result.h"

enum { EXACT = -1, GAP = 2 };

/* A column as it is printed. */
struct field {
	char key[32], heading[32];
	enum cell kind;
	bool is_spare;
	int places; /* of its amounts, or EXACT */
};

typedef VEC(struct field) field_vec;

static struct field field_of(const struct column *column)
{
	const char *other = strchr(column->key, '=');
	struct field field = { .kind = column->cell & CELL_KIND,
			       .is_spare = column->cell & CELL_SPARE,
			       .places = EXACT };

	text_copy_part(field.key, sizeof(field.key), column->key, strcspn(column->key, "="));
	snprintf(field.heading, sizeof(field.heading), "%s", other ? other + 1 : field.key);

	/* A duration's key ends in _s, which its cells do not bear out. */
	char *unit = strrchr(field.heading, '_');

	if (field.kind == CELL_DURATION && unit && !strcmp(unit, "_s"))
		*unit = '\0';
	return field;
}

static bool is_figure(const struct field *field)
{
	return field->kind != CELL_TEXT && field->kind != CELL_TIME && field->kind != CELL_UNIT;
}

/* It may be in `room`, or in the row. */
static const char *shown_text(json_object *row, const struct field *field, struct short_text *room)
{
	json_object *item = get_item(row, field->key);
	bool exact = field->places == EXACT;

	if (!item)
		return exact || field->kind == CELL_TEXT ? "" : "-";
	if (field->kind == CELL_TIME)
		*room = moment_text(json_object_get_int64(item));
	else if (field->kind == CELL_MONEY && !exact)
		*room = money_grouped(get_money(row, field->key), field->places);
	else if (field->kind == CELL_DURATION && !exact)
		*room = duration_text(json_object_get_int64(item));
	else
		return item_text(item, room);
	return room->text;
}

/* To be freed. A missing value is padded to the indent, and any other follows it. */
static char *cell_text(json_object *row, const struct field *field, int indent)
{
	struct short_text room;
	const char *text = shown_text(row, field, &room);

	if (!indent)
		return text_make_printable(text_copy(text));
	if (!get_item(row, field->key))
		return text_format("%*s", indent, text);
	return text_make_printable(text_format("%*s%s", indent, "", text));
}

/* A spreadsheet must not take a name for a formula, nor a script a bar for a delimiter. */
static void print_between_bars(FILE *file, const char *text, bool is_text)
{
	if (is_text && *text && strchr("=+-@\"", *text))
		putc_unlocked('\'', file);
	for (; *text; text++) {
		if (*text == '|')
			fputs("\\x7c", file);
		else
			putc_unlocked(*text, file);
	}
}

static void write_exact_cell(FILE *file, json_object *row, const struct field *field, bool csv)
{
	struct short_text room;
	const char *text = shown_text(row, field, &room);
	char *copy = NULL;

	if (!text_is_plain(text))
		text = copy = text_make_printable(text_copy(text));
	if (csv && !is_figure(field))
		output_csv_text(file, text);
	else
		print_between_bars(file, text, !is_figure(field));
	free(copy);
}

/* To be freed. */
static char *exact_text(json_object *rows, const struct column *columns, bool csv,
			bool with_headings)
{
	char separator = csv ? ',' : '|';
	struct text_stream stream;
	FILE *file = text_stream_open(&stream);
	field_vec fields = { 0 };

	for (const struct column *column = columns; column->key; column++) {
		VEC_PUSH(fields, field_of(column));
		if (with_headings)
			fprintf(file, "%s%c", fields.items[fields.count - 1].key,
				column[1].key ? separator : '\n');
	}
	JSON_EACH (row, rows) {
		VEC_EACH (field, fields) {
			write_exact_cell(file, row, field, csv);
			putc_unlocked(field + 1 < fields.items + fields.count ? separator : '\n',
				      file);
		}
	}
	free(fields.items);
	return text_stream_close(&stream);
}

static bool is_ascii(const char *text)
{
	while (*text && isascii((unsigned char)*text))
		text++;
	return !*text;
}

void table_write_exact(FILE *file, json_object *rows, const struct column *columns,
		       const struct request *request)
{
	const char *page = request_text(request, "page");
	bool is_first_page = !page || !*page;
	bool csv = request_text(request, "csv");
	char *text = exact_text(rows, columns, csv, is_first_page);

	/* Excel reads a CSV as UTF-8 only after a mark, which other readers would rather be
	 * without. */
	if (csv && is_first_page && (request_text(request, "next") || !is_ascii(text)))
		fputs("\xef\xbb\xbf", file);
	fputs(text, file);
	free(text);
}

/* None if all amounts are whole, and enough to show the largest if all are small. */
static int places_for(json_object *rows, const char *key)
{
	micro_su largest = 0;
	bool are_whole = true;

	JSON_EACH (row, rows) {
		micro_su amount = get_money(row, key);

		largest = GREATER(largest, GREATER(amount, -amount));
		are_whole &= amount % MICRO == 0;
	}
	return are_whole ? 0 : largest < 10 * MICRO ? 4 : 2;
}

static bool is_worth_showing(json_object *rows, const char *key, unsigned cell)
{
	bool is_unit = (cell & CELL_KIND) == CELL_UNIT;

	if (cell & CELL_EXACT_ONLY)
		return false;
	JSON_EACH (row, rows)
		if (*get_text(row, key) && (!is_unit || strcmp(get_text(row, key), "su") != 0))
			return true;
	return !is_unit && !(cell & CELL_OPTIONAL);
}

static field_vec fields_for_people(json_object *rows, const struct column *columns)
{
	field_vec fields = { 0 };

	for (const struct column *column = columns; column->key; column++) {
		struct field field = field_of(column);

		field.places = field.kind == CELL_MONEY ? places_for(rows, field.key) : 0;
		if (is_worth_showing(rows, field.key, column->cell))
			VEC_PUSH(fields, field);
	}
	return fields;
}

static size_t width_of(json_object *rows, const struct field *field, bool is_first)
{
	size_t width = strlen(field->heading);

	JSON_EACH (row, rows) {
		char *text = cell_text(row, field, is_first ? (int)get_count(row, "depth") : 0);

		width = GREATER(width, strlen(text));
		free(text);
	}
	return width + (is_first ? 0 : GAP);
}

/* Figures are never cut. Returns whether any column had to go. */
static bool fit_terminal(json_object *rows, field_vec *fields, size_t room)
{
	size_t count = fields->count;
	size_t width = 0;

	VEC_EACH (field, *fields)
		width += width_of(rows, field, field == fields->items);
	for (size_t i = count; i-- > 1 && width > room;) {
		if (!fields->items[i].is_spare)
			continue;
		width -= width_of(rows, &fields->items[i], false);
		memmove(&fields->items[i], &fields->items[i + 1],
			(--fields->count - i) * sizeof(*fields->items));
	}
	return fields->count < count;
}

static void print_aligned(json_object *rows, const struct column *columns)
{
	struct libscols_table *table = scols_new_table();
	field_vec fields = fields_for_people(rows, columns);
	bool is_narrowed = isatty(STDOUT_FILENO) &&
			   fit_terminal(rows, &fields, scols_table_get_termwidth(table));

	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	scols_table_set_column_separator(table, "  ");
	VEC_EACH (field, fields) {
		for (char *at = field->heading; *at; at++)
			*at = (char)toupper((unsigned char)*at);
		scols_table_new_column(table, field->heading, 0,
				       is_figure(field) ? SCOLS_FL_RIGHT : 0);
	}
	JSON_EACH (row, rows) {
		struct libscols_line *line = scols_table_new_line(table, NULL);

		for (size_t i = 0; i < fields.count; i++)
			scols_line_refer_data(line, i,
					      cell_text(row, &fields.items[i],
							i ? 0 : (int)get_count(row, "depth")));
	}
	if (scols_table_is_empty(table))
		puts("(none)");
	else
		scols_print_table(table);
	if (is_narrowed && !scols_table_is_empty(table))
		puts("(A wider terminal, or a pipe, gets more columns.)");
	scols_unref_table(table);
	free(fields.items);
}

/* To be put. */
static json_object *as_list(json_object *rows)
{
	if (json_object_is_type(rows, json_type_array))
		return json_object_get(rows);
	json_object *list = json_object_new_array();

	json_object_array_add(list, json_object_get(rows));
	return list;
}

void table_print(json_object *rows, const struct column *columns, const struct request *request)
{
	json_object *list = as_list(rows);

	if (table_is_parsable(request))
		table_write_exact(stdout, list, columns, request);
	else
		print_aligned(list, columns);
	json_object_put(list);
}

static void add_cell(json_object *cells, const char *text, const struct field *field)
{
	json_object *cell = add_row(cells);

	put_text(cell, "text", text);
	put_flag(cell, "is_figure", is_figure(field));
}

json_object *table_for_page(json_object *rows, const struct column *columns)
{
	field_vec fields = fields_for_people(rows, columns);
	json_object *table = json_object_new_object();
	json_object *headings = put_list(table, "headings");
	json_object *shown_rows = put_list(table, "rows");

	VEC_EACH (field, fields) {
		for (char *at = field->heading; (at = strchr(at, '_'));)
			*at = ' ';
		*field->heading = (char)toupper((unsigned char)*field->heading);
		add_cell(headings, field->heading, field);
	}
	JSON_EACH (row, rows) {
		json_object *shown = add_row(shown_rows);
		json_object *cells = put_list(shown, "cells");

		put_flag(shown, "is_total", get_flag(row, "is_total"));
		VEC_EACH (field, fields) {
			char *text = cell_text(row, field, 0);

			add_cell(cells, text, field);
			free(text);
		}
	}
	free(fields.items);
	return table;
}
