/*
 * Wallets from their checkpoint and the entries since. What other clusters ran has no part in them.
 *
 * The checkpoint has how far below its cap each wallet stood, and its lag. Later entries are
 * replayed in the order of their times, so the wallets are those that a controller would have had
 * without a break. For example, a wallet was 100 SU short at noon and recovers 10 an hour. A run
 * from 11:00 to 13:00 then cost 40. Only its second hour is replayed, so at 14:00 the wallet is
 * 100 + 20 - 20 short.
 *
 * After an import the checkpoint lacks some use, and the wallets are worked out again. Old use has
 * faded from them, so we start only a few months back, and add most runs a day at a time.
 */
#include "common/ledger/load.h"
#include "common/ledger/sql.h"
#include "common/ledger/totals.h"

/* Any older runs are replayed by their totals for each day. */
enum { RUNS_REPLAYED_MAX = 50000 };

static void load_fixed_recoveries(struct ledger *ledger, struct wallet_set *wallet_set)
{
	sqlite3_stmt *rows = sql_query(ledger,
				       "SELECT * FROM " SQL_TERMS " AND kind = " SQL_SET_RECOVERY
				       " ORDER BY account, id",
				       NO_ARGS);
	struct entry entry;

	while (journal_next(ledger, rows, &entry))
		wallet_set_take_term(wallet_set, &entry);
}

/* Lags depend on who waited, which no entry says. So they are taken even when the rest is not. */
static void load_checkpoint(struct ledger *ledger, struct wallet_set *wallet_set, time_t taken_at,
			    bool only_lags)
{
	sqlite3_stmt *rows = sql_query(
		ledger, "SELECT account, user, partition_name, shortfall, lag FROM wallets",
		NO_ARGS);

	lags_advance(&wallet_set->lags, taken_at);
	while (sql_row(ledger, rows)) {
		uint32_t wallet = tree_find(wallet_set->tree, sql_text(rows, 0), sql_text(rows, 1),
					    sql_text(rows, 2));

		if (wallet == NOWHERE)
			continue;
		if (!only_lags)
			wallet_set->wallets[wallet].settled -= sql_number(rows, 3);
		lags_set(&wallet_set->lags, wallet, (double)sql_number(rows, 4) * HOUR);
	}
	wallet_set->lags.has_past = true;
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
	struct wallet_set *wallet_set;
	const struct calendar *calendar;
	int day, end_day; /* those that go by their totals, and have yet to start */
	VEC(struct month_use) months;
	struct names peers;
	micro_su *burn, *next_burn; /* of each wallet, by those totals */
};

static void take_total(const struct total *total, void *context)
{
	struct replay *replay = context;
	const struct unit_list *units = &replay->wallet_set->policy.units;
	size_t unit = unit_find(units, total->names[UNIT]);
	struct month_use use = { .payer =
					 tree_payer(replay->wallet_set->tree, total->names[ACCOUNT],
						    total->names[USER], total->names[PARTITION]),
				 .month = total->month };

	if ((total->kind != ENTRY_CHARGE && total->kind != ENTRY_REFUND) ||
	    names_find(&replay->peers, total->names[CLUSTER]) != NOWHERE || unit == UNITS_MAX)
		return;
	for (int day = 0; day < MONTH_DAYS_MAX; day++)
		use.used[day] = unit_in_su(units, unit, total->used[day]);
	VEC_PUSH(replay->months, use);
}

/* Each wallet burns its use of the day evenly. */
static void start_day(struct replay *replay)
{
	const struct tree *tree = replay->wallet_set->tree;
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
			wallet_change_burn(&replay->wallet_set->wallets[i],
					   &replay->wallet_set->policy, start,
					   burn - replay->burn[i]);
		replay->burn[i] = burn;
		replay->next_burn[i] = 0;
	}
}

/* Starts the days that are due by `when`, and makes the planned movements, sorted latest first. */
static void catch_up(struct replay *replay, time_t when)
{
	struct wallet_set *wallet_set = replay->wallet_set;

	for (;;) {
		time_t planned = INT64_MAX;

		if (wallet_set->movements.count)
			planned = wallet_set->movements.items[wallet_set->movements.count - 1].when;
		if (replay->end_day && replay->day <= replay->end_day &&
		    calendar_start(replay->calendar, replay->day) <= LESSER(when, planned))
			start_day(replay);
		else if (wallet_set->movements.count && planned <= when)
			wallet_set_move(wallet_set,
					wallet_set->movements.items[--wallet_set->movements.count]);
		else
			return;
	}
}

