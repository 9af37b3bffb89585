/* A project's statement as a file for a spreadsheet. */
#include "common/base/text.h"
#include "tools/sledgerd/web/visit.h"

enum { CSV_BYTES_MAX = 64 << 20 };

/* Writes the page that `form` names, and has it name the next. False with a fault. */
static bool write_page(struct visit *visit, FILE *file, struct request *form)
{
	const struct column *columns = COLUMNS(
		{ "time", CELL_TIME }, { "kind", CELL_TEXT }, { "job", CELL_TEXT },
		{ "account", CELL_TEXT }, { "user", CELL_TEXT }, { "partition", CELL_TEXT },
		{ "charged_s", CELL_DURATION }, { "change", CELL_MONEY }, { "unit", CELL_TEXT },
		{ "author", CELL_TEXT }, { "reason", CELL_TEXT }, { "cluster", CELL_TEXT });
	json_object *values = project_statement_values(visit);

	put_text(values, "page", request_text(form, "page"));
	json_object *page = visit_run(visit, "statement", &statement_command, values);

	if (!page)
		return false;
	put_shared(form->values, "next", get_item(page, "next"));
	table_write_exact(file, get_item(page, "entries"), columns, form);
	put_shared(form->values, "page", get_item(page, "next"));
	if (ftell(file) <= CSV_BYTES_MAX)
		return true;
	visit->status = MHD_HTTP_BAD_REQUEST;
	return FAIL(&visit->fault,
		    "that statement is over %d MiB; choose a month, or use sledger statement --csv",
		    CSV_BYTES_MAX >> 20);
}

char *statement_csv(struct visit *visit)
{
	struct request form = { .values = VALUES("csv", "", "page", "") };
	struct text_stream stream;
	bool done = true;

	text_stream_open(&stream);
	while (done && request_text(&form, "page"))
		done = write_page(visit, stream.file, &form);
	char *text = text_stream_close(&stream);

	json_object_put(form.values);
	if (done)
		return text;
	free(text);
	return NULL;
}
