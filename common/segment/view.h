/* The view: the controller's live values, which it replaces whole after each refresh. */
#ifndef SLEDGER_SEGMENT_VIEW_H
#define SLEDGER_SEGMENT_VIEW_H

#include "common/fairshare/ranking.h"
#include "common/segment/segment.h"
#include "common/settings/site_facts.h"

/* A controller publishes at least every 3 s, even when nothing changes. */
enum { VIEW_STALE_S = 10 };

/* What may be wrong in the controller. Each has a sentence, empty while all is well. */
enum health_issue {
	ISSUE_SETTINGS,
	ISSUE_STORE,
	ISSUE_LEDGER_LOAD,
	ISSUE_SEGMENT,
	ISSUE_VIEW,
	ISSUE_LOST_RUNS,
	ISSUE_CHARGE,
	ISSUE_WRITER_STALLED,
	ISSUE_REFRESHER_STALLED,
	HEALTH_ISSUES
};

struct health {
	struct fault issues[HEALTH_ISSUES];
	int64_t refreshes;
	double refresh_s;		    /* the latest */
	double lock_held_s, lock_longest_s; /* Slurm's job lock */
	double association_lock_s;
};

/* Associations are matched by id: the reader's tree may be older or newer than the writer's. */
struct view_wallet {
	uint32_t id;
	unit_set demoted;
	struct wallet wallet;
	micro_su queued; /* the worth of what this association's own pending jobs have paid */
	double next_standing, lag;
	struct wallet_input input; /* what the order last knew of it, for queue_explain() */
};

/* What pending jobs at or below an association have paid, and what those that wait would. */
struct view_payment {
	uint32_t id, unit;
	micro_su paid, waiting;
};

struct view_header {
	int64_t ledger_id, epoch;
	int64_t revision; /* of the ledger, that the balances and holds follow */
	bool knows_balances;
	bool stops_jobs, is_shared;
	struct unit_list units;
	time_t at;
	double uptime_s; /* then; no step of the clock moves it */
	struct health health;
	struct site_facts facts;
	uint64_t wallets, payments, running, pending;
	uint64_t place_names_size;
};

struct view {
	struct view_header header;
	uint32_t *ids;			   /* of the wallets, even if those have not been read */
	VEC(struct view_payment) payments; /* those that are not 0 */
	VEC(struct view_wallet) wallets;
	struct balance *balances;    /* without live jobs; for each unit, parallel to `wallets` */
	job_vec jobs;		     /* `association` is a position in `ids` and `wallets` */
	struct run_details *details; /* of the running jobs, which point to them */
	char *place_names;	     /* three for each of those */
};

bool view_publish(const char *segment, struct view_header header,
		  const struct wallet_set *wallet_set, const struct allocations *booked,
		  const struct ranking *ranking, const job_vec *jobs, struct fault *fault);

/* These are megabytes at a large site, so they are read only on request. */
struct view_parts {
	bool wallets; /* with `balances` */
	bool pending;
};

/* False if the view is absent or damaged. */
bool view_read(const char *segment, uid_t owner, struct view_parts parts, struct view *view);

void view_free(struct view *view);

#endif
