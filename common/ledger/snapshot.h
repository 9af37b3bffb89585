/* The whole ledger at one moment: its file, the charges on their way to it, and live jobs. */
#ifndef SLEDGER_LEDGER_SNAPSHOT_H
#define SLEDGER_LEDGER_SNAPSHOT_H

#include "common/ledger/load.h"
#include "common/segment/view.h"
#include "common/settings/settings.h"

/* sledger.conf as the caller finds it. A running controller's settings count before it. */
struct settings_file {
	const struct settings *settings; /* NULL if it is bad */
	const struct fault *fault;
	bool exists;
	bool is_chosen; /* by the caller, and so counts before any */
	enum mode mode; /* by the slurm.conf beside it */
};

/* What is asked about. All may be zero, for the whole site today. */
struct extent {
	const char *period;
	int day;	      /* at the end of which the balances stand */
	int first_day;	      /* of the use that is asked about, if that is before the period */
	const char *account;  /* the tree need have only what bears on this one */
	bool without_tree;    /* it need have only the root, and the view no wallets */
	bool without_wallets; /* the view need not have them */
	bool with_pending;    /* list pending jobs; their payments always count */
};

struct snapshot {
	struct ledger *ledger; /* inside a transaction */
	struct ledger_state state;
	struct settings *settings; /* those in force */
	struct tree *tree;
	bool tree_is_slurms; /* a controller has recorded it */
	bool tree_is_part;
	time_t now;
	struct budget_days days; /* as asked for */

	const char *cluster; /* of the running jobs, for the caller to set; may be NULL */
	char *segment;	     /* its path */
	pid_t controller;    /* 0 unless slurmctld runs on this host */
	bool live;	     /* `view` is from that controller, and recent */
	struct view view;    /* the last that a controller left here; may be empty */
	entry_vec unsaved;
	job_vec running, pending;
};

/* Begins a transaction, which the caller is to end whatever the outcome; and then to release this.
 */
bool snapshot_take(struct snapshot *snapshot, struct ledger *ledger, enum ledger_mode mode,
		   const struct settings_file *file, struct extent extent, struct fault *fault);
void snapshot_release(struct snapshot *snapshot);

/* Today if the period has it, and otherwise its nearest day. */
struct budget_days snapshot_days_in(const struct snapshot *snapshot, struct period period);

/* With live jobs. Only the balances of `top` and those under it mean anything. */
struct allocations *snapshot_allocations(const struct snapshot *snapshot, uint32_t top,
					 struct budget_days days);

/* Likewise, with the use and payments of one cluster alone. */
struct one_cluster {
	const char *name; /* NULL for all */
	bool is_ours;	  /* or among them */
};

struct allocations *snapshot_cluster_allocations(const struct snapshot *snapshot, uint32_t top,
						 struct budget_days days, struct one_cluster only);

/*
 * What jobs can still spend, as the controller judges it: after those that run or have been
 * admitted, but for the pending one named, which may be 0. The snapshot must be `with_pending`, and
 * `all` its allocations of today from the root.
 */
struct funds *snapshot_funds(const struct snapshot *snapshot, const struct allocations *all,
			     uint32_t without_job);

uid_t ledger_owner(const struct ledger *ledger);

/* Is a slurmctld running on this host, with this ledger? */
bool ledger_has_controller(struct ledger *ledger);

/* Waits a moment for the controller to take in a change that has been committed. */
void snapshot_await_controller(const struct snapshot *snapshot, int64_t revision);

#endif
