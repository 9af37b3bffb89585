#include "common/ledger/journal.h"

void journal_split(const struct entry *entry, const struct calendar *calendar,
		   void (*add)(const struct entry *entry, struct total total, void *context),
		   void *context)
{
	int first;
	int last;

	if (!entry_changes_use(entry) && !entry_changes_allocation(entry))
		return;
	entry_months(entry, calendar, &first, &last);
	for (int month = first; month <= last; month++) {
		micro_su part = entry_in_month(entry, calendar, month);
		struct total total = { .month = month, .granted = part, .grants = 1 };

		if (entry_changes_use(entry))
			total = (struct total){ .month = month,
						.used = entry->kind == ENTRY_CHARGE ? part
										    : -part };
		add(entry, total, context);
	}
}

struct posting {
	struct store *store;
	int64_t batch;
};

static void post(const struct entry *entry, struct total total, void *context)
{
	const struct posting *posting = context;

	total.batch = posting->batch;
	store_add_total(posting->store, entry->names[ACCOUNT], entry->names[USER], total);
}

int64_t journal_append(struct store *store, const struct entry *entry, int64_t batch)
{
	const char *const *names = entry->names;

	if (!money_valid(entry->su))
		store_refuse(store, "an amount is over the limit of 10^12 SU");
	sql_run(store,
		"INSERT INTO journal VALUES "
		"(NULL,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
		ARGS(NUM(entry->kind), NUM(entry->source), NUM(entry->at), NUM(entry->su),
		     NUM(entry->month), NUM(entry->months), NUM(entry->mends), NUM(entry->job_id),
		     NUM(entry->array_id), NUM(entry->array_task), NUM(entry->started),
		     NUM(entry->ended), NUM(entry->elapsed_s), NUM(entry->charged_s),
		     NUM(entry->nodes), NUM(entry->cpus), NUM(entry->memory_mib), NUM(entry->gpus),
		     NUM(entry->rate), NUM(entry->paid), TEXT(names[CLUSTER]), TEXT(names[ACCOUNT]),
		     TEXT(names[USER]), TEXT(names[PARTITION]), TEXT(names[QOS]),
		     TEXT(names[AUTHOR]), TEXT(names[REASON]), NUM(batch)));
	journal_split(entry, &store->calendar, post, &(struct posting){ store, batch });
	return sqlite3_last_insert_rowid(store->db);
}

bool journal_next(struct store *store, sqlite3_stmt *rows, struct entry *entry)
{
	int64_t *const numbers[] = {
		&entry->id,	&entry->kind,	    &entry->source,	&entry->at,
		&entry->su,	&entry->month,	    &entry->months,	&entry->mends,
		&entry->job_id, &entry->array_id,   &entry->array_task, &entry->started,
		&entry->ended,	&entry->elapsed_s,  &entry->charged_s,	&entry->nodes,
		&entry->cpus,	&entry->memory_mib, &entry->gpus,	&entry->rate,
		&entry->paid,
	};
	int column = 0;

	if (!sql_row(store, rows))
		return false;
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		*numbers[i] = sql_number(rows, column++);
	for (size_t i = 0; i < ENTRY_NAMES; i++)
		entry->names[i] = sql_text(rows, column++);
	entry->refund_due = false;
	return true;
}

/*
 * An export without a Cluster column leaves the name empty, which matches any. One without
 * JobIDRaw knows an array's task only by its place in the array, and has 0 for its job id.
 */
#define SAME_TIME                                                                                  \
	" AND (started = ?2 OR (started < ?3 AND ended > ?2)) AND (cluster = ?4 OR cluster = '' "  \
	"OR ?4 = '')"
#define SAME_JOB "journal WHERE job_id = ?1" SAME_TIME
#define SAME_TASK "journal WHERE array_id = ?1 AND array_id > 0 AND array_task = ?6" SAME_TIME
#define RUN_TIME(run) NUM((run)->started), NUM((run)->ended), TEXT((run)->names[CLUSTER])
#define COUNTS " AND kind = " SQL_CHARGE " AND (batch = ?5 OR batch IN published_batches)"

int64_t journal_find_run(struct store *store, const struct entry *run, int64_t batch)
{
	int64_t id = 0;

	if (run->job_id)
		id = sql_run(store, "SELECT id FROM " SAME_JOB COUNTS,
			     ARGS(NUM(run->job_id), RUN_TIME(run), NUM(batch)));
	if (!id && run->array_id)
		id = sql_run(
			store, "SELECT id FROM " SAME_TASK COUNTS,
			ARGS(NUM(run->array_id), RUN_TIME(run), NUM(batch), NUM(run->array_task)));
	return id;
}

/*
 * An import that is still staging may yet fail, so its copy of a run gives way to the controller's.
 */
