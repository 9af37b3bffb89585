/*
 * A row of `totals` has one month. Its `days` has a record for each day with any use: the day of
 * the month from 0 in one byte, the use in eight and the runs in four, least significant first.
 */
#include "common/ledger/totals.h"

#include <endian.h>
#include <math.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/ledger/sql.h"

enum { RECORD_SIZE = 13, REBUILT_AT_ONCE = 150000 };

static const enum entry_name key_names[] = { ACCOUNT, UNIT, USER, PARTITION, QOS, CLUSTER };

struct pending_total {
	struct total total;
	int64_t batch;
	char names[];
};

struct posting {
	struct ledger *ledger;
	int64_t batch;
	int sign;
	struct total *total; /* of the last day */
};

/* Past the limit of money, so that a charge can always be added, and taken away again. */
static micro_su add_wide(micro_su a, micro_su b)
{
	return LESSER(GREATER(a + b, -4 * MONEY_LIMIT), 4 * MONEY_LIMIT);
}

static struct total *find_pending(struct ledger *ledger, const struct entry *entry, int month,
				  int64_t batch)
{
	size_t size = 0;

	for (size_t i = 0; i < COUNT_OF(key_names); i++)
		size += strlen(entry->names[key_names[i]]) + 1;
	char *key = NEW(char, size + 24);
	char *end = key;

	for (size_t i = 0; i < COUNT_OF(key_names); i++)
		end = stpcpy(stpcpy(end, entry->names[key_names[i]]), "\n");
	for (uint64_t rest = ((uint64_t)batch * CALENDAR_MONTHS + (uint64_t)month) * ENTRY_KINDS +
			     (uint64_t)entry->kind;
	     rest; rest /= 64)
		*end++ = (char)('0' + rest % 64);
	uint32_t index = names_add(&ledger->total_keys, key);

	free(key);
	if (index < ledger->totals.count)
		return &ledger->totals.items[index]->total;
	struct pending_total *pending = memory_new(1, sizeof(*pending) + size);

	*pending = (struct pending_total){ { NO_NAMES, month, entry->kind, { 0 }, { 0 } }, batch };
	end = pending->names;
	for (size_t i = 0; i < COUNT_OF(key_names); i++) {
		pending->total.names[key_names[i]] = end;
		end = stpcpy(end, entry->names[key_names[i]]) + 1;
	}
	VEC_PUSH(ledger->totals, pending);
	return &pending->total;
}

static void post(const struct entry *entry, struct day_use use, void *context)
{
	struct posting *posting = context;
	int month = month_of(use.day);
	int day = use.day - first_day_of(month);

	if (!posting->total || posting->total->month != month)
		posting->total = find_pending(posting->ledger, entry, month, posting->batch);
	posting->total->used[day] = add_wide(posting->total->used[day], posting->sign * use.used);
	posting->total->runs[day] += posting->sign * use.runs;
}

void totals_add(struct ledger *ledger, const struct entry *entry, int64_t batch, int sign)
{
	entry_each_day(entry, &ledger->calendar, post,
		       &(struct posting){ ledger, batch, sign, NULL });
}

void totals_forget(struct ledger *ledger)
{
	VEC_EACH (pending, ledger->totals)
		free(*pending);
	VEC_FREE(ledger->totals);
	names_free(&ledger->total_keys);
}

static void add_stored_days(struct total *total, sqlite3_stmt *rows, int column)
{
	const uint8_t *record = sqlite3_column_blob(rows, column);

	for (int left = sqlite3_column_bytes(rows, column); left >= RECORD_SIZE;
	     left -= RECORD_SIZE, record += RECORD_SIZE) {
		size_t day = *record % MONTH_DAYS_MAX;
		uint64_t used;
		uint32_t runs;

		memcpy(&used, record + 1, sizeof(used));
		memcpy(&runs, record + 9, sizeof(runs));
		total->used[day] = add_wide(total->used[day], (micro_su)le64toh(used));
		total->runs[day] += (int32_t)le32toh(runs);
	}
}

#define KEY(pending)                                                                               \
	TEXT(names[ACCOUNT]), NUM(total->month), TEXT(names[UNIT]), TEXT(names[USER]),             \
		TEXT(names[PARTITION]), TEXT(names[QOS]), TEXT(names[CLUSTER]), NUM(total->kind),  \
		NUM((pending)->batch)

