/*
 * Use that reaches a cluster only after it has closed the month that it belongs to.
 *
 * The month does not change on the cluster that closed it, and the others come to agree with that
 * one. Say that east closes October while a charge of 10 for 31 October is on its way from west.
 * East stores the charge as counting on 1 November, and sends out an accrual of nothing that names
 * it and that day. West has the charge in October, so it adds two accruals that it keeps to itself:
 * -10 on 31 October, and 10 on 1 November.
 */
#include "common/ledger/sharing_names.h"
#include "common/ledger/sql.h"

/* What a ledger had closed before it joined was its own affair. */
bool sharing_keep_out_of_own_close(struct ledger *ledger, const struct sharing_state *state,
				   struct entry *entry)
{
	struct entry moved = *entry;
	int entered_on = calendar_day(&ledger->calendar, entry->at);

	if (!entry_changes_use(entry) || entry->moved_before >= ledger->first_open_day ||
	    !entry_keep_out_of_closed_months(&moved, &ledger->calendar, ledger->first_open_day,
					     entered_on))
		return false;
	int first_open_month = (int)sql_run(ledger,
					    "SELECT max(month) + 1 FROM " SQL_TERMS
					    " AND account = '' AND kind = " SQL_CLOSE
					    " AND " SQL_IS_OWN " AND +id > ?",
					    ARGS(NUM(state->joined_until)));
	int first_open_day = first_day_of(first_open_month);

	return entry->moved_before < first_open_day &&
	       entry_keep_out_of_closed_months(entry, &ledger->calendar, first_open_day,
					       entered_on);
}

/* An accrual on the same days, for the same payer. It is of no job, so nothing takes it for a
 * run's. */
static struct entry accrual_like(const struct entry *entry)
{
	struct entry accrual = *entry;

	accrual.kind = ENTRY_ACCRUAL;
	accrual.source = FROM_RECOVERY;
	accrual.at = time(NULL);
	accrual.corrects_id = entry->id;
	accrual.revokes_id = accrual.change = accrual.sequence = accrual.quantity = 0;
	accrual.job_id = accrual.array_id = accrual.array_task = 0;
	if (!entry_raises_use(entry))
		accrual.su = -entry->su;
	if (entry->kind != ENTRY_CHARGE && entry->kind != ENTRY_ACCRUAL)
		accrual.elapsed_s = 0;
	accrual.names[AUTHOR] = "sledgerd";
	accrual.names[REASON] = "its month had been closed on another cluster";
	accrual.id = accrual.origin = accrual.origin_id = 0;
	return accrual;
}

void sharing_tell_of_move(struct ledger *ledger, const struct entry *moved)
{
	struct entry notice = accrual_like(moved);

	notice.su = notice.elapsed_s = 0;
	journal_append_shared(ledger, &notice);
}

void sharing_follow_move(struct ledger *ledger, const struct entry *entry)
{
	struct entry late;

	if (entry->kind != ENTRY_ACCRUAL || entry->job_id || !entry->corrects_id ||
	    !journal_next(ledger,
			  sql_query(ledger, "SELECT * FROM journal WHERE id = ?",
				    ARGS(NUM(entry->corrects_id))),
			  &late))
		return;
	entry_keep(&late);
	struct entry taken = accrual_like(&late);
	sqlite3_stmt *earlier = sql_query(
		ledger,
		"SELECT moved_before, moved_to FROM journal WHERE job_id = 0 AND started = ? AND"
		" corrects_id = ? AND kind = " SQL_ACCRUAL " ORDER BY moved_before DESC LIMIT 1",
		ARGS(NUM(late.started), NUM(late.id)));

	if (sql_row(ledger, earlier)) {
		taken.moved_before = sql_number(earlier, 0);
		taken.moved_to = sql_number(earlier, 1);
	}
	taken.origin = NOT_SHARED;
	struct entry given = taken;

	given.moved_before = entry->moved_before;
	given.moved_to = entry->moved_to;
	taken.su = -given.su;
	taken.elapsed_s = -given.elapsed_s;
	if (given.moved_before > taken.moved_before) {
		journal_append_shared(ledger, &taken);
		journal_append_shared(ledger, &given);
	}
	entry_release(&late);
}
