#include "common/ledger/journal.h"

#include <string.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/ledger/entry_fields.h"
#include "common/ledger/spare.h"
#include "common/ledger/sql.h"

enum { ENTRIES_AT_ONCE = 20000 };

/* The journal has a column for each field of an entry, and then the batch. */
static const char *insertion(struct ledger *ledger)
{
	struct text_stream stream;

	if (ledger->insertion)
		return ledger->insertion;
	FILE *out = text_stream_open(&stream);

	fputs("INSERT INTO journal VALUES (nullif(?, 0)", out);
	for (size_t i = 0; i < ENTRY_FIELDS; i++)
		fputs(", ?", out);
	fputs(")", out);
	ledger->insertion = text_stream_close(&stream);
	return ledger->insertion;
}

static void insert(struct ledger *ledger, struct entry *entry, int64_t batch)
{
	struct sql_value values[ENTRY_FIELDS + 1];

	if (!money_valid(entry->su))
		ledger_refuse(ledger, "an amount is over the limit of 10^12 SU");
	if (*entry->names[UNIT])
		sql_run(ledger, "INSERT OR IGNORE INTO units VALUES (?)",
			ARGS(TEXT(entry->names[UNIT])));
	for (size_t i = 0; i < ENTRY_FIELDS; i++) {
		if (entry_field_is_text(&entry_fields[i]))
			values[i] = META_TEXT(entry_text(entry, &entry_fields[i]));
		else
			values[i] = META_NUM(entry_number(entry, &entry_fields[i]));
	}
	values[ENTRY_FIELDS] = META_NUM(batch);
	sql_run(ledger, insertion(ledger), values, ENTRY_FIELDS + 1);
	entry->id = sqlite3_last_insert_rowid(ledger->db);
	if (ledger->failed)
		return;
	totals_add(ledger, entry, batch, 1);
	tally_add(ledger, entry, batch, 1);
	if (entry->sequence && entry->sequence > meta_number(ledger, "last_sequence"))
		meta_set(ledger, "last_sequence", META_NUM(entry->sequence));
}

static int64_t next_sequence(struct ledger *ledger)
{
	int64_t now = (int64_t)(clock_read(CLOCK_REALTIME) * 1e6);
	int64_t last = meta_number(ledger, "last_sequence");

	return GREATER(now, last + 1);
}

static void complete_refund(struct ledger *ledger, struct entry *refund)
{
	if (!refund->quantity)
		refund->quantity = MICRO;
	refund->earlier_refunds = sql_run(
		ledger,
		"SELECT count(*) FROM journal WHERE job_id = ? AND started = ? AND corrects_id = "
		"? AND kind = " SQL_REFUND,
		ARGS(NUM(refund->job_id), NUM(refund->started), NUM(refund->corrects_id)));
}

/* What it takes off a run that is partly refunded is only a part of what it takes off the price. */
static void complete_correction(struct ledger *ledger, struct entry *correction)
{
	struct entry charge = { .id = correction->corrects_id,
				.job_id = correction->job_id,
				.started = correction->started };
	int64_t part_left = MICRO - journal_refunded_part(ledger, &charge);

	correction->quantity = 0;
	if (part_left > 0 && strcmp(correction->names[TERM_NAME], ENTRY_SETTLES) != 0)
		correction->quantity = money_scale(correction->su, MICRO, part_left);
}

static void keep_out_of_closed_months(struct ledger *ledger, struct entry *entry)
{
	const struct calendar *calendar = &ledger->calendar;
	struct entry moved = *entry;
	int first_open_day = ledger->first_open_day;
	int today = calendar_day(calendar, time(NULL));

	if (!entry_keep_out_of_closed_months(&moved, calendar, first_open_day, today))
		return;
	spare_days_as_first_entered(ledger, entry, &first_open_day, &today);
	entry_keep_out_of_closed_months(entry, calendar, first_open_day, today);
	if (entry->source != FROM_IMPORT)
		ledger_announce(ledger);
}

