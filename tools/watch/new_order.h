/*
 * Today's queue in two orders: Slurm's, and the one that priority/sledger would give it.
 *
 * The plugin changes only the fair-share term of a priority, so the site's other weights stay as
 * they are. For example, with PriorityWeightFairshare=10000, a job has the priority 7,300 and its
 * user a FairShare of 0.7. If our factor for the job is 0.45, its priority would be 4,800.
 */
#ifndef SLEDGER_WATCH_NEW_ORDER_H
#define SLEDGER_WATCH_NEW_ORDER_H

#include "common/ledger/snapshot.h"
#include "tools/slurm/slurm_conf.h"
#include "tools/watch/queue.h"

struct compared_job {
	struct job job; /* with the flags that the plugin would set */
	char *name;
	const char *user, *account, *reason;
	bool has_reservation;
	int64_t tier;
	int64_t priority, new_priority; /* 0 while it is held */
	int64_t place, new_place;	/* from 1; 0 while it is held */
};

struct new_order {
	VEC(struct compared_job) jobs; /* in today's order */
	struct names texts;
	int64_t fairshare_weight;
	bool is_first_come; /* priority/basic, which has no weights */
};

/* `order` starts zeroed, and is to be freed whatever the outcome. It asks only Slurm. */
bool new_order_read(struct new_order *order, struct queue_reading reading,
		    const struct slurm_conf *file, struct fault *fault);

/* Sets the new priorities and both places. The jobs were read with the snapshot's tree. */
void new_order_work_out(struct new_order *order, const struct snapshot *snapshot,
			const struct prices *prices);
void new_order_free(struct new_order *order);

#endif
