/*
 * Adds many charges to a ledger that may be in use, all or none. They go in by short
 * transactions, unseen by readers, until one last row publishes them.
 */
#ifndef SLEDGER_LEDGER_STAGING_H
#define SLEDGER_LEDGER_STAGING_H

#include "common/allocation/entry.h"
#include "common/ledger/ledger.h"

struct staging {
	struct ledger *ledger;
	int lock;
	int64_t batch;
	entry_vec waiting;

	/* Called for each charge once it is known whether its run was charged before. */
	void (*count)(const struct entry *charge, bool is_new, void *context);
	void *context;
	struct ledger *also_in; /* another ledger in which a run may have been charged, or NULL */
};

/* Set `count` and `context` first. Clears away what an interrupted import left. */
bool staging_begin(struct staging *staging, struct ledger *ledger, struct fault *fault);
bool staging_add(struct staging *staging, const struct entry *charge, struct fault *fault);

/* Publishes if `done`, and otherwise takes everything back. Returns whether it published. */
bool staging_end(struct staging *staging, bool done, const char *author, const char *what,
		 struct fault *fault);

/* Takes back what an import that was killed has left, unless one is running. */
void staging_clear_abandoned(struct ledger *ledger);

#endif
