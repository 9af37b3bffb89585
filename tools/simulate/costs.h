/*
 * What each job costs under one policy's tariffs.
 *
 * A job is priced by tariff_price(), as the plugins and import price a run: from what sacct says
 * that it was given. It pays at the tariff of its submission, and is charged at that of its start.
 *
 * For example, at 64 SU for a GPU-hour, a job of two GPUs with a limit of 10 hours pays 1,280 SU.
 * If it runs for three hours, it is charged 384.
 */
#ifndef SLEDGER_SIMULATE_COSTS_H
#define SLEDGER_SIMULATE_COSTS_H

#include "common/pricing/prices.h"
#include "tools/simulate/workload.h"

struct job_amounts {
	micro_su rate, payment, charge;
};

struct cost {
	struct job_amounts own;	  /* in its unit, as grants count it */
	struct job_amounts in_su; /* as wallets count it */
	uint8_t unit;
};

struct costs {
	const struct workload *workload;
	const struct prices *prices; /* NULL: a core-hour costs 1 SU */
	struct cost *of;	     /* each job */
	micro_su mean_cluster_rate;  /* of all the CPUs, at the trace's mean price for one */
};

struct costs *costs_create(const struct workload *workload, const struct prices *prices);
void costs_destroy(struct costs *costs);

/* Prices the job again if another tariff has come into force since it was submitted. */
void costs_start(struct costs *costs, uint32_t job, int64_t now);

/* The SU an hour that the shares divide. */
micro_su costs_cluster_rate(const struct costs *costs, int64_t now);

#endif
