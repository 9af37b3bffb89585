/*
 * A row of `totals` has one month. Its days are packed into one value, because a row for each day
 * would make every balance several times slower.
 *
 * `days` is a series of records, each of six numbers: the day of the month from 0, the use, the
 * runs, and the seconds of CPUs, GPUs and nodes. They are written as Protocol Buffers write a
 * sint64. Records of the same day add up.
 */
#include "common/ledger/totals.h"

#include <math.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/ledger/entry_fields.h"
#include "common/ledger/sql.h"

enum { REBUILT_AT_ONCE = 150000, PENDING_BYTES_MAX = 2048 };

static const enum entry_name key_names[] = { ACCOUNT, UNIT,    USER,	  PARTITION,
					     QOS,     CLUSTER, ITEM_NAME, RESERVATION_NAME };

typedef VEC(uint8_t) byte_vec;

/* What is yet to be added to one row. */
struct pending_total {
	int64_t month, kind, batch;
	byte_vec days;
	char names[]; /* those of the key, one after another */
};

struct day_record {
	int64_t day, used, runs, cpu_s, gpu_s, node_s;
};

static void pack_number(byte_vec *bytes, int64_t number)
{
	uint64_t rest = (uint64_t)number << 1;

	if (number < 0)
		rest = ~rest;
	for (; rest >= 0x80; rest >>= 7)
		VEC_PUSH(*bytes, (uint8_t)(rest | 0x80));
	VEC_PUSH(*bytes, (uint8_t)rest);
}

static int64_t with_sign(uint64_t bits)
{
	if (bits & 1)
		return (int64_t) ~(bits >> 1);
	return (int64_t)(bits >> 1);
}

