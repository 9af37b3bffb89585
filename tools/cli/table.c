#include "tools/cli/table.h"

#include <ctype.h>
#include <libsmartcols.h>
#include <stdio.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "tools/cli/result.h"
#include "tools/text/moment.h"

static char *cell_text(json_object *row, const struct column *column, bool parsable, int indent)
{
	const char *text = get_text(row, column->key);
	struct short_text shown;

	if (!get_item(row, column->key))
		return text_format("%*s", indent, parsable || column->cell == CELL_TEXT ? "" : "-");
	if (column->cell == CELL_TIME)
		shown = moment_text(get_count(row, column->key));
	else if (column->cell == CELL_MONEY && !parsable)
		shown = get_brief(row, column->key);
	else if (column->cell == CELL_DURATION && !parsable)
		shown = duration_text(get_count(row, column->key));
	else
		return text_make_printable(text_format("%*s%s", indent, "", text));
	return text_format("%*s%s", indent, "", shown.text);
}

/* A spreadsheet must not take a name for a formula, nor a script a bar for a delimiter. */
static void print_parsable_cell(const char *text, unsigned cell)
{
	if (cell == CELL_TEXT && *text && strchr("=+-@\"", *text))
		putchar('\'');
	for (; *text; text++) {
		if (*text == '|')
			fputs("\\x7c", stdout);
		else
			putchar(*text);
	}
}

static void print_parsable(json_object *rows, const struct column *columns)
{
	for (const struct column *column = columns; column->key; column++)
		printf("%s%c", column->key, column[1].key ? '|' : '\n');
	JSON_EACH (row, rows) {
		for (const struct column *column = columns; column->key; column++) {
			char *text = cell_text(row, column, true, 0);

			print_parsable_cell(text, column->cell);
			putchar(column[1].key ? '|' : '\n');
			free(text);
		}
	}
}

/* A duration's key ends in _s, which its cells do not bear out. */
static char *heading_of(const struct column *column, bool capitals)
{
	char *heading = text_copy(column->key);
	char *unit = strrchr(heading, '_');

	if (column->cell == CELL_DURATION && unit && !strcmp(unit, "_s"))
		*unit = '\0';
	for (char *at = heading; *at; at++)
		*at = (char)(capitals ? toupper((unsigned char)*at) : *at == '_' ? ' ' : *at);
	return heading;
}

static void print_aligned(json_object *rows, const struct column *columns)
{
	struct libscols_table *table = scols_new_table();

	/* Figures are never cut to fit a terminal. */
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	scols_table_set_column_separator(table, "  ");
	for (const struct column *column = columns; column->key; column++) {
		char *heading = heading_of(column, true);

		scols_table_new_column(table, heading, 0,
				       column->cell == CELL_TEXT || column->cell == CELL_TIME
					       ? 0
					       : SCOLS_FL_RIGHT);
		free(heading);
	}
	JSON_EACH (row, rows) {
		struct libscols_line *line = scols_table_new_line(table, NULL);

		for (size_t i = 0; columns[i].key; i++)
			scols_line_refer_data(line, i,
					      cell_text(row, &columns[i], false,
							i ? 0 : (int)get_count(row, "depth")));
	}
	if (scols_table_is_empty(table))
		puts("(none)");
	else
		scols_print_table(table);
	scols_unref_table(table);
}

static bool is_worth_showing(json_object *rows, struct column column)
{
	JSON_EACH (row, rows)
		if (*get_text(row, column.key) &&
		    (column.cell != CELL_UNIT || strcmp(get_text(row, column.key), "su") != 0))
			return true;
	return column.cell != CELL_UNIT && !(column.cell & CELL_OPTIONAL);
}

void table_print(json_object *rows, const struct column *columns, const struct request *request)
{
	json_object *list = json_object_get(rows);

	if (!json_object_is_type(rows, json_type_array)) {
		list = json_object_new_array();
		json_object_array_add(list, rows);
	}
	VEC(struct column) shown = { 0 };

	for (const struct column *column = columns; column->key; column++)
		if (table_is_parsable(request) || is_worth_showing(list, *column))
			VEC_PUSH(shown, (struct column){ column->key,
							 column->cell == CELL_UNIT
								 ? CELL_TEXT
								 : column->cell & CELL_KIND });
	VEC_PUSH(shown, (struct column){ 0 });
	if (table_is_parsable(request))
		print_parsable(list, shown.items);
	else
		print_aligned(list, shown.items);
	free(shown.items);
	json_object_put(list);
}

void table_print_record(json_object *row, const struct column *columns,
			const struct request *request)
{
	int width = 0;

	if (table_is_parsable(request)) {
		table_print(row, columns, request);
		return;
	}
	for (const struct column *column = columns; column->key; column++)
		width = GREATER(width, (int)strlen(column->key));
	for (const struct column *column = columns; column->key; column++) {
		char *heading = heading_of(column, false);
		char *text = cell_text(row, column, false, 0);

		if (get_item(row, column->key))
			printf("%-*s  %s\n", width, heading, text);
		free(text);
		free(heading);
	}
}
