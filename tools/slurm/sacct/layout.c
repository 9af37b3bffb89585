#include "tools/slurm/sacct/layout.h"

#include <string.h>

#include "common/base/text.h"

size_t layout_name_columns(struct layout *layout, const field_vec *headings)
{
	layout->columns.count = 0;
	layout->present = 0;
	layout->has_free_text = false;
	for (size_t i = 0; i < headings->count && i < COLUMNS_MAX; i++) {
		enum field field = field_named(headings->items[i]);

		VEC_PUSH(layout->columns, field);
		layout->present |= field < FIELDS ? 1U << field : 0;
		layout->has_free_text |= field == FIELD_FREE_TEXT;
	}
	return (size_t)__builtin_popcount(layout->present);
}

bool layout_measure(struct layout *layout, const char *line)
{
	if (line[strspn(line, "- ")] || !strstr(line, "--"))
		return false;
	layout->spans.count = 0;
	for (size_t at = strspn(line, " "); line[at] && layout->spans.count < COLUMNS_MAX;
	     at += strspn(line + at, " ")) {
		VEC_PUSH(layout->spans,
			 (struct span){ .start = at, .width = strspn(line + at, "-") });
		at += strspn(line + at, "-");
	}
	return true;
}

/* A line that is out of step with the dashes gives one field, which is too few. */
static void split_by_spans(const struct layout *layout, char *line, field_vec *fields)
{
	size_t length = strlen(line);

	fields->count = 0;
	VEC_EACH (span, layout->spans) {
		if (span->start + span->width < length && line[span->start + span->width] != ' ') {
			VEC_PUSH(*fields, line);
			return;
		}
	}
	VEC_EACH (span, layout->spans) {
		line[LESSER(span->start + span->width, length)] = '\0';
		VEC_PUSH(*fields, text_trim(line + LESSER(span->start, length)));
	}
}

bool layout_split(const struct layout *layout, char *line, field_vec *fields)
{
	if (!layout->spans.count)
		return fields_split(line, &layout->dialect, fields);
	split_by_spans(layout, line, fields);
	return true;
}

static void assign(const struct layout *layout, size_t column, const char *text,
		   struct record *record)
{
	enum field field = layout->columns.items[column];

	if (field >= FIELDS || (record->values[field] && !*text))
		return;
	record->values[field] = text;
	if (layout->spans.count && *text && strlen(text) == layout->spans.items[column].width &&
	    text[strlen(text) - 1] == '+')
		record->cut |= 1U << field;
}

/*
 * `reached[column][shift]`: the columns before this one fit, having taken in `shift` stray
 * delimiters. Going back from the end then keeps the shifts that also let the rest fit.
 */
static bool assign_shifted(const struct layout *layout, const field_vec *fields,
			   struct record *record, struct fault *fault)
{
	size_t columns = layout->columns.count;
	size_t shifts = fields->count - columns + 1;
	bool *reached = NEW(bool, (columns + 1) * shifts);
	bool ambiguous = false;

	reached[0] = true;
	for (size_t column = 0; column < columns; column++) {
		enum field field = layout->columns.items[column];
		const bool *here = &reached[column * shifts];
		bool *next = &reached[(column + 1) * shifts];

		for (size_t shift = 0; shift < shifts; shift++)
			next[shift] =
				(here[shift] && field_fits(field, fields->items[column + shift])) ||
				(field == FIELD_FREE_TEXT && shift && next[shift - 1]);
	}
	memset(&reached[columns * shifts], 0, shifts - 1);

	bool fits = reached[(columns + 1) * shifts - 1];

	for (size_t column = columns; fits && column--;) {
		enum field field = layout->columns.items[column];
		bool *here = &reached[column * shifts];
		const char *chosen = NULL;
		bool later = false;

		for (size_t shift = shifts; shift--;) {
			later = here[shifts + shift] || (later && field == FIELD_FREE_TEXT);
			if (!(here[shift] = here[shift] && later))
				continue;
			ambiguous |= field < FIELDS && chosen &&
				     strcmp(chosen, fields->items[column + shift]) != 0;
			chosen = fields->items[column + shift];
		}
		if (chosen)
			assign(layout, column, chosen, record);
	}
	free(reached);
	if (fits && ambiguous)
		return FAIL(fault, "a job's name or comment holds the delimiter, and the row can "
				   "be read in two ways; export with: " SACCT_COMMAND);
	return fits ||
	       FAIL(fault, "the row has %zu fields for %zu columns", fields->count, columns);
}

/* Some exporters leave off empty fields at the end. */
static bool may_be_short(const struct layout *layout, const field_vec *fields)
{
	bool ends_in_text = layout->columns.items[fields->count - 1] == FIELD_FREE_TEXT;

	for (size_t column = 0; column < layout->columns.count; column++) {
		enum field field = layout->columns.items[column];

		if (column < fields->count
			    ? !field_fits(field, fields->items[column])
			    : field < FIELDS && (ends_in_text || field != FIELD_PARTITION))
			return false;
	}
	return fields->count + 1 == layout->columns.count;
}

bool layout_assign(const struct layout *layout, const field_vec *fields, struct record *record,
		   struct fault *fault)
{
	size_t columns = layout->columns.count;
	field_vec row = *fields;

	*record = (struct record){ 0 };
	/* With --parsable a row ends in the delimiter, and a spreadsheet may pad it further. */
	while (row.count > columns && !*row.items[row.count - 1] &&
	       (!layout->has_free_text || layout->dialect.quotes))
		row.count--;
	if (row.count > columns && layout->has_free_text &&
	    row.count - columns <= STRAY_DELIMITERS_MAX) {
		if (assign_shifted(layout, &row, record, fault))
			return true;
		*record = (struct record){ 0 };
		if (*row.items[--row.count])
			return false;
		if (row.count > columns)
			return assign_shifted(layout, &row, record, fault);
	}
	if (row.count > columns || (row.count < columns && !may_be_short(layout, &row)))
		return FAIL(fault, "the row has %zu field%s for %zu columns", fields->count,
			    fields->count == 1 ? "" : "s", columns);
	for (size_t column = 0; column < columns; column++)
		assign(layout, column, column < row.count ? row.items[column] : "", record);
	return true;
}

bool layout_starts_row(const struct layout *layout, const field_vec *fields)
{
	for (size_t column = 0; column + 1 < fields->count && column < layout->columns.count;
	     column++)
		if (layout->columns.items[column] < FIELD_CLUSTER)
			return field_fits(layout->columns.items[column], fields->items[column]) ||
			       2 * fields->count > layout->columns.count;
	return false;
}

void layout_free(struct layout *layout)
{
	free(layout->columns.items);
	free(layout->spans.items);
}
