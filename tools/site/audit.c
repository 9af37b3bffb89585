#include "tools/site/audit.h"

#include <string.h>

#include "common/base/text.h"
#include "common/ledger/journal.h"

enum { ENTRIES_AT_ONCE = 20000 };

/* The journal's sums less the stored totals, by account, user and month. */
struct differences {
	struct names keys;
	VEC(struct total) totals;
};

static void add_difference(struct differences *differences, const char *account, const char *user,
			   struct total total)
{
	char *key = text_format("account %s, user \"%s\", in %s", account, user,
				period_text((int)total.month, 1).text);
	uint32_t index = names_add(&differences->keys, key);

	free(key);
	if (index == differences->totals.count)
		VEC_PUSH(differences->totals, (struct total){ 0 });

	struct total *sum = &differences->totals.items[index];

	sum->used = money_add(sum->used, total.used);
	sum->granted = money_add(sum->granted, total.granted);
	sum->grants += total.grants;
}

static void add_part(const struct entry *entry, struct total total, void *context)
{
	add_difference(context, entry->names[ACCOUNT], entry->names[USER], total);
}

size_t audit_totals(struct store *store, int64_t *entries, struct fault *first)
{
	struct differences differences = { 0 };
	int64_t last_id = sql_run(store, "SELECT max(id) FROM journal", NO_ARGS);
	int64_t last_batch = sql_run(store, "SELECT max(batch) FROM published", NO_ARGS);
	sqlite3_stmt *rows = sql_query(store,
				       "SELECT account, user, month, used, granted, grants FROM "
				       "totals WHERE +batch IN published_batches",
				       NO_ARGS);
	struct entry entry;
	size_t wrong = 0;

	while (sql_row(store, rows))
		add_difference(&differences, sql_text(rows, 0), sql_text(rows, 1),
			       (struct total){ .month = sql_number(rows, 2),
					       .used = -sql_number(rows, 3),
					       .granted = -sql_number(rows, 4),
					       .grants = -sql_number(rows, 5) });
	/* From the end, where the ids of an unfinished import's rows could be used again. */
	for (*entries = 0; last_id > 0; last_id -= ENTRIES_AT_ONCE) {
		rows = sql_query(
			store,
			"SELECT * FROM entries WHERE id <= ?1 AND id > ?1 - ?2 AND batch <= ?3",
			ARGS(NUM(last_id), NUM(ENTRIES_AT_ONCE), NUM(last_batch)));
		for (; journal_next(store, rows, &entry); ++*entries)
			journal_split(&entry, &store->calendar, add_part, &differences);
		store_let_others_in(store);
	}
	for (size_t i = 0; i < differences.totals.count; i++) {
		const struct total *total = &differences.totals.items[i];

		if ((total->used || total->granted || total->grants) && !wrong++)
			fault_set(first,
				  "for %s, the journal has %s SU more used and %s more granted "
				  "than the totals",
				  differences.keys.list.items[i], money_text(total->used).text,
				  money_text(total->granted).text);
	}
	names_free(&differences.keys);
	free(differences.totals.items);
	return wrong;
}

static void post(const struct entry *entry, struct total total, void *store)
{
	store_add_total(store, entry->names[ACCOUNT], entry->names[USER], total);
}

void audit_rebuild_totals(struct store *store)
{
	struct entry entry;

	if (sql_run(store, "SELECT 1 FROM totals WHERE batch NOT IN published_batches LIMIT 1",
		    NO_ARGS))
		store_refuse(store, "an import is unfinished; let it end, or run it again, first");
	sql_run(store, "DELETE FROM totals", NO_ARGS);
	for (sqlite3_stmt *rows = sql_query(store, "SELECT * FROM entries", NO_ARGS);
	     journal_next(store, rows, &entry);)
		journal_split(&entry, &store->calendar, post, store);
}
