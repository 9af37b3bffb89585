/* The site's choices for fair share and allocations. sledger.conf(5) describes each. */
#ifndef SLEDGER_SETTINGS_POLICY_H
#define SLEDGER_SETTINGS_POLICY_H

#include "common/allocation/ladder.h"
#include "common/settings/unit_list.h"

enum { ORDER_TURN, ORDER_WALLET };
enum { PAYMENT_AT_SUBMIT, PAYMENT_AT_START };
enum { RECOVERY_BY_SHARES, RECOVERY_BY_ALLOCATION };
enum { EXHAUSTED_DEMOTE, EXHAUSTED_HOLD, EXHAUSTED_REFUSE, EXHAUSTED_IGNORE };

enum { SAY_ALWAYS, SAY_WARNINGS, SAY_NEVER };

/* How far a site has come. Only priority/sledger orders, demotes and stops jobs. */
enum mode { MODE_ENFORCE, MODE_CHARGE, MODE_WATCH };

enum { CARRY_ONCE = -1 };

/* Numbers are all int64_t, so that one table can read them from the settings. */
struct policy {
	int64_t order, payment, recovery;
	int64_t cap_s;
	int64_t debt_half_life_s; /* 0: debt does not fade */
	int64_t unlimited_time_s;
	micro_su cluster_rate; /* 0: from the nodes and tariffs */

	int64_t period_months, exhausted;
	int64_t year_start; /* the month with which the year begins; January is 0 */
	int64_t carry_over; /* in millionths, or CARRY_ONCE */
	int64_t lapsed_is_exhausted, ungranted_is_exhausted, refund_node_failure;
	int64_t last_term_id; /* for a closed month: later grants and caps do not count; or 0 */
	struct ladder ladder; /* with what `exhausted` stands for */
	struct unit_list units;

	int64_t submit_say; /* what sbatch prints */

	/*
	 * No setting either: the day on which the ledger was upgraded to format 3, or 0. The days
	 * before it stay as they were lived, when an account with no valid grant was not limited
	 * unless the site had written `lapsed = exhausted`.
	 */
	int strict_from;
	bool lapsed_is_written;

	enum mode mode; /* no setting: a snapshot finds it out */
};

static inline bool policy_limits_lapsed(const struct policy *policy, int day)
{
	return policy->lapsed_is_exhausted &&
	       (policy->lapsed_is_written || day >= policy->strict_from);
}

/* If not, no report may say that a job is demoted, held or stopped. */
static inline bool policy_enforces(const struct policy *policy)
{
	return policy->mode == MODE_ENFORCE;
}

/* Caps and `ungranted` stop jobs, whatever the ladder, unless the site only keeps the books. */
static inline bool policy_ignores_limits(const struct policy *policy)
{
	return !policy_enforces(policy) ||
	       (policy->exhausted == EXHAUSTED_IGNORE && policy->ladder.stop_at < 0);
}

/* Can the settings alone stop a job? A cap, or an account's own ladder, can too. */
static inline bool policy_holds_jobs(const struct policy *policy)
{
	return policy->ladder.stop_at >= 0 ||
	       (policy->ungranted_is_exhausted && !policy_ignores_limits(policy));
}

#endif
