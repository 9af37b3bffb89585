/*
 * What each association is due of what is running, and what it is owed.
 *
 * All that runs is split down the tree by weighted max-min over demand, which is what runs plus
 * what could start. So nobody is due more than they ask for, and the rest goes by weight.
 */
#ifndef SLEDGER_FAIRSHARE_MAX_MIN_SHARE_H
#define SLEDGER_FAIRSHARE_MAX_MIN_SHARE_H

#include "common/base/tree.h"

struct party {
	int64_t demand, running; /* with all below it, in any unit of rate */
	double owed;		 /* its due less what it ran, summed over time */
	double weight;
	double thirst;		     /* demand for each unit of weight */
	double weights_below;	     /* of its members */
	VEC(struct party *) members; /* those under it that have a demand, by their thirst */
	uint32_t above;
	bool is_listed;
};

struct dues {
	struct party *parties; /* parallel to the tree */
	uint32_t count;
	VEC(struct party *) listed; /* whose `owed` has changed; for the caller to clear */
};

/* Weights are Slurm's shares, unless `weights` has others. */
struct dues *dues_create(const struct tree *tree, const double *weights);
void dues_destroy(struct dues *dues);

/* Either change may be negative. */
void dues_change(struct dues *dues, uint32_t association, int64_t demand, int64_t running);

/* Things stay as they are for so long. */
void dues_pass_time(struct dues *dues, double seconds);

#endif
