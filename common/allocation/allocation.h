/*
 * Allocations: what each account and member of a tree may spend today, in each unit.
 *
 * They are made in four steps: add the entries that grant and limit, plan, add use, and finish.
 * An account's use counts toward every account above it, so a sub-account's grant is a ceiling
 * inside its parent's. A member's cap is one inside the account's.
 */
#ifndef SLEDGER_ALLOCATION_ALLOCATION_H
#define SLEDGER_ALLOCATION_ALLOCATION_H

#include "common/allocation/budget.h"
#include "common/allocation/job.h"
#include "common/base/tree.h"

struct balance {
	micro_su allocation; /* today's grants, `carried` included; or a member's cap */
	micro_su carried;
	micro_su used;	  /* of those grants; without any, in the period */
	micro_su paid;	  /* by jobs, and not yet spent */
	micro_su waiting; /* what jobs that wait for an allocation would pay; no part of `paid` */
	time_t since;	  /* all use from then on is part of `used` */
	time_t until;	  /* the last of today's grants ends then, or else the period */
	int32_t demote_at, stop_at;
	bool limited;
	bool ungranted; /* nobody from here up has a grant, at a site where that stops jobs */
};

/* The parts of a shared budget that the clusters may spend. leases.h has the rules. */
struct lease {
	micro_su own, spent; /* this cluster's, and what it has been charged since, at a holder */

	/* Other clusters', at or below this position. */
	micro_su firm;	  /* that their jobs have, or that cannot be had back */
	micro_su loose;	  /* the rest */
	micro_su paid;	  /* by their jobs */
	bool is_recalled; /* one of them needs the loose leases from here down */
};

/* A user with associations for several partitions has one balance, at the first. */
struct allocations {
	const struct tree *tree;
	struct policy policy;
	struct calendar calendar;
	struct budget_days days;
	int first_open_day; /* live jobs' use before it will be moved; for the caller to set */
	struct balance *balances; /* as allocation_at() places them */
	micro_su *recovery;	  /* SU an hour that an account's grants come to, or UNSET */
	struct lease *leases;	  /* parallel to the balances; NULL unless the budget is shared */
	bool stops_jobs;	  /* by the settings, a cap or an account's own ladder */

	struct id_index budget_of, ladder_of;
	VEC(struct budget) budgets;
	VEC(struct ladder) ladders;
	VEC(struct cap) caps;
	VEC(struct move) moves;
	VEC(struct member_use) member_uses;
	int *first_days; /* from which each account's use matters */
};

struct allocations *allocations_create(const struct tree *tree, const struct policy *policy,
				       const struct calendar *calendar, struct budget_days days);
void allocations_destroy(struct allocations *all);

/* Finished ones with the same days and policy and with these balances, but no grants. */
struct allocations *allocations_outline(const struct allocations *all,
					const struct balance *balances);

/* Today, in a period of the site's length. */
struct budget_days allocations_days(const struct policy *policy, const struct calendar *calendar,
				    time_t now);

/* Oldest first for each account, and none that has been revoked. Other kinds are ignored. */
void allocations_add_entry(struct allocations *all, const struct entry *entry);

/* Use before that month counts toward the parent that the account then had. By rising month. */
void allocations_add_move(struct allocations *all, const char *account, const char *parent,
			  int month);

void allocations_plan(struct allocations *all);

/* A member's or an account's own use on so many days in a row, all in one month. */
void allocations_add_use(struct allocations *all, uint32_t payer, size_t unit, int first_day,
			 const micro_su *amounts, int days);
void allocations_add_charge(struct allocations *all, const struct entry *charge);

/* Their use so far. Unless `wholly`, only what balances_add_use() will not count. */
void allocations_add_running(struct allocations *all, const job_vec *jobs, time_t now, bool wholly);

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

/* Whose lease a job draws on: its member's if that has a cap, and otherwise its account's. */
uint32_t allocations_lease_holder(const struct allocations *all, size_t unit, uint32_t association);

/* Adds what other clusters' jobs have paid. */
void balances_add_paid_elsewhere(const struct allocations *all, struct balance *balances);

/* The member or account that pays, or the root for one that the tree lacks. */
uint32_t allocations_payer(const struct allocations *all, const char *account, const char *user);

/* Adds a run that has ended, or one so far, to the payer and all above. */
void balances_add_use(const struct allocations *all, struct balance *balances, uint32_t payer,
		      size_t unit, const struct entry *run);

/* Adds what the job has paid and not spent, or waits to pay. */
void balances_add_payment(const struct allocations *all, struct balance *balances,
			  const struct job *job, time_t now);

/* Sets, for each association, the units in which it is demoted. Returns whether any is. */
bool allocations_find_demoted(const struct allocations *all, const struct balance *balances,
			      unit_set *demoted);

/* "in 2026Q4", or "until 2027-08-14". */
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
