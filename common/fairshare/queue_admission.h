/*
 * Decides which queued jobs the allocations can pay for, and checks each run against what Slurm
 * really gave it.
 *
 * It guarantees that the runs and the admitted tasks together pass no limit that they had not
 * passed already, and that a job which has been admitted is never put back for one that came later.
 * Slurm may start an admitted job at any moment, so it could otherwise start both.
 *
 * For example, an account has 100 SU. A job of 30 was admitted earlier, and keeps that. An array of
 * ten tasks of 20 comes next, and three of them are admitted. If the first job then starts at twice
 * the rate that it paid for, it takes 60, and the array keeps two tasks. At four times the rate, it
 * takes all 100, and its time limit is cut to five sixths.
 */
#ifndef SLEDGER_FAIRSHARE_QUEUE_ADMISSION_H
#define SLEDGER_FAIRSHARE_QUEUE_ADMISSION_H

#include "common/leases/leases.h"

enum admitting {
	ADMIT_WHAT_FITS,
	ADMIT_ALL,     /* jobs cannot be stopped, whatever the policy */
	ADMIT_NO_MORE, /* the balances are unknown */
};

/* A run that cannot be paid for until its time limit. */
struct limit_cut {
	uint32_t position; /* among the jobs */
	int64_t seconds_left;
};

typedef VEC(struct limit_cut) limit_cut_vec;

/* What is left afterwards. The caller owns it all. */
struct admitted {
	struct funds *funds;	    /* after running and admitted jobs */
	struct funds *unpaid_funds; /* after the payments that have been made */
	limit_cut_vec cuts;
};

/*
 * Sets how many of each pending job's tasks are admitted, from how many were, and from its
 * standing. `balances` have the live jobs' use. `lease_uses` is NULL unless the budget is shared.
 */
struct admitted queue_admit(const struct allocations *booked, const struct balance *balances,
			    job_vec *jobs, enum admitting admitting, struct lease_use *lease_uses,
			    time_t now);

#endif
