/*
 * Takes Slurm's budgets into the ledger, in one change.
 *
 * Afterwards each account and member has the limit and the use that Slurm has. Slurm's figure for
 * use has sub-accounts and running jobs in it, and so do the ledger's balances. So only the
 * difference is booked, from the members up, and no run counts twice.
 *
 * For example, Slurm says that astro has used 100 and its sub-account stars 30. The ledger has runs
 * for 25 in stars and for 60 in astro itself. Then stars is debited 5, which brings astro to 90,
 * and astro is debited 10.
 *
 * A budget that has been adopted is not adopted again. If its limit in Slurm has changed since, the
 * difference is granted. Its use is from then on the ledger's own, unless the change is `again`.
 */
#ifndef SLEDGER_LEDGER_ADOPTION_H
#define SLEDGER_LEDGER_ADOPTION_H

#include "common/ledger/change.h"

/* The TERM_NAME of every entry that an adoption makes. It is stored. */
#define ENTRY_ADOPTED "adopted"

enum budget_fate {
	BUDGET_NEW,
	BUDGET_UNCHANGED,
	BUDGET_CHANGED,
	BUDGET_GRANTED_OTHERWISE, /* the account has a grant of its own today, and is left alone */
};

struct adopted_budget {
	const char *account;
	const char *user; /* "" for a grant; otherwise it is a cap */
	const char *reason;
	micro_su limit, used;
	enum budget_fate fate; /* the outcome */
};

struct adoption {
	struct adopted_budget *budgets;
	size_t count;
	const char *unit; /* may be NULL */
	int first_day, last_day;
	time_t counted_until; /* `used` has running jobs up to this time */
	micro_su precision;   /* `used` is rounded down to a multiple of this */
};

/* A dry run makes the grants and caps, but books no use. */
bool ledger_adopt(struct change *change, const struct adoption *adoption, struct fault *fault);

#endif
