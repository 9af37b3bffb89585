/* statement: entries of the journal. */
#include <string.h>

#include "common/base/clock.h"
#include "common/ledger/journal.h"
#include "common/model/job_name.h"
#include "tools/commands/command.h"
#include "tools/protocol/protocol.h"
#include "tools/site/access.h"
#include "tools/site/entry_row.h"

enum { DEFAULT_LIMIT = 10000 };

struct search {
	struct snapshot *snapshot;
	struct access access;
	uint32_t top;
	const char *user;
	struct job_name job; /* id 0 for any */
	time_t start, end;
	int64_t limit, seen;
	double deadline;
	bool is_late;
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

static bool consider(const struct entry *entry, void *context)
{
	struct search *search = context;
	struct entry copy = *entry;

	if (!is_full(search) && is_wanted(search, entry)) {
		entry_keep(&copy);
		VEC_PUSH(search->found, copy);
	}
	search->is_late = search->deadline && ++search->seen % 4096 == 0 &&
			  clock_seconds() > search->deadline;
	return !is_full(search) && !search->is_late;
}

static bool find(struct search *search, bool remote, struct fault *fault)
{
	for (size_t i = search->snapshot->unsaved.count; i--;) {
		struct entry entry = search->snapshot->unsaved.items[i];

		entry.id = 0;
		consider(&entry, search);
	}
	search->deadline = remote ? clock_seconds() + PROTOCOL_PATIENCE_S : 0;
	journal_each(search->snapshot->ledger,
		     (struct journal_search){ search->start, search->end, search->job, true, true },
		     consider, search);
	return !search->is_late ||
	       FAIL(fault, "the search takes over %d s; narrow it with -S and -E",
		    PROTOCOL_PATIENCE_S);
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
	    !snapshot_open(&snapshot, site, WHOLE_SITE, fault))
		return false;
	search.access = access_for(&snapshot, site, request);
	search.top = access_account(&search.access, &snapshot, request, fault);

	bool done = search.top != NOWHERE && find(&search, request->remote, fault);
	json_object *rows = put_list(result, "entries");

	for (size_t i = search.found.count - is_full(&search); i--;)
		entry_row_fill(&search.found.items[i], snapshot.state.id, add_row(rows));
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
			    { "reason", CELL_TEXT }, { "unit", CELL_UNIT },
			    { "from", CELL_TEXT | CELL_OPTIONAL },
			    { "until", CELL_TEXT | CELL_OPTIONAL }, { "id", CELL_NUMBER }),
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
