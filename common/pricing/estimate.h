/*
 * From a request to the most that it can cost. `quote`, job_submit and the priority plugin all
 * come here, so that they name one price.
 *
 * The rate is never below the one at which the job will be charged: of all the partitions, QOS,
 * nodes and spreads of tasks that Slurm could choose, it is that of the dearest.
 */
#ifndef SLEDGER_PRICING_ESTIMATE_H
#define SLEDGER_PRICING_ESTIMATE_H

#include "common/pricing/demand.h"
#include "common/pricing/tariff.h"

#define NO_TIME_LIMIT INT64_MAX

struct job_request {
	struct demand demand;
	const char *partitions, *qos; /* each between commas */
	const char *reservation;      /* may be NULL */
	int64_t limit_s;	      /* 0 if it names none */
	int64_t least_limit_s;	      /* --time-min, or 0 */
	int64_t wall_s;		      /* the MaxWall of its QOS, else of its association; or 0 */
	bool overrides_partition;     /* its QOS has flags that lift a partition's limits */
};

struct estimate {
	struct price price;
	int64_t limit_s;     /* may be NO_TIME_LIMIT */
	uint64_t partitions; /* a bit for each that it names; all if one is unknown */

	unit_set units; /* that those draw on */

	/* The dearest case, by its worth in SU. */
	uint8_t unit;
	char partition[TRES_NAME_MAX], qos[TRES_NAME_MAX];
	int64_t nodes, cpus, memory_mib, gpus;

	/* The job on as few nodes as it fits. */
	int64_t fewest_nodes;
	micro_su packed_rate;

	const char *unpriced; /* what makes it pay for whole nodes, or NULL */
	bool has_no_nodes;    /* known, so the tariff's own node stands in */
	char obstacle[160];   /* why it cannot run, or "" */
	bool is_over_limits;  /* that is only a partition's limit, which Slurm may not check at
				 submit */
};

void estimate_job(struct price_book book, const struct job_request *request,
		  struct estimate *estimate);

#endif
