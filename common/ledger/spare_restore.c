/*
 * Gives a ledger the changes that its spare has and it lacks, each exactly once.
 *
 * An entry gets its old id back if no later one is taken, which is so whenever nothing has been
 * written since the restore. Otherwise it gets the next, and the entries that name it follow. A run
 * that a change names comes back with it, so the search in slurmdbd finds it charged already.
 */
#include "common/base/text.h"
#include "common/ledger/journal.h"
#include "common/ledger/spare.h"
#include "common/ledger/sql.h"

struct restoring {
	struct ledger *ledger, *spare;
	VEC(struct id_pair { int64_t in_spare, in_ledger; }) ids; /* in the spare's order */
	bool needs_calendar;
	size_t added;
};

static int by_id_in_spare(const void *left, const void *right)
{
	return COMPARE(((const struct id_pair *)left)->in_spare,
		       ((const struct id_pair *)right)->in_spare);
}

static int64_t id_in_ledger(const struct restoring *restoring, int64_t in_spare)
{
	if (!restoring->ids.count)
		return 0;
	const struct id_pair *pair =
		bsearch(&(struct id_pair){ .in_spare = in_spare }, restoring->ids.items,
			restoring->ids.count, sizeof(*pair), by_id_in_spare);

	return pair ? pair->in_ledger : 0;
}

/* `entry` names others by their ids in the ledger. */
static int64_t find_in_ledger(struct ledger *ledger, const struct entry *entry)
{
	int64_t change = journal_find_change(ledger, entry);

	if (!change && entry->kind == ENTRY_CHARGE)
		return journal_find_run(ledger, entry, 0);
	if (entry->sequence)
		return change;
	return sql_run(ledger,
		       "SELECT id FROM entries WHERE job_id = ? AND corrects_id = ? AND sequence = "
		       "0 AND kind = " SQL_REFUND,
		       ARGS(NUM(entry->job_id), NUM(entry->corrects_id)));
}

/* A key may have been given to a later change since the backup, or have another request now. */
static void restore_keys(const struct restoring *restoring)
{
	sqlite3_stmt *rows = sql_query(restoring->spare, "SELECT * FROM keys", NO_ARGS);

	while (sql_row(restoring->spare, rows)) {
		int64_t first = id_in_ledger(restoring, sql_number(rows, 2));
		int64_t last = id_in_ledger(restoring, sql_number(rows, 3));

		/* A key that made no entry has its first past its last. */
		if (sql_number(rows, 2) > sql_number(rows, 3) || !first)
			first = last + 1;
		sql_run(restoring->ledger,
			"REPLACE INTO keys SELECT ?1, ?2, ?3, ?4 WHERE NOT EXISTS (SELECT 1 FROM "
			"keys WHERE key = ?1 AND last_id > ?4)",
			ARGS(TEXT(sql_text(rows, 0)), NUM(sql_number(rows, 1)), NUM(first),
			     NUM(last)));
	}
}

static void note_close(struct ledger *ledger, const struct entry *close)
{
	if (!meta_number(ledger, "restored_close_at"))
		meta_set(ledger, "restored_first_open_day", META_NUM(ledger->first_open_day));
	meta_set(ledger, "restored_close_at", META_NUM(close->at));
}

static void restore_entry(struct restoring *restoring, struct entry entry)
{
	struct ledger *ledger = restoring->ledger;
	struct id_pair pair = { .in_spare = entry.id };

	entry.corrects_id = id_in_ledger(restoring, entry.corrects_id);
	entry.revokes_id = id_in_ledger(restoring, entry.revokes_id);
	pair.in_ledger = find_in_ledger(ledger, &entry);
	if (pair.in_ledger) {
		VEC_PUSH(restoring->ids, pair);
		return;
	}
	int64_t next_id = journal_last_id(ledger) + 1;

	entry.id = pair.in_ledger = GREATER(entry.id, next_id);
	VEC_PUSH(restoring->ids, pair);
	if (entry.change) {
		int64_t first = id_in_ledger(restoring, entry.change);

		entry.change = first ? first : entry.id;
	}
	if (entry.kind == ENTRY_CLOSE)
		note_close(ledger, &entry);
	/* The wallets' checkpoint does not have it, so they start afresh. */
	if (entry.kind == ENTRY_CHARGE)
		meta_raise(ledger, "late_charges");
	journal_append_shared(ledger, &entry);
	restoring->needs_calendar |= entry.kind == ENTRY_SET_TIMEZONE;
	restoring->added++;
}

static void copy_price_list(struct ledger *from, struct ledger *to, sqlite3_stmt *list)
{
	sql_run(to, "INSERT INTO settings (since, text, weighing, first_job) VALUES (?, ?, ?, ?)",
		ARGS(NUM(sql_number(list, 1)), TEXT(sql_text(list, 2)), TEXT(sql_text(list, 3)),
		     NUM(sql_number(list, 4))));
	int64_t id = sqlite3_last_insert_rowid(to->db);
	sqlite3_stmt *rows = sql_query(
		from, "SELECT partition_name, weights FROM billing_weights WHERE list = ?",
		ARGS(NUM(sql_number(list, 0))));

	while (sql_row(from, rows))
		sql_run(to, "INSERT INTO billing_weights VALUES (?, ?, ?)",
			ARGS(NUM(id), TEXT(sql_text(rows, 0)), TEXT(sql_text(rows, 1))));
	rows = sql_query(from, "SELECT qos, millionths FROM usage_factors WHERE list = ?",
			 ARGS(NUM(sql_number(list, 0))));
	while (sql_row(from, rows))
		sql_run(to, "INSERT INTO usage_factors VALUES (?, ?, ?)",
			ARGS(NUM(id), TEXT(sql_text(rows, 0)), NUM(sql_number(rows, 1))));
}

