#include "tools/simulate/shares.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "tools/input/fields.h"
#include "tools/input/input.h"

enum part { PART_ACCOUNT, PART_USER, PART_SHARES, PART_PARENT, PART_PARTITION, PARTS };
enum { TITLE_LINES_MAX = 100, NAME_MAX_BYTES = 255 };

static const char *const headings[PARTS][5] = {
	{ "account", "group", "project" },
	{ "user" },
	{ "shares", "rawshares", "share", "fairshare" },
	{ "parent", "parentname", "parname" },
	{ "partition" },
};

struct sheet {
	struct shares *shares;
	struct dialect dialect;
	char *ruler; /* the dashes under a fixed-width header; NULL for delimited fields */
	field_vec fields;
	size_t columns[PARTS];			/* counted from 1; 0 for none */
	size_t width;				/* 0 until the header is found */
	uint64_t sum;				/* of the shares so far */
	bool indented;				/* as by sshare, a space for each level */
	const char *path[SHARES_DEPTH_MAX + 1]; /* the last account at each level */
};

const struct share *shares_find(const struct shares *shares, const char *account, const char *user)
{
	char *key = text_format("%s\n%s", account, user);
	uint32_t row = names_find(&shares->keys, key);

	free(key);
	return row == NOWHERE ? NULL : &shares->rows.items[row];
}

static bool split(struct sheet *sheet, char *line)
{
	if (!sheet->ruler)
		return fields_split(line, &sheet->dialect, &sheet->fields);

	size_t length = strlen(line);

	sheet->fields.count = 0;
	for (size_t start = 0, end; start < length && start < strlen(sheet->ruler);
	     start = end + 1) {
		end = start + strcspn(sheet->ruler + start, " ");
		line[LESSER(end, length)] = '\0';
		VEC_PUSH(sheet->fields, text_trim(line + start));
	}
	return true;
}

/* Earlier headings win: sshare has RawShares, and a FairShare that is something else. */
static size_t find_column(const field_vec *fields, const char *const *names)
{
	for (; *names; names++)
		for (size_t i = 0; i < fields->count; i++)
			if (heading_is(fields->items[i], *names))
				return i + 1;
	return 0;
}

static void try_header(struct sheet *sheet, const char *line)
{
	char *copy = text_copy(line);

	if ((sheet->ruler || dialect_from_header(copy, &sheet->dialect)) && split(sheet, copy)) {
		for (size_t part = 0; part < PARTS; part++)
			sheet->columns[part] = find_column(&sheet->fields, headings[part]);
		if (sheet->columns[PART_SHARES] &&
		    (sheet->columns[PART_ACCOUNT] || sheet->columns[PART_USER]))
			sheet->width = sheet->fields.count;
		/* Only sshare has this heading, and for some accounts alone it gives no row for
		 * root. */
		sheet->indented =
			find_column(&sheet->fields, (const char *[]){ "rawshares", NULL }) &&
			!sheet->columns[PART_PARENT];
	}
	if (!sheet->width) {
		free(sheet->ruler);
		sheet->ruler = NULL;
	}
	free(copy);
}

static void find_header(struct sheet *sheet, struct input *input)
{
	char *previous = text_copy("");

	for (char *line;
	     !sheet->width && input->line < TITLE_LINES_MAX && (line = input_line(input));) {
		if (*line == '-' && !line[strspn(line, "- ")])
			sheet->ruler = text_copy(line);
		try_header(sheet, sheet->ruler ? previous : line);
		free(previous);
		previous = text_copy(line);
	}
	free(previous);
}

static const char *field(const struct sheet *sheet, enum part part)
{
	size_t column = sheet->columns[part];

	return column && column <= sheet->fields.count ? sheet->fields.items[column - 1] : "";
}

static bool check_names(const struct sheet *sheet, struct fault *fault)
{
	static const enum part names[] = { PART_ACCOUNT, PART_USER, PART_PARENT };

	if (!*field(sheet, PART_ACCOUNT) && !*field(sheet, PART_USER))
		return FAIL(fault, "the row has neither an account nor a user");
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const char *name = field(sheet, names[i]);
		size_t length = strlen(name);

		if (length > NAME_MAX_BYTES)
			return FAIL(fault, "a name is over the limit of %d bytes", NAME_MAX_BYTES);
		if (sheet->ruler && length && name[length - 1] == '+')
			return FAIL(fault, "sshare has cut a name short; run sshare -a -P");
	}
	return true;
}

static bool parse_shares(const char *text, uint32_t *shares, struct fault *fault)
{
	const char *point = strchr(text, '.');
	char *end;
	double count = strtod(text, &end);

	*shares = SHARES_OF_PARENT;
	if (!strcasecmp(text, "parent"))
		return true;
	/* A spreadsheet may write 3 as 3.0, but 3.000 could be three thousand. */
	if (!isdigit((unsigned char)*text) || *end || count >= SHARES_OF_PARENT ||
	    count != floor(count) || (point && !strcmp(point, ".000")))
		return FAIL(fault, "shares must be a whole number under 4294967295 with no "
				   "separators, or \"parent\"");
	*shares = (uint32_t)count;
	return true;
}

