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

static char *cell_text(json_object *row, const struct field *field, int indent)
{
	bool exact = field->places == EXACT;
	struct short_text shown;

	if (!get_item(row, field->key))
		return text_format("%*s", indent, exact || field->kind == CELL_TEXT ? "" : "-");
	if (field->kind == CELL_TIME)
		shown = moment_text(get_count(row, field->key));
	else if (field->kind == CELL_MONEY && !exact)
		shown = money_grouped(get_money(row, field->key), field->places);
	else if (field->kind == CELL_DURATION && !exact)
		shown = duration_text(get_count(row, field->key));
	else
		return text_make_printable(
			text_format("%*s%s", indent, "", get_text(row, field->key)));
	return text_format("%*s%s", indent, "", shown.text);
}

/* A spreadsheet must not take a name for a formula, nor a script a bar for a delimiter. */
static void print_between_bars(FILE *file, const char *text, bool is_text)
{
	if (is_text && *text && strchr("=+-@\"", *text))
		fputc('\'', file);
	for (; *text; text++) {
		if (*text == '|')
			fputs("\\x7c", file);
		else
			fputc(*text, file);
	}
}

/* Excel reads a CSV as UTF-8 only after a mark, which other readers would rather be without. */
static void mark_if_not_ascii(FILE *file, json_object *rows, bool more_may_follow)
{
	bool is_ascii = !more_may_follow;

	for (const char *at = json_object_get_string(rows); *at; at++)
		is_ascii &= isascii((unsigned char)*at) != 0;
	fputs(is_ascii ? "" : "\xef\xbb\xbf", file);
}

void table_write_exact(FILE *file, json_object *rows, const struct column *columns,
		       const struct request *request)
{
	const char *page = request_text(request, "page");
	bool csv = request_text(request, "csv");
	const char *separator = csv ? "," : "|";
	field_vec fields = { 0 };

	if (csv && !(page && *page))
		mark_if_not_ascii(file, rows, request_text(request, "next"));
	for (const struct column *column = columns; column->key; column++) {
		VEC_PUSH(fields, field_of(column));
		if (!(page && *page))
			fprintf(file, "%s%s", fields.items[fields.count - 1].key,
				column[1].key ? separator : "\n");
	}
	JSON_EACH (row, rows) {
		VEC_EACH (field, fields) {
			char *text = cell_text(row, field, 0);

			if (csv && !is_figure(field))
				output_csv_text(file, text);
			else
				print_between_bars(file, text, !is_figure(field));
			fputs(field + 1 < fields.items + fields.count ? separator : "\n", file);
			free(text);
		}
	}
	free(fields.items);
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
