/* A feed of items, such as a night's storage, from a spreadsheet or a script. */
#ifndef SLEDGER_FINANCE_ITEM_FILE_H
#define SLEDGER_FINANCE_ITEM_FILE_H

#include "common/ledger/items.h"
#include "tools/input/sheet.h"

struct item_file {
	struct sheet sheet;
	VEC(struct item_order) orders; /* they borrow the sheet's cells */
};

/* `options` fills in what a row leaves empty. The file is to be freed whatever the outcome. */
bool item_file_read(struct sheet_source source, const struct item_order *options,
		    struct item_file *file, struct fault *fault);
void item_file_free(struct item_file *file);

#endif
