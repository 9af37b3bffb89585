/*
 * The waiting jobs, in a line for each association and partition, in the order of their submission.
 * Every operation takes time for the logarithm of a line's length, and a search also for the
 * different needs that it holds.
 */
#ifndef SLEDGER_SIMULATE_WAITLIST_H
#define SLEDGER_SIMULATE_WAITLIST_H

#include "tools/simulate/costs.h"
#include "tools/simulate/occupancy.h"

struct waitlist *waitlist_create(const struct costs *costs);
void waitlist_destroy(struct waitlist *waitlist);

/* Its cost must stay as it is until it is removed. */
void waitlist_add(struct waitlist *waitlist, uint32_t job);

/* A claimed job is found no more, but keeps its place and its payment until it is removed. */
void waitlist_claim(struct waitlist *waitlist, uint32_t job);
void waitlist_remove(struct waitlist *waitlist, uint32_t job);

/* The island's lines that have a job, in the order of their wallets. */
const id_vec *waitlist_lines(const struct waitlist *waitlist, uint32_t island);

/* Whose a line is, and where. */
struct line_owner {
	uint32_t wallet, top; /* `top` is the top-level wallet over it */
	uint32_t partition;
	uint32_t job; /* any of the line's */
};

const struct line_owner *waitlist_owner(const struct waitlist *waitlist, uint32_t line);

bool waitlist_has_job_with_room(const struct waitlist *waitlist, uint32_t island,
				struct occupancy *occupancy);

/* A job's rank is how many of its line's waiting jobs are ahead of it, claimed ones included. */
uint32_t waitlist_count(const struct waitlist *waitlist, uint32_t line);
uint32_t waitlist_rank(const struct waitlist *waitlist, uint32_t job);
uint32_t waitlist_job(const struct waitlist *waitlist, uint32_t line, uint32_t rank);

/* In SU. */
struct waiting {
	micro_su payment, rate;
};

/* Of the ranks from `from` to before `to`. */
struct waiting waitlist_sum(const struct waitlist *waitlist, uint32_t line, uint32_t from,
			    uint32_t to);

/* Adds, for each need, the first `most` unclaimed jobs that could start now. */
void waitlist_find(const struct waitlist *waitlist, uint32_t line, struct occupancy *occupancy,
		   uint32_t most, id_vec *found);

#endif