void spare_copy_price_lists(struct ledger *from, struct ledger *to)
{
	int64_t last = sql_run(to, "SELECT coalesce(max(since), -1) FROM settings", NO_ARGS);
	int64_t known =
		sql_run(to, "SELECT count(*) FROM settings WHERE since = ?", ARGS(NUM(last)));
	sqlite3_stmt *lists = sql_query(from,
					"SELECT id, since, text, weighing, first_job FROM settings "
					"WHERE since >= ? ORDER BY since, id LIMIT -1 OFFSET ?",
					ARGS(NUM(last), NUM(known)));

	while (sql_row(from, lists))
		copy_price_list(from, to, lists);
}

/* The controller then asks slurmdbd for every run since the lost ledger was first served. */
static void restore_first_served(struct ledger *ledger, struct ledger *spare)
{
	int64_t ours = meta_number(ledger, "first_served");
	int64_t spares = meta_number(spare, "first_served");

	if (!spares || (ours && ours <= spares))
		return;
	meta_set(ledger, "first_served", META_NUM(spares));
	meta_set(ledger, "whole_until", META_NUM(spares));
}

static void note_lost_imports(struct ledger *ledger, struct ledger *spare)
{
	sqlite3_stmt *rows = sql_query(
		spare, "SELECT min(at), group_concat(what, ', ') FROM published WHERE at > ?",
		ARGS(NUM(sql_run(ledger, "SELECT max(at) FROM published", NO_ARGS))));

	if (!sql_row(spare, rows) || !sql_number(rows, 0))
		return;
	meta_set(ledger, "lost_import_at", META_NUM(sql_number(rows, 0)));
	meta_set(ledger, "lost_import", META_TEXT(sql_text(rows, 1)));
}

bool spare_check(struct ledger *ledger, struct fault *fault)
{
	int64_t lost_at = meta_number(ledger, "lost_import_at");

	if (ledger->spare_is_behind)
		return FAIL(fault, "changes are not being kept a second time: %s",
			    ledger->spare_fault.text);
	if (!lost_at || sql_run(ledger, "SELECT max(at) FROM published", NO_ARGS) >= lost_at)
		return true;
	char *what = meta_text(ledger, "lost_import");

	fault_set(fault,
		  "the ledger was restored from before an import of %s; run that import again",
		  what);
	free(what);
	return false;
}

void spare_restore(struct ledger *ledger, struct ledger *spare)
{
	static const char *const identity[] = { "ledger_id", "upgraded_from", "upgraded_at" };
	struct restoring restoring = { .ledger = ledger, .spare = spare };
	bool is_ours = meta_number(ledger, "ledger_id") == meta_number(spare, "ledger_id");
	bool has_history = journal_last_id(spare) || meta_number(spare, "first_served") ||
			   sql_run(spare, "SELECT max(batch) FROM published", NO_ARGS);

	if (!is_ours && (!has_history || journal_last_id(ledger)))
		return;
	for (size_t i = 0; !is_ours && i < COUNT_OF(identity); i++)
		meta_set(ledger, identity[i], META_NUM(meta_number(spare, identity[i])));
	restore_first_served(ledger, spare);
	note_lost_imports(ledger, spare);
	spare_copy_price_lists(spare, ledger);
	sqlite3_stmt *rows = sql_query(spare, "SELECT * FROM journal ORDER BY id", NO_ARGS);

	for (struct entry entry; journal_next(spare, rows, &entry);)
		restore_entry(&restoring, entry);
	if (restoring.needs_calendar || !is_ours) {
		ledger->calendar = spare->calendar;
		schema_write_calendar(ledger);
		totals_rebuild(ledger);
	}
	if (restoring.added) {
		restore_keys(&restoring);
		ledger_announce(ledger);
	}
	VEC_FREE(restoring.ids);
}

void spare_days_as_first_entered(struct ledger *ledger, const struct entry *entry,
				 int *first_open_day, int *today)
{
	time_t entered = entry->at;

	if (entry->source == FROM_IMPORT)
		entered = meta_number(ledger, "lost_import_at");
	if (entry->sequence || !entered || entered > meta_number(ledger, "restored_close_at"))
		return;
	int month = (int)sql_run(ledger,
				 "SELECT max(month) + 1 FROM " SQL_TERMS
				 " AND account = '' AND kind = " SQL_CLOSE " AND at < ?",
				 ARGS(NUM(entered)));
	int in_backup = (int)meta_number(ledger, "restored_first_open_day");

	*first_open_day = GREATER(first_day_of(month), in_backup);
	*today = calendar_day(&ledger->calendar, entered);
}

/* A new close seals the months as they are, whatever is still missing. */
void spare_forget_restored_closes(struct ledger *ledger)
{
	meta_set(ledger, "restored_close_at", META_NUM(0));
}
