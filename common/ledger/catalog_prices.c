/* The price lists, and what else the ledger keeps so that a run can be priced later. */
#include <string.h>

#include "common/base/text.h"
#include "common/ledger/catalog.h"
#include "common/ledger/journal.h"
#include "common/ledger/sql.h"

static const char *const weighings[] = {
	[WEIGH_SUM] = "SUM",
	[WEIGH_MAX] = "MAX_TRES",
	[WEIGH_MAX_PLUS_GRES] = "MAX_TRES_GRES",
};

static struct billing *billing_of_list(struct ledger *ledger, int64_t list)
{
	struct billing *billing = billing_create();
	sqlite3_stmt *rows =
		sql_query(ledger, "SELECT weighing FROM settings WHERE id = ?", ARGS(NUM(list)));

	while (sql_row(ledger, rows))
		for (size_t i = 0; i < COUNT_OF(weighings); i++)
			if (!strcmp(sql_text(rows, 0), weighings[i]))
				billing->weighing = (enum weighing)i;
	rows = sql_query(ledger,
			 "SELECT partition_name, weights FROM billing_weights WHERE list = ?",
			 ARGS(NUM(list)));
	while (sql_row(ledger, rows))
		billing_add_weights(billing, sql_text(rows, 0), sql_text(rows, 1));
	rows = sql_query(ledger, "SELECT qos, millionths FROM usage_factors WHERE list = ?",
			 ARGS(NUM(list)));
	while (sql_row(ledger, rows))
		billing_add_qos(billing, sql_text(rows, 0), sql_number(rows, 1));
	return billing;
}

static int64_t last_list(struct ledger *ledger)
{
	return sql_run(ledger, "SELECT max(id) FROM settings", NO_ARGS);
}

struct billing *catalog_load_billing(struct ledger *ledger)
{
	return billing_of_list(ledger, last_list(ledger));
}

char *catalog_load_settings(struct ledger *ledger)
{
	sqlite3_stmt *rows =
		sql_query(ledger, "SELECT text FROM settings ORDER BY id DESC LIMIT 1", NO_ARGS);

	return sql_row(ledger, rows) ? text_copy(sql_text(rows, 0)) : NULL;
}

static bool is_last_list(struct ledger *ledger, const char *text, const struct billing *billing)
{
	char *last_text = catalog_load_settings(ledger);
	struct billing *last_billing = catalog_load_billing(ledger);
	bool is_same =
		last_text && !strcmp(last_text, text) && billing_equals(last_billing, billing);

	billing_destroy(last_billing);
	free(last_text);
	return is_same;
}

void catalog_add_price_list(struct ledger *ledger, time_t since, const char *settings,
			    const struct billing *billing)
{
	if (is_last_list(ledger, settings, billing))
		return;
	sql_run(ledger, "INSERT INTO settings (since, text, weighing) VALUES (?, ?, ?)",
		ARGS(NUM(since), TEXT(settings), TEXT(weighings[billing->weighing])));
	int64_t list = last_list(ledger);

	ledger->has_new_changes = true;
	for (size_t i = 0; i < billing->weights.count; i++)
		sql_run(ledger, "INSERT INTO billing_weights VALUES (?, ?, ?)",
			ARGS(NUM(list), TEXT(billing->partition_names.list.items[i]),
			     TEXT(billing->weights.items[i].text)));
	for (size_t i = 0; i < billing->usage_factors.count; i++)
		sql_run(ledger, "INSERT INTO usage_factors VALUES (?, ?, ?)",
			ARGS(NUM(list), TEXT(billing->qos_names.list.items[i]),
			     NUM(billing->usage_factors.items[i])));
}

void catalog_save_price_list(struct ledger *ledger, const struct price_list *list)
{
	if (list->fault)
		return;
	catalog_add_price_list(ledger, list->since, list->settings->text, list->billing);
	sql_run(ledger, "UPDATE settings SET first_job = ? WHERE id = ? AND since = ?",
		ARGS(NUM(list->first_job), NUM(last_list(ledger)), NUM(list->since)));
}

void catalog_load_price_lists(struct ledger *ledger, struct prices *prices)
{
	sqlite3_stmt *rows = sql_query(
		ledger, "SELECT id, since, first_job, text FROM settings ORDER BY id", NO_ARGS);

	while (sql_row(ledger, rows)) {
		int64_t id = sql_number(rows, 0);
		time_t since = sql_number(rows, 1);
		struct fault fault;
		struct settings *settings = settings_parse(sql_text(rows, 3), "its text", &fault);
		char *why = NULL;

		if (!settings) {
			why = text_format(
				"the price list of %s cannot be read (%s); mend row %ld of "
				"the ledger's table \"settings\"",
				moment_text(since).text, fault.text, (long)id);
			settings = settings_parse("", "", &fault);
		}
		prices_add(prices, since, settings, billing_of_list(ledger, id));
		prices_latest(prices)->first_job = (uint32_t)sql_number(rows, 2);
		prices_latest(prices)->fault = why;
	}
}

