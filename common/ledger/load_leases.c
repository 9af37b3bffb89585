/* The clusters' leases, into allocations that have yet to be finished. */
#include <string.h>

#include "common/leases/leases.h"
#include "common/ledger/sql.h"

/*
 * Another cluster's lease is firm as far as its jobs have it. Of two clusters that want the same
 * money, one goes first, and its want is firm too. So is all that a cluster has which does not
 * answer.
 */
#define FIRM                                                                                       \
	"CASE WHEN is_responsive THEN min(amount, committed + goes_first * wanted) ELSE amount "   \
	"END"
#define LEASES                                                                                     \
	"SELECT account, user, unit, cluster, amount, " FIRM                                       \
	", paid, recalls AND is_responsive FROM leases LEFT JOIN peers USING (cluster) WHERE "     \
	"(cluster = '' OR is_member)"

/* The leases stand as of that entry. */
#define SPENT_SINCE                                                                                \
	"SELECT account, user, unit, su FROM journal WHERE id > ? AND kind = " SQL_CHARGE          \
	" AND source IN (" SQL_FROM_CONTROLLER ", " SQL_FROM_RECOVERY ") AND " SQL_IS_OWN

static struct lease *lease_of(struct allocations *all, sqlite3_stmt *rows, bool must_be_exact)
{
	uint32_t payer = allocations_payer(all, sql_text(rows, 0), sql_text(rows, 1));
	size_t unit = unit_find(&all->policy.units, sql_text(rows, 2));
	const struct association *found = tree_at(all->tree, payer);

	if (unit == UNITS_MAX ||
	    (must_be_exact && (strcmp(found->account, sql_text(rows, 0)) != 0 ||
			       strcmp(found->user, sql_text(rows, 1)) != 0)))
		return NULL;
	return &all->leases[allocation_at(all, unit, payer)];
}

static void add_leases(struct ledger *ledger, struct allocations *all, sqlite3_stmt *rows,
		       const char *only_cluster)
{
	while (sql_row(ledger, rows)) {
		bool is_own = !*sql_text(rows, 3);
		struct lease *lease = lease_of(all, rows, is_own);

		if (lease && is_own)
			lease->own = sql_number(rows, 4);
		if (!lease || is_own ||
		    (only_cluster && strcmp(only_cluster, sql_text(rows, 3)) != 0))
			continue;
		lease->firm = money_add(lease->firm, sql_number(rows, 5));
		lease->loose = money_add(lease->loose, sql_number(rows, 4) - sql_number(rows, 5));
		lease->paid = money_add(lease->paid, sql_number(rows, 6));
		lease->is_recalled |= sql_number(rows, 7) != 0;
	}
}

void leases_load(struct ledger *ledger, struct allocations *all, uint32_t top,
		 const char *only_cluster)
{
	all->leases = NEW(struct lease, allocations_size(all));
	for (uint32_t i = top; top != NOWHERE && i < tree_at(all->tree, top)->end; i++)
		if (!*tree_at(all->tree, i)->user)
			add_leases(ledger, all,
				   sql_query(ledger, LEASES " AND account = ?",
					     ARGS(TEXT(tree_at(all->tree, i)->account))),
				   only_cluster);
	if (top != NOWHERE)
		return;
	add_leases(ledger, all, sql_query(ledger, LEASES, NO_ARGS), only_cluster);
	for (sqlite3_stmt *rows =
		     sql_query(ledger, SPENT_SINCE, ARGS(NUM(meta_number(ledger, "leased_until"))));
	     sql_row(ledger, rows);) {
		struct lease *lease = lease_of(all, rows, false);

		if (lease)
			lease->spent = money_add(lease->spent, sql_number(rows, 3));
	}
}
