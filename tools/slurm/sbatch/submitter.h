/* What slurmctld checks of a job before it takes it, by the records in the ledger. */
#ifndef SLEDGER_SBATCH_SUBMITTER_H
#define SLEDGER_SBATCH_SUBMITTER_H

#include "common/base/tree.h"
#include "common/ledger/ledger.h"
#include "common/pricing/prices.h"
#include "tools/slurm/sbatch/sbatch.h"

struct submitter {
	/* For the caller to set. The first two are NULL without a ledger. */
	struct ledger *ledger;
	const struct tree *tree;
	const char *user, *default_account;
	bool needs_association; /* Slurm enforces them */

	struct tree *rules; /* its own */
};

/* Inside the ledger's transaction, as is all that follows. */
void submitter_begin(struct submitter *submitter);
void submitter_end(struct submitter *submitter);

/* What sbatch takes, but a person should hear of. Each is "" if it does not apply. */
struct submission_notes {
	char unknown_qos[256];
	char never_starts[512];
};

/*
 * Gives the job, whose partitions are set, the QOS and limits of its association. False if
 * slurmctld would refuse it. `account` may be NULL.
 */
bool submitter_try(struct submitter *submitter, const struct prices *prices, const char *account,
		   struct sbatch_job *job, struct submission_notes *notes, struct fault *fault);

#endif
