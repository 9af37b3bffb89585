/* A sheet's amounts and dates, as the spreadsheets of different countries write them. */
#include "tools/input/sheet_values.h"

#include <ctype.h>
#include <string.h>

#include "common/base/text.h"

static const char DIGITS[] = "0123456789";

static char other_mark(char mark)
{
	return mark == '.' ? ',' : '.';
}

/* Returns its length in bytes. Spaces, their unbreakable kinds and apostrophes only ever group. */
static size_t group_mark_at(const char *text, char decimal_mark)
{
	static const char *const marks[] = { " ", "'", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x99" };

	for (size_t i = 0; i < COUNT_OF(marks); i++)
		if (text_starts(text, marks[i]))
			return strlen(marks[i]);
	return *text == other_mark(decimal_mark);
}

static bool parse_with_mark(const char *text, char decimal_mark, micro_su *amount)
{
	char usual[64];
	size_t length = 0;

	if (strlen(text) >= sizeof(usual))
		return false;
	while (*text) {
		size_t group_mark = group_mark_at(text, decimal_mark);

		if (group_mark)
			usual[length++] = ',';
		else if (*text == decimal_mark)
			usual[length++] = '.';
		else
			usual[length++] = *text;
		text += GREATER(group_mark, 1U);
	}
	usual[length] = '\0';
	return money_parse_grouped(usual, amount);
}

char amount_decimal_mark(const char *text)
{
	micro_su amount;
	bool by_point = parse_with_mark(text, '.', &amount);

	if (by_point == parse_with_mark(text, ',', &amount))
		return '\0';
	return by_point ? '.' : ',';
}

bool amount_may_be_split(const char *cell, const char *next)
{
	cell += *cell == '-';
	return *cell && strlen(cell) <= 3 && !cell[strspn(cell, DIGITS)] &&
	       strspn(next, DIGITS) == 3 && (!next[3] || next[3] == '.');
}

bool sheet_amount(const struct sheet *sheet, const struct sheet_row *row, size_t column,
		  micro_su *amount, struct fault *fault)
{
	const char *text = row->cells[column];
	micro_su by_point;
	micro_su by_comma;
	bool has_point = parse_with_mark(text, '.', &by_point);
	bool has_comma = parse_with_mark(text, ',', &by_comma);

	if (has_point && (!has_comma || by_point == by_comma || sheet->decimal_mark == '.')) {
		*amount = by_point;
		return true;
	}
	if (has_comma && (!has_point || sheet->decimal_mark == ',')) {
		*amount = by_comma;
		return true;
	}
	if (has_point)
		fault_set(fault,
			  "\"%s\" could be thousands or a fraction; write it without a separator, "
			  "or with another number of places",
			  text);
	else if (isdigit((unsigned char)*text) && strcasestr(text, "e+"))
		fault_set(fault,
			  "\"%s\" has an exponent, and may have lost digits; format the column as "
			  "plain numbers",
			  text);
	else if (*text)
		fault_set(fault, "\"%s\" is not an amount; write " MONEY_HINT, text);
	else
		fault_set(fault, "the row has no amount");
	return sheet_blame(sheet, row, fault);
}

bool sheet_day(const struct sheet *sheet, const struct sheet_row *row, size_t column, int *day,
	       struct fault *fault)
{
	const char *text = row->cells[column];

	if (!*text)
		return true;
	moment_use_order(sheet->date_order);
	const char *why = moment_parse_day(text, day);

	moment_use_order(DATES_YEAR_FIRST);
	if (!why)
		return true;
	fault_set(fault, "\"%s\" cannot be read: %s", text, why);
	return sheet_blame(sheet, row, fault);
}
