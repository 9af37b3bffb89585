#include "tools/commands/report/entry_list.h"

#include <string.h>
#include <strings.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/ledger/journal.h"
#include "common/ledger/term_search.h"
#include "tools/commands/report/tariff_changes.h"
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
	struct share share = { .search = search,
			       .account = tree_find(search->snapshot->tree, entry->names[ACCOUNT],
						    "", "") };

	entry_each_day(entry, ledger_calendar(search->snapshot->ledger), add_day, &share);
	return share;
}

static bool goes_by_days(const struct entry_query *query, const struct entry *entry)
{
	return query->days.end && entry_changes_use(entry);
}

/* What ann enters under sudo is by "ann as root", and is found by either name. */
static bool is_by(const struct entry *entry, const char *author)
{
	const char *whole = entry->names[AUTHOR];
	const char *as = strstr(whole, " as ");

	if (!strcasecmp(whole, author))
		return true;
	if (!as)
		return false;
	size_t length = (size_t)(as - whole);

	return !strcasecmp(as + strlen(" as "), author) ||
	       (strlen(author) == length && !strncasecmp(whole, author, length));
}

static bool passes_filters(const struct entry_query *query, const struct entry *entry)
{
	if (query->user && strcmp(query->user, entry->names[USER]) != 0)
		return false;
	if (query->cluster && strcmp(query->cluster, entry->names[CLUSTER]) != 0)
		return false;
	if (query->author && !is_by(entry, query->author))
		return false;
	if (query->job.id &&
	    !job_name_matches(query->job, entry->job_id, entry->array_id, entry->array_task))
		return false;
	return kinds_include(query->kinds, entry);
}

static bool is_in_time(const struct entry_query *query, const struct entry *entry)
{
	return query->start <= entry->at && entry->at < query->end;
}

