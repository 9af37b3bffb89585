/*
 * Changes that two clusters made before they heard of each other, so that together they make no
 * money.
 *
 * A cluster may send a change only when it has read every change in the database. Before it does,
 * it holds its own against those that came in meanwhile, and adds the entries that mend what is
 * wrong. They are sent with its changes, so the database passes from one sound state to the next,
 * and every cluster has the same entries. Each rule looks at how things stand, so settling twice
 * adds nothing.
 *
 * For example, astro has 1,000. East transfers 800 of it to bio, and west, which is cut off, 700 to
 * chem. When west is back it reads of the 800, finds astro 500 short, and revokes its own transfer.
 */
#include <math.h>
#include <string.h>

#include "common/ledger/journal.h"
#include "common/ledger/sharing.h"
#include "common/ledger/snapshot.h"
#include "common/ledger/sql.h"

#define AUTHOR_OF_SETTLEMENTS "sledgerd"

/* Ours after the entry ?1, which the database does not have. What came in later was unknown then.
 */
#define UNSENT                                                                                     \
	"journal AS ours INDEXED BY journal_changes WHERE sequence > 0 AND origin = 0 AND id > ?1"
#define CAME_IN_LATER "origin != 0 AND +id > ours.id"

static entry_vec keep_entries(struct ledger *ledger, sqlite3_stmt *rows)
{
	entry_vec entries = { 0 };

	for (struct entry entry; journal_next(ledger, rows, &entry);) {
		entry_keep(&entry);
		VEC_PUSH(entries, entry);
	}
	return entries;
}

static void add_to_run(struct ledger *ledger, struct entry entry, int64_t charge_id)
{
	entry.source = FROM_ADMIN;
	entry.at = time(NULL);
	entry.paid = UNSET;
	entry.corrects_id = charge_id;
	entry.revokes_id = 0;
	entry.change = journal_last_id(ledger) + 1;
	entry.names[AUTHOR] = AUTHOR_OF_SETTLEMENTS;
	entry.names[TERM_NAME] = ENTRY_SETTLES;
	entry.names[REASON] = "another cluster changed this run at the same time";
	journal_append(ledger, &entry, 0);
	ledger_announce(ledger);
}

static bool has_same_payer(const struct entry *a, const struct entry *b)
{
	return !strcmp(a->names[ACCOUNT], b->names[ACCOUNT]) &&
	       !strcmp(a->names[USER], b->names[USER]) && !strcmp(a->names[UNIT], b->names[UNIT]);
}

#define OF_RUN                                                                                     \
	"entries WHERE job_id = ?1 AND started = ?2 AND (id = ?3 OR (corrects_id = ?3 "            \
	"AND " SQL_IS_CREDIT "))"

static micro_su paid_by(const struct entry *payer, const entry_vec *entries)
{
	micro_su paid = 0;

	VEC_EACH (entry, *entries)
		if (has_same_payer(entry, payer))
			paid = money_add(paid, entry_raises_use(entry) ? entry->su : -entry->su);
	return paid;
}

/*
 * A run costs its last payer its last price, less the part that is refunded, which is at most all.
 * It costs any earlier payer nothing.
 */
static void settle_run(struct ledger *ledger, int64_t id)
{
	struct entry run = journal_as_corrected(ledger, id);
	int64_t part = journal_refunded_part(ledger, &run);
	micro_su price =
		run.su - sql_run(ledger,
				 "SELECT sum(quantity) FROM " OF_RUN " AND kind = " SQL_ADJUST,
				 ARGS(NUM(run.job_id), NUM(run.started), NUM(id)));

	if (part > MICRO) {
		struct entry excess = run;

		excess.kind = ENTRY_REFUND;
		excess.quantity = MICRO - part;
		excess.su = money_scale(price, excess.quantity, MICRO);
		add_to_run(ledger, excess, id);
	}
	micro_su due = price - money_scale(price, LESSER(part, MICRO), MICRO);
	entry_vec entries =
		keep_entries(ledger, sql_query(ledger, "SELECT * FROM " OF_RUN,
					       ARGS(NUM(run.job_id), NUM(run.started), NUM(id))));

	for (size_t i = 0, count = entries.count; i < count; i++) {
		struct entry mend = entries.items[i];

		mend.kind = ENTRY_ADJUST;
		mend.su = paid_by(&mend, &entries);
		if (has_same_payer(&mend, &run))
			mend.su -= due;
		if (!mend.su)
			continue;
		add_to_run(ledger, mend, id);
		entry_keep(&mend);
		VEC_PUSH(entries, mend);
	}
	entries_release(&entries);
	entry_release(&run);
}

