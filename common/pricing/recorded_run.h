/*
 * The price of a run that no controller of ours saw end, from sacct's record of it.
 *
 * It is the price that the controller would have charged, or else the run is said to be unpriced,
 * with what is missing. sacct can lack a run's GPUs, its nodes may be unknown to us, and its
 * seconds may hold an outage. Such a gap counts only where it could change the price.
 *
 * For example, Slurm does not track GPUs, and a run had 4 of the 64 cores of a node with 8 GPUs.
 * With no GPU it costs 4 an hour and with all of them 64, so it is unpriced. Had it taken all 64
 * cores, it would cost 64 either way.
 */
#ifndef SLEDGER_PRICING_RECORDED_RUN_H
#define SLEDGER_PRICING_RECORDED_RUN_H

#include "common/pricing/past.h"
#include "common/pricing/sacct_job.h"

/* A priced run. Its charge borrows from the rest of it, and from the job. */
struct recorded_run {
	struct entry charge;
	struct price price;
	struct resources resources;
	struct tres_text others;
};

/*
 * Call it for the runs in sacct's order, since `past` learns of their resizes. False, with the
 * reason, if the price cannot be known. The run is then priced by a guess: no GPUs or memory that
 * the record lacks, the partition's usual nodes, and no time past its limit unless `keeps_overrun`.
 */
bool recorded_run_price(const struct prices *prices, struct past *past, const struct sacct_job *job,
			bool keeps_overrun, struct recorded_run *run, struct fault *fault);

/*
 * After a crash Slurm can queue a job again that slurmdbd believes to be running. If the ledger has
 * no charge for it, was this such a job, which a controller of ours then saw cancelled?
 */
bool recorded_run_was_forgotten(const struct past *past, const struct sacct_job *job);

/*
 * Prices a charge of the ledger again, by these prices. Call it in the order of the runs' ends.
 * False, with the reason, if the size of its nodes is unknown.
 */
bool recorded_run_reprice(const struct prices *prices, struct past *past,
			  const struct entry *charge, struct recorded_run *run,
			  struct fault *fault);

#endif