void journal_append(struct ledger *ledger, struct entry *entry, int64_t batch)
{
	entry->id = entry->origin = entry->origin_id = 0;
	entry->sequence = entry->earlier_refunds = 0;
	if (entry->source == FROM_ADMIN || entry->change)
		entry->sequence = next_sequence(ledger);
	if (entry->kind == ENTRY_REFUND)
		complete_refund(ledger, entry);
	if (entry->kind == ENTRY_ADJUST && entry->corrects_id)
		complete_correction(ledger, entry);
	if (entry->kind == ENTRY_REVOKE)
		entry->revokes_id = entry->corrects_id;
	keep_out_of_closed_months(ledger, entry);
	if (entry->kind == ENTRY_CLOSE)
		spare_forget_restored_closes(ledger);
	insert(ledger, entry, batch);
}

void journal_append_shared(struct ledger *ledger, struct entry *entry)
{
	insert(ledger, entry, 0);
	if (entry->kind == ENTRY_CLOSE && entry->month >= meta_number(ledger, "first_open_month")) {
		meta_set(ledger, "first_open_month", META_NUM(entry->month + 1));
		ledger->first_open_day = first_day_of((int)entry->month + 1);
	}
	if (entry->kind == ENTRY_SET_CAP || entry->kind == ENTRY_SET_CAP_PART ||
	    entry->kind == ENTRY_SET_LADDER)
		meta_set(ledger, "has_own_limits", META_NUM(1));
}

static bool read_field(struct ledger *ledger, sqlite3_stmt *rows, int column,
		       const struct entry_field *field, struct entry *entry)
{
	if (!entry_field_is_text(field)) {
		entry_set_number(entry, field, sql_number(rows, column));
	} else if (!entry_set_text(entry, field, sql_text(rows, column))) {
		sql_note_damage(ledger, "an entry is of no known kind");
		return false;
	}
	return true;
}

bool journal_next(struct ledger *ledger, sqlite3_stmt *rows, struct entry *entry)
{
	if (!sql_row(ledger, rows))
		return false;
	for (int i = 0; i < ENTRY_FIELDS; i++)
		if (!read_field(ledger, rows, i, &entry_fields[i], entry))
			return false;
	entry->refund_due = false;
	return true;
}

void journal_each_row(struct ledger *ledger, sqlite3_stmt *rows,
		      void (*visit)(const struct entry *entry, void *context), void *context)
{
	const struct entry_field *fields[ENTRY_FIELDS];
	struct entry entry = { .names = NO_NAMES };
	int count = sqlite3_column_count(rows);

	for (int i = 0; i < count; i++)
		fields[i] = entry_field_named(sqlite3_column_name(rows, i));
	while (sql_row(ledger, rows)) {
		for (int i = 0; i < count; i++)
			if (!read_field(ledger, rows, i, fields[i], &entry))
				return;
		visit(&entry, context);
	}
}

/*
 * An export without a Cluster column leaves the name empty, which matches any but a peer. One
 * without JobIDRaw knows an array's task only by its place in the array, and has 0 for its job id.
 */
#define SAME_CLUSTER                                                                               \
	" AND (cluster = ?4 OR (cluster = '' AND ?4 NOT IN " SQL_PEERS                             \
	") OR (?4 = '' AND cluster NOT IN " SQL_PEERS "))"
#define SAME_TIME " AND (started = ?2 OR (started < ?3 AND ended > ?2))" SAME_CLUSTER
#define SAME_JOB "journal WHERE job_id = ?1" SAME_TIME
#define SAME_TASK "journal WHERE array_id = ?1 AND array_id > 0 AND array_task = ?6" SAME_TIME
#define RUN_TIME(run) NUM((run)->started), NUM((run)->ended), TEXT((run)->names[CLUSTER])
#define COUNTS                                                                                     \
	" AND kind = " SQL_CHARGE                                                                  \
	" AND (batch = ?5 OR batch IN published_batches) AND NOT " SQL_IS_REVOKED