/* Where days are asked for, a grant is listed on its first. */
static bool is_wanted(const struct search *search, const struct entry *entry)
{
	const struct entry_query *query = search->query;
	const struct calendar *calendar = ledger_calendar(search->snapshot->ledger);
	uint32_t account = tree_find(search->snapshot->tree, entry->names[ACCOUNT], "", "");
	int64_t day = calendar_day(calendar, entry->at);

	if (!passes_filters(query, entry) ||
	    !access_sees_jobs(search->access, account, entry->names[USER]))
		return false;
	if (goes_by_days(query, entry))
		return share_of(search, entry).counts;
	if (!query->days.end)
		return is_in_time(query, entry) &&
		       moves_is_under(&search->moves, account, query->top, CALENDAR_MONTHS);
	if (entry_changes_allocation(entry) && entry->kind != ENTRY_AMEND) {
		day = entry->months ? first_day_of((int)entry->month) : entry->first_day;
		day = GREATER(day, entry->moved_before);
	}
	return query->days.first <= day && day < query->days.end &&
	       moves_is_under(&search->moves, account, query->top, month_of((int)day));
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

/* They concern nobody in particular, so a statement of somebody has them only if it asks. */
static bool lists_tariff_changes(const struct entry_query *query)
{
	if (query->user || query->cluster || query->author || query->job.id || query->only_caps)
		return false;
	return query->kinds != ALL_KINDS || query->top == ROOT;
}

/* Puts those from `start` to before `end` among the entries found, which are oldest first. */
static void add_tariff_changes(struct search *search, time_t start, time_t end)
{
	entry_vec *found = &search->found;

	if (!lists_tariff_changes(search->query))
		return;
	entry_vec changes = tariff_changes_load(search->snapshot->ledger);

	VEC_EACH (change, changes) {
		if (change->at < start || change->at >= end || !is_in_time(search->query, change) ||
		    !kinds_include(search->query->kinds, change)) {
			entry_release(change);
			continue;
		}
		size_t place = found->count;

		VEC_PUSH(*found, *change);
		for (; place && found->items[place - 1].at > change->at; place--)
			found->items[place] = found->items[place - 1];
		found->items[place] = *change;
	}
	free(changes.items);
}

static void put_tariff_change(json_object *row, const struct search *search, struct entry change)
{
	const char *sets = change.kind == KIND_PRICE_SETTING ? "price" : "tariff";

	change.kind = ENTRY_SET_TIMEZONE;
	entry_row_fill(&change, search->snapshot->state.id, row);
	put_text(row, "sets", sets);
}

static void put_entry(json_object *rows, const struct search *search, const struct entry *entry)
{
	json_object *row = add_row(rows);

	if (entry->kind >= ENTRY_KINDS) {
		put_tariff_change(row, search, *entry);
		return;
	}
	entry_row_fill(entry, search->snapshot->state.id, row);
	if (goes_by_days(search->query, entry))
		put_money(row, "change", -share_of(search, entry).used);
}

/* An entry may count on days long before its time, so a search by days has no end. */
static struct journal_search whole_range(const struct search *search)
{
	const struct entry_query *query = search->query;
	struct journal_search range = { .start = query->start,
					.end = query->end,
					.job = query->job,
					.accounts = search->accounts,
					.in_parts = true };

	if (query->days.end) {
		range.end = INT64_MAX;
		range.only_earlier_from = query->end;
	}
	return range;
}

static void search_journal(struct search *search, struct journal_search range)
{
	if (kinds_are_terms(search->query->kinds) && !range.job.id)
		journal_each_term(search->snapshot->ledger, range, take_while_room, search);
	else
		journal_each(search->snapshot->ledger, range, take_while_room, search);
}

static void reverse(struct entry *entries, size_t count)
{
	for (size_t i = 0; i < count / 2; i++) {
		struct entry first = entries[i];

		entries[i] = entries[count - 1 - i];
		entries[count - 1 - i] = first;
	}
}

/* Finds at least `room` of them if there are so many, and leaves them oldest first. */
static void find_latest(struct search *search)
{
	const struct entry_query *query = search->query;
	struct journal_search range = whole_range(search);
	entry_vec *found = &search->found;

	range.latest_first = true;
	if (query->only_caps) {
		journal_each_cap(search->snapshot->ledger,
				 tree_at(search->snapshot->tree, query->top)->account,
				 take_while_room, search);
	} else {
		take_unsaved(search, true);
		search_journal(search, range);
	}
	size_t in_range = found->count;

	if (query->days.end && !query->only_caps && in_range < search->room)
		journal_each_made_ahead(search->snapshot->ledger, query->start, take, search);
	if (found->count > in_range)
		reverse(found->items + in_range, found->count - in_range);
	reverse(found->items, found->count);
	add_tariff_changes(search, query->start, query->end);
}

static bool put_latest(json_object *result, struct search *search, struct fault *fault)
{
	const struct entry_query *query = search->query;
	size_t asked = query->limit ? (size_t)query->limit : SIZE_MAX - 1;
	size_t most = asked;

	if (query->is_remote)
		most = LESSER(asked, (size_t)SERVED_ENTRIES_MAX);
	search->room = most + 1;
	find_latest(search);
	bool is_cut = search->found.count > most;

	if (search->is_late)
		return FAIL(fault, "the search takes over %d s; narrow it with -S and -E",
			    PROTOCOL_PATIENCE_S);
	if (is_cut && most < asked)
		return FAIL(fault,
			    "sledgerd gives at most %d entries at a time; ask for all of them in "
			    "pages, as sledger statement --limit 0 does",
			    SERVED_ENTRIES_MAX);
	for (size_t i = search->found.count - LESSER(search->found.count, most);
	     i < search->found.count; i++)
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
	struct journal_search from = whole_range(search);
	time_t page_end = INT64_MAX;

	if (*query->page && !read_page(query->page, &from, fault))
		return false;
	if (!*query->page && query->days.end)
		journal_each_made_ahead(search->snapshot->ledger, query->start, take, search);
	search->room = query->job.id ? SIZE_MAX : search->found.count + PAGE_ENTRIES;
	search_journal(search, from);
	if (search->found.count >= search->room || search->is_late) {
		char *next = text_format("%ld.%ld", (long)search->last_at, (long)search->last_id);

		put_text(result, "next", next);
		free(next);
		page_end = search->last_at;
	} else {
		take_unsaved(search, false);
	}
	add_tariff_changes(search, from.start, page_end);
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
	struct search search = { .snapshot = snapshot,
				 .access = access,
				 .query = query,
				 .moves = snapshot_moves(snapshot),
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
