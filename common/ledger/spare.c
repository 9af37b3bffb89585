/* Keeping the spare in step. Its lock is always taken before the ledger's. */
#include "common/ledger/spare.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/ledger/journal.h"
#include "common/ledger/sql.h"

#define SUFFIX ".changes"

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

bool spare_is_at(const char *path)
{
	return ends_with(path, SUFFIX);
}

/* Its name does not begin with the ledger's, so `mv sledger.db* damaged` leaves it in place. */
static char *spare_path(const char *ledger_path)
{
	size_t length = strlen(ledger_path);

	if (ends_with(ledger_path, ".db"))
		length -= strlen(".db");
	return text_format("%.*s" SUFFIX, (int)length, ledger_path);
}

/* A ledger and its spare are in step if they have the same of this. */
struct standing {
	int64_t id, changes_sum, first_served, last_import, last_price_list;
};

static struct standing standing_of(struct ledger *ledger)
{
	return (struct standing){
		.id = meta_number(ledger, "ledger_id"),
		.changes_sum = meta_number(ledger, "changes_sum"),
		.first_served = meta_number(ledger, "first_served"),
		.last_import = sql_run(ledger, "SELECT max(at) FROM published", NO_ARGS),
		.last_price_list = sql_run(ledger, "SELECT max(since) FROM settings", NO_ARGS)
	};
}

static bool read_standing(struct ledger *ledger, struct standing *standing, struct fault *fault)
{
	ledger_begin(ledger, LEDGER_READ);
	*standing = standing_of(ledger);
	return ledger_end(ledger, fault);
}

static bool are_in_step(struct standing ours, struct standing spares)
{
	return !memcmp(&ours, &spares, sizeof(ours));
}

static bool has_entry(struct ledger *spare, int64_t id)
{
	return sql_run(spare, "SELECT 1 FROM journal WHERE id = ?", ARGS(NUM(id)));
}

/* The charge, and the refund that may have come with it. */
static void copy_run(struct ledger *ledger, struct ledger *spare, const struct entry *change)
{
	sqlite3_stmt *rows = sql_query(
		ledger,
		"SELECT * FROM journal WHERE job_id = ? AND started = ? AND"
		" ? IN (id, corrects_id) AND sequence = 0 AND origin >= 0",
		ARGS(NUM(change->job_id), NUM(change->started), NUM(change->corrects_id)));

	for (struct entry entry; journal_next(ledger, rows, &entry);)
		if (!has_entry(spare, entry.id))
			journal_append_shared(spare, &entry);
}

static void copy_changes(struct ledger *ledger, struct ledger *spare, int64_t after)
{
	sqlite3_stmt *rows = sql_query(
		ledger,
		"SELECT * FROM journal INDEXED BY journal_changes WHERE sequence > 0 AND id > ?",
		ARGS(NUM(after)));
	int64_t keys_from = after;

	for (struct entry entry; journal_next(ledger, rows, &entry);) {
		if (entry.corrects_id && !has_entry(spare, entry.corrects_id))
			copy_run(ledger, spare, &entry);
		journal_append_shared(spare, &entry);
		/* An amendment may change the request of its grant's key. */
		if (entry.kind == ENTRY_AMEND)
			keys_from = LESSER(keys_from, entry.corrects_id);
	}
	rows = sql_query(ledger, "SELECT * FROM keys WHERE last_id >= ?", ARGS(NUM(keys_from)));
	while (sql_row(ledger, rows))
		sql_run(spare, "REPLACE INTO keys VALUES (?, ?, ?, ?)",
			ARGS(TEXT(sql_text(rows, 0)), NUM(sql_number(rows, 1)),
			     NUM(sql_number(rows, 2)), NUM(sql_number(rows, 3))));
	totals_write(spare, HUGE_VAL);
}

/* Of an import, only the fact that there was one is kept. */
static void copy_facts(struct ledger *ledger, struct ledger *spare)
{
	static const char *const keys[] = { "ledger_id", "first_served", "upgraded_from",
					    "upgraded_at" };
	sqlite3_stmt *rows = sql_query(ledger, "SELECT * FROM published WHERE batch", NO_ARGS);

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		meta_set(spare, keys[i], META_NUM(meta_number(ledger, keys[i])));
	spare_copy_price_lists(ledger, spare);
	sql_run(spare, "DELETE FROM published WHERE batch", NO_ARGS);
	while (sql_row(ledger, rows))
		sql_run(spare, "INSERT INTO published VALUES (?, ?, ?, ?)",
			ARGS(NUM(sql_number(rows, 0)), NUM(sql_number(rows, 1)),
			     TEXT(sql_text(rows, 2)), TEXT(sql_text(rows, 3))));
	if (memcmp(spare->calendar.shifts, ledger->calendar.shifts,
		   sizeof(struct shift) * (size_t)ledger->calendar.count) != 0 ||
	    spare->calendar.count != ledger->calendar.count) {
		spare->calendar = ledger->calendar;
		schema_write_calendar(spare);
		totals_rebuild(spare);
	}
}

/* Ends the spare's transaction, and keeps what it did only if that is asked for. */
static bool end_spare(struct ledger *spare, bool keeps, struct fault *fault)
{
	if (keeps)
		return ledger_end(spare, fault);
	ledger_refuse(spare, "the spare is left as it was");
	ledger_end(spare, &(struct fault){ 0 });
	return false;
}

