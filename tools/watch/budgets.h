/*
 * Which of Slurm's budgets can become a grant or a cap, and whose.
 *
 * A grant limits all the jobs of an account and of those under it, and a cap all of a member's. So
 * a limit is carried over only if it governs just such a set of jobs. A QOS does if one account
 * has it, and the jobs there get it by default. Its limit then overrides those of the associations.
 */
#ifndef SLEDGER_WATCH_BUDGETS_H
#define SLEDGER_WATCH_BUDGETS_H

#include "tools/slurm/slurm_conf.h"
#include "tools/watch/accounts.h"
#include "tools/watch/slurm_limit.h"

struct slurm_budgets {
	struct slurm_conf running; /* slurmctld's configuration */
	const struct slurm_conf *file;
	struct slurm_accounts accounts;
	struct slurm_limits limits;
};

/* Reads all but the limits. `budgets` starts zeroed, and is to be freed whatever the outcome. */
bool slurm_budgets_read_owners(struct slurm_budgets *budgets, const struct slurm_conf *file,
			       struct fault *fault);
void slurm_budgets_free(struct slurm_budgets *budgets);

struct budget_home {
	uint32_t position; /* of the account or member, in the tree of `accounts`; or NOWHERE */
	char why_not[320]; /* for NOWHERE */

	const struct slurm_limit *overridden_by; /* a QOS's, or NULL */
	bool has_other_qos; /* the limit is a QOS's, and the account's jobs may choose another */
};

struct budget_home slurm_budget_home(const struct slurm_budgets *budgets,
				     const struct slurm_limit *limit);

/* PriorityDecayHalfLife, or 0 if use does not fade. */
int64_t slurm_half_life(const struct slurm_budgets *budgets);

/*
 * When slurmctld last added running jobs' use to its figures, which it does once in each
 * PriorityCalcPeriod. `now` is when the limits were read, and stands in if that cannot be told.
 */
time_t slurm_use_counted_until(const struct slurm_budgets *budgets, time_t now);

#endif
