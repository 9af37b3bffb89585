/* Wallets from their checkpoint and the entries since. */
#include "common/ledger/load.h"
#include "common/ledger/sql.h"
#include "common/ledger/totals.h"

/* Any older runs are replayed by their totals for each day. */
enum { RUNS_REPLAYED_MAX = 50000 };

static void load_fixed_recoveries(struct ledger *ledger, struct bank *bank)
{
	sqlite3_stmt *rows = sql_query(ledger,
				       "SELECT * FROM " SQL_TERMS " AND kind = " SQL_SET_RECOVERY
				       " ORDER BY account, id",
				       NO_ARGS);
	struct entry entry;

	while (journal_next(ledger, rows, &entry)) {
		uint32_t wallet = tree_find(bank->tree, entry.names[ACCOUNT], entry.names[USER],
					    entry.names[PARTITION]);

		if (wallet != NOWHERE)
			bank->fixed_recovery[wallet] = entry.su;
	}
}

static void load_checkpoint(struct ledger *ledger, struct bank *bank)
{
	sqlite3_stmt *rows = sql_query(ledger, "SELECT * FROM wallets", NO_ARGS);

	while (sql_row(ledger, rows)) {
		uint32_t wallet = tree_find(bank->tree, sql_text(rows, 0), sql_text(rows, 1),
					    sql_text(rows, 2));

		if (wallet != NOWHERE)
			bank->wallets[wallet].settled -= sql_number(rows, 3);
	}
}

static int latest_first(const void *left, const void *right)
{
	return COMPARE(((const struct movement *)right)->when,
		       ((const struct movement *)left)->when);
}

/* One payer's use in a month, in SU. */
struct month_use {
	uint32_t payer;
	int month;
	micro_su used[MONTH_DAYS_MAX];
};

struct replay {
	struct bank *bank;
	const struct calendar *calendar;
	int day, end_day; /* those that go by their totals, and have yet to start */
	VEC(struct month_use) months;
	micro_su *burn, *next_burn; /* of each wallet, by those totals */
};

static void take_total(const struct total *total, void *context)
{
	struct replay *replay = context;
	const struct unit_list *units = &replay->bank->policy.units;
	size_t unit = unit_find(units, total->names[UNIT]);
	struct month_use use = { tree_payer(replay->bank->tree, total->names[ACCOUNT],
					    total->names[USER], total->names[PARTITION]),
				 total->month,
				 { 0 } };

	if (total->kind == ENTRY_ADJUST || unit == UNITS_MAX)
		return;
	for (int day = 0; day < MONTH_DAYS_MAX; day++)
		use.used[day] = unit_in_su(units, unit, total->used[day]);
	VEC_PUSH(replay->months, use);
}

/* Each wallet burns its use of the day evenly. */
static void start_day(struct replay *replay)
{
	const struct tree *tree = replay->bank->tree;
	int day = replay->day++;
	int month = month_of(day);
	int of_month = day - first_day_of(month);
	time_t start = calendar_start(replay->calendar, day);
	time_t length = calendar_start(replay->calendar, day + 1) - start;

	VEC_EACH (use, replay->months) {
		micro_su *next = &replay->next_burn[tree_at(tree, use->payer)->wallet];

		if (use->month == month && day < replay->end_day)
			*next = money_add(*next, use->used[of_month]);
	}
	for (uint32_t i = tree_size(tree); i--;) {
		micro_su used = replay->next_burn[i];
		micro_su burn = used ? money_scale(used, HOUR, length) : 0;

		if (used && i != ROOT)
			replay->next_burn[tree_at(tree, i)->above] =
				money_add(replay->next_burn[tree_at(tree, i)->above], used);
		if (burn != replay->burn[i])
			wallet_change_burn(&replay->bank->wallets[i], &replay->bank->policy, start,
					   burn - replay->burn[i]);
		replay->burn[i] = burn;
		replay->next_burn[i] = 0;
	}
}