static void write_total(struct ledger *ledger, struct pending_total *pending)
{
	struct total *total = &pending->total;
	const char *const *names = total->names;
	sqlite3_stmt *rows = sql_query(
		ledger,
		"SELECT days FROM totals WHERE account = ? AND month = ? AND unit = ? AND user = ? "
		"AND "
		"partition_name = ? AND qos = ? AND cluster = ? AND kind = ? AND batch = ?",
		ARGS(KEY(pending)));
	uint8_t days[MONTH_DAYS_MAX * RECORD_SIZE] = { 0 };
	uint8_t *end = days;

	if (sql_row(ledger, rows))
		add_stored_days(total, rows, 0);
	else
		sql_run(ledger, "INSERT OR IGNORE INTO payers VALUES (?, ?, ?)",
			ARGS(TEXT(names[ACCOUNT]), TEXT(names[USER]), NUM(pending->batch)));
	sqlite3_reset(rows);
	for (int day = 0; day < MONTH_DAYS_MAX; day++) {
		if (!total->used[day] && !total->runs[day])
			continue;
		*end = (uint8_t)day;
		end = mempcpy(end + 1, &(uint64_t){ htole64((uint64_t)total->used[day]) },
			      sizeof(uint64_t));
		end = mempcpy(end, &(uint32_t){ htole32((uint32_t)total->runs[day]) },
			      sizeof(uint32_t));
	}
	sql_run(ledger, "REPLACE INTO totals VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		ARGS(KEY(pending), BYTES(days, end - days)));
}

static int last_account_first(const void *left, const void *right)
{
	return strcmp((*(struct pending_total *const *)right)->names,
		      (*(struct pending_total *const *)left)->names);
}

/* In the order of the table, so that each page is written once. None may be added until all are. */
bool totals_write(struct ledger *ledger, double seconds)
{
	double deadline = clock_seconds() + seconds;

	if (ledger->total_keys.list.count)
		VEC_SORT(ledger->totals, last_account_first);
	names_free(&ledger->total_keys);
	while (ledger->totals.count) {
		struct pending_total *pending = ledger->totals.items[--ledger->totals.count];

		write_total(ledger, pending);
		free(pending);
		if (clock_seconds() > deadline)
			break;
	}
	return ledger->totals.count;
}

void totals_rebuild(struct ledger *ledger)
{
	struct entry entry;

	if (meta_number(ledger, "staged_from"))
		ledger_refuse(ledger,
			      "an import is unfinished; let it end, or run it again, first");
	sql_script(ledger, "DELETE FROM totals; DELETE FROM payers");
	for (sqlite3_stmt *rows = sql_query(ledger, "SELECT * FROM entries", NO_ARGS);
	     journal_next(ledger, rows, &entry);) {
		totals_add(ledger, &entry, 0, 1);
		if (ledger->totals.count >= REBUILT_AT_ONCE)
			totals_write(ledger, HUGE_VAL);
	}
}

void totals_each(struct ledger *ledger, const char *account, int first, int end,
		 total_visitor *visit, void *context)
{
	sqlite3_stmt *rows = sql_query(
		ledger,
		"SELECT unit, user, partition_name, qos, cluster, month, kind, days FROM totals "
		"WHERE account = ? AND month >= ? AND month < ? AND (NOT batch OR +batch IN "
		"published_batches)",
		ARGS(TEXT(account), NUM(first), NUM(end)));

	while (sql_row(ledger, rows)) {
		struct total total = {
			NO_NAMES, (int)sql_number(rows, 5), sql_number(rows, 6), { 0 }, { 0 }
		};

		total.names[ACCOUNT] = account;
		for (size_t i = 1; i < COUNT_OF(key_names); i++)
			total.names[key_names[i]] = sql_text(rows, (int)i - 1);
		add_stored_days(&total, rows, 7);
		for (int day = 0; day < MONTH_DAYS_MAX; day++)
			total.used[day] =
				LESSER(GREATER(total.used[day], -MONEY_LIMIT), MONEY_LIMIT);
		visit(&total, context);
	}
}
