#include "common/ledger/reservation_items.h"

#include "common/ledger/change_frame.h"

#define ITEMS                                                                                      \
	"journal INDEXED BY journal_by_reservation WHERE kind = " SQL_ITEM " AND reservation != "  \
	"''"

static entry_vec keep_all(struct ledger *ledger, sqlite3_stmt *rows)
{
	entry_vec entries = { 0 };

	for (struct entry entry; journal_next(ledger, rows, &entry);) {
		entry_keep(&entry);
		VEC_PUSH(entries, entry);
	}
	return entries;
}

int64_t reservation_items_count(struct ledger *ledger)
{
	return sql_run(ledger, "SELECT count(*) FROM " ITEMS, NO_ARGS);
}

entry_vec reservation_items_load(struct ledger *ledger, const char *cluster, time_t since)
{
	return keep_all(ledger,
			sql_query(ledger,
				  "SELECT * FROM " ITEMS " AND ended > ?1 AND cluster = ?2"
				  " AND NOT revokes_id AND id NOT IN (SELECT revokes_id FROM " ITEMS
				  " AND ended > ?1 AND term = ?3) ORDER BY reservation, started",
				  ARGS(NUM(since), TEXT(cluster), TEXT(RESERVATION_SUPERSEDED))));
}

entry_vec reservation_runs_load(struct ledger *ledger, time_t since)
{
	return keep_all(ledger,
			sql_query(ledger,
				  "SELECT * FROM entries WHERE at > ? AND kind = " SQL_CHARGE
				  " AND reservation != '' AND cluster NOT IN " SQL_PEERS,
				  ARGS(NUM(since))));
}

bool reservation_item_is_revoked(struct ledger *ledger, const struct entry *item)
{
	return sql_run(ledger, "SELECT 1 FROM journal WHERE id = ? AND " SQL_IS_REVOKED,
		       ARGS(NUM(item->id)));
}

static bool make_charges(struct work *work, const void *context)
{
	const struct reservation_bill *bill = context;

	if (reservation_items_count(work->ledger) != bill->items_before)
		return FAIL_AS(work->fault, FAULT_CONFLICT,
			       "reservations are being charged at this moment; try again");
	work->is_quiet = true;
	VEC_EACH (entry, bill->entries)
		work_append(work, *entry);
	return true;
}

bool ledger_charge_reservations(struct change *change, const struct reservation_bill *bill,
				struct fault *fault)
{
	return change_run(change, (struct operation){ .make = make_charges, .order = bill }, fault);
}
