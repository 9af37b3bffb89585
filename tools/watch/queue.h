/*
 * The waiting jobs, as squeue lists them, each with what it would pay.
 *
 * squeue shows less of a request than slurmctld has, so the price is for the nodes, CPUs, memory,
 * GPUs and licences that it names, whatever the layout of the tasks.
 */
#ifndef SLEDGER_WATCH_QUEUE_H
#define SLEDGER_WATCH_QUEUE_H

#include "common/allocation/job.h"
#include "common/pricing/prices.h"
#include "tools/watch/accounts.h"

/* The texts last until the visit returns. */
struct queued_job {
	struct job job;
	const char *name; /* as squeue writes it: 12, 12_[1-9%2] or 12+1 */
	const char *account, *user, *partitions, *reason;
	int64_t priority; /* 0 while it is held */
	bool has_reservation;
};

struct queue_reading {
	const struct tree *tree; /* in which the jobs get their positions */
	const struct slurm_accounts *accounts;
	const struct prices *prices;
	time_t now;

	void (*visit)(const struct queued_job *job, void *context);
	void *context;
};

bool slurm_queue_read(struct queue_reading reading, struct fault *fault);

/* The association that pays for a job, or the root for one that the tree lacks. */
uint32_t slurm_job_payer(const struct tree *tree, const char *account, const char *user,
			 const char *partitions);

#endif
