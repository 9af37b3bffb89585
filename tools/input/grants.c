#include "tools/input/grants.h"

#include <string.h>
#include <strings.h>

#include "common/base/text.h"

/* After these comes a column for each of the site's other units, headed by its name. */
enum grant_column {
	GRANT_ACCOUNT,
	GRANT_AMOUNT,
	GRANT_PERIOD,
	GRANT_REASON,
	GRANT_FROM,
	GRANT_UNTIL,
	GRANT_UNIT,
	GRANT_KEY,
	GRANT_EVERY,
	GRANT_AHEAD,
	GRANT_CARRY,
	GRANT_COLUMNS
};

static const struct sheet_column fixed_columns[GRANT_COLUMNS] = {
	[GRANT_ACCOUNT] = { COLUMN_ACCOUNT, ACCOUNT_HEADINGS },
	[GRANT_AMOUNT] = { COLUMN_AMOUNT, "amount su sus allocation serviceunits grant" },
	[GRANT_PERIOD] = { COLUMN_TEXT, "period allocationperiod quarter qtr month year" },
	[GRANT_REASON] = { COLUMN_TEXT, REASON_HEADINGS },
	[GRANT_FROM] = { COLUMN_DAY, FROM_HEADINGS },
	[GRANT_UNTIL] = { COLUMN_DAY, UNTIL_HEADINGS },
	[GRANT_UNIT] = { COLUMN_TEXT, "unit units resource" },
	[GRANT_KEY] = { COLUMN_TEXT, "key grantkey" },
	[GRANT_EVERY] = { COLUMN_TEXT, "every" },
	[GRANT_AHEAD] = { COLUMN_TEXT, "ahead" },
	[GRANT_CARRY] = { COLUMN_TEXT, "carry" },
};

_Static_assert(GRANT_COLUMNS + UNITS_MAX <= SHEET_COLUMNS_MAX, "each unit can have a column");

static size_t column_of_unit(size_t unit)
{
	return GRANT_COLUMNS + unit - 1;
}

static bool take_every(const char *text, int *months, struct fault *fault)
{
	static const struct {
		const char *name;
		int months;
	} steps[] = { { "month", 1 }, { "quarter", 3 }, { "half", 6 }, { "year", 12 } };

	if (!text || !*text)
		return true;
	for (size_t i = 0; i < COUNT_OF(steps); i++) {
		if (!strcasecmp(text, steps[i].name)) {
			*months = steps[i].months;
			return true;
		}
	}
	return FAIL_IN(fault, "every", "every cannot be \"%s\"; write month, quarter, half or year",
		       text);
}

static bool take_steps(const char *name, const char *text, int *steps, struct fault *fault)
{
	int64_t count;

	if (!text || !*text)
		return true;
	if (!parse_count(text, &count))
		return FAIL_IN(fault, name, "%s cannot be \"%s\"; write a whole number", name,
			       text);
	*steps = (int)LESSER(count, CALENDAR_MONTHS);
	return true;
}

bool grant_take_recurrence(const char *every, const char *ahead, const char *carry,
			   struct grant_order *order, struct fault *fault)
{
	return take_every(every, &order->every_months, fault) &&
	       take_steps("ahead", ahead, &order->ahead, fault) &&
	       take_steps("carry", carry, &order->carried, fault);
}

static bool take_terms(const struct sheet *sheet, const struct sheet_row *row,
		       struct grant_order *order, struct fault *fault)
{
	char *const *cells = row->cells;

	order->line = row->line;
	order->account = cells[GRANT_ACCOUNT];
	order->reason = cells[GRANT_REASON];
	order->key = cells[GRANT_KEY];
	if (*cells[GRANT_UNIT])
		order->unit = cells[GRANT_UNIT];
	if (*cells[GRANT_PERIOD] || *cells[GRANT_FROM] || *cells[GRANT_UNTIL]) {
		order->period = cells[GRANT_PERIOD];
		order->first_day = 0;
		order->last_day = 0;
	}
	if (!grant_take_recurrence(cells[GRANT_EVERY], cells[GRANT_AHEAD], cells[GRANT_CARRY],
				   order, fault))
		return sheet_blame(sheet, row, fault);
	if (!sheet_day(sheet, row, GRANT_FROM, &order->first_day, fault))
		return false;
	if (strcasecmp(cells[GRANT_UNTIL], "none") != 0)
		return sheet_day(sheet, row, GRANT_UNTIL, &order->last_day, fault);
	order->last_day = NO_LAST_DAY;
	return true;
}

/* Each amount of a row is a grant, so each needs a key of its own. */
static bool take_unit_column(struct grant_file *file, const struct sheet_row *row,
			     struct grant_order order, const struct unit_list *units, size_t unit,
			     struct fault *fault)
{
	if (order.unit && unit_find(units, order.unit)) {
		fault_set(fault,
			  "the file has a column for %s, so its other amounts are in SU, not in %s",
			  units->at[unit].name, order.unit);
		return sheet_blame(&file->sheet, row, fault);
	}
	if (!*row->cells[column_of_unit(unit)])
		return true;
	if (!sheet_amount(&file->sheet, row, column_of_unit(unit), &order.amount, fault))
		return false;
	order.unit = units->at[unit].name;
	if (*order.key) {
		char *key = text_format("%s/%s", order.key, order.unit);

		VEC_PUSH(file->keys, key);
		order.key = key;
	}
	VEC_PUSH(file->orders, order);
	return true;
}

static bool take_row(struct grant_file *file, const struct sheet_row *row,
		     const struct unit_list *units, struct grant_order order, struct fault *fault)
{
	bool has_other_amounts = false;

	if (!take_terms(&file->sheet, row, &order, fault))
		return false;
	for (size_t unit = 1; unit < units->count; unit++)
		has_other_amounts |= *row->cells[column_of_unit(unit)] != '\0';
	if (*row->cells[GRANT_AMOUNT] || !has_other_amounts) {
		if (!sheet_amount(&file->sheet, row, GRANT_AMOUNT, &order.amount, fault))
			return false;
		VEC_PUSH(file->orders, order);
	}
	for (size_t unit = 1; unit < units->count; unit++)
		if (file->sheet.has[column_of_unit(unit)] &&
		    !take_unit_column(file, row, order, units, unit, fault))
			return false;
	return true;
}

bool grants_read(struct sheet_source source, const struct unit_list *units,
		 const struct grant_order *options, struct grant_file *file, struct fault *fault)
{
	struct sheet_column columns[SHEET_COLUMNS_MAX];
	struct sheet_form form = { .columns = columns,
				   .count = column_of_unit(units->count),
				   .example = "account,amount,from,until,unit,key,reason" };

	memcpy(columns, fixed_columns, sizeof(fixed_columns));
	for (size_t unit = 1; unit < units->count; unit++)
		columns[column_of_unit(unit)] =
			(struct sheet_column){ .kind = COLUMN_AMOUNT,
					       .headings = units->at[unit].name };
	if (!sheet_read(source, form, &file->sheet, fault))
		return false;
	VEC_EACH (row, file->sheet.rows)
		if (!take_row(file, row, units, *options, fault))
			return false;
	return true;
}

void grants_free(struct grant_file *file)
{
	VEC_EACH (key, file->keys)
		free(*key);
	VEC_FREE(file->keys);
	VEC_FREE(file->orders);
	sheet_free(&file->sheet);
}
