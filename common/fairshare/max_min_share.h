/*
 * What each association is due of what is running, and what it is owed.
 *
 * All that runs is split down the tree by weighted max-min over demand, which is what runs plus
 * what could start. So nobody is due more than they ask for, the rest goes by weight, and use of an
 * idle machine is owed to nobody.
 *
 * For example, 100 cores run, and three accounts of equal weight want 10, 200 and 200. They are due
 * 10, 45 and 45. If the second runs 90 of the cores for an hour, the third is owed 45 core-hours.
 */
#ifndef SLEDGER_FAIRSHARE_MAX_MIN_SHARE_H
#define SLEDGER_FAIRSHARE_MAX_MIN_SHARE_H

#include "common/base/tree.h"

struct party {
	int64_t demand, running; /* with all below it, in any unit of rate */
	double owed;		 /* its due less what it ran, summed over time */
	double weight, demand_per_weight;
	double weights_below;	     /* of its members */
	VEC(struct party *) members; /* those under it with a demand, least for its weight first */
	uint32_t above;
	bool is_listed;
};

struct max_min_share {
	struct party *parties; /* parallel to the tree */
	uint32_t count;
	VEC(struct party *) listed; /* whose `owed` has changed; for the caller to clear */
};

/* Weights are Slurm's shares, unless `weights` has others. */
struct max_min_share *max_min_create(const struct tree *tree, const double *weights);
void max_min_destroy(struct max_min_share *share);

/* Either change may be negative. */
void max_min_change(struct max_min_share *share, uint32_t association, int64_t demand,
		    int64_t running);

/* Things stay as they are for so long. */
void max_min_pass_time(struct max_min_share *share, double seconds);

#endif
