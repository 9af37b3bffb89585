/* The balances of one moment as the caller may see them: which are listed, and how each stands. */
#ifndef SLEDGER_REPORT_BALANCE_REPORT_H
#define SLEDGER_REPORT_BALANCE_REPORT_H

#include "common/allocation/forecast.h"
#include "common/ledger/snapshot.h"
#include "tools/commands/support/spendable.h"

struct balance_report {
	/* For the caller to set. */
	const struct snapshot *snapshot;
	const struct access *access;
	uint32_t top;
	bool is_named; /* `top` was asked for */
	size_t unit;
	const char *user; /* the only one to show, with their accounts; or NULL */
	bool with_other_units;
	bool is_brief; /* with only what a table of accounts shows */

	bool is_now; /* the balances are today's */
	struct allocations *all;
	/* One cluster's use and payments, to show in place of the whole; or NULL. */
	struct allocations *own_part;
	struct funds *funds; /* NULL unless the balances are today's, and something can stop jobs */
};

/* Works the balances out, and sets the result's period. */
void balance_report_load(struct balance_report *report, struct one_cluster only,
			 json_object *result);
void balance_report_free(struct balance_report *report);

struct listed_account {
	uint32_t position;
	int64_t depth; /* how many of the accounts above it are listed */
};

typedef VEC(struct listed_account) listed_account_vec;

/* In the order of the tree. Those of depth 0 add their notes to the result. To be freed. */
listed_account_vec balance_report_list(const struct balance_report *report, json_object *result);

/* Does a listed account get a further row for that unit? */
bool balance_lists_other_unit(const struct balance_report *report, size_t unit, uint32_t account);

static inline const struct balance *balances_in(const struct balance_report *report, size_t unit)
{
	return &report->all->balances[allocation_at(report->all, unit, ROOT)];
}

/* For a job that starts now, and ends before any grant does. */
struct limit_answer balance_spendable(const struct balance_report *report, size_t unit,
				      uint32_t position);

bool balance_is_exhausted(const struct balance_report *report, size_t unit, uint32_t account);

/* An account with sub-accounts and no members has no jobs of its own that could lack a grant. */
bool account_only_groups_others(const struct tree *tree, uint32_t account);

/* What part of the account's allocation that use is, or NAN if it has none. */
double balance_percent(const struct balance *account, micro_su used);

bool grant_is_worth_listing(const struct grant *grant, int today);

/* What becomes of an account's grants at the pace so far. */
struct outlook {
	struct forecast forecast;
	bool knows_lapse; /* the balances are today's, and some grant is valid */
	int lapses_on;	  /* the last day of the first grant that will lapse, or 0 */
};

/* It also sets each grant's `will_lapse`. */
struct outlook balance_outlook(const struct balance_report *report, size_t unit, uint32_t account);

#endif
