#include "tools/input/grants.h"

#include <ctype.h>
#include <string.h>

#include "common/base/moment.h"
#include "common/base/text.h"
#include "tools/input/fields.h"
#include "tools/input/input.h"

enum part {
	PART_ACCOUNT,
	PART_SU,
	PART_PERIOD,
	PART_REASON,
	PART_FROM,
	PART_UNTIL,
	PART_UNIT,
	PART_KEY,
	PARTS
};

static const char *const headings[PARTS][12] = {
	{ "account", "project", "projectid" },
	{ "su", "sus", "amount", "allocation", "serviceunits", "grant" },
	{ "period", "allocationperiod", "quarter", "qtr", "month", "year" },
	{ "reason", "comment", "note" },
	{ "from", "start", "startdate", "starts", "begin", "begins", "firstday", "validfrom",
	  "fromdate", "datefrom" },
	{ "until", "end", "enddate", "ends", "to", "lastday", "validuntil", "validto", "expires",
	  "expiry", "expirydate" },
	{ "unit", "units" },
	{ "key", "grantkey" },
};

struct sheet {
	struct dialect dialect;
	field_vec fields;
	size_t columns[PARTS]; /* counted from 1; 0 for none */
	size_t width;	       /* 0 until the header is found */
	VEC(char *) dates;     /* two for each grant; read at the end, when their order is known */
	enum date_order order;
};

static bool looks_like_dates(const char *heading)
{
	static const char *const words[] = { "start", "valid",	  "expir",
					     "until", "end date", "end_date" };

	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (strcasestr(heading, words[i]))
			return true;
	return false;
}

static bool take_header(struct sheet *sheet, char *line, struct fault *fault)
{
	size_t columns[PARTS] = { 0 };
	const char *twice = NULL;
	const char *date = NULL;

	if (!dialect_from_header(line, &sheet->dialect) ||
	    !fields_split(line, &sheet->dialect, &sheet->fields))
		return true;
	for (size_t i = 0; i < sheet->fields.count; i++) {
		/*
		 * A period under a heading that we do not know must not pass for the current one.
		 */
		if (strcasestr(sheet->fields.items[i], "period") &&
		    !heading_is(sheet->fields.items[i], "period") &&
		    !heading_is(sheet->fields.items[i], "allocationperiod"))
			twice = "period";
		bool is_known = false;

		for (size_t part = 0; part < PARTS; part++) {
			for (const char *const *name = headings[part]; *name; name++) {
				if (!heading_is(sheet->fields.items[i], *name))
					continue;
				twice = columns[part] ? headings[part][0] : twice;
				columns[part] = i + 1;
				is_known = true;
			}
		}
		if (!is_known && looks_like_dates(sheet->fields.items[i]))
			date = sheet->fields.items[i];
	}
	if (!columns[PART_ACCOUNT] || !columns[PART_SU])
		return true;
	memcpy(sheet->columns, columns, sizeof(columns));
	sheet->width = sheet->fields.count;
	if (date && !columns[PART_UNTIL] && !columns[PART_PERIOD])
		return FAIL(fault,
			    "the column \"%s\" may hold the grants' dates; head those \"from\" and "
			    "\"until\", or remove it",
			    date);
	return !twice ||
	       FAIL(fault, "it is unclear which column is the %s; keep one, under that heading",
		    twice);
}

/* Is every mark followed by exactly three digits, as thousands are? */
static bool groups_thousands(const char *text, char mark)
{
	for (const char *at = text; (at = strchr(at, mark)); at++)
		if (at == text || strspn(at + 1, "0123456789") != 3)
			return false;
	return true;
}

/* A spreadsheet that separates by commas has a decimal point; in any other, 1,000 could be one. */
static bool parse_amount(const char *text, bool decimal_point, micro_su *su, struct fault *fault)
{
	char plain[48] = "";
	size_t length = 0;
	const char *last = NULL;

	for (const char *at = text; *at; at++)
		last = *at == ',' || *at == '.' ? at : last;

	char mark = *(last ? last : ".");
	char other = mark == '.' ? ',' : '.';
	bool thousands =
		last && !strchr(text, other) && groups_thousands(text, mark) && *text != '0';

	if (strcasestr(text, "e+"))
		return FAIL(fault,
			    "\"%s\" has an exponent, and may have lost digits; format the column "
			    "as plain numbers",
			    text);
	if (thousands && strchr(text, mark) == last && !decimal_point)
		return FAIL(fault,
			    "\"%s\" could be thousands or a fraction; write it without a "
			    "separator, or with another number of places",
			    text);
	if (thousands && (mark == ',' || strchr(text, mark) != last)) {
		other = mark;
		mark = '\0';
	}
	for (const char *at = text; *at && length + 1 < sizeof(plain); at++) {
		/* Spaces, their unbreakable kinds and apostrophes only ever group digits. */
		if (*at != other && !strchr(" '\xc2\xa0\xe2\x80\xaf", *at))
			plain[length++] = *(*at == mark ? "." : at);
	}
	return (groups_thousands(text, other) && money_parse(plain, su)) ||
	       FAIL(fault, "\"%s\" is not an amount of SU", text);
}

