#include "tools/input/sheet.h"

#include <string.h>

#include "common/base/text.h"
#include "tools/input/input.h"
#include "tools/input/sheet_values.h"

enum { TITLE_LINES_MAX = 100, ROW_LINES_MAX = 100, HEADING_MAX = 256 };

/* What a field of the file is, where it is not a position among the form's columns. */
enum { FIELD_IGNORED = -1, FIELD_UNKNOWN = -2, FIELD_WITHOUT_HEADING = -3 };

struct reader {
	struct sheet_source source;
	struct sheet_form form;
	struct sheet *sheet;
	struct input *input;
	struct dialect dialect;
	field_vec fields;
	VEC(int) meanings; /* of the header's fields; none until that is found */
	bool shows_point, shows_comma;
};

/* Text that was copied from a web page brings unbreakable spaces along. */
static bool split_line(struct reader *reader, char *line)
{
	static const char space[] = "\xc2\xa0";
	size_t width = strlen(space);

	if (!fields_split(line, &reader->dialect, &reader->fields))
		return false;
	VEC_EACH (field, reader->fields) {
		size_t length = strlen(*field);

		for (; length >= width && text_starts(*field + length - width, space);
		     length -= width)
			(*field)[length - width] = '\0';
		while (text_starts(*field, space))
			*field += width;
		*field = text_trim(*field);
	}
	return true;
}

static bool is_among(const char *heading, const char *list, const char *separators)
{
	char item[HEADING_MAX];

	while (text_next_item(&list, separators, item, sizeof(item)))
		if (heading_is(heading, text_trim(item)))
			return true;
	return false;
}

static int meaning_of(const struct reader *reader, size_t field)
{
	const char *heading = reader->fields.items[field];
	char number[24];

	snprintf(number, sizeof(number), "%zu", field + 1);
	if (is_among(number, reader->source.ignored, ",") ||
	    (*heading && is_among(heading, reader->source.ignored, ",")))
		return FIELD_IGNORED;
	if (!*heading)
		return FIELD_WITHOUT_HEADING;
	for (size_t i = 0; i < reader->form.count; i++)
		if (is_among(heading, reader->form.columns[i].headings, " "))
			return (int)i;
	return FIELD_UNKNOWN;
}

static bool has_kind(const struct reader *reader, enum column_kind kind)
{
	for (size_t i = 0; i < reader->fields.count; i++) {
		int meaning = meaning_of(reader, i);

		if (meaning >= 0 && reader->form.columns[meaning].kind == kind)
			return true;
	}
	return false;
}

static bool refuse_unknown(const struct reader *reader, struct fault *fault)
{
	struct text_stream stream;
	FILE *list = text_stream_open(&stream);
	size_t count = 0;

	for (size_t i = 0; i < reader->fields.count; i++) {
		const char *heading = reader->fields.items[i];

		if (reader->meanings.items[i] != FIELD_UNKNOWN)
			continue;
		fputs(count++ ? "," : "", list);
		if (strpbrk(heading, ",'") || strlen(heading) >= HEADING_MAX)
			fprintf(list, "%zu", i + 1);
		else
			fputs(heading, list);
	}
	char *names = text_stream_close(&stream);

	if (count)
		(void)FAIL_IN(fault, "ignore-columns",
			      "the header has %s that we do not understand; use headings as in %s, "
			      "or leave %s out with --ignore-columns '%s'",
			      count == 1 ? "a column" : "columns", reader->form.example,
			      count == 1 ? "it" : "them", names);
	free(names);
	return !count;
}

static bool take_header(struct reader *reader, struct fault *fault)
{
	for (size_t i = 0; i < reader->fields.count; i++) {
		int meaning = meaning_of(reader, i);

		VEC_PUSH(reader->meanings, meaning);
		if (meaning < 0)
			continue;
		const char *name = reader->form.columns[meaning].headings;

		if (reader->sheet->has[meaning])
			return FAIL_IN(
				fault, "ignore-columns",
				"it is unclear which column is the %.*s; keep one, or name the "
				"other in --ignore-columns",
				(int)strcspn(name, " "), name);
		reader->sheet->has[meaning] = true;
	}
	return refuse_unknown(reader, fault);
}

/* A line that is no header is a title, and is passed over. */
static bool try_as_header(struct reader *reader, const char *line, struct fault *fault)
{
	bool done = true;

	for (const char *mark = ",;\t|:"; *mark && !reader->meanings.count; mark++) {
		char *copy = text_copy(line);

		reader->dialect = (struct dialect){ .delimiter = { *mark }, .quotes = true };
		if (split_line(reader, copy) && has_kind(reader, COLUMN_ACCOUNT) &&
		    has_kind(reader, COLUMN_AMOUNT))
			done = take_header(reader, fault);
		free(copy);
	}
	return done;
}

static bool check_account(const char *cell, struct fault *fault)
{
	if (!*cell)
		return FAIL(fault, "the row has no account");
	return !is_among(cell, "total totals grandtotal subtotal sum", " ") ||
	       FAIL(fault, "this looks like the sheet's total; remove the row");
}

static bool check_amount(struct reader *reader, size_t field, struct fault *fault)
{
	const char *cell = reader->fields.items[field];
	char mark = amount_decimal_mark(cell);

	reader->shows_point |= mark == '.';
	reader->shows_comma |= mark == ',';
	if (*reader->dialect.delimiter != ',' || field + 1 == reader->fields.count)
		return true;
	const char *next = reader->fields.items[field + 1];
	int next_meaning = reader->meanings.items[field + 1];
	bool may_be_number =
		next_meaning == FIELD_IGNORED ||
		(next_meaning >= 0 && reader->form.columns[next_meaning].kind == COLUMN_AMOUNT);

	return may_be_number || !amount_may_be_split(cell, next) ||
	       FAIL(fault,
		    "\"%s,%s\" could be one amount; write it without the comma, or in quotes", cell,
		    next);
}