int64_t journal_find_run(struct ledger *ledger, const struct entry *run, int64_t batch)
{
	int64_t id = 0;
	bool is_known =
		run->job_id && sql_run(ledger, "SELECT 1 FROM journal WHERE job_id = ? LIMIT 1",
				       ARGS(NUM(run->job_id)));

	/* A job's runs do not overlap, so only the last to start before this one can reach into it.
	 */
	if (is_known)
		id = sql_run(ledger,
			     "SELECT id FROM (SELECT id, ended FROM journal WHERE job_id = ?1 AND "
			     "started < ?2" SAME_CLUSTER COUNTS
			     " ORDER BY started DESC LIMIT 1) WHERE ended > ?2",
			     ARGS(NUM(run->job_id), RUN_TIME(run), NUM(batch)));
	if (!id && is_known)
		id = sql_run(ledger,
			     "SELECT id FROM journal WHERE job_id = ?1 AND started >= ?2 AND "
			     "started < max(?3, ?2 + 1)" SAME_CLUSTER COUNTS
			     " ORDER BY started LIMIT 1",
			     ARGS(NUM(run->job_id), RUN_TIME(run), NUM(batch)));
	if (!id && run->array_id)
		id = sql_run(
			ledger, "SELECT id FROM " SAME_TASK COUNTS,
			ARGS(NUM(run->array_id), RUN_TIME(run), NUM(batch), NUM(run->array_task)));
	return id;
}

/*
 * An import that is still staging may yet fail, so its copy of a run gives way to the controller's.
 */
static void unstage(struct ledger *ledger, sqlite3_stmt *rows)
{
	struct entry staged;

	while (journal_next(ledger, rows, &staged)) {
		totals_add(ledger, &staged, sql_number(rows, ENTRY_FIELDS), -1);
		tally_add(ledger, &staged, sql_number(rows, ENTRY_FIELDS), -1);
		sql_run(ledger, "DELETE FROM journal WHERE id = ?", ARGS(NUM(staged.id)));
	}
}

int64_t journal_skip_resizes(struct ledger *ledger, struct entry *run, int64_t batch)
{
	for (;;) {
		int64_t first = journal_find_run(ledger, run, batch);
		time_t resized = first ? sql_run(ledger,
						 "SELECT ended FROM journal WHERE id = ? AND "
						 "end_state = 'RESIZING'",
						 ARGS(NUM(first)))
				       : 0;

		if (resized <= run->started || resized >= run->ended)
			return first;
		run->elapsed_s -= LESSER(run->elapsed_s, resized - run->started);
		run->charged_s -= LESSER(run->charged_s, resized - run->started);
		run->su = money_over(run->rate, run->charged_s);
		run->started = resized;
	}
}

bool journal_charge(struct ledger *ledger, const struct entry *offered, int64_t batch)
{
	struct entry rest = *offered;
	const struct entry *charge = &rest;
	int64_t first = journal_skip_resizes(ledger, &rest, batch);

	if (first && charge->source == FROM_CONTROLLER)
		sql_run(ledger,
			"REPLACE INTO repeats SELECT ?, ?2 FROM journal WHERE id = ? AND ended != "
			"?2 AND source != " SQL_FROM_IMPORT,
			ARGS(NUM(charge->job_id), NUM(charge->ended), NUM(first)));
	if (first)
		return false;
	if (!batch && ledger->is_staging)
		unstage(ledger,
			sql_query(ledger,
				  "SELECT * FROM " SAME_JOB " AND batch NOT IN published_batches",
				  ARGS(NUM(charge->job_id), RUN_TIME(charge))));
	if (!batch && ledger->is_staging && charge->array_id)
		unstage(ledger,
			sql_query(ledger,
				  "SELECT * FROM " SAME_TASK " AND batch NOT IN published_batches",
				  ARGS(NUM(charge->array_id), RUN_TIME(charge), NUM(0),
				       NUM(charge->array_task))));
	journal_append(ledger, &rest, batch);
	if (charge->refund_due && charge->su) {
		struct entry refund = *charge;

		refund.kind = ENTRY_REFUND;
		refund.corrects_id = charge->id;
		refund.paid = UNSET;
		refund.names[REASON] = "node failure";
		journal_append(ledger, &refund, batch);
	}
	return true;
}

void journal_drop_known(struct ledger *ledger, entry_vec *charges)
{
	struct id_index latest = { 0 };
	uint32_t kept = 0;

	VEC_EACH (charge, *charges) {
		uint32_t other = id_index_find(&latest, (uint32_t)charge->job_id);

		if ((other != NOWHERE && charges->items[other].started < charge->ended &&
		     charges->items[other].ended > charge->started) ||
		    journal_skip_resizes(ledger, charge, 0)) {
			entry_release(charge);
			continue;
		}
		id_index_set(&latest, (uint32_t)charge->job_id, kept);
		charges->items[kept++] = *charge;
	}
	charges->count = kept;
	id_index_free(&latest);
}

