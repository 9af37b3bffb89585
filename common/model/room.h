/*
 * Room: what is left for jobs, from now on, before each limit is reached.
 *
 * A job is judged as if it ran from its earliest start to its time limit. So it can be paid for by
 * a grant that has yet to begin, and not by one that will have ended. It fits if, with it, no
 * account or cap above it is any further short than without it.
 */
#ifndef SLEDGER_MODEL_ROOM_H
#define SLEDGER_MODEL_ROOM_H

#include "common/model/allocation.h"

/* What a job will spend, evenly over its time. */
struct claim {
	uint32_t association;
	uint8_t unit;
	unit_set other_units; /* of its other partitions; it needs the same worth in each */
	micro_su amount;
	time_t start;
	int64_t seconds;
};

/* A pending job's whole payment, or what one under way has not spent. */
struct claim claim_of_job(const struct job *job, time_t now);

/* `balances` are those of the allocations, with any use since they were finished. */
struct room *room_create(const struct allocations *all, const struct balance *balances);
struct room *room_copy(const struct room *room);
void room_destroy(struct room *room);

void room_take(struct room *room, struct claim claim);

static inline void room_give_back(struct room *room, struct claim claim)
{
	claim.amount = -claim.amount;
	room_take(room, claim);
}

struct lack {
	uint32_t position; /* of the account or member that cannot pay; NOWHERE if the claim fits */
	size_t unit;
	bool is_later;	   /* it would reach past today's stretch */
	bool is_ungranted; /* for some of the job's time, nobody from there up has a grant */
};

/* A claim of nothing always fits. The room is as it was afterwards. */
struct lack room_lack(struct room *room, struct claim claim);

/* Such as "more than astro has left in 2026Q4". To be freed. */
char *lack_text(const struct allocations *all, struct lack lack);

#endif