/* Starts the days that are due by `when`, and makes the planned movements, sorted latest first. */
static void catch_up(struct replay *replay, time_t when)
{
	struct bank *bank = replay->bank;

	for (;;) {
		time_t planned = bank->movements.count
					 ? bank->movements.items[bank->movements.count - 1].when
					 : INT64_MAX;

		if (replay->end_day && replay->day <= replay->end_day &&
		    calendar_start(replay->calendar, replay->day) <= LESSER(when, planned))
			start_day(replay);
		else if (bank->movements.count && planned <= when)
			bank_move(bank, bank->movements.items[--bank->movements.count]);
		else
			return;
	}
}

/* Returns the time from which runs are replayed one by one. */
static time_t load_days(struct ledger *ledger, struct replay *replay, time_t since)
{
	const struct tree *tree = replay->bank->tree;
	time_t oldest = sql_run(
		ledger, "SELECT at FROM journal WHERE at > ? ORDER BY at DESC LIMIT 1 OFFSET ?",
		ARGS(NUM(since), NUM(RUNS_REPLAYED_MAX)));

	if (!oldest)
		return since;
	replay->day = calendar_day(replay->calendar, since);
	replay->end_day = calendar_day(replay->calendar, LESSER(oldest, time(NULL)));
	replay->burn = NEW(micro_su, tree_size(tree));
	replay->next_burn = NEW(micro_su, tree_size(tree));
	for (uint32_t i = 0; i < tree_size(tree); i++)
		if (!*tree_at(tree, i)->user)
			totals_each(ledger, tree_at(tree, i)->account, month_of(replay->day),
				    month_of(replay->end_day) + 1, take_total, replay);
	return GREATER(calendar_start(replay->calendar, replay->end_day), since);
}

/*
 * A charge burns evenly from its start to its end. SQLite sorts the movements, on disk if need
 * be. The columns are: when, which (0 burn, 1 credit, 2 value), how much, whose, and its worth.
 */
#define WHOSE "account, user, partition_name, id, worth"
#define BURN "CAST(round(su * 3600.0 / (ended - started)) AS INTEGER)"
#define CHARGES " FROM entries WHERE at > ?1 AND kind = " SQL_CHARGE " AND ended > started"
static const char movements_since[] =
	"SELECT max(started, ?1), 0, " BURN ", " WHOSE CHARGES " UNION ALL SELECT ended, 0, -" BURN
	", " WHOSE CHARGES " UNION ALL SELECT at, 1, su, " WHOSE
	" FROM entries WHERE at > ?1 AND kind = " SQL_REFUND " AND source != " SQL_FROM_ADMIN
	" UNION ALL SELECT min(max(at, ?5), ?4), 1 + (kind = " SQL_SET_VALUE "), su, " WHOSE
	" FROM journal INDEXED BY journal_by_admin"
	" WHERE source = " SQL_FROM_ADMIN " AND id > ?2 AND at > ?3 AND (kind IN (" SQL_ADJUST
	", " SQL_SET_VALUE ") OR (kind = " SQL_REFUND
	" AND (?1 = ?5 OR ended > ?1))) ORDER BY 1, 7";

static void run_replay(struct ledger *ledger, struct replay *replay, sqlite3_stmt *rows, time_t now)
{
	struct bank *bank = replay->bank;

	VEC_SORT(bank->movements, latest_first);
	while (sql_row(ledger, rows)) {
		uint32_t payer = tree_payer(bank->tree, sql_text(rows, 3), sql_text(rows, 4),
					    sql_text(rows, 5));
		struct movement movement = { .when = LESSER(sql_number(rows, 0), now),
					     .association = payer };
		int64_t which = sql_number(rows, 1);
		micro_su amount = entry_in_su(&(struct entry){ .worth = sql_number(rows, 7) },
					      sql_number(rows, 2));

		catch_up(replay, movement.when);
		if (payer == NOWHERE)
			continue;
		if (which == 2) {
			struct wallet *wallet = &bank->wallets[tree_at(bank->tree, payer)->wallet];

			wallet_credit(wallet, &bank->policy, movement.when,
				      amount -
					      wallet_settled(wallet, &bank->policy, movement.when));
			continue;
		}
		*(which ? &movement.credit : &movement.burn) = amount;
		bank_move(bank, movement);
	}
	catch_up(replay, INT64_MAX);
	free(replay->months.items);
	free(replay->burn);
	free(replay->next_burn);
}

