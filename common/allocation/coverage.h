/*
 * Whether a job may go without a grant, when no account from its own up has a limit in its unit.
 *
 * An account that has never had a grant, at any level or in any unit, is not limited. Any other has
 * nothing where it has no grant, so that neither a revocation nor a second unit makes it unlimited.
 * For example, astro has a grant in SU alone. Its jobs in the unit gpu have nothing, unless an
 * account above it has a grant in gpu, or an administrator has lifted the limit there.
 */
#ifndef SLEDGER_ALLOCATION_COVERAGE_H
#define SLEDGER_ALLOCATION_COVERAGE_H

#include "common/allocation/allocation.h"

struct coverage {
	bool has_nothing; /* the account's ladder says what becomes of its jobs */
	bool is_required; /* by `ungranted = exhausted`, which stops them whatever the ladder */
	int changes_on;	  /* both stay as they are until this day, at least */
};

/* Once the budgets have been drawn. Root's own jobs are the administrators', and need no grant. */
struct coverage coverage_on(const struct allocations *all, size_t unit, uint32_t account, int day);

#endif
