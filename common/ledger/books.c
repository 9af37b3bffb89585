#include "common/ledger/books.h"

#include "common/ledger/journal.h"

void books_extend_tree(struct store *store, struct tree *tree, struct period period)
{
	/* Until a controller has recorded Slurm's tree, everyone in the journal gets one share. */
	bool retired = tree_size(tree) > 1;
	sqlite3_stmt *rows =
		sql_query(store,
			  "SELECT account, user FROM totals WHERE month >= ? AND month < ? AND "
			  "+batch IN published_batches "
			  "UNION ALL SELECT account, '' FROM totals WHERE grants > 0",
			  ARGS(NUM(retired ? period.month : 0),
			       NUM(retired ? period.month + period.months : CALENDAR_MONTHS)));

	while (sql_row(store, rows))
		if (tree_find(tree, sql_text(rows, 0), sql_text(rows, 1), "") == NOWHERE)
			tree_add(tree, (struct association){ .account = sql_text(rows, 0),
							     .user = sql_text(rows, 1),
							     .shares = 1,
							     .retired = retired });
}

static struct balance *one_period(struct store *store, const struct tree *tree,
				  struct period period, const entry_vec *unsaved)
{
	struct balance *balances = NEW(struct balance, tree_size(tree));
	sqlite3_stmt *rows =
		sql_query(store,
			  "SELECT account, user, used, granted, grants FROM totals WHERE month >= "
			  "? AND month < ? AND +batch IN published_batches",
			  ARGS(NUM(period.month), NUM(period.month + period.months)));

	while (sql_row(store, rows)) {
		uint32_t payer = tree_payer(tree, sql_text(rows, 0), sql_text(rows, 1), "");
		struct balance *balance = &balances[payer == NOWHERE ? ROOT : payer];

		balance->used = money_add(balance->used, sql_number(rows, 2));
		if (payer != NOWHERE && sql_number(rows, 4)) {
			balance->allocation = money_add(balance->allocation, sql_number(rows, 3));
			balance->limited = true;
		}
	}
	VEC_EACH (charge, *unsaved)
		allocation_add_charge(balances, tree, period, charge);
	return balances;
}

static void limit_lapsed(struct store *store, const struct tree *tree, struct period period,
			 struct balance *balances)
{
	sqlite3_stmt *rows = sql_query(
		store, "SELECT DISTINCT account FROM totals WHERE grants > 0 AND month < ?",
		ARGS(NUM(period.month)));

	while (sql_row(store, rows)) {
		uint32_t account = tree_find(tree, sql_text(rows, 0), "", "");

		if (account != NOWHERE)
			balances[account].limited = true;
	}
}

static void lift_limits(struct store *store, const struct tree *tree, struct period period,
			struct balance *balances)
{
	sqlite3_stmt *rows = sql_query(
		store,
		"SELECT account FROM journal AS lifted WHERE kind = " SQL_SET_UNLIMITED
		" AND month = ? AND months = ? AND NOT EXISTS (SELECT 1 FROM journal INDEXED BY "
		"journal_by_admin"
		" WHERE source = " SQL_FROM_ADMIN " AND id > lifted.id AND kind IN (" SQL_GRANT
		", " SQL_TRANSFER ", " SQL_SET_ALLOCATION ") AND account = "
		"lifted.account AND month >= ?1 AND month < ?1 + ?2)",
		ARGS(NUM(period.month), NUM(period.months)));

	while (sql_row(store, rows)) {
		uint32_t account = tree_find(tree, sql_text(rows, 0), "", "");

		if (account != NOWHERE)
			balances[account] = (struct balance){ .used = balances[account].used };
	}
}

struct balance *books_balances(struct store *store, const struct tree *tree,
			       const struct policy *policy, struct period period,
			       const entry_vec *unsaved, const job_vec *jobs, time_t now)
{
	int month = period.month;
	struct balance *previous = NULL;

	if (policy->carry_over)
		month = (int)sql_run(
			store,
			"SELECT min(coalesce(min(month), ?1), ?1) FROM totals WHERE grants > 0",
			ARGS(NUM(month)));
	for (;; month += period.months) {
		struct period step = period_of_month(&store->calendar, month, period.months);
		struct balance *balances = one_period(store, tree, step, unsaved);

		if (previous)
			allocation_carry(balances, previous, tree, policy);
		free(previous);
		if (step.month >= period.month && policy->lapsed_is_exhausted)
			limit_lapsed(store, tree, period, balances);
		lift_limits(store, tree, step, balances);
		if (step.month >= period.month)
			return balances;
		allocation_add_jobs(balances, policy, step, jobs, now);
		allocation_roll_up(balances, tree);
		previous = balances;
	}
}

static void load_fixed_recoveries(struct store *store, struct bank *bank)
{
	sqlite3_stmt *rows =
		sql_query(store,
			  "SELECT * FROM journal INDEXED BY journal_by_admin WHERE "
			  "source = " SQL_FROM_ADMIN " AND kind = " SQL_SET_RECOVERY " ORDER BY id",
			  NO_ARGS);
	struct entry entry;

	while (journal_next(store, rows, &entry)) {
		uint32_t wallet = tree_find(bank->tree, entry.names[ACCOUNT], entry.names[USER],
					    entry.names[PARTITION]);

		if (wallet != NOWHERE)
			bank->fixed_recovery[wallet] = entry.su;
	}
}

