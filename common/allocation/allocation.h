/*
 * Allocations: what each account and member of a tree has been granted and has used, in each unit.
 *
 * They are made in four steps: add the entries that grant and limit, plan, add use, and finish.
 * An account's use counts toward every account above it, so a sub-account's grant is a ceiling
 * inside its parent's. A member's cap is one inside the account's. For example, astro has 1,000 and
 * its sub-account students has 300. If students uses 200, astro has 800 left and students 100.
 */
#ifndef SLEDGER_ALLOCATION_ALLOCATION_H
#define SLEDGER_ALLOCATION_ALLOCATION_H

#include <stdatomic.h>

#include "common/allocation/budget.h"
#include "common/allocation/job.h"
#include "common/allocation/moves.h"

struct balance {
	micro_su allocation; /* today's grants, `carried` included; or a member's cap */
	micro_su carried;
	micro_su used;	   /* of those grants; without any, in the period */
	micro_su paid;	   /* by jobs, and not yet spent */
	micro_su waiting;  /* what jobs that wait for an allocation would pay; no part of `paid` */
	time_t until;	   /* the last of today's grants ends then, or else the period */
	int32_t since_day; /* all use from this day on is part of `used` */
	int32_t demote_at, stop_at;
	bool limited;

	/*
	 * Its own jobs need a grant, and nobody from here up has one; see coverage.h. That is no
	 * ceiling, so it does not bind an account below that has a grant of its own.
	 */
	bool ungranted;
	int32_t coverage_changes_on; /* `ungranted` stays as it is until this day, at least */
};

struct cap {
	int64_t value; /* UNSET once it has been lifted */
	bool is_part;  /* in millionths of the account's allocation */
};

/* A user with associations for several partitions has one balance, at the first. */
struct allocations {
	const struct tree *tree;
	struct policy policy;
	struct calendar calendar;
	struct budget_days days;
	int first_open_day; /* for the caller to set, as are the moves */
	struct moves moves;
	struct balance *balances; /* as allocation_at() places them */
	micro_su *recovery;	  /* SU an hour that an account's grants come to, or UNSET */
	struct lease *leases;	  /* parallel to the balances; NULL unless the budget is shared */
	bool stops_jobs;	  /* by the settings, a cap or an account's own ladder */

	/* Once they are finished, nothing below changes, so other threads may read it. */
	atomic_int users;
	struct id_index budget_of, ladder_of, cap_of;
	VEC(struct budget) budgets;
	struct budget no_grants; /* the windows of an account that has no budget */
	VEC(struct ladder) ladders;
	VEC(struct cap) caps;
	VEC(struct member_use) member_uses;
	int *first_days; /* from which each account's use matters */
};

struct allocations *allocations_create(const struct tree *tree, const struct policy *policy,
				       const struct calendar *calendar, struct budget_days days);

/* They are freed when they have been destroyed once more often than they have been kept. */
struct allocations *allocations_keep(const struct allocations *all);
void allocations_destroy(struct allocations *all);

/* Finished ones with the same days and policy and with these balances, but no grants. */
struct allocations *allocations_outline(const struct allocations *all,
					const struct balance *balances);

/* Today, in a period of the site's length. */
struct budget_days allocations_days(const struct policy *policy, const struct calendar *calendar,
				    time_t now);

/*
 * Oldest first for each account, revoked ones and revocations too. Other kinds are ignored.
 * load_allocations.c lists the fields that this reads, and loads no others.
 */
void allocations_add_entry(struct allocations *all, const struct entry *entry);

void allocations_plan(struct allocations *all);

/* A member's or an account's own use on so many days in a row, all in one month. */
struct daily_use {
	uint32_t payer;
	size_t unit;
	int first_day, days;
	const micro_su *amounts;
	bool only_earlier; /* leave out each balance's part from its `since_day` on */
};

void allocations_add_use(struct allocations *all, struct daily_use use);

void allocations_finish(struct allocations *all);

/* The rest are for finished allocations. `balances` is theirs, or a copy. */
static inline size_t allocation_at(const struct allocations *all, size_t unit, uint32_t position)
{
	return unit * tree_size(all->tree) + position;
}

static inline size_t allocations_size(const struct allocations *all)
{
	return all->policy.units.count * tree_size(all->tree);
}

/* NULL if the account has never had a grant in that unit. */
struct budget *allocations_budget(const struct allocations *all, size_t unit, uint32_t account);
const struct ladder *allocations_ladder(const struct allocations *all, uint32_t account);

/* The member's own, or else the one for all members of the account; NULL if there is neither. */
const struct cap *allocations_cap(const struct allocations *all, size_t unit, uint32_t member);

/* What the cap comes to where the account has been granted so much. */
micro_su cap_amount(const struct cap *cap, micro_su granted);

/* The member or account that pays, or the root for one that the tree lacks. */
uint32_t allocations_payer(const struct allocations *all, const char *account, const char *user);

/* Sets, for each association, the units in which it is demoted. Returns whether any is. */
bool allocations_find_demoted(const struct allocations *all, const struct balance *balances,
			      unit_set *demoted);

/* "in 2026Q4", "until 2027-08-14", or "with no last day". */
struct short_text allocations_term(const struct allocations *all, const struct balance *balance);

static inline micro_su balance_available(const struct balance *balance)
{
	return money_add(balance->allocation - balance->used, -balance->paid);
}

/* These take one unit's balances, and look at the association's member and the accounts above. */

/* The limited one with the least available, or NOWHERE. */
uint32_t balances_tightest(const struct balance *balances, const struct tree *tree,
			   uint32_t association);

/* The nearest that has used its allocation, or that has reached its demotion; or NOWHERE. */
uint32_t balances_exhausted(const struct balance *balances, const struct tree *tree,
			    uint32_t association);
uint32_t balances_demoted(const struct balance *balances, const struct tree *tree,
			  uint32_t association);

#endif
