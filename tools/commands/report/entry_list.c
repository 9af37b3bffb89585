#include "tools/commands/report/entry_list.h"

#include <string.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/ledger/journal.h"
#include "tools/commands/support/entry_row.h"
#include "tools/output/result.h"
#include "tools/sledgerd/protocol.h"

enum { PAGE_ENTRIES = 5000 };

struct search {
	const struct snapshot *snapshot;
	const struct access *access;
	const struct entry_query *query;
	struct moves moves;
	size_t room;
	char *accounts;
	double deadline;
	bool is_late;
	time_t last_at;
	int64_t last_id;
	entry_vec found;
};

/* What an entry adds to the use of the query's account on the query's days. */
struct share {
	const struct search *search;
	uint32_t account;
	micro_su used;
	bool counts;
};

static void add_day(const struct entry *entry, struct day_use use, void *context)
{
	struct share *share = context;
	const struct entry_query *query = share->search->query;

	(void)entry;
	if (use.day < query->days.first || use.day >= query->days.end ||
	    !moves_is_under(&share->search->moves, share->account, query->top, month_of(use.day)))
		return;
	share->used = money_add(share->used, use.used);
	share->counts = true;
}

static struct share share_of(const struct search *search, const struct entry *entry)
{
	struct share share = { search,
			       tree_find(search->snapshot->tree, entry->names[ACCOUNT], "", ""), 0,
			       false };

	entry_each_day(entry, ledger_calendar(search->snapshot->ledger), add_day, &share);
	return share;
}

static bool goes_by_days(const struct entry_query *query, const struct entry *entry)
{
	return query->days.end && entry_changes_use(entry);
}

static bool is_wanted(const struct search *search, const struct entry *entry)
{
	const struct entry_query *query = search->query;
	uint32_t account = tree_find(search->snapshot->tree, entry->names[ACCOUNT], "", "");

	if ((query->user && strcmp(query->user, entry->names[USER]) != 0) ||
	    (query->cluster && strcmp(query->cluster, entry->names[CLUSTER]) != 0) ||
	    (query->job.id &&
	     !job_name_matches(query->job, entry->job_id, entry->array_id, entry->array_task)) ||
	    !access_sees_jobs(search->access, account, entry->names[USER]))
		return false;
	if (goes_by_days(query, entry))
		return share_of(search, entry).counts;
	int64_t first_day =
		GREATER(entry->months ? first_day_of((int)entry->month) : entry->first_day,
			entry->moved_before);

	return (query->days.end && entry_changes_allocation(entry)
			? query->days.first <= first_day && first_day < query->days.end
			: query->start <= entry->at && entry->at < query->end) &&
	       moves_is_under(&search->moves, account, query->top, CALENDAR_MONTHS);
}

static bool take(const struct entry *entry, void *context)
{
	struct search *search = context;
	struct entry copy = *entry;

	if (is_wanted(search, entry)) {
		entry_keep(&copy);
		VEC_PUSH(search->found, copy);
	}
	return true;
}

static bool take_while_room(const struct entry *entry, void *context)
{
	struct search *search = context;

	take(entry, search);
	search->last_at = entry->at;
	search->last_id = entry->id;
	search->is_late = search->query->is_remote && clock_seconds() > search->deadline;
	return search->found.count < search->room && !search->is_late;
}

/* They are later than all that have been saved. */
static void take_unsaved(struct search *search, bool latest_first)
{
	const entry_vec *unsaved = &search->snapshot->unsaved;

	for (size_t i = 0; i < unsaved->count; i++) {
		struct entry entry = unsaved->items[latest_first ? unsaved->count - 1 - i : i];

		entry.id = 0;
		take(&entry, search);
	}
}

static void put_entry(json_object *rows, const struct search *search, const struct entry *entry)
{
	json_object *row = add_row(rows);

	entry_row_fill(entry, search->snapshot->state.id, row);
	if (goes_by_days(search->query, entry))
		put_money(row, "change", -share_of(search, entry).used);
}

