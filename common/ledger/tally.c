/*
 * A count of the journal's entries and a sum of their hashes, kept as they are written.
 *
 * The totals show only whether use has been changed. The tally also shows a grant that has been
 * multiplied with an SQL shell, or an entry that has been deleted. It notices accidents and simple
 * edits. Whoever can write the file can also work out a new tally, which is why closed months have
 * seals.
 */
#include "common/base/text.h"
#include "common/ledger/entry_fields.h"
#include "common/ledger/sql.h"

/* An empty field adds nothing, so a later format may add fields at the end. */
uint64_t tally_hash(const struct entry *entry)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < ENTRY_FIELDS; i++) {
		const struct entry_field *field = &entry_fields[i];

		if (field->is_name && *entry_text(entry, field))
			hash = hash_text(hash_number(hash, i), entry_text(entry, field));
		else if (!field->is_name && entry_number(entry, field))
			hash = hash_number(hash_number(hash, i),
					   (uint64_t)entry_number(entry, field));
	}
	return hash;
}

void tally_add(struct ledger *ledger, const struct entry *entry, int64_t batch, int sign)
{
	uint64_t hash = (uint64_t)sign * tally_hash(entry);
	struct entry_tally *change = NULL;

	VEC_EACH (each, ledger->tallies)
		if (each->batch == batch)
			change = each;
	if (!change) {
		VEC_PUSH(ledger->tallies, (struct entry_tally){ .batch = batch });
		change = &ledger->tallies.items[ledger->tallies.count - 1];
	}
	change->entries += sign;
	change->sum += hash;
	if (entry->sequence)
		change->changes_sum += hash;
}

void tally_write(struct ledger *ledger)
{
	VEC_EACH (change, ledger->tallies) {
		sqlite3_stmt *rows =
			sql_query(ledger, "SELECT entries, sum FROM tallies WHERE batch = ?",
				  ARGS(NUM(change->batch)));

		if (sql_row(ledger, rows)) {
			change->entries += sql_number(rows, 0);
			change->sum += (uint64_t)sql_number(rows, 1);
		}
		sqlite3_reset(rows);
		sql_run(ledger, "REPLACE INTO tallies VALUES (?, ?, ?)",
			ARGS(NUM(change->batch), NUM(change->entries), NUM(change->sum)));
		if (!change->changes_sum)
			continue;
		change->changes_sum += (uint64_t)meta_number(ledger, "changes_sum");
		meta_set(ledger, "changes_sum", META_NUM(change->changes_sum));
		ledger->has_new_changes = true;
	}
	ledger->tallies.count = 0;
}

struct entry_tally tally_read(struct ledger *ledger)
{
	sqlite3_stmt *rows = sql_query(
		ledger, "SELECT entries, sum FROM tallies WHERE batch IN published_batches",
		NO_ARGS);
	struct entry_tally all = { 0 };

	while (sql_row(ledger, rows)) {
		all.entries += sql_number(rows, 0);
		all.sum += (uint64_t)sql_number(rows, 1);
	}
	return all;
}
