/*
 * This controller's hold on the ledger's file.
 *
 * The writer claims the ledger by raising its epoch, and every write checks that epoch in its own
 * transaction. So a controller that has been taken over commits nothing. Each member that changes
 * is one atomic word, and needs no lock.
 */
#ifndef SLEDGER_CONTROLLER_STORE_H
#define SLEDGER_CONTROLLER_STORE_H

#include "common/ledger/ledger.h"

struct store {
	char *path, *segment_path;
	bool is_shared_between_hosts;

	_Atomic int64_t epoch, ledger_id; /* 0 until the claim */
	atomic_bool was_tried;		  /* so the file is there, if it can be */
	atomic_bool is_fenced;		  /* another controller has claimed it since */
	atomic_bool is_to_be_reclaimed;	  /* this one is in charge again */
};

struct store *store_create(const char *state_folder, bool is_shared_between_hosts);
void store_destroy(struct store *store);

/* Reopens a thread's connection if it is closed, damaged or replaced, or failed last time. */
bool store_keep_open(const struct store *store, struct ledger **ledger, enum ledger_mode mode,
		     struct fault *fault);

/* Begins a write transaction that fails if another controller has claimed the ledger since. */
void store_begin_write(struct store *store, struct ledger *ledger);

#endif
