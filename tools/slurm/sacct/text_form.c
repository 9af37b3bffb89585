/* Finds a text export's header, and reads its rows, which may run over several lines. */
#include <string.h>

#include "common/base/moment.h"
#include "common/base/text.h"
#include "tools/slurm/sacct/forms.h"
#include "tools/slurm/sacct/layout.h"

enum { TITLE_LINES_MAX = 100, ROW_LINES_MAX = 200 };

typedef VEC(char) text_vec;

struct reader {
	struct sacct_reading *reading;
	struct layout layout;
	text_vec row, scratch;
	field_vec fields;
	bool in_text; /* the last row ended in free text, which the next line may continue */
	enum row_kind kind;
	struct sacct_job job;
};

static void append(text_vec *text, const char *more)
{
	size_t length = strlen(more);

	VEC_RESERVE(*text, text->count + length + 1);
	memcpy(text->items + text->count, more, length + 1);
	text->count += length;
}

static bool split(struct reader *reader, const char *line)
{
	reader->scratch.count = 0;
	append(&reader->scratch, line);
	return layout_split(&reader->layout, reader->scratch.items, &reader->fields);
}

static bool parse(struct reader *reader, const char *row, struct fault *fault)
{
	struct record record;

	if (!split(reader, row))
		return FAIL(fault, "a quote is never closed");
	return layout_assign(&reader->layout, &reader->fields, &record, fault) &&
	       record_read(&record, &reader->job, &reader->kind, fault);
}

/* Exports that were joined repeat their header. */
static bool is_filler(struct reader *reader, const char *line)
{
	size_t matches = 0;

	if (!line[strspn(line, "- ")] ||
	    !split(reader, text_starts(line, "\xef\xbb\xbf") ? line + 3 : line))
		return !line[strspn(line, "- ")];
	for (size_t i = 0; i < reader->fields.count && i < reader->layout.columns.count; i++)
		matches += reader->layout.columns.items[i] < FIELDS &&
			   field_named(reader->fields.items[i]) == reader->layout.columns.items[i];
	return fields_are_empty(&reader->fields) ||
	       matches >= (size_t)__builtin_popcount(reader->layout.present);
}

/*
 * A line that is a row by itself is never joined on, so that a bad row cannot swallow a good one.
 */
static bool parse_with_more_lines(struct reader *reader)
{
	struct input *input = reader->reading->input;
	struct fault ignored;

	for (const char *more; input->line < reader->job.line + ROW_LINES_MAX &&
			       reader->row.count < INPUT_LINE_MAX && (more = input_line(input));) {
		if (parse(reader, more, &ignored))
			return false;
		append(&reader->row, " ");
		append(&reader->row, more);
		if (parse(reader, reader->row.items, &ignored))
			return true;
	}
	return false;
}

static bool read_row(struct reader *reader, const char *line, struct fault *fault)
{
	const struct layout *layout = &reader->layout;

	reader->job.line = reader->reading->input->line;
	if (!parse(reader, line, fault)) {
		if (is_filler(reader, line) ||
		    (reader->in_text && !layout_starts_row(layout, &reader->fields)))
			return true;
		reader->row.count = 0;
		append(&reader->row, line);
		if (!(layout->has_free_text || !split(reader, line)) ||
		    !parse_with_more_lines(reader))
			return false;
	}
	reader->in_text =
		!layout->dialect.quotes &&
		layout->columns.items[LESSER(reader->fields.count, layout->columns.count) - 1] ==
			FIELD_FREE_TEXT;
	return record_deliver(reader->reading, &reader->job, reader->kind, fault);
}

/* Of the usual delimiters, the one that gives nearest to as many fields as there are columns. */
static void guess_delimiter(struct reader *reader, const char *line)
{
	static const char *const usual[] = { "|", ";", "\t", "," };
	const char *best = usual[0];
	size_t most = 1;

	for (size_t i = 0; i < COUNT_OF(usual) && most + 1 < reader->layout.columns.count; i++) {
		dialect_from_delimiter(usual[i], &reader->layout.dialect);
		if (split(reader, line) && reader->fields.count > most) {
			most = reader->fields.count;
			best = usual[i];
		}
	}
	dialect_from_delimiter(best, &reader->layout.dialect);
}