static void load_checkpoint(struct store *store, struct bank *bank)
{
	sqlite3_stmt *rows = sql_query(store, "SELECT * FROM wallets", NO_ARGS);

	while (sql_row(store, rows)) {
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

/* Makes those of the bank's planned movements, sorted latest first, that are due by `when`. */
static void catch_up(struct bank *bank, time_t when)
{
	while (bank->movements.count &&
	       bank->movements.items[bank->movements.count - 1].when <= when)
		bank_move(bank, bank->movements.items[--bank->movements.count]);
}

/*
 * A charge burns evenly from its start to its end. SQLite sorts the movements, on disk if need
 * be. The columns are: when, which (0 burn, 1 credit, 2 value), how much, and whose.
 */
#define WHOSE "account, user, partition_name"
#define BURN "CAST(round(su * 3600.0 / (ended - started)) AS INTEGER)"
#define CHARGES " FROM entries WHERE at > ?1 AND kind = " SQL_CHARGE " AND ended > started"
static const char movements_since[] =
	"SELECT max(started, ?1), 0, " BURN ", " WHOSE ", id" CHARGES
	" UNION ALL SELECT ended, 0, -" BURN ", " WHOSE ", id" CHARGES
	" UNION ALL SELECT at, 1, su, " WHOSE
	", id FROM entries WHERE at > ?1 AND kind = " SQL_REFUND " AND source != " SQL_FROM_ADMIN
	" UNION ALL SELECT min(max(at, ?1), ?4), 1 + (kind = " SQL_SET_VALUE "), su, " WHOSE
	", id FROM journal INDEXED BY journal_by_admin"
	" WHERE source = " SQL_FROM_ADMIN " AND id > ?2 AND at > ?3 AND kind IN (" SQL_REFUND
	", " SQL_ADJUST ", " SQL_SET_VALUE ") ORDER BY 1, 7";

static void replay(struct store *store, struct bank *bank, sqlite3_stmt *rows, time_t now)
{
	VEC_SORT(bank->movements, latest_first);
	while (sql_row(store, rows)) {
		uint32_t payer = tree_payer(bank->tree, sql_text(rows, 3), sql_text(rows, 4),
					    sql_text(rows, 5));
		struct movement movement = { .when = LESSER(sql_number(rows, 0), now),
					     .association = payer };
		int64_t which = sql_number(rows, 1);
		micro_su amount = sql_number(rows, 2);

		catch_up(bank, movement.when);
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
	catch_up(bank, INT64_MAX);
}

struct bank *books_bank(struct store *store, const struct tree *tree, const struct policy *policy,
			micro_su cluster_rate, const struct balance *balances,
			const entry_vec *unsaved, const job_vec *jobs, time_t now,
			struct bookmark *bookmark)
{
	time_t since = meta_number(store, "checkpoint_at");

	bookmark->imports = sql_run(store, "SELECT count(*) - 1 FROM published", NO_ARGS) +
			    meta_number(store, "late_charges");
	bookmark->admin_id = sql_run(store,
				     "SELECT max(id) FROM journal INDEXED BY journal_by_admin "
				     "WHERE source = " SQL_FROM_ADMIN,
				     NO_ARGS);
	bool afresh = !since || bookmark->imports != meta_number(store, "checkpoint_imports");

	/* After seven half-lives, under 1% of any older debt would be left. */
	if (afresh)
		since = policy->debt_half_life_s
				? now - policy->cap_s - 7 * policy->debt_half_life_s
				: 0;
	struct bank *bank = bank_create(tree, policy, since);

	load_fixed_recoveries(store, bank);
	bank_share_out(bank, cluster_rate, balances,
		       period_at(&store->calendar, now, (int)policy->period_months), since);
	if (!afresh)
		load_checkpoint(store, bank);
	VEC_EACH (charge, *unsaved) {
		struct entry rest = *charge;

		rest.started = GREATER(charge->started, since);
		rest.su = entry_between(charge, since, INT64_MAX);
		if (charge->ended > since)
			bank_settle(bank, &rest);
	}
	bank_adopt(bank, jobs, since);
	bank_follow(bank, jobs, now);
	replay(store, bank,
	       sql_query(store, movements_since,
			 ARGS(NUM(since),
			      NUM(afresh ? 0 : meta_number(store, "checkpoint_admin_id")),
			      NUM(afresh ? since : 0), NUM(now))),
	       now);
	return bank;
}

void books_checkpoint(struct store *store, const struct bank *bank, struct bookmark bookmark,
		      time_t now)
{
	/* The root's wallet sees every movement. It is ahead only if the clock has stepped back. */
	now = GREATER(now, bank->wallets[ROOT].at);
	sql_run(store, "DELETE FROM wallets", NO_ARGS);
	for (uint32_t i = 0; i < tree_size(bank->tree); i++) {
		const struct association *owner = tree_at(bank->tree, i);
		micro_su shortfall = bank->wallets[i].cap -
				     wallet_settled(&bank->wallets[i], &bank->policy, now);

		if (shortfall)
			sql_run(store, "INSERT INTO wallets VALUES (?, ?, ?, ?)",
				ARGS(TEXT(owner->account), TEXT(owner->user),
				     TEXT(owner->partition), NUM(shortfall)));
	}
	meta_set(store, "checkpoint_at", META_NUM(now));
	meta_set(store, "checkpoint_admin_id", META_NUM(bookmark.admin_id));
	meta_set(store, "checkpoint_imports", META_NUM(bookmark.imports));
}
