/* The use of an account and all under it, day by day, exactly as its balance counts it. */
#ifndef SLEDGER_LEDGER_USE_H
#define SLEDGER_LEDGER_USE_H

#include "common/ledger/snapshot.h"
#include "common/ledger/totals.h"

/* The kind of a total that is a running job's use so far. It has no partition, QOS or cluster. */
enum { USE_RUNNING = 0 };

/* From the first day to before the end. */
struct day_range {
	int first, end;
};

/* `account` is the total's own. Its days outside the range are zero. */
typedef void use_visitor(const struct total *total, uint32_t account, void *context);

void snapshot_each_use(const struct snapshot *snapshot, uint32_t top, struct day_range days,
		       use_visitor *visit, void *context);

/* The accounts that had another parent in months that have been closed. */
struct moves {
	const struct tree *tree;
	VEC(struct old_parent) by_month;
};

struct moves snapshot_moves(const struct snapshot *snapshot);
void moves_free(struct moves *moves);

/* Did the account's use in that month count toward `top`? `account` may be NOWHERE. */
bool moves_is_under(const struct moves *moves, uint32_t account, uint32_t top, int month);

#endif