struct entry journal_as_corrected(struct ledger *ledger, int64_t id)
{
	struct entry charge = { .names = NO_NAMES };
	struct entry latest;

	journal_next(ledger, sql_query(ledger, "SELECT * FROM journal WHERE id = ?", ARGS(NUM(id))),
		     &charge);
	if (!journal_next(ledger,
			  sql_query(ledger,
				    "SELECT * FROM entries WHERE job_id = ? AND started = ? AND "
				    "corrects_id = ? AND kind = " SQL_ADJUST
				    " AND term = '' AND " SQL_STANDS " ORDER BY id DESC",
				    ARGS(NUM(charge.job_id), NUM(charge.started), NUM(id))),
			  &latest))
		latest = charge;
	latest.id = id;
	latest.su = charge.su;
	entry_keep(&latest);
	return latest;
}

/* A correction that moves it to another unit has taken all of it out of the first. */
micro_su journal_net_charge(struct ledger *ledger, const struct entry *charge)
{
	return charge->su -
	       sql_run(ledger,
		       "SELECT sum(su) FROM entries WHERE job_id = ? AND started = ? AND "
		       "corrects_id = ? "
		       "AND " SQL_IS_CREDIT,
		       ARGS(NUM(charge->job_id), NUM(charge->started), NUM(charge->id)));
}

int64_t journal_refunded_part(struct ledger *ledger, const struct entry *charge)
{
	return sql_run(ledger,
		       "SELECT sum(quantity) FROM entries WHERE job_id = ? AND started = ? AND "
		       "corrects_id = ? AND kind = " SQL_REFUND,
		       ARGS(NUM(charge->job_id), NUM(charge->started), NUM(charge->id)));
}

int64_t journal_find_change(struct ledger *ledger, const struct entry *entry)
{
	return sql_run(
		ledger,
		"SELECT id FROM journal INDEXED BY journal_by_sequence WHERE sequence > 0 AND"
		" sequence = ? AND (kind, at, su, account, user) = (?, ?, ?, ?, ?)",
		ARGS(NUM(entry->sequence), TEXT(entry_kind_word(entry->kind)), NUM(entry->at),
		     NUM(entry->su), TEXT(entry->names[ACCOUNT]), TEXT(entry->names[USER])));
}

bool journal_has_repeat(struct ledger *ledger, int64_t job_id, time_t ended)
{
	return sql_run(ledger, "SELECT 1 FROM repeats WHERE job_id = ? AND ended = ?",
		       ARGS(NUM(job_id), NUM(ended)));
}

bool journal_has_shifted_run(struct ledger *ledger, const struct entry *run)
{
	return sql_run(ledger,
		       "SELECT 1 FROM journal WHERE job_id = ?"
		       " AND started BETWEEN ?2 - 93600 AND ?2 + 93600 AND (started - ?2) % 900 = 0"
		       " AND elapsed_s = ? AND cluster NOT IN " SQL_PEERS
		       " AND source = " SQL_FROM_CONTROLLER,
		       ARGS(NUM(run->job_id), NUM(run->started), NUM(run->elapsed_s)));
}

bool journal_is_of_peer(struct ledger *ledger, const struct entry *entry)
{
	return sql_run(ledger, "SELECT 1 FROM peers WHERE cluster = ?",
		       ARGS(TEXT(entry->names[CLUSTER])));
}

int64_t journal_last_id(struct ledger *ledger)
{
	return sql_run(ledger, "SELECT max(id) FROM journal", NO_ARGS);
}

int64_t journal_count(struct ledger *ledger)
{
	return sql_run(ledger, "SELECT count(*) FROM entries", NO_ARGS);
}

#define OF_JOB                                                                                     \
	"SELECT * FROM entries WHERE ((job_id = ?1 AND ?2 < 0) OR (array_id = ?1 AND array_id > "  \
	"0 AND (?2 < 0 OR array_task = ?2))) AND +at >= ?3 AND +at < ?4 AND NOT (?5 AND cluster "  \
	"IN " SQL_PEERS ")"

