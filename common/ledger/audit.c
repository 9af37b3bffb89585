/* Adds the journal up again, apart from the stored totals. */
#include "common/base/text.h"
#include "common/ledger/sql.h"
#include "common/ledger/totals.h"

enum { ENTRIES_AT_ONCE = 20000 };

/* The journal's sums less the stored totals, by account, user, unit and month. */
struct differences {
	struct names keys;
	VEC(struct difference {
		micro_su used;
		uint64_t spread; /* of use and runs, each weighed by its day */
	}) sums;
};

static struct difference *difference_of(struct differences *differences, const char *const *names,
					int month)
{
	char *key = text_format("%s of account %s, user \"%s\", in %s", unit_label(names[UNIT]),
				names[ACCOUNT], names[USER], period_text(month, 1).text);
	uint32_t index = names_add(&differences->keys, key);

	free(key);
	if (index == differences->sums.count)
		VEC_PUSH(differences->sums, (struct difference){ 0 });
	return &differences->sums.items[index];
}

static void add_use(struct difference *sum, struct day_use use)
{
	sum->used = (micro_su)((uint64_t)sum->used + (uint64_t)use.used);
	sum->spread += hash_number(1, (uint64_t)use.day) * (uint64_t)use.used +
		       hash_number(2, ~(uint64_t)use.day) * (uint64_t)use.runs;
}

static void add_day(const struct entry *entry, struct day_use use, void *context)
{
	add_use(difference_of(context, entry->names, month_of(use.day)), use);
}

static void take_total(const struct total *total, void *context)
{
	struct difference *sum = difference_of(context, total->names, total->month);

	for (int day = 0; day < MONTH_DAYS_MAX; day++)
		add_use(sum, (struct day_use){ .day = first_day_of(total->month) + day,
					       .used = -total->used[day],
					       .runs = -total->runs[day] });
}

static bool is_as_written(struct ledger *ledger, struct entry_tally written,
			  struct entry_tally found, struct fault *fault)
{
	if (found.entries != written.entries)
		return FAIL(fault,
			    "sledger wrote %ld entries, and the journal has %ld; restore a backup",
			    (long)written.entries, (long)found.entries);
	if (found.sum != written.sum)
		return FAIL(fault,
			    "an entry has been changed since sledger wrote it; restore a backup");
	if (!schema_has_guards(ledger))
		return FAIL(fault,
			    "a trigger that keeps entries from being changed has been removed or "
			    "altered; restore a backup");
	return true;
}

size_t totals_audit(struct ledger *ledger, int64_t *entries, struct fault *first)
{
	struct differences differences = { 0 };
	int64_t last_id = sql_run(ledger, "SELECT max(id) FROM journal", NO_ARGS);
	int64_t last_batch = sql_run(ledger, "SELECT max(batch) FROM published", NO_ARGS);
	sqlite3_stmt *rows = sql_query(ledger, "SELECT DISTINCT account FROM payers", NO_ARGS);
	struct entry_tally written = tally_read(ledger);
	struct entry_tally found = { 0 };
	struct entry entry;
	size_t wrong = 0;

	while (sql_row(ledger, rows))
		totals_each(ledger, sql_text(rows, 0), 0, CALENDAR_MONTHS, take_total,
			    &differences);
	/* From the end, where the ids of an unfinished import's rows could be used again. */
	for (; last_id > 0; last_id -= ENTRIES_AT_ONCE) {
		rows = sql_query(
			ledger,
			"SELECT * FROM entries WHERE id <= ?1 AND id > ?1 - ?2 AND batch <= ?3",
			ARGS(NUM(last_id), NUM(ENTRIES_AT_ONCE), NUM(last_batch)));
		while (journal_next(ledger, rows, &entry)) {
			entry_each_day(&entry, &ledger->calendar, add_day, &differences);
			found.entries++;
			found.sum += tally_hash(&entry);
		}
		ledger_let_others_in(ledger);
	}
	for (size_t i = 0; i < differences.sums.count; i++) {
		const struct difference *sum = &differences.sums.items[i];
		const char *key = differences.keys.list.items[i];

		if ((!sum->used && !sum->spread) || wrong++)
			continue;
		if (sum->used)
			fault_set(first, "for the %s, the journal has %s more used than the totals",
				  key, money_text(sum->used).text);
		else
			fault_set(first, "for the %s, the days differ", key);
	}
	if (!wrong && !is_as_written(ledger, written, found, first))
		wrong++;
	*entries = found.entries;
	names_free(&differences.keys);
	free(differences.sums.items);
	return wrong;
}
