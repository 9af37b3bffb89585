/*
 * Mutexes that know their place. A thread takes locks only in the order of this list, so no two
 * threads can wait for each other. Built with -DSLEDGER_TEST_BUILD, as for the tests, a lock that
 * is taken out of order aborts, and so does work on the ledger under any but the first two.
 */
#ifndef SLEDGER_CONTROLLER_GUARD_H
#define SLEDGER_CONTROLLER_GUARD_H

#include <pthread.h>

enum lock_rank {
	RANK_LIFECYCLE, /* loading and unloading */
	RANK_COMMIT,	/* charges on their way from the queue to the ledger */

	/* Nothing waits for a disk or a network under any of the rest. */
	RANK_SLURM_JOBS,
	RANK_PRIORITY_GATE,
	RANK_SLURM_ASSOCIATIONS,
	RANK_PRICES,
	RANK_RUNS,
	RANK_SUBMIT_CACHE,
	RANK_CHARGE_QUEUE,
	RANK_HEALTH,
	RANK_SESSION,
};

struct guard {
	pthread_mutex_t mutex;
	enum lock_rank rank;
};

#define GUARD(rank)                                                                                \
	{                                                                                          \
		PTHREAD_MUTEX_INITIALIZER, rank                                                    \
	}

#ifdef SLEDGER_TEST_BUILD
/* For Slurm's own locks too. */
void guard_note_taken(enum lock_rank rank);
void guard_note_released(enum lock_rank rank);
void guard_check_may_use_disk(void);
#else
#define guard_note_taken(rank) ((void)0)
#define guard_note_released(rank) ((void)0)
#define guard_check_may_use_disk() ((void)0)
#endif

static inline void guard_take(struct guard *guard)
{
	guard_note_taken(guard->rank);
	pthread_mutex_lock(&guard->mutex);
}

static inline void guard_release(struct guard *guard)
{
	pthread_mutex_unlock(&guard->mutex);
	guard_note_released(guard->rank);
}

#endif