/*
 * Every so many entries one is let through, so that a long search still comes up for air. A search
 * for an account passes over most rows, so the cheapest test comes first and the batch's last.
 */
#define IS_WANTED                                                                                  \
	" AND (((?7 = '' OR (instr(?7, account) AND instr(?7, char(10) || account || char(10))))"  \
	" AND (NOT ?6 OR at < ?6 OR started < ?6)) OR id % ?8 = 0) AND +id <= ?5"                  \
	" AND +batch IN published_batches"

/* The part that comes after the entry `last`. */
static sqlite3_stmt *next_part(struct ledger *ledger, const struct journal_search *search,
			       const struct entry *last, int64_t last_id)
{
	if (search->job.id)
		return sql_query(ledger,
				 search->latest_first ? OF_JOB " ORDER BY +at DESC, +id DESC"
						      : OF_JOB " ORDER BY +at, +id",
				 ARGS(NUM(search->job.id), NUM(search->job.task),
				      NUM(search->start), NUM(search->end),
				      NUM(search->without_peers)));
	return sql_query(
		ledger,
		search->latest_first ? "SELECT * FROM journal WHERE at >= ?1 AND at <= ?3 AND (at "
				       "< ?3 OR id < ?4)" IS_WANTED " ORDER BY at DESC, id DESC"
				     : "SELECT * FROM journal WHERE at < ?2 AND at >= ?3 AND (at > "
				       "?3 OR id > ?4)" IS_WANTED " ORDER BY at, id",
		ARGS(NUM(search->start), NUM(search->end), NUM(last->at), NUM(last->id),
		     NUM(last_id), NUM(search->only_earlier_from),
		     TEXT(search->accounts ? search->accounts : ""), NUM(ENTRIES_AT_ONCE)));
}

void journal_each(struct ledger *ledger, struct journal_search search,
		  bool (*visit)(const struct entry *entry, void *context), void *context)
{
	int64_t last_id = journal_last_id(ledger);
	struct entry entry = { .id = search.after_id,
			       .at = search.latest_first ? search.end : search.start };
	sqlite3_stmt *rows = next_part(ledger, &search, &entry, last_id);

	while (journal_next(ledger, rows, &entry) && visit(&entry, context)) {
		if (search.in_parts && !search.job.id && entry.id % ENTRIES_AT_ONCE == 0) {
			ledger_let_others_in(ledger);
			rows = next_part(ledger, &search, &entry, last_id);
		}
	}
}

void journal_each_made_ahead(struct ledger *ledger, time_t before,
			     bool (*visit)(const struct entry *entry, void *context), void *context)
{
	sqlite3_stmt *rows = sql_query(
		ledger,
		"SELECT * FROM " SQL_TERMS " AND (months OR last_day) AND at < ?1"
		" UNION ALL SELECT * FROM journal INDEXED BY journal_items WHERE kind = " SQL_ITEM
		" AND last_day >= ?2 AND at < ?1"
		" UNION ALL SELECT * FROM journal INDEXED BY journal_adjusted_periods"
		" WHERE kind = " SQL_ADJUST " AND months > 0 AND at < ?1"
		" UNION ALL SELECT * FROM journal INDEXED BY journal_moved WHERE moved_to > 0"
		" AND moved_to >= ?2 AND at < ?1 AND +batch IN published_batches"
		" AND +kind = " SQL_CHARGE " ORDER BY id",
		ARGS(NUM(before), NUM(calendar_day(&ledger->calendar, before))));

	for (struct entry entry; journal_next(ledger, rows, &entry) && visit(&entry, context);)
		;
}

void journal_each_cap(struct ledger *ledger, const char *account,
		      bool (*visit)(const struct entry *entry, void *context), void *context)
{
	sqlite3_stmt *rows = sql_query(ledger,
				       "SELECT * FROM " SQL_TERMS " AND account = ? AND " SQL_IS_CAP
				       " ORDER BY " SQL_LATEST_FIRST,
				       ARGS(TEXT(account)));

	for (struct entry entry; journal_next(ledger, rows, &entry) && visit(&entry, context);)
		;
}
