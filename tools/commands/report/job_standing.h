/* What the ledger knows of a live job: its payment, and what its allocation does to it. */
#ifndef SLEDGER_REPORT_JOB_STANDING_H
#define SLEDGER_REPORT_JOB_STANDING_H

#include "tools/commands/support/access.h"

/* The books of today, which are worked out only if a job needs them. Starts with the first two. */
struct job_books {
	const struct snapshot *snapshot;
	const struct access *access;
	struct allocations *all;
	struct funds *funds;
};

void job_books_free(struct job_books *books);

/*
 * Sets the job's names and "state", its "price" and what it has "paid" and "used". A job that waits
 * for its allocation gets its "shortfall" in words, and one that is demoted its "demotion".
 */
void job_standing_put(json_object *row, struct job_books *books, const struct job *job);

/* Adds those to the notes. */
void job_standing_tell(json_object *result);

#endif
