#include "tools/finance/item_file.h"

enum item_column {
	CELL_ACCOUNT,
	CELL_QUANTITY,
	CELL_ITEM,
	CELL_USER,
	CELL_FROM,
	CELL_UNTIL,
	CELL_PERIOD,
	CELL_KEY,
	CELL_REASON,
	ITEM_COLUMNS
};

static const struct sheet_column columns[ITEM_COLUMNS] = {
	[CELL_ACCOUNT] = { .kind = COLUMN_ACCOUNT, .headings = ACCOUNT_HEADINGS },
	[CELL_QUANTITY] = { .kind = COLUMN_AMOUNT, .headings = "quantity qty amount count" },
	[CELL_ITEM] = { .kind = COLUMN_TEXT, .headings = "item itemname service" },
	[CELL_USER] = { .kind = COLUMN_TEXT, .headings = "user username member" },
	[CELL_FROM] = { .kind = COLUMN_DAY, .headings = FROM_HEADINGS " date day" },
	[CELL_UNTIL] = { .kind = COLUMN_DAY, .headings = UNTIL_HEADINGS },
	[CELL_PERIOD] = { .kind = COLUMN_TEXT, .headings = "period month" },
	[CELL_KEY] = { .kind = COLUMN_TEXT, .headings = "key" },
	[CELL_REASON] = { .kind = COLUMN_TEXT, .headings = REASON_HEADINGS },
};

static void take_text(const struct sheet_row *row, enum item_column column, const char **text)
{
	if (*row->cells[column])
		*text = row->cells[column];
}

static bool take_row(const struct sheet *sheet, const struct sheet_row *row,
		     struct item_order *order, struct fault *fault)
{
	order->line = row->line;
	order->account = row->cells[CELL_ACCOUNT];
	if (*row->cells[CELL_FROM] || *row->cells[CELL_UNTIL] || *row->cells[CELL_PERIOD]) {
		order->first_day = 0;
		order->last_day = 0;
		order->period = NULL;
	}
	take_text(row, CELL_ITEM, &order->item);
	take_text(row, CELL_USER, &order->user);
	take_text(row, CELL_PERIOD, &order->period);
	take_text(row, CELL_KEY, &order->key);
	take_text(row, CELL_REASON, &order->reason);
	if (!order->item) {
		fault_set(fault, "the row names no item; add a column \"item\", or pass --item");
		fault->field = "item";
		return sheet_blame(sheet, row, fault);
	}
	return sheet_amount(sheet, row, CELL_QUANTITY, &order->quantity, fault) &&
	       sheet_day(sheet, row, CELL_FROM, &order->first_day, fault) &&
	       sheet_day(sheet, row, CELL_UNTIL, &order->last_day, fault);
}

bool item_file_read(struct sheet_source source, const struct item_order *options,
		    struct item_file *file, struct fault *fault)
{
	struct sheet_form form = { .columns = columns,
				   .count = ITEM_COLUMNS,
				   .example = "account,item,quantity,from,until,key" };

	if (!sheet_read(source, form, &file->sheet, fault))
		return false;
	VEC_EACH (row, file->sheet.rows) {
		struct item_order order = *options;

		if (!take_row(&file->sheet, row, &order, fault))
			return false;
		VEC_PUSH(file->orders, order);
	}
	return true;
}

void item_file_free(struct item_file *file)
{
	VEC_FREE(file->orders);
	sheet_free(&file->sheet);
}
