/* A subcommand's snapshot of the site's ledger, and the wallets in it. */
#ifndef SLEDGER_SUPPORT_READING_H
#define SLEDGER_SUPPORT_READING_H

#include "common/ledger/use.h"
#include "tools/commands/support/request.h"
#include "tools/commands/support/site.h"

#define WHOLE_SITE ((struct extent){ 0 })

/* On success the snapshot is to be closed. */
bool snapshot_open(struct snapshot *snapshot, const struct site *site, struct extent extent,
		   struct fault *fault);

/* Ends the transaction, which is when a fault in reading shows. Passes on a `done` of false. */
bool snapshot_close(struct snapshot *snapshot, bool done, struct fault *fault);

/*
 * Has `find` look for a job in a snapshot of the current period. The view lags a moment behind
 * slurmctld, so a job that it does not find gets a few more looks before its fault stands.
 */
bool snapshot_find_job(const struct site *site, bool with_pending,
		       bool (*find)(struct snapshot *snapshot, void *context, struct fault *fault),
		       void *context, struct fault *fault);

/* The controller's wallets, or without one, the wallets as it would find them. */
struct wallets {
	struct wallet_set *wallet_set;
	struct allocations *allocations; /* of today */
	micro_su *paid;			 /* the worth of all unspent payments */
	double *next_standing;
	unit_set *demoted;
};

struct wallets snapshot_wallets(struct snapshot *snapshot, const struct site *site);
void wallets_free(struct wallets *wallets);

/* Settled, less all unspent payments. */
micro_su wallets_value(const struct wallets *wallets, uint32_t association, time_t now);

/* Does sledgerd watch a stock Slurm, and has it read its jobs lately? */
bool snapshot_watch_is_fresh(const struct snapshot *snapshot);

/* Sets "mode" and "enforced", with a note if nothing is. */
void snapshot_describe_mode(const struct snapshot *snapshot, json_object *result);

/* Sets "live", "mode" and "enforced". Notes say if nothing is enforced, or live jobs are unknown.
 */
void snapshot_describe(const struct snapshot *snapshot, json_object *result);

/*
 * The days of the request's "period", or from its "start" until just before its "end", in the
 * ledger's calendar. With none of those, the days of the snapshot's period.
 */
bool snapshot_days_asked(const struct snapshot *snapshot, const struct request *request,
			 struct day_range *days, struct fault *fault);

/* The unit that the request names, or SU. UNITS_MAX, with a fault, if there is no such. */
size_t snapshot_unit(const struct snapshot *snapshot, const struct request *request,
		     struct fault *fault);

/* In any letter case. NOWHERE, with a fault, if there is none. */
uint32_t snapshot_account(const struct snapshot *snapshot, const char *name, struct fault *fault);

#endif