static bool take_cell(struct reader *reader, size_t field, struct sheet_row *row,
		      struct fault *fault)
{
	const char *cell = reader->fields.items[field];
	int meaning = reader->meanings.items[field];

	if (meaning == FIELD_WITHOUT_HEADING && *cell)
		return FAIL_IN(fault, "ignore-columns",
			       "column %zu has \"%s\" and no heading; give it one, or leave it out "
			       "with --ignore-columns %zu",
			       field + 1, cell, field + 1);
	if (meaning < 0)
		return true;
	row->cells[meaning] = text_copy(cell);
	switch (reader->form.columns[meaning].kind) {
	case COLUMN_AMOUNT:
		return check_amount(reader, field, fault);
	case COLUMN_DAY:
		if (reader->sheet->date_order <= DATES_IN_DOUBT)
			reader->sheet->date_order = moment_order_of(cell);
		return true;
	default:
		return true;
	}
}

static bool take_row(struct reader *reader, int64_t line, struct fault *fault)
{
	struct sheet_row row = { .line = line };
	bool done = true;

	if (fields_are_empty(&reader->fields))
		return true;
	if (reader->sheet->rows.count == SHEET_ROWS_MAX)
		return FAIL(fault, "a file may have at most %d rows; split it", SHEET_ROWS_MAX);
	for (; reader->fields.count > reader->meanings.count; reader->fields.count--)
		if (*reader->fields.items[reader->fields.count - 1])
			return FAIL(fault,
				    "the row has more fields than the header; put quotes round one "
				    "that holds \"%s\"",
				    reader->dialect.delimiter);
	row.cells = NEW(char *, reader->form.count);
	for (size_t i = 0; done && i < reader->fields.count; i++)
		done = take_cell(reader, i, &row, fault);
	for (size_t i = 0; i < reader->form.count; i++) {
		if (!row.cells[i])
			row.cells[i] = text_copy("");
		if (done && reader->form.columns[i].kind == COLUMN_ACCOUNT)
			done = check_account(row.cells[i], fault);
	}
	VEC_PUSH(reader->sheet->rows, row);
	return done;
}

/* A quoted field may go on over several lines. */
static bool read_row(struct reader *reader, const char *first, struct fault *fault)
{
	int64_t line = reader->input->line;
	char *row = text_copy(first);
	char *split = text_copy(row);
	bool is_whole = split_line(reader, split);

	while (!is_whole && reader->input->line < line + ROW_LINES_MAX) {
		const char *more = input_line(reader->input);

		if (!more)
			break;
		free(split);
		split = text_format("%s %s", row, more);
		free(row);
		row = text_copy(split);
		is_whole = split_line(reader, split);
	}
	bool done =
		is_whole ? take_row(reader, line, fault) : FAIL(fault, "a quote is never closed");

	free(split);
	free(row);
	return done;
}

static bool read_lines(struct reader *reader, struct fault *fault)
{
	struct input *input = reader->input;

	for (const char *text; (text = input_line(input));) {
		struct sheet_row place = { .line = input->line };
		bool has_header = reader->meanings.count;

		if (!has_header && input->line > TITLE_LINES_MAX)
			break;
		if (has_header ? !read_row(reader, text, fault)
			       : !try_as_header(reader, text, fault))
			return sheet_blame(reader->sheet, &place, fault);
	}
	if (input->failed)
		return FAIL_IN(fault, "file", "%s", input->fault.text);
	if (!reader->meanings.count)
		return FAIL_IN(fault, "file",
			       "%s has no header with an account and an amount, as in %s",
			       input->name, reader->form.example);
	return reader->sheet->rows.count ||
	       FAIL_IN(fault, "file", "%s has no rows under its header", input->name);
}

bool sheet_read(struct sheet_source source, struct sheet_form form, struct sheet *sheet,
		struct fault *fault)
{
	struct reader reader = { .source = source, .form = form, .sheet = sheet };

	*sheet = (struct sheet){ .name = strcmp(source.name, "-") ? source.name : "standard input",
				 .width = form.count };
	reader.input = input_from_text(source.text, sheet->name, fault);
	bool done = reader.input && read_lines(&reader, fault);

	/* Where commas separate the fields, the spreadsheet has a decimal point. */
	if (!reader.shows_comma && (reader.shows_point || *reader.dialect.delimiter == ','))
		sheet->decimal_mark = '.';
	else if (reader.shows_comma && !reader.shows_point)
		sheet->decimal_mark = ',';
	input_close(reader.input);
	free(reader.fields.items);
	free(reader.meanings.items);
	return done;
}

void sheet_free(struct sheet *sheet)
{
	VEC_EACH (row, sheet->rows) {
		for (size_t i = 0; i < sheet->width; i++)
			free(row->cells[i]);
		free(row->cells);
	}
	VEC_FREE(sheet->rows);
}

bool sheet_blame(const struct sheet *sheet, const struct sheet_row *row, struct fault *fault)
{
	fault_prefix(fault, "%s:%ld: ", sheet->name, (long)row->line);
	if (!fault->field)
		fault->field = "file";
	return false;
}
