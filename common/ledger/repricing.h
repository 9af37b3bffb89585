/* Corrects past charges to other prices, as one change that revoke can take back. */
#ifndef SLEDGER_LEDGER_REPRICING_H
#define SLEDGER_LEDGER_REPRICING_H

#include "common/ledger/change.h"
#include "common/pricing/past.h"

struct reprice_order {
	const struct prices *prices;
	struct past *past;
	time_t start, end; /* of the runs' ends */
};

/* It starts zeroed, and is to be freed. */
struct reprice_outcome {
	int64_t runs, changed;
	int64_t unpriced; /* left as they are */
	struct fault first_unpriced;
	VEC(struct repriced_account {
		char *account, *unit;
		int64_t runs;
		micro_su added;
	}) accounts;
};

/* Other clusters' runs are left to them, and so is one that has been refunded in full. */
bool ledger_reprice_runs(struct change *change, struct reprice_order order,
			 struct reprice_outcome *outcome, struct fault *fault);
void reprice_outcome_free(struct reprice_outcome *outcome);

#endif
