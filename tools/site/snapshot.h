/* The whole ledger at one moment: the store, the charges on their way to it, and live jobs. */
#ifndef SLEDGER_SITE_SNAPSHOT_H
#define SLEDGER_SITE_SNAPSHOT_H

#include "common/ledger/segment.h"
#include "common/ledger/view.h"
#include "tools/cli/request.h"
#include "tools/site/site.h"

struct snapshot {
	struct store *store;	   /* inside a read transaction */
	struct settings *settings; /* those in force */
	struct tree *tree;
	bool tree_is_slurms; /* a controller has recorded it */
	time_t now;
	struct period period; /* the one asked for, or the current one */

	char *segment;	  /* its path */
	pid_t controller; /* 0 unless slurmctld runs on this host */
	bool live;	  /* `view` is from that controller */
	struct view view; /* the last that a controller left here; may be empty */
	entry_vec unsaved;
	job_vec running, pending;
};

/*
 * `period` may be NULL. Pending jobs are listed only `with_pending`; their payments always count.
 * On success the snapshot is to be closed.
 */
bool snapshot_open(struct snapshot *snapshot, const struct site *site, const char *period,
		   bool with_pending, struct fault *fault);

/* Ends the transaction, which is when a fault in reading shows. Passes on a `done` of false. */
bool snapshot_close(struct snapshot *snapshot, bool done, struct fault *fault);

/*
 * Has `find` look for a job in a snapshot of the current period. The view lags a moment behind
 * slurmctld, so a job that it does not find gets a few more looks before its fault stands.
 */
bool snapshot_find_job(const struct site *site, bool with_pending,
		       bool (*find)(struct snapshot *snapshot, void *context, struct fault *fault),
		       void *context, struct fault *fault);

/* Waits a moment for the controller to take in a change that has been committed. */
void snapshot_await_controller(const struct snapshot *snapshot, int64_t revision);

/* Rolled up, with live jobs. To be freed. */
struct balance *snapshot_balances(const struct snapshot *snapshot, struct period period);

/* The controller's wallets, or without one, the wallets as it would find them. */
struct wallets {
	struct bank *bank;
	struct balance *balances; /* of the current period */
	double *next_standing;
	bool *demoted;
};

struct wallets snapshot_wallets(struct snapshot *snapshot, const struct site *site);
void wallets_free(struct wallets *wallets);

/* Settled, less all unspent payments. */
micro_su wallets_value(const struct wallets *wallets, uint32_t association, time_t now);

/* Sets "live", and says so if live jobs are unknown. */
void snapshot_describe(const struct snapshot *snapshot, json_object *result);

/* In any letter case. NOWHERE, with a fault, if there is none. */
uint32_t snapshot_account(const struct snapshot *snapshot, const char *name, struct fault *fault);

#endif