static void unstage(struct store *store, sqlite3_stmt *rows)
{
	struct entry staged;

	while (journal_next(store, rows, &staged)) {
		staged.su = -staged.su;
		journal_split(&staged, &store->calendar, post,
			      &(struct posting){
				      store, sql_number(rows, sqlite3_column_count(rows) - 1) });
		sql_run(store, "DELETE FROM journal WHERE id = ?", ARGS(NUM(staged.id)));
	}
}

int64_t journal_skip_resizes(struct store *store, struct entry *run, int64_t batch)
{
	for (;;) {
		int64_t first = journal_find_run(store, run, batch);
		time_t resized =
			first ? sql_run(store,
					"SELECT ended FROM journal WHERE id = ? AND reason = ?",
					ARGS(NUM(first), TEXT(ENTRY_RESIZED)))
			      : 0;

		if (resized <= run->started || resized >= run->ended)
			return first;
		run->elapsed_s -= LESSER(run->elapsed_s, resized - run->started);
		run->charged_s -= LESSER(run->charged_s, resized - run->started);
		run->su = money_over(run->rate, run->charged_s);
		run->started = resized;
	}
}

bool journal_charge(struct store *store, const struct entry *offered, int64_t batch)
{
	struct entry rest = *offered;
	const struct entry *charge = &rest;
	int64_t first = journal_skip_resizes(store, &rest, batch);

	if (first && charge->source == FROM_CONTROLLER)
		sql_run(store,
			"REPLACE INTO repeats SELECT ?, ?2 FROM journal WHERE id = ? AND ended != "
			"?2 AND source != " SQL_FROM_IMPORT,
			ARGS(NUM(charge->job_id), NUM(charge->ended), NUM(first)));
	if (first)
		return false;
	if (!batch)
		unstage(store,
			sql_query(store,
				  "SELECT * FROM " SAME_JOB " AND batch NOT IN published_batches",
				  ARGS(NUM(charge->job_id), RUN_TIME(charge))));
	if (!batch && charge->array_id)
		unstage(store,
			sql_query(store,
				  "SELECT * FROM " SAME_TASK " AND batch NOT IN published_batches",
				  ARGS(NUM(charge->array_id), RUN_TIME(charge), NUM(0),
				       NUM(charge->array_task))));
	int64_t id = journal_append(store, charge, batch);

	if (charge->refund_due && charge->su) {
		struct entry refund = *charge;

		refund.kind = ENTRY_REFUND;
		refund.mends = id;
		refund.paid = UNSET;
		refund.names[REASON] = "node failure";
		journal_append(store, &refund, batch);
	}
	return true;
}

void journal_drop_known(struct store *store, entry_vec *charges)
{
	struct id_index latest = { 0 };
	uint32_t kept = 0;

	VEC_EACH (charge, *charges) {
		uint32_t other = id_index_find(&latest, (uint32_t)charge->job_id);

		if ((other != NOWHERE && charges->items[other].started < charge->ended &&
		     charges->items[other].ended > charge->started) ||
		    journal_skip_resizes(store, charge, 0)) {
			entry_release(charge);
			continue;
		}
		id_index_set(&latest, (uint32_t)charge->job_id, kept);
		charges->items[kept++] = *charge;
	}
	charges->count = kept;
	id_index_free(&latest);
}

struct entry journal_as_corrected(struct store *store, int64_t id)
{
	struct entry charge = { .names = NO_NAMES };
	struct entry latest;

	journal_next(store, sql_query(store, "SELECT * FROM journal WHERE id = ?", ARGS(NUM(id))),
		     &charge);
	if (!journal_next(store,
			  sql_query(store,
				    "SELECT * FROM entries WHERE job_id = ? AND started = ? AND "
				    "mends = ? AND kind = " SQL_ADJUST " ORDER BY id DESC",
				    ARGS(NUM(charge.job_id), NUM(charge.started), NUM(id))),
			  &latest))
		return charge;
	latest.id = id;
	latest.su = charge.su;
	return latest;
}

micro_su journal_net_charge(struct store *store, const struct entry *charge)
{
	return charge->su -
	       sql_run(store,
		       "SELECT sum(su) FROM entries WHERE job_id = ? AND started = ? AND mends = ?",
		       ARGS(NUM(charge->job_id), NUM(charge->started), NUM(charge->id)));
}

bool journal_is_refunded(struct store *store, const struct entry *charge)
{
	return sql_run(store,
		       "SELECT 1 FROM entries WHERE job_id = ? AND started = ? AND mends = ? AND "
		       "kind = " SQL_REFUND,
		       ARGS(NUM(charge->job_id), NUM(charge->started), NUM(charge->id)));
}