static const char *field(const struct sheet *sheet, enum part part)
{
	size_t column = sheet->columns[part];

	return column && column <= sheet->fields.count ? sheet->fields.items[column - 1] : "";
}

static bool take_row(struct sheet *sheet, int64_t line, grant_vec *grants, struct fault *fault)
{
	micro_su su;

	if (fields_are_empty(&sheet->fields))
		return true;
	for (size_t i = sheet->width; i < sheet->fields.count; i++)
		if (*sheet->fields.items[i])
			return FAIL(fault,
				    "the row has more fields than the header; put quotes round one "
				    "that holds \"%s\"",
				    sheet->dialect.delimiter);
	size_t after = sheet->columns[PART_SU];

	if (*sheet->dialect.delimiter == ',' && after < sheet->fields.count &&
	    strlen(sheet->fields.items[after]) == 3 &&
	    strspn(sheet->fields.items[after], "0123456789") == 3 &&
	    strlen(field(sheet, PART_SU)) <= 3)
		return FAIL(
			fault,
			"\"%s,%s\" could be one amount; write it without the comma, or in quotes",
			field(sheet, PART_SU), sheet->fields.items[after]);
	if (grants->count == GRANTS_MAX)
		return FAIL(fault, "a file may hold at most %d grants", GRANTS_MAX);
	if (!*field(sheet, PART_ACCOUNT))
		return FAIL(fault, "the row has no account");
	if (heading_is(field(sheet, PART_ACCOUNT), "total") ||
	    heading_is(field(sheet, PART_ACCOUNT), "grandtotal") ||
	    heading_is(field(sheet, PART_ACCOUNT), "sum"))
		return FAIL(fault,
			    "this looks like the sheet's total, and not a grant; remove the row");
	if (!parse_amount(field(sheet, PART_SU), !strcmp(sheet->dialect.delimiter, ","), &su,
			  fault))
		return false;
	VEC_PUSH(*grants,
		 (struct grant_order){
			 text_copy(field(sheet, PART_ACCOUNT)), text_copy(field(sheet, PART_UNIT)),
			 text_copy(field(sheet, PART_PERIOD)), text_copy(field(sheet, PART_REASON)),
			 text_copy(field(sheet, PART_KEY)), su, .line = line });
	for (enum part part = PART_FROM; part <= PART_UNTIL; part++) {
		VEC_PUSH(sheet->dates, text_copy(field(sheet, part)));
		if (sheet->order <= DATES_IN_DOUBT)
			sheet->order = moment_order_of(field(sheet, part));
	}
	return true;
}

static bool read_dates(const struct sheet *sheet, const char *name, grant_vec *grants,
		       struct fault *fault)
{
	const char *why = NULL;

	moment_use_order(sheet->order);
	for (size_t i = 0; i < sheet->dates.count && !why; i++) {
		struct grant_order *grant = &grants->items[i / 2];
		const char *text = sheet->dates.items[i];

		if (*text &&
		    (why = moment_parse_day(text, i % 2 ? &grant->last_day : &grant->first_day)))
			fault_set(fault, "%s:%ld: \"%s\" cannot be read: %s", name,
				  (long)grant->line, text, why);
	}
	moment_use_order(DATES_YEAR_FIRST);
	return !why;
}

/* A quoted field may go on over several lines. */
static bool read_row(struct sheet *sheet, struct input *input, const char *first, grant_vec *grants,
		     struct fault *fault)
{
	int64_t line = input->line;
	char *row = text_copy(first);
	char *split = text_copy(row);
	bool whole;

	for (const char *more; !(whole = fields_split(split, &sheet->dialect, &sheet->fields)) &&
			       input->line < line + 100 && (more = input_line(input));) {
		free(split);
		split = text_format("%s %s", row, more);
		free(row);
		row = text_copy(split);
	}

	bool done = whole ? take_row(sheet, line, grants, fault)
			  : FAIL(fault, "a quote is never closed");

	free(split);
	free(row);
	return done;
}

bool grants_read(struct input *input, grant_vec *grants, struct fault *fault)
{
	struct sheet sheet = { 0 };
	bool done = true;

	for (char *text;
	     done && (sheet.width || input->line < 100) && (text = input_line(input));) {
		int64_t line = input->line;

		done = sheet.width ? read_row(&sheet, input, text, grants, fault)
				   : take_header(&sheet, text, fault);
		if (!done)
			fault_prefix(fault, "%s:%ld: ", input->name, (long)line);
	}
	if (input->failed)
		done = FAIL(fault, "%s", input->fault.text);
	else if (done && !grants->count)
		done = FAIL(fault,
			    sheet.width ? "%s has no grants under its header"
					: "%s has no header with the columns account and su, as "
					  "in: account,su,period,reason",
			    input->name);
	done = done && read_dates(&sheet, input->name, grants, fault);
	VEC_EACH (date, sheet.dates)
		free(*date);
	free(sheet.dates.items);
	free(sheet.fields.items);
	return done;
}

void grants_free(grant_vec *grants)
{
	VEC_EACH (grant, *grants) {
		const char *texts[] = { grant->account, grant->unit, grant->period, grant->reason,
					grant->key };

		for (size_t i = 0; i < COUNT_OF(texts); i++)
			free((char *)texts[i]);
	}
	VEC_FREE(*grants);
}
