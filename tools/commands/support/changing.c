#include "tools/commands/support/changing.h"

#include <stdio.h>
#include <string.h>

#include "common/base/text.h"
#include "tools/commands/support/entry_row.h"
#include "tools/commands/support/rights.h"
#include "tools/output/result.h"
#include "tools/output/table.h"

/* A dry run starts no ledger. */
static struct ledger *open_ledger(const struct site *site, bool dry_run, struct fault *fault)
{
	if (site_has_ledger(site))
		return site_open_ledger(site, LEDGER_WRITE, fault);
	if (dry_run && !site_ledger_is_closed(site))
		return ledger_open(":memory:", LEDGER_SCRATCH, fault);
	return site_open_ledger(site, LEDGER_CREATE, fault);
}

bool change_begin(struct change *change, const struct site *site, const struct request *request,
		  struct fault *fault)
{
	bool dry_run = request_text(request, "dry-run");

	*change = (struct change){
		.ledger = open_ledger(site, dry_run, fault),
		.settings = site_settings(site),
		.reason = request_text(request, "reason"),
		.key = request_text(request, "key"),
		.dry_run = dry_run,
		.force = request_text(request, "force"),
		.again = request_text(request, "again"),
		.amend = request_text(request, "amend"),
	};
	if (change->ledger && request->remote)
		rights_apply(change, site, request);
	else if (change->ledger)
		change->author = request_author();
	return change->ledger;
}

static void put_balance(json_object *row, const char *key, const struct balance *balance)
{
	json_object *figures = json_object_new_object();

	put_null(figures, "allocation");
	put_money(figures, "used", balance->used);
	put_money(figures, "held", balance->paid);
	put_null(figures, "available");
	if (balance->limited) {
		put_money(figures, "allocation", balance->allocation);
		put_money(figures, "available", balance_available(balance));
	}
	json_object_object_add(row, key, figures);
}

static void put_outcome(const struct change *change, json_object *result)
{
	json_object *entries = put_list(result, "entries");
	json_object *effects = change->dry_run ? put_list(result, "balances") : NULL;

	VEC_EACH (entry, change->entries) {
		json_object *row = add_row(entries);

		entry_row_fill(entry, change->ledger_id, row);
		if (entry->months && entry_changes_allocation(entry)) {
			put_text(row, "from", day_text(entry_first_day(entry)).text);
			put_text(row, "until", day_text(entry_last_day(entry)).text);
		}
	}
	put_name(result, "batch", batch_text(change->batch).text);
	put_count(result, "repeated", (int64_t)change->repeats);
	put_flag(result, "dry_run", change->dry_run);
	VEC_EACH (effect, change->effects) {
		json_object *row = add_row(effects);

		put_text(row, "account", effect->account);
		put_name(row, "user", effect->user);
		put_text(row, "unit", unit_name(effect->unit));
		put_text(row, "on", day_text(effect->day).text);
		put_balance(row, "before", &effect->before);
		put_balance(row, "after", &effect->after);
	}
	VEC_EACH (note, change->notes.list)
		add_note(result, "%s", *note);
}

bool change_end(struct change *change, bool done, json_object *result)
{
	if (done)
		put_outcome(change, result);
	change_release(change);
	ledger_close(change->ledger);
	if (change->caller)
		rights_release(change);
	else
		free((char *)change->author);
	return done;
}

char *change_file(const struct request *request, struct sheet_source *source, struct fault *fault)
{
	const char *name = request_text(request, "file");
	char *text = request->remote
			     ? text_copy(request_text(request, "file-text"))
			     : sheet_file_text(name, request_text(request, "encoding"), fault);

	*source = (struct sheet_source){ .name = name,
					 .text = text,
					 .ignored = request_text(request, "ignore-columns") };
	return text;
}

struct target change_target(const struct request *request, const char *account)
{
	return (struct target){ .account = request_text(request, account),
				.user = request_text(request, "user"),
				.partition = request_text(request, "partition"),
				.unit = request_text(request, "unit"),
				.period = request_text(request, "period") };
}

/* Where the notes go. */
static void say(const struct request *request, const char *sentence)
{
	fflush(stdout);
	fprintf(table_is_parsable(request) ? stderr : stdout, "%s\n", sentence);
}

void change_print_effects(json_object *result, const struct request *request)
{
	static const char *const moments[] = { "before", "after" };
	static const char *const names[] = { "account", "user", "unit", "on" };
	json_object *rows = json_object_new_array();

	JSON_EACH (effect, get_item(result, "balances")) {
		for (size_t i = 0; i < COUNT_OF(moments); i++) {
			json_object *row = json_object_get(get_item(effect, moments[i]));

			for (size_t name = 0; name < COUNT_OF(names); name++)
				put_name(row, names[name], i ? "" : get_text(effect, names[name]));
			put_text(row, "balance", moments[i]);
			json_object_array_add(rows, row);
		}
	}
	if (json_object_array_length(rows) && !table_is_parsable(request)) {
		putchar('\n');
		table_print(rows,
			    COLUMNS({ "account", CELL_TEXT }, { "user", CELL_TEXT | CELL_OPTIONAL },
				    { "unit", CELL_UNIT }, { "on", CELL_TEXT },
				    { "balance", CELL_TEXT }, { "allocation", CELL_MONEY },
				    { "used", CELL_MONEY }, { "available", CELL_MONEY }),
			    request);
	}
	json_object_put(rows);
	if (request_text(request, "key") && get_count(result, "repeated") &&
	    !*get_text(result, "batch"))
		say(request, "That key has made this change already, so nothing is added.");
	if (get_count(result, "dry_run"))
		say(request, "This was a dry run: nothing is changed.");
}

void change_print(json_object *result, const struct request *request)
{
	/* A percentage is no amount of SU. The reason has it. */
	JSON_EACH (row, get_item(result, "entries"))
		if (!table_is_parsable(request) && !strcmp(get_text(row, "sets"), "cap_part"))
			put_null(row, "su");
	table_print(get_item(result, "entries"),
		    COLUMNS({ "kind", CELL_TEXT }, { "account", CELL_TEXT },
			    { "user", CELL_TEXT | CELL_OPTIONAL },
			    { "job", CELL_TEXT | CELL_OPTIONAL },
			    { "period", CELL_TEXT | CELL_OPTIONAL }, { "su", CELL_MONEY },
			    { "reason", CELL_TEXT | CELL_OPTIONAL }, { "unit", CELL_UNIT },
			    { "from", CELL_TEXT | CELL_OPTIONAL },
			    { "until", CELL_TEXT | CELL_OPTIONAL }, { "id", CELL_NUMBER }),
		    request);
	change_print_effects(result, request);
}
