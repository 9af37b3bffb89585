/* The words of the line that sbatch prints: what a job costs at most, and what is available. */
#ifndef SLEDGER_ALLOCATION_SBATCH_LINE_H
#define SLEDGER_ALLOCATION_SBATCH_LINE_H

#include <stdio.h>

#include "common/allocation/limit_words.h"
#include "common/pricing/prices.h"

struct quoted_job {
	const struct job_request *request;
	int64_t tasks;
	time_t earliest;
	struct estimate estimate;
	micro_su payment; /* for all its tasks */
};

void sbatch_line_write_cost(FILE *out, const struct prices *prices, const struct quoted_job *job);

/* NULL if there is nothing to say. With `is_private`, it tells nothing of the accounts above. To be
 * freed. */
char *sbatch_line_balance(struct limit_answer answer, bool is_private);

#endif