static bool put_latest(json_object *result, struct search *search, struct fault *fault)
{
	const struct entry_query *query = search->query;
	size_t asked = query->limit ? (size_t)query->limit : SIZE_MAX - 1;
	size_t most = query->is_remote ? LESSER(asked, (size_t)SERVED_ENTRIES_MAX) : asked;

	search->room = most + 1;
	if (!query->only_caps)
		take_unsaved(search, true);
	if (query->only_caps)
		journal_each_cap(search->snapshot->ledger,
				 tree_at(search->snapshot->tree, query->top)->account,
				 take_while_room, search);
	else
		journal_each(search->snapshot->ledger,
			     (struct journal_search){ query->start,
						      query->days.end ? INT64_MAX : query->end,
						      query->job, .accounts = search->accounts,
						      .latest_first = true, .in_parts = true },
			     take_while_room, search);
	bool is_cut = search->found.count > most;

	if (search->is_late)
		return FAIL(fault, "the search takes over %d s; narrow it with -S and -E",
			    PROTOCOL_PATIENCE_S);
	if (is_cut && most < asked)
		return FAIL(fault,
			    "sledgerd gives at most %d entries at a time; ask for all of them in "
			    "pages, as sledger statement --limit 0 does",
			    SERVED_ENTRIES_MAX);
	for (size_t i = LESSER(search->found.count, most); i--;)
		put_entry(get_item(result, "entries"), search, &search->found.items[i]);
	put_flag(result, "truncated", is_cut);
	if (is_cut)
		add_note(result,
			 "These are the latest %zu entries; there are earlier ones. --limit 0 "
			 "shows all.",
			 most);
	return true;
}

static bool read_page(const char *page, struct journal_search *from, struct fault *fault)
{
	char at[24] = "";
	int64_t seconds = 0;

	text_next_item(&page, ".", at, sizeof(at));
	if (!parse_count(at, &seconds) || !parse_count(page + strspn(page, "."), &from->after_id))
		return FAIL(fault, "page must be empty, or the \"next\" of the page before");
	from->start = seconds;
	return true;
}

static bool put_page(json_object *result, struct search *search, struct fault *fault)
{
	const struct entry_query *query = search->query;
	struct journal_search from = { query->start,
				       query->days.end ? INT64_MAX : query->end,
				       query->job,
				       .in_parts = true,
				       .accounts = search->accounts,
				       .only_earlier_from = query->days.end ? query->end : 0 };

	if (*query->page && !read_page(query->page, &from, fault))
		return false;
	if (!*query->page && query->days.end)
		journal_each_made_ahead(search->snapshot->ledger, query->start, take, search);
	search->room = query->job.id ? SIZE_MAX : search->found.count + PAGE_ENTRIES;
	journal_each(search->snapshot->ledger, from, take_while_room, search);
	if (search->found.count >= search->room || search->is_late) {
		char *next = text_format("%ld.%ld", (long)search->last_at, (long)search->last_id);

		put_text(result, "next", next);
		free(next);
	} else {
		take_unsaved(search, false);
	}
	VEC_EACH (entry, search->found)
		put_entry(get_item(result, "entries"), search, entry);
	put_flag(result, "truncated", false);
	return true;
}

/* The only accounts that can have a wanted entry, as the journal takes them; NULL if they are many.
 */
static char *few_accounts(const struct search *search)
{
	enum { FEW = 32 };
	const struct tree *tree = search->snapshot->tree;
	const struct access *access = search->access;
	uint32_t top = search->moves.by_month.count ? ROOT : search->query->top;
	struct text_stream stream;
	int count = 0;

	if (top == ROOT && access->sees_all)
		return NULL;
	fputc('\n', text_stream_open(&stream));
	for (uint32_t i = top; i < tree_at(tree, top)->end && count <= FEW; i++) {
		if (*tree_at(tree, i)->user ||
		    !(access_sees_jobs(access, i, "") || tree_member(tree, i, access->user) != i))
			continue;
		fprintf(stream.file, "%s\n", tree_at(tree, i)->account);
		count++;
	}
	char *names = text_stream_close(&stream);

	if (count <= FEW)
		return names;
	free(names);
	return NULL;
}

bool entry_list_put(json_object *result, const struct snapshot *snapshot,
		    const struct access *access, const struct entry_query *query,
		    struct fault *fault)
{
	struct search search = { snapshot, access, query, snapshot_moves(snapshot),
				 .deadline = clock_seconds() + PROTOCOL_PATIENCE_S };

	search.accounts = few_accounts(&search);
	put_list(result, "entries");
	bool done =
		query->page ? put_page(result, &search, fault) : put_latest(result, &search, fault);

	entries_release(&search.found);
	free(search.accounts);
	moves_free(&search.moves);
	return done;
}
