/* What sledger itself has stored or sent, perhaps in an earlier release or on another cluster. */
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/base/zone.h"
#include "common/ledger/catalog.h"
#include "common/ledger/closed_rules.h"
#include "common/ledger/entry_fields.h"
#include "common/ledger/migration.h"
#include "common/ledger/sql.h"
#include "common/segment/segment.h"
#include "test/fuzz/readers/readers.h"

/* A slot is a checksum, 22 numbers and then names. */
enum { OLD_LAYOUT = 1, OLD_SLOT_WORDS = 64, OLD_SLOTS_MAX = 8 };

/* A fuzzer cannot guess a checksum, so each slot whose own is 0 is given the right one. */
static bool read_old_backlog(struct sample *sample)
{
	uint64_t slots[OLD_SLOTS_MAX][OLD_SLOT_WORDS] = { 0 };
	size_t size = LESSER(sample->size, sizeof(slots));
	struct backlog backlog = { 0 };
	int file;

	memcpy(slots, sample->bytes, size);
	for (size_t i = 0; i < OLD_SLOTS_MAX; i++)
		if (!slots[i][0])
			slots[i][0] = hash_bytes(OLD_LAYOUT, &slots[i][1],
						 sizeof(slots[i]) - sizeof(slots[i][0]));
	free(memory_file(slots, size, &file));
	bool has_charges = old_backlog_read(file, &backlog) && backlog.charges.count;

	entries_release(&backlog.charges);
	close(file);
	return has_charges;
}

/* The hardware, the defaults for jobs, and a price list, as format 2 has them. */
static bool read_old_catalog(struct sample *sample)
{
	struct ledger *ledger = memory_ledger();

	sql_script(ledger, "CREATE TABLE settings (since, text); CREATE TABLE qos (name, factor);"
			   "CREATE TABLE nodes (name, cores, cpus);"
			   "CREATE TABLE partitions (name, weights)");
	sql_run(ledger, "INSERT INTO meta VALUES ('hardware', ?)",
		ARGS(TEXT(sample_next_part(sample))));
	sql_run(ledger, "INSERT INTO meta VALUES ('job_defaults', ?)",
		ARGS(TEXT(sample_next_part(sample))));
	sql_run(ledger, "INSERT INTO settings VALUES (0, ?)", ARGS(TEXT(sample_next_part(sample))));
	catalog_upgrade(ledger);
	struct prices prices = { .hardware = catalog_load_hardware(ledger) };

	catalog_load_price_lists(ledger, &prices);
	bool done = !ledger->failed && prices.hardware->partitions.count && prices.lists.count;

	if (done)
		tariff_cluster_rate(prices_at(&prices, 0));
	prices_free(&prices);
	ledger_close(ledger);
	return done;
}

static bool read_old_profile(struct sample *sample)
{
	fact_vec facts = { 0 };

	migration_add_facts(&facts, FACT_SETTING, sample->text);
	bool has_facts = facts.count;

	facts_free(&facts);
	return has_facts;
}

static bool read_old_keys(struct sample *sample)
{
	struct shared_entry shared = { .entry = { .names = NO_NAMES } };
	shared_entry_vec entries = { 0 };

	migration_add_keys(&shared, sample->text);
	entry_keep(&shared.entry);
	VEC_PUSH(entries, shared);
	bool has_keys = shared.keys.count;

	shared_entries_free(&entries);
	return has_keys;
}

static bool read_closed_rules(struct sample *sample)
{
	struct ledger *ledger = memory_ledger();
	struct policy policy = { 0 };

	sql_run(ledger,
		"INSERT INTO journal (kind, account, month, term_value) VALUES ('close', '', 1, ?)",
		ARGS(TEXT(sample->text)));
	closed_rules_apply(ledger, 1, &policy);
	ledger_close(ledger);
	return policy.period_months;
}

/* A field's name, and its value in the shared database. */
static bool read_entry_field(struct sample *sample)
{
	const struct entry_field *field = entry_field_named(sample_next_part(sample));
	struct entry entry = { .names = NO_NAMES };

	return field && entry_parse_field(&entry, field, sample->text);
}

static void add_day(const struct entry *entry, struct day_use use, void *sum)
{
	(void)entry;
	*(micro_su *)sum += use.used;
}

/* Whatever its spans are, a run's days add up to its charge. */
static bool read_spans(struct sample *sample)
{
	static const struct calendar utc = { .count = 1 };
	struct entry run = { .kind = ENTRY_CHARGE,
			     .su = 1000 * MICRO,
			     .started = DAY,
			     .ended = 5 * DAY,
			     .at = 5 * DAY,
			     .names = NO_NAMES };
	micro_su sum = 0;

	run.names[SPANS] = sample->text;
	entry_each_day(&run, &utc, add_day, &sum);
	if (sum != run.su)
		abort();
	return entry_spans(&run).count > 1;
}

static bool read_zone(struct sample *sample)
{
	zone_import(sample->text);
	if (!zone_calendar())
		return false;
	zone_text(zone_moment(SAMPLE_NOW));
	calendar_start(zone_calendar(), zone_day(SAMPLE_NOW));
	free(zone_export());
	return true;
}

const struct reader stored_readers[] = {
	{ 'B', "old backlog", read_old_backlog },
	{ 'C', "old catalog", read_old_catalog },
	{ 'P', "old profile of a cluster", read_old_profile },
	{ 'Y', "old keys of a shared entry", read_old_keys },
	{ 'R', "rules of a closed month", read_closed_rules },
	{ 'F', "field of an entry", read_entry_field },
	{ 'S', "spans of a run", read_spans },
	{ 'Z', "sledgerd's time zone", read_zone },
	{ 0 },
};