/* Returns the time from which runs are replayed one by one. */
static time_t load_days(struct ledger *ledger, struct replay *replay, time_t since)
{
	const struct tree *tree = replay->wallet_set->tree;
	time_t oldest = sql_run(
		ledger, "SELECT at FROM journal WHERE at > ? ORDER BY at DESC LIMIT 1 OFFSET ?",
		ARGS(NUM(since), NUM(RUNS_REPLAYED_MAX)));

	if (!oldest)
		return since;
	for (sqlite3_stmt *rows = sql_query(ledger, "SELECT cluster FROM peers", NO_ARGS);
	     sql_row(ledger, rows);)
		names_add(&replay->peers, sql_text(rows, 0));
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
 * be. The columns are: when, what it does, how much, whose, and its worth.
 * A reservation takes the machine, so its items count like adjustments. Other items never do.
 */
enum { MOVES_BURN = 0, MOVES_CREDIT = 1, SETS_VALUE = 2 };

#define WHOSE "account, user, partition_name, id, worth"
#define BURN "CAST(round(su * 3600.0 / (ended - started)) AS INTEGER)"
#define OF_THIS_CLUSTER "cluster NOT IN " SQL_PEERS " AND (cluster != '' OR " SQL_IS_OWN ")"
#define CHARGES                                                                                    \
	" FROM entries WHERE " OF_THIS_CLUSTER " AND at > ?1 AND kind = " SQL_CHARGE               \
	" AND ended > started"
static const char movements_since[] =
	"SELECT max(started, ?1), 0, " BURN ", " WHOSE CHARGES " UNION ALL SELECT ended, 0, -" BURN
	", " WHOSE CHARGES " UNION ALL SELECT at, 1, su, " WHOSE
	" FROM entries WHERE " OF_THIS_CLUSTER " AND at > ?1 AND kind = " SQL_REFUND
	" AND source != " SQL_FROM_ADMIN
	" UNION ALL SELECT min(max(at, ?5), ?4), 1 + (kind = " SQL_SET_VALUE
	"), CASE kind WHEN " SQL_ITEM " THEN -su ELSE su END, " WHOSE
	" FROM journal INDEXED BY journal_by_admin"
	" WHERE " OF_THIS_CLUSTER " AND source = " SQL_FROM_ADMIN
	" AND coalesce(term, '') != 'adopted'"
	" AND id > ?2 AND at > ?3 AND (kind IN (" SQL_ADJUST ", " SQL_SET_VALUE
	") OR (kind = " SQL_ITEM " AND reservation != '') OR (kind = " SQL_REFUND
	" AND (?1 = ?5 OR ended > ?1))) ORDER BY 1, 7";

static void run_replay(struct ledger *ledger, struct replay *replay, sqlite3_stmt *rows, time_t now)
{
	struct wallet_set *wallet_set = replay->wallet_set;

	VEC_SORT(wallet_set->movements, latest_first);
	while (sql_row(ledger, rows)) {
		uint32_t payer = tree_payer(wallet_set->tree, sql_text(rows, 3), sql_text(rows, 4),
					    sql_text(rows, 5));
		struct movement movement = { .when = LESSER(sql_number(rows, 0), now),
					     .association = payer };
		int64_t which = sql_number(rows, 1);
		micro_su amount = entry_in_su(&(struct entry){ .worth = sql_number(rows, 7) },
					      sql_number(rows, 2));

		catch_up(replay, movement.when);
		if (payer == NOWHERE)
			continue;
		if (which == SETS_VALUE) {
			struct wallet *wallet =
				&wallet_set->wallets[tree_at(wallet_set->tree, payer)->wallet];

			wallet_credit(wallet, &wallet_set->policy, movement.when,
				      amount - wallet_settled(wallet, &wallet_set->policy,
							      movement.when));
			continue;
		}
		if (which == MOVES_BURN)
			movement.burn = amount;
		else
			movement.credit = amount;
		wallet_set_move(wallet_set, movement);
	}
	catch_up(replay, INT64_MAX);
	free(replay->months.items);
	names_free(&replay->peers);
	free(replay->burn);
	free(replay->next_burn);
}

struct wallet_set *ledger_load_wallets(struct ledger *ledger, const struct allocations *all,
				       micro_su cluster_rate, struct live_use live,
				       struct bookmark *bookmark)
{
	const struct policy *policy = &all->policy;
	time_t now = live.now;
	time_t checkpoint_at = meta_number(ledger, "checkpoint_at");
	time_t since = checkpoint_at;

	bookmark->imports = sql_run(ledger, "SELECT count(*) - 1 FROM published", NO_ARGS) +
			    meta_number(ledger, "late_charges");
	bookmark->admin_id = sql_run(ledger,
				     "SELECT max(id) FROM journal INDEXED BY journal_by_admin "
				     "WHERE source = " SQL_FROM_ADMIN,
				     NO_ARGS);
	bool afresh = !since || bookmark->imports != meta_number(ledger, "checkpoint_imports");

	/* After seven half-lives, under 1% of any older debt would be left. */
	if (afresh && policy->debt_half_life_s)
		since = now - policy->cap_s - 7 * policy->debt_half_life_s;
	else if (afresh)
		since = 0;
	/* A checkpoint from the future was made while the clock was wrong. */
	since = LESSER(since, now + MINUTE);
	struct wallet_set *wallet_set = wallet_set_create(all->tree, policy, since);
	struct replay replay = { .wallet_set = wallet_set, .calendar = &ledger->calendar };
	time_t runs_since = afresh ? load_days(ledger, &replay, since) : since;

	load_fixed_recoveries(ledger, wallet_set);
	wallet_set_share_out(wallet_set, cluster_rate, all->recovery, since);
	load_checkpoint(ledger, wallet_set, LESSER(checkpoint_at, now), afresh);
	VEC_EACH (charge, *live.unsaved) {
		struct entry rest = *charge;

		rest.started = GREATER(charge->started, since);
		rest.su = entry_between(charge, since, INT64_MAX);
		if (charge->ended > since)
			wallet_set_settle(wallet_set, &rest, now);
	}
	wallet_set_adopt(wallet_set, live.jobs, since);
	wallet_set_follow(wallet_set, live.jobs, now);
	run_replay(ledger, &replay,
		   sql_query(ledger, movements_since,
			     ARGS(NUM(runs_since),
				  NUM(afresh ? 0 : meta_number(ledger, "checkpoint_admin_id")),
				  NUM(afresh ? since : 0), NUM(now), NUM(since))),
		   now);
	lags_advance(&wallet_set->lags, now);
	return wallet_set;
}

void ledger_save_wallets(struct ledger *ledger, const struct wallet_set *wallet_set,
			 struct bookmark bookmark, time_t now)
{
	/* The root's wallet sees every movement. It is ahead only if the clock has stepped back. */
	now = GREATER(now, wallet_set->wallets[ROOT].at);
	sql_run(ledger, "DELETE FROM wallets", NO_ARGS);
	for (uint32_t i = 0; i < tree_size(wallet_set->tree); i++) {
		const struct association *owner = tree_at(wallet_set->tree, i);
		micro_su shortfall =
			wallet_set->wallets[i].cap -
			wallet_settled(&wallet_set->wallets[i], &wallet_set->policy, now);
		micro_su lag = money_round(lags_as_of(&wallet_set->lags, i, now) / HOUR);

		if (shortfall || lag)
			sql_run(ledger,
				"INSERT INTO wallets (account, user, partition_name, shortfall, "
				"lag) "
				"VALUES (?, ?, ?, ?, ?)",
				ARGS(TEXT(owner->account), TEXT(owner->user),
				     TEXT(owner->partition), NUM(shortfall), NUM(lag)));
	}
	meta_set(ledger, "checkpoint_at", META_NUM(now));
	meta_set(ledger, "checkpoint_admin_id", META_NUM(bookmark.admin_id));
	meta_set(ledger, "checkpoint_imports", META_NUM(bookmark.imports));
}
