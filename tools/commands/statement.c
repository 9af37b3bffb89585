/* statement: entries of the journal. */
#include <string.h>

#include "common/base/clock.h"
#include "common/ledger/journal.h"
#include "tools/commands/command.h"
#include "tools/protocol/protocol.h"
#include "tools/site/access.h"
#include "tools/site/entry_row.h"
#include "tools/site/job_name.h"

enum { DEFAULT_LIMIT = 10000, ENTRIES_AT_ONCE = 20000 };

struct search {
	struct snapshot *snapshot;
	struct access access;
	uint32_t top;
	const char *user;
	struct job_name job; /* id 0 for any */
	time_t start, end;
	int64_t limit;
	entry_vec found; /* latest first */
};

static bool is_wanted(const struct search *search, const struct entry *entry)
{
	const struct tree *tree = search->snapshot->tree;

	if (entry->at < search->start || entry->at >= search->end ||
	    (search->user && strcmp(search->user, entry->names[USER]) != 0) ||
	    (search->job.id &&
	     !job_name_matches(search->job, entry->job_id, entry->array_id, entry->array_task)))
		return false;

	uint32_t account = tree_find(tree, entry->names[ACCOUNT], "", "");

	return (search->top == ROOT ||
		(account >= search->top && account < tree_at(tree, search->top)->end)) &&
	       access_sees_jobs(&search->access, account, entry->names[USER]);
}

/* One more than the limit is kept, to know that there are more. */
static bool is_full(const struct search *search)
{
	return search->limit && search->found.count > (size_t)search->limit;
}

static void consider(struct search *search, struct entry entry)
{
	if (is_full(search) || !is_wanted(search, &entry))
		return;
	entry_keep(&entry);
	VEC_PUSH(search->found, entry);
}

/* In parts, so that a long search holds up no writer. */
static bool scan(struct search *search, bool remote, struct fault *fault)
{
	struct store *store = search->snapshot->store;
	int64_t last_id = sql_run(store, "SELECT max(id) FROM journal", NO_ARGS);
	struct entry entry = { .at = search->end };
	double deadline = clock_seconds() + PROTOCOL_PATIENCE_S;

	for (int count = ENTRIES_AT_ONCE; count == ENTRIES_AT_ONCE && !is_full(search);) {
		sqlite3_stmt *rows = sql_query(
			store,
			"SELECT * FROM entries WHERE at >= ?1 AND at <= ?2 AND (at < ?2 OR id < "
			"?3) AND +id <= ?4 ORDER BY at DESC, id DESC",
			ARGS(NUM(search->start), NUM(entry.at), NUM(entry.id), NUM(last_id)));

		for (count = 0; count < ENTRIES_AT_ONCE && !is_full(search) &&
				journal_next(store, rows, &entry);
		     count++)
			consider(search, entry);
		store_let_others_in(store);
		if (remote && clock_seconds() > deadline)
			return FAIL(fault, "the search takes over %d s; narrow it with -S and -E",
				    PROTOCOL_PATIENCE_S);
	}
	return true;
}

static bool find(struct search *search, bool remote, struct fault *fault)
{
	struct store *store = search->snapshot->store;
	struct entry entry;

	for (size_t i = search->snapshot->unsaved.count; i--;) {
		entry = search->snapshot->unsaved.items[i];
		entry.id = 0;
		consider(search, entry);
	}
	if (!search->job.id)
		return scan(search, remote, fault);

	sqlite3_stmt *rows = sql_query(
		store, "SELECT * FROM entries WHERE " JOB_NAME_SQL " ORDER BY +at DESC, +id DESC",
		ARGS(NUM(search->job.id), NUM(search->job.task)));

	while (!is_full(search) && journal_next(store, rows, &entry))
		consider(search, entry);
	return true;
}

static bool read_request(struct search *search, const struct request *request, struct fault *fault)
{
	const char *job = request_text(request, "job");

	search->user = request_text(request, "user");
	search->end = INT64_MAX;
	search->limit = DEFAULT_LIMIT;
	if (!request_time(request, "start", &search->start, fault) ||
	    !request_time(request, "end", &search->end, fault) ||
	    !request_count(request, "limit", &search->limit, fault) ||
	    (job && !job_name_parse(job, &search->job, fault)))
		return false;
	if (request->remote && (!search->limit || search->limit > DEFAULT_LIMIT))
		return FAIL(fault,
			    "sledgerd gives at most %d entries at a time; page with -S and -E",
			    DEFAULT_LIMIT);
	return search->start <= search->end || FAIL(fault, "the start is after the end");
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct snapshot snapshot;
	struct search search = { .snapshot = &snapshot };

	if (!read_request(&search, request, fault) ||
	    !snapshot_open(&snapshot, site, NULL, false, fault))
		return false;
	search.access = access_for(&snapshot, site, request);
	search.top = access_account(&search.access, &snapshot, request, fault);

	bool done = search.top != NOWHERE && find(&search, request->remote, fault);
	json_object *rows = put_list(result, "entries");

	for (size_t i = search.found.count - is_full(&search); i--;)
		entry_row_fill(&search.found.items[i], add_row(rows));
	put_flag(result, "truncated", is_full(&search));
	put_flag(result, "live", snapshot.live);
	if (is_full(&search))
		add_note(result,
			 "These are the latest %ld entries; there are earlier ones. See -E and "
			 "--limit.",
			 (long)search.limit);
	entries_release(&search.found);
	access_free(&search.access);
	return snapshot_close(&snapshot, done, fault);
}

static void print(json_object *result, const struct request *request)
{
	table_print(get_item(result, "entries"),
		    COLUMNS({ "time", CELL_TIME }, { "kind", CELL_TEXT }, { "job", CELL_TEXT },
			    { "account", CELL_TEXT }, { "user", CELL_TEXT },
			    { "charged_s", CELL_DURATION }, { "paid", CELL_MONEY },
			    { "su", CELL_MONEY }, { "returned", CELL_MONEY },
			    { "period", CELL_TEXT }, { "author", CELL_TEXT },
			    { "reason", CELL_TEXT }),
		    request);
}

const struct command statement_command = {
	.name = "statement",
	.summary = "List charges, grants, refunds and other entries",
	.details = "A charge shows what the run PAID, what it cost in SU, and what was "
		   "RETURNED.\nA charge's time is its run's end.",
	.flags = FLAGS({ "account", 'A', "ACCOUNT", "this account and those under it" },
		       { "user", 'u', "USER", "this user" },
		       { "job", 'j', "JOB", "this job, array or task" },
		       { "start", 'S', "TIME", "from this time, such as 2026-10-01" },
		       { "end", 'E', "TIME", "until just before this time" },
		       { "limit", 0, "COUNT", "the latest so many (10000); 0 for all" }),
	.served = true,
	.run = run,
	.print = print,
};