static bool take_given_columns(struct reader *reader, struct fault *fault)
{
	dialect_from_delimiter(",", &reader->layout.dialect);
	if (!split(reader, reader->reading->columns) || reader->fields.count > COLUMNS_MAX)
		return FAIL(fault, "--columns takes up to %d of sacct's field names between commas",
			    COLUMNS_MAX);
	VEC_EACH (name, reader->fields) {
		*strchrnul(*name, '%') = '\0';

		/* Any other name may be a column that we have no use for. */
		const char *guess =
			field_named(*name) == FIELD_OTHER
				? text_nearest(*name, (const char *[]){ "account", "partition",
									"cluster", NULL })
				: NULL;

		if (guess)
			return FAIL(fault, "sacct has no column \"%s\"; did you mean \"%s\"?",
				    *name, guess);
	}
	layout_name_columns(&reader->layout, &reader->fields);
	*reader->layout.dialect.delimiter = '\0';
	return true;
}

static bool is_header(struct reader *reader, const char *line)
{
	struct layout *layout = &reader->layout;
	const char *delimiter = reader->reading->delimiter;

	if (layout_measure(layout, line)) {
		if (split(reader, reader->row.items) &&
		    layout_name_columns(layout, &reader->fields))
			return true;
		layout->spans.count = 0;
	}
	reader->row.count = 0;
	append(&reader->row, line);
	if (delimiter ? !dialect_from_delimiter(delimiter, &layout->dialect)
		      : !dialect_from_header(line, &layout->dialect))
		dialect_from_delimiter("|", &layout->dialect);
	if (!split(reader, line))
		return false;

	size_t used = layout_name_columns(layout, &reader->fields);

	/* A title may well hold one such word. */
	return used >= 2 || (layout->present & (1U << FIELD_CPU_TIME | 1U << FIELD_CPU_TIME_RAW) &&
			     !strchr(line, ' '));
}

static bool find_header(struct reader *reader, struct fault *fault)
{
	struct input *input = reader->reading->input;

	append(&reader->row, "");
	for (const char *line; input->line < TITLE_LINES_MAX && (line = input_line(input));)
		if (is_header(reader, line))
			return true;
	if (!input->line)
		return FAIL(fault, "it is empty");
	return FAIL(fault, "there is no header of sacct's columns; name them with --columns, or "
			   "export with: " SACCT_COMMAND);
}

static bool find_layout(struct reader *reader, struct fault *fault)
{
	const struct sacct_reading *reading = reader->reading;
	struct dialect given;

	if (reading->delimiter && !dialect_from_delimiter(reading->delimiter, &given))
		return FAIL(fault, "a delimiter has from 1 to %zu bytes",
			    sizeof(given.delimiter) - 1);
	if (reading->columns ? !take_given_columns(reader, fault) : !find_header(reader, fault))
		return false;
	if (reading->delimiter)
		reader->layout.dialect = given;
	return fields_suffice(reader->layout.present, reading->needs, fault);
}

/* One date can settle it for all. A pipe shows only its first piece, but a file can be read twice.
 */
static enum date_order find_date_order(struct input *input)
{
	size_t size;
	struct fault ignored;
	enum date_order order = moment_find_order(input_peek(input, &size));
	struct input *again = order == DATES_IN_DOUBT && input->path && input->size
				      ? input_open(input->path, &ignored)
				      : NULL;

	for (const char *line; again && order <= DATES_IN_DOUBT && (line = input_line(again));)
		order = moment_find_order(line);
	input_close(again);
	return order;
}

bool sacct_read_text(struct sacct_reading *reading, struct fault *fault)
{
	struct reader *reader = NEW(struct reader, 1);
	bool done;

	reader->reading = reading;
	if (!(done = find_layout(reader, fault)))
		fault_prefix(fault, "%s: ", reading->input->name);
	moment_use_order(find_date_order(reading->input));
	for (const char *line; done && (line = input_line(reading->input));) {
		if (!line[strspn(line, " \t,;|")])
			continue;
		if (!*reader->layout.dialect.delimiter)
			guess_delimiter(reader, line);
		if (!(done = read_row(reader, line, fault)))
			fault_prefix(fault, "%s: line %ld: ", reading->input->name,
				     (long)reader->job.line);
	}
	moment_use_order(DATES_YEAR_FIRST);
	layout_free(&reader->layout);
	free(reader->row.items);
	free(reader->scratch.items);
	free(reader->fields.items);
	free(reader);
	return done;
}
