/* The use of an account and all under it, day by day, exactly as its balance counts it. */
#ifndef SLEDGER_LEDGER_USE_H
#define SLEDGER_LEDGER_USE_H

#include "common/ledger/snapshot.h"
#include "common/ledger/totals.h"

/* The kind of a total that is a running job's use so far. */
enum { USE_RUNNING = 0 };

/* `account` is the total's own. Its days outside the range are zero. */
typedef void use_visitor(const struct total *total, uint32_t account, void *context);

void snapshot_each_use(const struct snapshot *snapshot, uint32_t top, struct day_range days,
		       use_visitor *visit, void *context);

/* The accounts that had another parent in months that have been closed. */
struct moves snapshot_moves(const struct snapshot *snapshot);

/* As job_as_charge(), for one of the snapshot's running jobs, and with where it runs. */
bool snapshot_run_so_far(const struct snapshot *snapshot, const struct job *job,
			 struct run_so_far *run);

#endif