static void settle_runs(struct ledger *ledger, int64_t after)
{
	sqlite3_stmt *rows = sql_query(
		ledger,
		"SELECT DISTINCT corrects_id FROM " UNSENT " AND " SQL_IS_CREDIT
		" AND corrects_id AND EXISTS"
		" (SELECT 1 FROM journal WHERE job_id = ours.job_id AND started = ours.started AND"
		" corrects_id = ours.corrects_id AND " SQL_IS_CREDIT " AND " CAME_IN_LATER ")",
		ARGS(NUM(after)));
	VEC(int64_t) charges = { 0 };

	while (sql_row(ledger, rows))
		VEC_PUSH(charges, sql_number(rows, 0));
	VEC_EACH (id, charges)
		settle_run(ledger, *id);
	VEC_FREE(charges);
}

#define SETS_AMOUNT "kind IN (" SQL_SET_ALLOCATION ", " SQL_SET_UNLIMITED ", " SQL_AMEND ")"

/* Those from this one on that set the same allocation outright, or amend the same grant. */
static entry_vec rivals_from(struct ledger *ledger, const struct entry *first)
{
	return keep_entries(
		ledger,
		sql_query(ledger,
			  "SELECT * FROM " SQL_STANDING_TERMS " AND " SETS_AMOUNT
			  " AND account = ? AND unit = ?"
			  " AND corrects_id = ? AND (corrects_id OR month = ?) AND +id >= ? ORDER "
			  "BY " SQL_LATEST_FIRST,
			  ARGS(TEXT(first->names[ACCOUNT]), TEXT(first->names[UNIT]),
			       NUM(first->corrects_id), NUM(first->month), NUM(first->id))));
}

/*
 * Such an entry has the difference that it made to what its cluster knew, so two would add up. The
 * side that made the latest wins, and the other side's are revoked.
 */
static void settle_amounts(struct ledger *ledger, int64_t after)
{
	entry_vec unsent = keep_entries(ledger, sql_query(ledger,
							  "SELECT * FROM " UNSENT
							  " AND " SETS_AMOUNT " ORDER BY id",
							  ARGS(NUM(after))));

	VEC_EACH (ours, unsent) {
		entry_vec rivals = rivals_from(ledger, ours);

		VEC_EACH (rival, rivals)
			if (!rival->origin != !rivals.items[0].origin)
				sharing_undo(ledger, rival, AUTHOR_OF_SETTLEMENTS,
					     "another cluster set the same later");
		entries_release(&rivals);
	}
	entries_release(&unsent);
}

/* On the entry's day that is nearest to today. */
static bool is_giver_short(const struct snapshot *snapshot, const struct entry *transfer)
{
	const struct calendar *calendar = ledger_calendar(snapshot->ledger);
	const struct policy *policy = &snapshot->settings->policy;
	uint32_t account = tree_find(snapshot->tree, transfer->names[ACCOUNT], "", "");
	size_t unit = unit_find(&policy->units, transfer->names[UNIT]);
	int64_t first = transfer->first_day;
	int64_t last = transfer->last_day;

	if (account == NOWHERE || unit == UNITS_MAX)
		return false;
	if (transfer->months) {
		first = first_day_of((int)transfer->month);
		last = first_day_of((int)(transfer->month + transfer->months)) - 1;
	}
	int day = (int)LESSER(GREATER(calendar_day(calendar, snapshot->now), first), last);
	struct allocations *all = snapshot_allocations(
		snapshot, account,
		allocations_days(policy, calendar, calendar_start(calendar, day)));
	const struct budget *budget = allocations_budget(all, unit, account);
	const struct balance *balance = &all->balances[allocation_at(all, unit, account)];
	bool is_short = balance->limited && balance_available(balance) < 0;

	for (size_t i = 0; budget && i < budget->grants.count; i++)
		is_short |= budget->grants.items[i].amount < 0 &&
			    grant_is_valid(&budget->grants.items[i], day);
	allocations_destroy(all);
	return is_short;
}

