/*
 * A table that somebody has saved from a spreadsheet, read whole or refused.
 *
 * Every cell under the header is in a column that the caller knows, or in one that the user has
 * named to be ignored. Nothing is guessed: 03/02/2027 and 12.000 are read only where another cell
 * of the file, such as 14/08/2027 or 1.250.000, shows what they mean.
 */
#ifndef SLEDGER_INPUT_SHEET_H
#define SLEDGER_INPUT_SHEET_H

#include "common/base/moment.h"
#include "common/base/money.h"
#include "tools/input/fields.h"

enum { SHEET_ROWS_MAX = 50000, SHEET_COLUMNS_MAX = 32, SHEET_BYTES_MAX = 64 << 20 };

/*
 * The file as UTF-8, to be freed; or NULL. It may be gzip, or "-" for standard input. `encoding` is
 * a name that iconv knows, or NULL for UTF-8.
 */
char *sheet_file_text(const char *path, const char *encoding, struct fault *fault);

enum column_kind { COLUMN_TEXT, COLUMN_ACCOUNT, COLUMN_AMOUNT, COLUMN_DAY };

struct sheet_column {
	enum column_kind kind;
	/* Spaces are between them, and the first is its name. heading_is() compares them. */
	const char *headings;
};

/* The header is the first line that has a column of accounts and one of amounts. */
struct sheet_form {
	const struct sheet_column *columns;
	size_t count;	     /* at most SHEET_COLUMNS_MAX */
	const char *example; /* of a header, for messages */
};

#define ACCOUNT_HEADINGS "account project projectid"
#define REASON_HEADINGS "reason comment note"
#define FROM_HEADINGS                                                                              \
	"from start startdate starts begin begins firstday validfrom fromdate datefrom"
#define UNTIL_HEADINGS                                                                             \
	"until end enddate ends to lastday validuntil validto expires expiry expirydate"

struct sheet_source {
	const char *name, *text;
	const char *ignored; /* headings or numbers of columns, between commas; may be NULL */
};

/* One cell for each of the form's columns, in its order; "" where the file has none. */
struct sheet_row {
	int64_t line;
	char **cells;
};

struct sheet {
	VEC(struct sheet_row) rows; /* those that are not empty */
	bool has[SHEET_COLUMNS_MAX];

	const char *name;
	size_t width;
	enum date_order date_order;
	char decimal_mark; /* 0 if nothing shows it */
};

/* The sheet is to be freed whatever the outcome. Faults name the file and the line. */
bool sheet_read(struct sheet_source source, struct sheet_form form, struct sheet *sheet,
		struct fault *fault);
void sheet_free(struct sheet *sheet);

/* An empty cell is a fault. */
bool sheet_amount(const struct sheet *sheet, const struct sheet_row *row, size_t column,
		  micro_su *amount, struct fault *fault);

/* An empty cell leaves the day alone. */
bool sheet_day(const struct sheet *sheet, const struct sheet_row *row, size_t column, int *day,
	       struct fault *fault);

/* Puts the file and the row's line before the fault's text, and returns false. */
bool sheet_blame(const struct sheet *sheet, const struct sheet_row *row, struct fault *fault);

#endif