/* The usual case: the ledger has all that the spare has, and more after that. */
static bool append_news(struct ledger *ledger, struct ledger *spare, struct fault *fault)
{
	ledger_begin(spare, LEDGER_WRITE);
	ledger_begin(ledger, LEDGER_READ);
	struct standing ours = standing_of(ledger);
	struct standing spares = standing_of(spare);
	bool is_ahead = ours.id == spares.id && ours.last_import >= spares.last_import &&
			ours.last_price_list >= spares.last_price_list &&
			(!spares.first_served || ours.first_served == spares.first_served);

	if (is_ahead) {
		copy_changes(ledger, spare, journal_last_id(spare));
		copy_facts(ledger, spare);
	}
	bool is_whole = are_in_step(ours, standing_of(spare));

	return end_spare(spare, ledger_end(ledger, fault) && is_whole, fault);
}

static void empty_spare(struct ledger *spare)
{
	sql_reset(spare);
	sql_script(spare,
		   "DROP VIEW entries; DROP VIEW published_batches; DROP TABLE journal;"
		   "DELETE FROM keys; DELETE FROM totals; DELETE FROM payers; DELETE FROM tallies;"
		   "DELETE FROM meta WHERE key = 'changes_sum'");
	schema_create_journal(spare);
	schema_guard_journal(spare);
}

/* The ledger commits what it has got back before the spare is written anew from it. */
static bool merge(struct ledger *ledger, struct ledger *spare, struct fault *fault)
{
	ledger_begin(spare, LEDGER_WRITE);
	ledger_begin(ledger, LEDGER_WRITE);
	spare_restore(ledger, spare);
	if (spare->failed)
		ledger_refuse(ledger, "%s", spare->fault.text);
	if (!ledger_end(ledger, fault))
		return end_spare(spare, false, fault);
	ledger_begin(ledger, LEDGER_READ);
	empty_spare(spare);
	copy_facts(ledger, spare);
	copy_changes(ledger, spare, 0);
	meta_set(spare, "changes_sum", META_NUM(meta_number(ledger, "changes_sum")));
	return end_spare(spare, ledger_end(ledger, fault), fault);
}

static bool is_empty(struct ledger *ledger)
{
	ledger_begin(ledger, LEDGER_READ);
	bool has_entries = journal_last_id(ledger);

	return ledger_end(ledger, &(struct fault){ 0 }) && !has_entries;
}

static char *aside_path(const char *path, int64_t ledger_id)
{
	return text_format("%s.%016lx", path, (unsigned long)ledger_id);
}

static bool set_aside(const char *path, int64_t ledger_id, struct fault *fault)
{
	char *aside = aside_path(path, ledger_id);
	bool done = !rename(path, aside) || FAIL(fault, "cannot rename %s: %m", path);

	free(aside);
	return done;
}

enum outcome { IN_STEP, FAILED, IS_DAMAGED, IS_ANOTHERS };

static enum outcome bring_in_step(struct ledger *ledger, const char *path, int64_t *spares_id,
				  struct fault *fault)
{
	struct ledger *spare = ledger_prepare(path);
	struct standing ours;
	struct standing spares;
	enum outcome outcome = FAILED;

	ledger_set_patience(spare, ledger->patience_s);
	if (ledger_connect(spare, LEDGER_CREATE, fault) && read_standing(ledger, &ours, fault) &&
	    read_standing(spare, &spares, fault)) {
		*spares_id = spares.id;
		if (ours.id != spares.id && !is_empty(spare) && !is_empty(ledger))
			outcome = IS_ANOTHERS;
		else if (are_in_step(ours, spares) || append_news(ledger, spare, fault) ||
			 merge(ledger, spare, fault))
			outcome = IN_STEP;
	}
	if (spare->damaged)
		outcome = IS_DAMAGED;
	ledger_close(spare);
	return outcome;
}

/* If this ledger has been here before, its own spare was set aside then. */
static void fetch_own_spare(struct ledger *ledger, const char *path)
{
	struct standing ours;

	if (!read_standing(ledger, &ours, &(struct fault){ 0 }))
		return;
	char *aside = aside_path(path, ours.id);

	rename(aside, path);
	free(aside);
}

/* A damaged spare is set aside under the id 0. */
static bool keep_in_step(struct ledger *ledger, const char *path, struct fault *fault)
{
	int64_t spares_id = 0;
	enum outcome outcome = bring_in_step(ledger, path, &spares_id, fault);

	if (outcome == IN_STEP || outcome == FAILED)
		return outcome == IN_STEP;
	if (!set_aside(path, outcome == IS_DAMAGED ? 0 : spares_id, fault))
		return false;
	fetch_own_spare(ledger, path);
	return bring_in_step(ledger, path, &spares_id, fault) == IN_STEP;
}

void spare_keep_in_step(struct ledger *ledger, bool may_create)
{
	if (ledger->keeps_no_spare)
		return;
	char *path = spare_path(ledger->path);

	/* Our own commits must not start this again. */
	ledger->keeps_no_spare = true;
	if (may_create || !access(path, F_OK))
		ledger->spare_is_behind = !keep_in_step(ledger, path, &ledger->spare_fault);
	ledger->keeps_no_spare = false;
	ledger->failed = ledger->busy = false;
	free(path);
}