/* An account may well be called "total", but hardly with the sum of all the shares above it. */
static bool is_total(const struct sheet *sheet, uint32_t count)
{
	return !strcasecmp(sheet->fields.items[0], "total") && count == sheet->sum &&
	       sheet->shares->rows.count > 1;
}

static bool add_share(struct sheet *sheet, uint32_t count, size_t level, int64_t line,
		      struct fault *fault)
{
	struct shares *shares = sheet->shares;
	char *account = text_lower(text_copy(field(sheet, PART_ACCOUNT)));
	const char *user = field(sheet, PART_USER);
	char *key = text_format("%s\n%s", account, user);
	uint32_t row = names_add(&shares->keys, key);

	free(key);
	if (row < shares->rows.count) {
		struct share *first = &shares->rows.items[row];

		free(account);
		if (!*user || !(sheet->columns[PART_PARTITION] || sheet->indented))
			return FAIL(fault,
				    "line %ld has this association already; for one in several "
				    "partitions, run sshare -a -m -P",
				    (long)first->line);
		/* sshare lists a user once for each partition. Unless it names them, the first row
		 * stands. */
		if (sheet->columns[PART_PARTITION] && first->shares != SHARES_OF_PARENT &&
		    count != SHARES_OF_PARENT)
			first->shares = shares_add(first->shares, count);
		return true;
	}

	const char *parent = level && sheet->path[level - 1] ? sheet->path[level - 1]
							     : field(sheet, PART_PARENT);

	VEC_PUSH(shares->rows, (struct share){ .account = account,
					       .user = text_copy(user),
					       .parent = text_lower(text_copy(*user ? "" : parent)),
					       .shares = count,
					       .line = line });
	for (size_t below = level; !*user && below <= SHARES_DEPTH_MAX; below++)
		sheet->path[below] = below == level ? account : NULL;
	return true;
}

static size_t spaces_before(const char *text, const char *line)
{
	const char *at = text;

	while (at > line && at[-1] == ' ')
		at--;
	return (size_t)(text - at);
}

static bool take_row(struct sheet *sheet, char *line, int64_t number, struct fault *fault)
{
	size_t first_indent = strspn(line + (*line == '"'), " ");
	uint32_t count = 0;

	if (!split(sheet, line))
		return FAIL(fault, "a quote is never closed");
	if (fields_are_empty(&sheet->fields))
		return true;
	for (size_t i = sheet->width; i < sheet->fields.count; i++)
		if (*sheet->fields.items[i])
			return FAIL(fault, "the row has more fields than the header");
	if (!strcasecmp(field(sheet, PART_ACCOUNT), "root") && !*field(sheet, PART_USER)) {
		sheet->indented = !sheet->columns[PART_PARENT];
		return true;
	}
	size_t level = 0;

	if (sheet->indented && *field(sheet, PART_ACCOUNT))
		level = sheet->columns[PART_ACCOUNT] == 1
				? first_indent
				: spaces_before(field(sheet, PART_ACCOUNT), line);
	if (level > SHARES_DEPTH_MAX)
		return FAIL(fault, "accounts may be at most %d deep", SHARES_DEPTH_MAX);
	if (sheet->shares->rows.count == SHARES_ROWS_MAX)
		return FAIL(fault, "a file may hold at most %d associations", SHARES_ROWS_MAX);
	if (!check_names(sheet, fault) || !parse_shares(field(sheet, PART_SHARES), &count, fault))
		return false;
	if (is_total(sheet, count))
		return true;
	sheet->sum += count;
	return add_share(sheet, count, level, number, fault);
}

static bool check_depth(const struct shares *shares, const char *name, struct fault *fault)
{
	VEC_EACH (row, shares->rows) {
		int depth = 0;

		for (const struct share *at = row; at && *at->parent;
		     at = shares_find(shares, at->parent, ""))
			if (++depth > SHARES_DEPTH_MAX)
				return FAIL(fault,
					    "%s:%ld: this account's parents form a circle, or are "
					    "over %d deep",
					    name, (long)row->line, SHARES_DEPTH_MAX);
	}
	return true;
}

bool shares_read(const char *path, struct shares *shares, struct fault *fault)
{
	struct input *input = input_open(path, fault);
	struct sheet sheet = { .shares = shares };
	bool done = true;

	if (!input)
		return false;
	find_header(&sheet, input);
	for (char *line; done && sheet.width && (line = input_line(input));)
		done = take_row(&sheet, line, input->line, fault);
	if (input->failed)
		done = FAIL(fault, "%s", input->fault.text);
	else if (!done)
		fault_prefix(fault, "%s:%ld: ", input->name, (long)input->line);
	else if (!sheet.width)
		done = FAIL(fault,
			    "%s has no header such as account,user,shares, and is not the output "
			    "of sshare -a -P",
			    input->name);
	else if (!shares->rows.count)
		done = FAIL(fault, "%s has no shares under its header", input->name);
	else
		done = check_depth(shares, input->name, fault);
	free(sheet.ruler);
	free(sheet.fields.items);
	input_close(input);
	return done;
}

void shares_free(struct shares *shares)
{
	VEC_EACH (row, shares->rows) {
		free(row->account);
		free(row->user);
		free(row->parent);
	}
	VEC_FREE(shares->rows);
	names_free(&shares->keys);
}
