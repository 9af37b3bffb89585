/* The words of the line that sbatch prints: what a job costs at most, and what will become of it.
 */
#ifndef SLEDGER_ALLOCATION_SBATCH_LINE_H
#define SLEDGER_ALLOCATION_SBATCH_LINE_H

#include <stdio.h>

#include "common/allocation/limit_words.h"
#include "common/leases/funds.h"
#include "common/pricing/prices.h"

struct quoted_job {
	const struct job_request *request;
	int64_t tasks;
	time_t earliest;
	struct estimate estimate;
	micro_su payment; /* for all its tasks */
};

void sbatch_line_write_cost(FILE *out, const struct prices *prices, const struct quoted_job *job);

/* A job's needs. Its claim is for all its tasks, and for the earlier parts of a heterogeneous one.
 */
struct asked_money {
	struct claim claim;
	int64_t tasks, tasks_at_once;
	micro_su least; /* that a task costs, however short */
	bool is_later_part;
};

/* What a job is judged against. */
struct purse {
	const struct allocations *all;
	struct funds *funds;	/* NULL if nothing stops jobs */
	struct funds *refusing; /* NULL unless the site refuses what does not fit these */
	unit_set demoted;
	bool is_private; /* nothing is to be told of the accounts above */
};

enum prospect { PROSPECT_FITS, PROSPECT_DEMOTED, PROSPECT_WAITS, PROSPECT_REFUSED };

/* Writes nothing, or clauses that each start with "; ". */
enum prospect sbatch_line_write_prospect(FILE *out, const struct purse *purse,
					 const struct asked_money *asked);

#endif
