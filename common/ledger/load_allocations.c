/* Allocations from the entries that grant and limit, and from the totals of use. */
#include <string.h>

#include "common/ledger/load.h"
#include "common/ledger/sql.h"
#include "common/ledger/totals.h"

void ledger_load_units(struct ledger *ledger, struct unit_list *units)
{
	for (sqlite3_stmt *rows = sql_query(ledger, "SELECT name FROM units", NO_ARGS);
	     sql_row(ledger, rows);)
		unit_add(units, sql_text(rows, 0));
}

static void add_payers(struct ledger *ledger, struct tree *tree, sqlite3_stmt *rows, bool retired)
{
	while (sql_row(ledger, rows))
		if (tree_find(tree, sql_text(rows, 0), sql_text(rows, 1), "") == NOWHERE)
			tree_add(tree, (struct association){ .account = sql_text(rows, 0),
							     .user = sql_text(rows, 1),
							     .shares = 1,
							     .retired = retired });
}

#define PAYERS "SELECT account, user FROM payers WHERE +batch IN published_batches"
#define CAPPED "SELECT account, user FROM " SQL_TERMS " AND " SQL_IS_CAP

void ledger_extend_tree(struct ledger *ledger, struct tree *tree, bool is_part)
{
	/* Until a controller has recorded Slurm's tree, everyone in the journal gets one share. */
	bool retired = tree_size(tree) > 1;

	for (uint32_t i = 0, size = tree_size(tree); is_part && i < size; i++)
		if (!*tree_at(tree, i)->user)
			add_payers(ledger, tree,
				   sql_query(ledger,
					     PAYERS " AND account = ?1 UNION ALL " CAPPED
						    " AND account = ?1",
					     ARGS(TEXT(tree_at(tree, i)->account))),
				   true);
	if (!is_part)
		add_payers(ledger, tree,
			   sql_query(ledger,
				     PAYERS " UNION ALL " CAPPED
					    " UNION ALL SELECT DISTINCT account, '' FROM " SQL_TERMS
					    " AND account != ''",
				     NO_ARGS),
			   retired);
}

static void add_term(const struct entry *entry, void *context)
{
	struct allocations *all = context;

	if (!all->policy.last_term_id || entry->id <= all->policy.last_term_id)
		allocations_add_entry(all, entry);
}

struct loading {
	struct allocations *all;
	uint32_t account;
	const char *cluster;
};

static void add_total(const struct total_use *total, void *context)
{
	const struct loading *loading = context;
	struct allocations *all = loading->all;
	size_t unit = unit_find(&all->policy.units, total->unit);
	int first = first_day_of(total->month);
	uint32_t payer = ROOT;

	if (loading->account != NOWHERE)
		payer = tree_member(all->tree, loading->account, total->user);
	if (unit < UNITS_MAX && (!loading->cluster || !strcmp(loading->cluster, total->cluster)))
		allocations_add_use(
			all, (struct daily_use){ .payer = payer,
						 .unit = unit,
						 .first_day = first,
						 .days = first_day_of(total->month + 1) - first,
						 .amounts = total->used });
}

static void add_use(struct ledger *ledger, struct allocations *all, const char *name,
		    const char *cluster)
{
	uint32_t account = tree_find(all->tree, name, "", "");

	totals_each_use(ledger, name,
			month_of(all->first_days[account == NOWHERE ? ROOT : account]),
			month_of(all->days.last) + 1, add_total,
			&(struct loading){ all, account, cluster });
}

time_t ledger_upgraded_at(struct ledger *ledger)
{
	return meta_number(ledger, "upgraded_at");
}

struct moves ledger_load_moves(struct ledger *ledger, const struct tree *tree)
{
	struct moves moves = { .tree = tree };
	sqlite3_stmt *rows = sql_query(
		ledger, "SELECT account, parent, month FROM moves ORDER BY month", NO_ARGS);

	while (sql_row(ledger, rows))
		moves_add(&moves, sql_text(rows, 0), sql_text(rows, 1), (int)sql_number(rows, 2));
	return moves;
}

/* A grant that has been revoked still shows that its account is not meant to be unlimited. */
#define TERMS SQL_TERMS " AND (" SQL_IS_ALLOCATION " OR kind = " SQL_REVOKE " OR " SQL_STANDS ")"
#define ALL_TERMS TERMS " ORDER BY account, " SQL_OLDEST_FIRST

/* The fields that allocations_add_entry() reads. */
#define SELECT_FOR_ALLOCATIONS                                                                     \
	"SELECT id, kind, at, su, account, user, unit, corrects_id, revokes_id, month, months,"    \
	" first_day, last_day, moved_before, quantity, term, term_value FROM "

void ledger_load_terms(struct ledger *ledger, entry_vec *terms)
{
	sqlite3_stmt *rows = sql_query(ledger, "SELECT * FROM " ALL_TERMS, NO_ARGS);
	struct entry entry;

	while (journal_next(ledger, rows, &entry)) {
		entry_keep(&entry);
		VEC_PUSH(*terms, entry);
	}
}

static void load_whole(struct ledger *ledger, struct allocations *all, const char *cluster)
{
	journal_each_row(ledger, sql_query(ledger, SELECT_FOR_ALLOCATIONS ALL_TERMS, NO_ARGS),
			 add_term, all);
	allocations_plan(all);
	sqlite3_stmt *rows = sql_query(ledger, "SELECT DISTINCT account FROM payers", NO_ARGS);

	while (sql_row(ledger, rows))
		add_use(ledger, all, sql_text(rows, 0), cluster);
}

/* Those above `top` give it its ladder, and say whether it needs a grant of its own. */
static void load_branch(struct ledger *ledger, struct allocations *all, uint32_t top,
			const char *cluster)
{
	const struct tree *tree = all->tree;

	for (uint32_t i = ROOT; i < tree_at(tree, top)->end; i++)
		if (!*tree_at(tree, i)->user && tree_at(tree, i)->end > top)
			journal_each_row(ledger,
					 sql_query(ledger,
						   SELECT_FOR_ALLOCATIONS TERMS
						   " AND account = ? ORDER BY " SQL_OLDEST_FIRST,
						   ARGS(TEXT(tree_at(tree, i)->account))),
					 add_term, all);
	allocations_plan(all);
	for (uint32_t i = top; i < tree_at(tree, top)->end; i++)
		if (!*tree_at(tree, i)->user)
			add_use(ledger, all, tree_at(tree, i)->account, cluster);
}

struct allocations *ledger_load_allocations(struct ledger *ledger, const struct tree *tree,
					    struct ledger_part part, const struct policy *policy,
					    struct budget_days days)
{
	struct allocations *all = allocations_create(tree, policy, &ledger->calendar, days);

	if (!policy->strict_from && ledger_upgraded_at(ledger))
		all->policy.strict_from =
			calendar_day(&ledger->calendar, ledger_upgraded_at(ledger));
	all->first_open_day = first_day_of((int)meta_number(ledger, "first_open_month"));
	all->moves = ledger_load_moves(ledger, tree);
	bool is_whole = (part.top == ROOT && !part.tree_is_part) || all->moves.by_month.count;

	if (is_whole)
		load_whole(ledger, all, part.cluster);
	else
		load_branch(ledger, all, part.top, part.cluster);
	if (meta_number(ledger, "shared"))
		leases_load(ledger, all, is_whole ? NOWHERE : part.top, part.cluster);
	return all;
}