static inline int64_t unpack_number(const uint8_t **next, const uint8_t *end)
{
	uint64_t bits = 0;

	/* Most take one byte. */
	if (*next < end && **next < 0x80)
		return with_sign(*(*next)++);
	for (unsigned shift = 0; *next < end && shift < 64; shift += 7) {
		uint8_t byte = *(*next)++;

		bits |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return with_sign(bits);
}

static void pack_record(byte_vec *bytes, struct day_record record)
{
	if (!record.used && !record.runs && !record.cpu_s && !record.gpu_s && !record.node_s)
		return;
	pack_number(bytes, record.day);
	pack_number(bytes, record.used);
	pack_number(bytes, record.runs);
	pack_number(bytes, record.cpu_s);
	pack_number(bytes, record.gpu_s);
	pack_number(bytes, record.node_s);
}

static int64_t within(int64_t number, int64_t limit)
{
	return LESSER(GREATER(number, -limit), limit);
}

/* Past the limit of money, so that a charge can always be added, and taken away again. */
static int64_t add_wide(int64_t a, int64_t b)
{
	return within(a + within(b, 4 * MONEY_LIMIT), 4 * MONEY_LIMIT);
}

static void add_packed_days(struct total *total, const uint8_t *next, size_t size)
{
	if (!size)
		return;
	const uint8_t *end = next + size;

	while (next < end) {
		size_t day = (size_t)unpack_number(&next, end) % MONTH_DAYS_MAX;

		total->used[day] = add_wide(total->used[day], unpack_number(&next, end));
		total->runs[day] = (int32_t)add_wide(total->runs[day], unpack_number(&next, end));
		total->cpu_s[day] = add_wide(total->cpu_s[day], unpack_number(&next, end));
		total->gpu_s[day] = add_wide(total->gpu_s[day], unpack_number(&next, end));
		total->node_s[day] = add_wide(total->node_s[day], unpack_number(&next, end));
	}
}

static const uint8_t *skip_numbers(const uint8_t *next, const uint8_t *end, int count)
{
	while (count && next < end)
		count -= *next++ < 0x80;
	return next;
}

static void add_packed_use(micro_su *used, const uint8_t *next, size_t size)
{
	if (!size)
		return;
	const uint8_t *end = next + size;

	while (next < end) {
		size_t day = (size_t)unpack_number(&next, end) % MONTH_DAYS_MAX;

		used[day] = add_wide(used[day], unpack_number(&next, end));
		next = skip_numbers(next, end, 4);
	}
}

static void add_stored_days(struct total *total, sqlite3_stmt *rows, int column)
{
	const uint8_t *bytes = sqlite3_column_blob(rows, column);

	add_packed_days(total, bytes, (size_t)sqlite3_column_bytes(rows, column));
}

/* Leaves one record for each day, with the sum of its own and of what `sum` has already. */
static void merge_days(byte_vec *days, struct total *sum)
{
	add_packed_days(sum, days->items, days->count);
	days->count = 0;
	for (int day = 0; day < MONTH_DAYS_MAX; day++)
		pack_record(days, (struct day_record){ .day = day,
						       .used = sum->used[day],
						       .runs = sum->runs[day],
						       .cpu_s = sum->cpu_s[day],
						       .gpu_s = sum->gpu_s[day],
						       .node_s = sum->node_s[day] });
}

static struct pending_total *find_pending(struct ledger *ledger, const struct entry *entry,
					  int month, int64_t batch)
{
	size_t size = 0;

	for (size_t i = 0; i < COUNT_OF(key_names); i++)
		size += strlen(entry->names[key_names[i]]) + 1;
	char *key = NEW(char, size + 64);
	char *end = key;

	for (size_t i = 0; i < COUNT_OF(key_names); i++)
		end = stpcpy(stpcpy(end, entry->names[key_names[i]]), "\n");
	snprintf(end, 64, "%d %d %ld", month, (int)entry->kind, (long)batch);
	uint32_t index = names_add(&ledger->total_keys, key);

	free(key);
	if (index < ledger->totals.count)
		return ledger->totals.items[index];
	struct pending_total *pending = memory_new(1, sizeof(*pending) + size);

	*pending = (struct pending_total){ .month = month, .kind = entry->kind, .batch = batch };
	end = pending->names;
	for (size_t i = 0; i < COUNT_OF(key_names); i++)
		end = stpcpy(end, entry->names[key_names[i]]) + 1;
	VEC_PUSH(ledger->totals, pending);
	return pending;
}

struct posting {
	struct ledger *ledger;
	int64_t batch;
	int sign;
	struct pending_total *pending; /* of the last day */
};

static void post(const struct entry *entry, struct day_use use, void *context)
{
	struct posting *posting = context;
	int month = month_of(use.day);
	int64_t seconds = posting->sign * use.elapsed_s;

	if (!posting->pending || posting->pending->month != month)
		posting->pending = find_pending(posting->ledger, entry, month, posting->batch);
	byte_vec *days = &posting->pending->days;

	pack_record(days, (struct day_record){ .day = use.day - first_day_of(month),
					       .used = posting->sign * use.used,
					       .runs = (int64_t)posting->sign * use.runs,
					       .cpu_s = money_scale(seconds, entry->cpus, 1),
					       .gpu_s = money_scale(seconds, entry->gpus, 1),
					       .node_s = money_scale(seconds, entry->nodes, 1) });
	if (days->count > PENDING_BYTES_MAX)
		merge_days(days, &(struct total){ 0 });
}

void totals_add(struct ledger *ledger, const struct entry *entry, int64_t batch, int sign)
{
	struct posting posting = { .ledger = ledger, .batch = batch, .sign = sign };

	entry_each_day(entry, &ledger->calendar, post, &posting);
}

static void pending_destroy(struct pending_total *pending)
{
	VEC_FREE(pending->days);
	free(pending);
}

void totals_forget(struct ledger *ledger)
{
	VEC_EACH (pending, ledger->totals)
		pending_destroy(*pending);
	VEC_FREE(ledger->totals);
	names_free(&ledger->total_keys);
	VEC_FREE(ledger->tallies);
}

#define KEY_COLUMNS                                                                                \
	"account, unit, user, partition_name, qos, cluster, item, reservation, month, kind"

enum { MONTH_COLUMN = COUNT_OF(key_names), KIND_COLUMN, BATCH_COLUMN, DAYS_COLUMN };

static void write_total(struct ledger *ledger, struct pending_total *pending)
{
	struct sql_value values[DAYS_COLUMN + 1];
	const char *name = pending->names;
	struct total sum = { 0 };

	for (size_t i = 0; i < COUNT_OF(key_names); i++) {
		values[i] = META_TEXT(name);
		sum.names[key_names[i]] = name;
		name += strlen(name) + 1;
	}
	values[MONTH_COLUMN] = META_NUM(pending->month);
	values[KIND_COLUMN] = META_TEXT(entry_kind_word(pending->kind));
	values[BATCH_COLUMN] = META_NUM(pending->batch);
	sqlite3_stmt *rows = sql_query(ledger,
				       "SELECT days FROM totals WHERE (" KEY_COLUMNS
				       ", batch) = (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
				       values, DAYS_COLUMN);

	if (sql_row(ledger, rows))
		add_stored_days(&sum, rows, 0);
	else
		sql_run(ledger, "INSERT OR IGNORE INTO payers VALUES (?, ?, ?)",
			ARGS(TEXT(sum.names[ACCOUNT]), TEXT(sum.names[USER]), NUM(pending->batch)));
	sqlite3_reset(rows);
	merge_days(&pending->days, &sum);
	values[DAYS_COLUMN] = (struct sql_value)BYTES(pending->days.items, pending->days.count);
	if (!pending->days.count)
		values[DAYS_COLUMN] = META_TEXT("");
	sql_run(ledger,
		"REPLACE INTO totals (" KEY_COLUMNS
		", batch, days) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		values, COUNT_OF(values));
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

	tally_write(ledger);
	if (ledger->total_keys.list.count)
		VEC_SORT(ledger->totals, last_account_first);
	names_free(&ledger->total_keys);
	while (ledger->totals.count) {
		struct pending_total *pending = ledger->totals.items[--ledger->totals.count];

		write_total(ledger, pending);
		pending_destroy(pending);
		if (clock_seconds() > deadline)
			break;
	}
	return ledger->totals.count;
}

void totals_drop_unpublished(struct ledger *ledger)
{
	sql_script(ledger, "DELETE FROM totals WHERE batch NOT IN published_batches;"
			   "DELETE FROM payers WHERE batch NOT IN published_batches;"
			   "DELETE FROM tallies WHERE batch NOT IN published_batches");
}

void totals_rebuild(struct ledger *ledger)
{
	struct entry entry;

	if (meta_number(ledger, "staged_from"))
		ledger_refuse(ledger,
			      "an import is unfinished; let it end, or run it again, first");
	totals_write(ledger, HUGE_VAL);
	bool has_tally = sql_run(ledger, "SELECT count(*) FROM tallies", NO_ARGS);

	sql_script(ledger, "DELETE FROM totals; DELETE FROM payers");
	for (sqlite3_stmt *rows = sql_query(ledger, "SELECT * FROM entries", NO_ARGS);
	     journal_next(ledger, rows, &entry);) {
		totals_add(ledger, &entry, 0, 1);
		if (!has_tally)
			tally_add(ledger, &entry, 0, 1);
		if (ledger->totals.count >= REBUILT_AT_ONCE)
			totals_write(ledger, HUGE_VAL);
	}
}

#define OF_ACCOUNT                                                                                 \
	" FROM totals WHERE account = ? AND month >= ? AND month < ?"                              \
	" AND (NOT batch OR +batch IN published_batches)"

void totals_each(struct ledger *ledger, const char *account, int first, int end,
		 total_visitor *visit, void *context)
{
	sqlite3_stmt *rows = sql_query(ledger, "SELECT " KEY_COLUMNS ", 0, days" OF_ACCOUNT,
				       ARGS(TEXT(account), NUM(first), NUM(end)));

	while (sql_row(ledger, rows)) {
		struct total total = { .names = NO_NAMES,
				       .month = (int)sql_number(rows, MONTH_COLUMN),
				       .kind = entry_kind_of_word(sql_text(rows, KIND_COLUMN)) };

		total.names[ACCOUNT] = account;
		for (int i = 1; i < MONTH_COLUMN; i++)
			total.names[key_names[i]] = sql_text(rows, i);
		add_stored_days(&total, rows, DAYS_COLUMN);
		for (int day = 0; day < MONTH_DAYS_MAX; day++)
			total.used[day] = within(total.used[day], MONEY_LIMIT);
		visit(&total, context);
	}
}

void totals_each_use(struct ledger *ledger, const char *account, int first, int end,
		     void (*visit)(const struct total_use *use, void *context), void *context)
{
	sqlite3_stmt *rows = sql_query(ledger, "SELECT unit, user, cluster, month, days" OF_ACCOUNT,
				       ARGS(TEXT(account), NUM(first), NUM(end)));

	while (sql_row(ledger, rows)) {
		struct total_use use = { .unit = sql_text(rows, 0),
					 .user = sql_text(rows, 1),
					 .cluster = sql_text(rows, 2),
					 .month = (int)sql_number(rows, 3) };
		const uint8_t *days = sqlite3_column_blob(rows, 4);

		add_packed_use(use.used, days, (size_t)sqlite3_column_bytes(rows, 4));
		for (int day = 0; day < MONTH_DAYS_MAX; day++)
			use.used[day] = within(use.used[day], MONEY_LIMIT);
		visit(&use, context);
	}
}