/* Adds those who had received it to `givers`, since they may have passed it on. */
static void undo_transfer(struct ledger *ledger, const struct entry *transfer, entry_vec *givers)
{
	entry_vec sides =
		keep_entries(ledger, sql_query(ledger,
					       "SELECT * FROM entries WHERE id >= ?1 AND change = "
					       "?1 AND kind = " SQL_TRANSFER " AND " SQL_STANDS,
					       ARGS(NUM(transfer->change))));

	VEC_EACH (side, sides) {
		struct entry receiver = *side;

		sharing_undo(ledger, side, AUTHOR_OF_SETTLEMENTS,
			     "another cluster took the same money at the same time");
		if (side->su <= 0)
			continue;
		entry_keep(&receiver);
		VEC_PUSH(*givers, receiver);
	}
	entries_release(&sides);
}

/* Ours give way first, since nobody has heard of them, and of those the latest. */
static void settle_giver(const struct snapshot *snapshot, struct entry giver, int64_t since,
			 entry_vec *givers)
{
	struct ledger *ledger = snapshot->ledger;
	entry_vec transfers = keep_entries(
		ledger,
		sql_query(ledger,
			  "SELECT * FROM " SQL_STANDING_TERMS " AND kind = " SQL_TRANSFER
			  " AND su < 0 AND"
			  " account = ? AND unit = ? AND +id >= ? ORDER BY origin != 0, id DESC",
			  ARGS(TEXT(giver.names[ACCOUNT]), TEXT(giver.names[UNIT]), NUM(since))));

	VEC_EACH (transfer, transfers)
		if (is_giver_short(snapshot, transfer))
			undo_transfer(ledger, transfer, givers);
	entries_release(&transfers);
}

#define TAKES_ALLOCATION                                                                           \
	"su < 0 AND (" SQL_IS_ALLOCATION " OR kind IN (" SQL_REVOKE ", " SQL_AMEND "))"

/* Where both sides took from one account, and it has less than nothing, transfers are revoked. */
static void settle_transfers(const struct snapshot *snapshot, int64_t after)
{
	struct ledger *ledger = snapshot->ledger;
	int64_t since = sql_run(ledger, "SELECT min(id) FROM " UNSENT, ARGS(NUM(after)));
	entry_vec givers = keep_entries(
		ledger,
		sql_query(ledger,
			  "SELECT * FROM " UNSENT " AND " TAKES_ALLOCATION
			  " AND EXISTS (SELECT 1 FROM " SQL_TERMS
			  " AND account = ours.account AND unit = ours.unit AND " TAKES_ALLOCATION
			  " AND " CAME_IN_LATER ") GROUP BY account, unit",
			  ARGS(NUM(after))));

	for (size_t i = 0; i < givers.count; i++)
		settle_giver(snapshot, givers.items[i], since, &givers);
	entries_release(&givers);
}

bool sharing_has_unsent_changes(struct ledger *ledger, const struct sharing_state *state)
{
	return sql_run(ledger,
		       "SELECT 1 FROM " UNSENT " AND (" SQL_IS_CREDIT " OR " SETS_AMOUNT
		       " OR su < 0) LIMIT 1",
		       ARGS(NUM(state->confirmed)));
}

/* What a ledger had before it joined is for the administrator to judge, with `join --dry-run`. */
bool sharing_settle(struct ledger *ledger, const struct settings *settings, struct fault *fault)
{
	struct settings_file file = { .settings = settings, .fault = fault, .exists = true };
	struct snapshot snapshot;
	bool done =
		snapshot_take(&snapshot, ledger, LEDGER_WRITE, &file, (struct extent){ 0 }, fault);

	if (done) {
		struct sharing_state state = sharing_load_state(ledger);
		int64_t after = GREATER(state.confirmed, state.joined_until);

		settle_runs(ledger, state.confirmed);
		totals_write(ledger, HUGE_VAL);
		settle_amounts(ledger, after);
		settle_transfers(&snapshot, after);
		state.must_settle = false;
		sharing_save_state(ledger, &state);
	}
	snapshot_release(&snapshot);
	return ledger_end(ledger, done ? fault : &(struct fault){ 0 }) && done;
}
