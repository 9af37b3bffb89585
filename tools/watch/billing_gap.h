/*
 * What the same runs cost by our tariff and by Slurm's billing, for each account. Slurm's figure is
 * the one that GrpTRESMins counts: the billing TRES, times the hours and the QOS's UsageFactor.
 */
#ifndef SLEDGER_WATCH_BILLING_GAP_H
#define SLEDGER_WATCH_BILLING_GAP_H

#include "common/base/money.h"
#include "common/pricing/past.h"

struct billed_account {
	const char *name;
	int64_t runs;
	micro_su su, billing;
};

struct billing_gap {
	/* For the caller to set. */
	const struct prices *prices;
	const char *cluster;
	int64_t scale; /* so many of Slurm's billing-hours make one SU */

	/* The outcome, to be freed. */
	VEC(struct billed_account) accounts; /* by name */
	int64_t guessed; /* runs of which sacct says too little for our tariff */
	struct names names;
	struct past past;
};

/* Of the runs that ended from `start` to before `end`. */
bool billing_gap_measure(struct billing_gap *gap, time_t start, time_t end, struct fault *fault);
void billing_gap_free(struct billing_gap *gap);

#endif
