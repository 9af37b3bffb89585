/*
 * The state that the hooks, the refresher and the writer share, from sledger_open() until
 * sledger_close().
 *
 * Locks are taken in this order: slurmctld's, the association locks, `lock`. `commit_lock` comes
 * before `lock` too, and is never held with one of Slurm's. Nothing waits or touches a disk under
 * `lock`.
 */
#ifndef SLEDGER_CONTROLLER_SESSION_H
#define SLEDGER_CONTROLLER_SESSION_H

#include <pthread.h>
#include <stdatomic.h>

#include "common/ledger/ledger.h"
#include "plugins/controller/desk.h"
#include "plugins/controller/ordering.h"
#include "plugins/controller/records.h"
#include "plugins/controller/sledger.h"

struct session {
	char *cluster, *ledger_path, *segment_path;
	bool shared_between_hosts, was_ordering, has_own_limits;

	atomic_bool stopping, refresher_done, writer_done;
	atomic_bool fenced;  /* another controller has the ledger */
	atomic_bool reclaim; /* this one is in charge again */
	atomic_bool store_tried;
	atomic_bool jobs_searched;	  /* for runs that ended unseen */
	_Atomic int64_t epoch, ledger_id; /* 0 until the writer has claimed the store */
	_Atomic time_t dropped_at;	  /* when a charge last found the backlog full */
	_Atomic time_t search_from;	  /* slurmdbd may know of runs since then; 0 if not */
	_Atomic time_t terms_due;	  /* stock's period has come round; 0 once served */
	atomic_uint settings_version;
	_Atomic time_t configured_at; /* Slurm's time of its configuration, as last seen */

	/* Held while charges move from `unsaved` to the store, so that a reader sees each once. */
	pthread_mutex_t commit_lock;

	pthread_mutex_t lock; /* for all that follows */
	struct prices prices;
	bool billing_is_provisional; /* the latest list has the last run's, until Slurm's is read */
	size_t saved_price_lists;
	struct desk desk;
	struct health health;

	entry_vec unsaved; /* for the writer; the backlog has a copy */
	entry_vec ended;   /* for the refresher */
	int backlog;
	size_t next_slot;

	VEC(struct mark) marks;
	struct id_index mark_of_job;
	VEC(struct touch {
		uint32_t job_id;
		bool held, is_ranked; /* the second with this nice value */
		int32_t nice;
		struct desk_change change;
	}) touched; /* jobs that have been through the submit or the end hook */
};

/* NULL outside a session. Hooks may use it as long as Slurm has their plugin loaded. */
extern struct session *_Atomic current_session;

/* Needs `lock`. */
static inline const struct policy *session_policy(const struct session *session)
{
	return &prices_latest(&session->prices)->settings->policy;
}

/* Needs `lock`. Takes over Slurm's billing as it is now, and starts a price list if that is new. */
void session_take_billing(struct session *session, struct billing *billing);

/* Logs a change in health, once. `fault` is NULL when the ailment is over. Takes `lock`. */
void session_report(struct session *session, enum health_issue ailment, const struct fault *fault);

/* Begins a write transaction that fails if another controller has claimed the store since. */
void session_begin_write(struct session *session, struct ledger *ledger);

/* Reopens a store that is closed, damaged or replaced, or that failed last time. */
bool session_keep_open(const struct session *session, struct ledger **ledger, enum ledger_mode mode,
		       struct fault *fault);

/* Needs `lock`. The result is valid until the next call. */
struct mark *session_mark(struct session *session, const job_record_t *job);

/* Needs `lock`. */
void session_queue_charge(struct session *session, const struct entry *charge);

void *writer_main(void *context);
void *refresher_main(void *context);

#endif