void catalog_note_controller_start(struct ledger *ledger, time_t when)
{
	sql_run(ledger, "INSERT OR IGNORE INTO controller_starts VALUES (?)", ARGS(NUM(when)));
}

#define RESIZED_CHARGES                                                                            \
	"SELECT * FROM journal INDEXED BY journal_resizes WHERE end_state = '" STATE_NAME_RESIZED  \
	"' AND kind = " SQL_CHARGE                                                                 \
	" AND +batch IN published_batches AND cluster NOT IN " SQL_PEERS

static void add_pieces(struct ledger *ledger, sqlite3_stmt *rows, struct past *past)
{
	for (struct entry charge; journal_next(ledger, rows, &charge);) {
		struct entry corrected = journal_as_corrected(ledger, charge.id);

		corrected.ended = charge.ended;
		past_add_run(past, &corrected);
		entry_release(&corrected);
	}
}

void catalog_load_past(struct ledger *ledger, struct past *past)
{
	add_pieces(ledger, sql_query(ledger, RESIZED_CHARGES " ORDER BY job_id, started", NO_ARGS),
		   past);
	catalog_load_former_hardware(ledger, past);
	past->whole_until = ledger_state(ledger).whole_until;
	for (sqlite3_stmt *rows = sql_query(ledger, "SELECT at FROM controller_starts", NO_ARGS);
	     sql_row(ledger, rows);)
		VEC_PUSH(past->controller_starts, sql_number(rows, 0));
}

struct earlier_pieces catalog_earlier_pieces(struct ledger *ledger, const struct entry *run)
{
	struct past past = { 0 };

	add_pieces(ledger,
		   sql_query(ledger, RESIZED_CHARGES " AND job_id = ? ORDER BY started",
			     ARGS(NUM(run->job_id))),
		   &past);
	struct earlier_pieces earlier = past_earlier_pieces(&past, run);

	past_free(&past);
	return earlier;
}

void catalog_note_unpriced(struct ledger *ledger, const struct entry *run, const char *why)
{
	if (!journal_find_run(ledger, run, 0))
		sql_run(ledger, "REPLACE INTO unpriced_runs VALUES (?, ?, ?, ?)",
			ARGS(NUM(run->job_id), NUM(run->started), NUM(run->ended), TEXT(why)));
}

static bool has_every_run(struct ledger *ledger, struct fault *fault)
{
	sqlite3_stmt *rows = sql_query(
		ledger,
		"SELECT count(*), min(ended), why FROM unpriced_runs AS run WHERE NOT EXISTS "
		"(SELECT 1 "
		"FROM entries WHERE job_id = run.job_id AND started < run.ended AND ended > "
		"run.started AND kind = " SQL_CHARGE ")",
		NO_ARGS);

	if (!sql_row(ledger, rows) || !sql_number(rows, 0))
		return true;
	return FAIL_AS(fault, FAULT_CONFLICT,
		       "%ld runs are not charged; the first because %s. To charge them by a guess, "
		       "run: sledger reconcile --fix --unpriced guess -S %s",
		       (long)sql_number(rows, 0), sql_text(rows, 2),
		       moment_text(sql_number(rows, 1)).text);
}

bool catalog_check_prices(struct ledger *ledger, struct fault *fault)
{
	struct prices prices = { 0 };
	bool is_sound = true;

	catalog_load_price_lists(ledger, &prices);
	VEC_EACH (list, prices.lists)
		if (is_sound && list->fault)
			is_sound = FAIL_AS(fault, FAULT_CONFLICT, "%s", list->fault);
	prices_free(&prices);
	return is_sound && has_every_run(ledger, fault);
}

void catalog_accept_gap(struct ledger *ledger, time_t until)
{
	meta_set(ledger, "gap_accepted_until", META_NUM(until));
}

time_t catalog_gap_accepted_until(struct ledger *ledger)
{
	return meta_number(ledger, "gap_accepted_until");
}

bool catalog_has_served_run(struct ledger *ledger)
{
	return sql_run(ledger,
		       "SELECT 1 FROM journal INDEXED BY journal_by_time WHERE at >= ? AND kind "
		       "= " SQL_CHARGE " AND source = " SQL_FROM_CONTROLLER " AND " SQL_IS_OWN
		       " LIMIT 1",
		       ARGS(NUM(ledger_state(ledger).first_served)));
}
