/*
 * Admission: the one answer to "what can I spend?".
 *
 * A job is judged as if it ran from its earliest start to its time limit. It fits if, on every day
 * on which any job runs, the balance of each account above it stays within its stop, and its owner
 * within their cap. A balance that is past that already must not be made worse. Those balances are
 * projected by the very rules that will later draw the use, so a job that fits overdraws nothing.
 *
 * For example, astro has 100 left until 31 December and 30 from 1 January. A job that runs for a
 * day on each side of the new year may cost 60, since half of it falls on the smaller grant.
 *
 * Whoever asks may set an amount aside at each limit, which is then taken to be spent on any day.
 */
#ifndef SLEDGER_ALLOCATION_ADMISSION_H
#define SLEDGER_ALLOCATION_ADMISSION_H

#include "common/allocation/live_use.h"

/* Use that lies further ahead is judged with the grants of that day. */
enum { ADMISSION_LOOKS_AHEAD_DAYS = 800 };

enum limit_kind {
	LIMIT_OF_GRANTS,
	LIMIT_OF_CAP,
	LIMIT_OF_NO_GRANT, /* none is valid for some of the time */
	LIMIT_OF_STOP,	   /* at 0% */
	LIMIT_OF_LEASE,	   /* never from here; see common/leases */
	LIMIT_UNDECIDED,   /* see admission_bound_work() */
};

struct binding_limit {
	uint32_t position; /* of the account or member; NOWHERE if nothing binds */
	size_t unit;
	enum limit_kind kind;
	int32_t stop_at;
	int from_day;	    /* 0 if it binds today */
	int last_day;	    /* of the grants that bind, or of the cap's period */
	bool is_shared_out; /* the job's cost falls on days with different grants */
	micro_su set_aside;
};

#define NOTHING_BINDS ((struct binding_limit){ .position = NOWHERE })

struct spendable {
	micro_su amount; /* it means nothing if no limit binds */
	struct binding_limit limit;
};

/* It keeps the allocations. `balances` are theirs, with any use since they were finished. */
struct admission *admission_create(const struct allocations *all, const struct balance *balances);
struct admission *admission_copy(const struct admission *admission);
void admission_destroy(struct admission *admission);

/*
 * For use under Slurm's locks. Most claims are judged in constant time. From now on, one that would
 * take more than a fixed number of steps gets LIMIT_UNDECIDED.
 */
void admission_bound_work(struct admission *admission);

/* A negative amount gives it back. */
void admission_take(struct admission *admission, struct claim claim);

/* In these, `set_aside` is parallel to the balances, or NULL. */

/* The nearest limit that the claim does not fit. One of nothing needs only a valid grant. */
struct binding_limit admission_binding_limit(struct admission *admission, struct claim claim,
					     const micro_su *set_aside);

/* The largest amount with which the claim fits, and the limit that refuses any more. */
struct spendable admission_spendable(struct admission *admission, struct claim claim,
				     const micro_su *set_aside);

/* What the claim needs in that unit, which is nothing unless it may draw on it. */
micro_su claim_amount_in(const struct unit_list *units, const struct claim *claim, size_t unit);

/* Is there an amount that would not fit in that unit, in the claim's time? */
bool admission_meets_limit(const struct admission *admission, struct claim claim, size_t unit);

/*
 * Until when no grant over the claim's association begins or ends, in the claim's own unit. Claims
 * that end by then take the same from each limit as one claim for their sum.
 */
time_t admission_even_until(const struct admission *admission, struct claim claim);

/* Can this very position stop jobs? If it limits them today, sets what no job has yet. */
bool admission_stops(const struct admission *admission, size_t unit, uint32_t position,
		     micro_su *free_today);

#endif
