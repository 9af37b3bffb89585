/*
 * What the hooks know of money: the last refresh's result, and what hooks have done to it since.
 *
 * A job is judged and its payment taken in one hold of the lock, so two jobs never get the same
 * money. Each such change is also an event for the refresher, and is applied again to every new
 * result until the job itself has been read. For example, a refresh reads the jobs and finds 100 SU
 * left. Meanwhile a hook admits a job of 60. The new result then starts with 40.
 */
#ifndef SLEDGER_CONTROLLER_SUBMIT_CACHE_H
#define SLEDGER_CONTROLLER_SUBMIT_CACHE_H

#include "common/allocation/sbatch_line.h"
#include "common/fairshare/ranking.h"
#include "plugins/controller/ctld.h"
#include "plugins/controller/wakeup.h"

/* What a hook has done to an association's money. Either amount may be negative. */
struct money_change {
	uint32_t association_id;
	struct claim claim; /* for its unit and time */
	micro_su paid, admitted;
};

/* A job has been through a hook. */
struct job_event {
	uint32_t job_id;
	struct money_change change;
	bool has_newest_id;
	bool is_end; /* of a run, whose change is a return */

	bool was_judged; /* and the rest say how */
	bool must_wait;
	int32_t nice;
	micro_su payment_in_su; /* for one task */
};

typedef VEC(struct job_event) job_event_vec;

/* What has happened to the money of jobs that the refresher has yet to read again. */
struct unread {
	job_event_vec events;
	struct id_index charged; /* jobs whose ends the refresh knows of from their charges */
};

/* Until the first refresh, jobs wait if the settings or `has_own_limits` could stop them. */
struct submit_cache *submit_cache_create(bool has_own_limits, struct wakeup *refresher);
void submit_cache_destroy(struct submit_cache *cache);

/* For the hooks. */

struct arrival {
	struct job job;
	int64_t most_tasks; /* that it may turn out to have */
	int64_t sure_tasks; /* that it pays for if it need not wait */
	int64_t owed_tasks; /* that it pays for even so, since the site refuses what does not fit */
};

/* Puts a queued job at the tail of its wallets, and takes its payment. False if it must wait. */
bool submit_cache_admit(struct submit_cache *cache, const struct policy *policy,
			const struct job_facts *facts, struct arrival arrival, struct rank *rank);

/* A run has ended. What it returns, which is `change.paid`, is there for the next job at once. */
void submit_cache_note_end(struct submit_cache *cache, const struct job_facts *facts,
			   struct money_change change);

/* Any other event. The change needs no association. */
void submit_cache_note(struct submit_cache *cache, const struct job_facts *facts,
		       struct money_change change);

/* Writes what is to be said of the job's money. */
enum prospect submit_cache_judge(struct submit_cache *cache, const struct policy *policy,
				 const struct submission *submission, struct asked_money asked,
				 FILE *words);

/* For the refresher. */

struct cache_news {
	bool has_events;
	uint64_t submissions; /* placed so far */
};

struct cache_news submit_cache_news(struct submit_cache *cache);
job_event_vec submit_cache_take_events(struct submit_cache *cache);

/*
 * `submissions` is the count from before the ranking's jobs were read, and `unread` has the events
 * that were taken since; the cache takes over its `charged`. The tree must last until the next
 * call. A NULL ranking empties the cache.
 */
void submit_cache_replace(struct submit_cache *cache, const struct allocations *booked,
			  const struct ranking *ranking, uint64_t submissions,
			  struct unread *unread);

/* For a job that the ranking has admitted: has no job that came since taken its money? */
bool submit_cache_still_has_room(struct submit_cache *cache, struct claim claim);

#endif