struct bank *ledger_load_wallets(struct ledger *ledger, const struct allocations *all,
				 micro_su cluster_rate, struct live_use live,
				 struct bookmark *bookmark)
{
	const struct policy *policy = &all->policy;
	time_t now = live.now;
	time_t since = meta_number(ledger, "checkpoint_at");

	bookmark->imports = sql_run(ledger, "SELECT count(*) - 1 FROM published", NO_ARGS) +
			    meta_number(ledger, "late_charges");
	bookmark->admin_id = sql_run(ledger,
				     "SELECT max(id) FROM journal INDEXED BY journal_by_admin "
				     "WHERE source = " SQL_FROM_ADMIN,
				     NO_ARGS);
	bool afresh = !since || bookmark->imports != meta_number(ledger, "checkpoint_imports");

	/* After seven half-lives, under 1% of any older debt would be left. */
	if (afresh)
		since = policy->debt_half_life_s
				? now - policy->cap_s - 7 * policy->debt_half_life_s
				: 0;
	/* A checkpoint from the future was made while the clock was wrong. */
	since = LESSER(since, now + MINUTE);
	struct bank *bank = bank_create(all->tree, policy, since);
	struct replay replay = { .bank = bank, .calendar = &ledger->calendar };
	time_t runs_since = afresh ? load_days(ledger, &replay, since) : since;

	load_fixed_recoveries(ledger, bank);
	bank_share_out(bank, cluster_rate, all->recovery, since);
	if (!afresh)
		load_checkpoint(ledger, bank);
	VEC_EACH (charge, *live.unsaved) {
		struct entry rest = *charge;

		rest.started = GREATER(charge->started, since);
		rest.su = entry_between(charge, since, INT64_MAX);
		if (charge->ended > since)
			bank_settle(bank, &rest);
	}
	bank_adopt(bank, live.jobs, since);
	bank_follow(bank, live.jobs, now);
	run_replay(ledger, &replay,
		   sql_query(ledger, movements_since,
			     ARGS(NUM(runs_since),
				  NUM(afresh ? 0 : meta_number(ledger, "checkpoint_admin_id")),
				  NUM(afresh ? since : 0), NUM(now), NUM(since))),
		   now);
	lags_advance(&bank->lags, now);
	return bank;
}

void ledger_save_wallets(struct ledger *ledger, const struct bank *bank, struct bookmark bookmark,
			 time_t now)
{
	/* The root's wallet sees every movement. It is ahead only if the clock has stepped back. */
	now = GREATER(now, bank->wallets[ROOT].at);
	sql_run(ledger, "DELETE FROM wallets", NO_ARGS);
	for (uint32_t i = 0; i < tree_size(bank->tree); i++) {
		const struct association *owner = tree_at(bank->tree, i);
		micro_su shortfall = bank->wallets[i].cap -
				     wallet_settled(&bank->wallets[i], &bank->policy, now);

		if (shortfall)
			sql_run(ledger, "INSERT INTO wallets VALUES (?, ?, ?, ?)",
				ARGS(TEXT(owner->account), TEXT(owner->user),
				     TEXT(owner->partition), NUM(shortfall)));
	}
	meta_set(ledger, "checkpoint_at", META_NUM(now));
	meta_set(ledger, "checkpoint_admin_id", META_NUM(bookmark.admin_id));
	meta_set(ledger, "checkpoint_imports", META_NUM(bookmark.imports));
}
