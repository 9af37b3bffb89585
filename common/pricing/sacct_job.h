/*
 * A row of sacct as a run. The readers of files, and the controller's search for lost runs, each
 * fill in what the row says; what that means is settled here.
 */
#ifndef SLEDGER_PRICING_SACCT_JOB_H
#define SLEDGER_PRICING_SACCT_JOB_H

#include "common/allocation/entry.h"
#include "common/pricing/sacct_values.h"

enum { SACCT_NAME_MAX = 255 };

/* sacct takes no time in seconds that is much earlier than this. */
enum { SACCT_EARLIEST = 2000000 };

/* Who pays for a run that has no account. */
#define SACCT_NO_ACCOUNT "unknown"

/* Only a finished run is charged. */
enum sacct_outcome { SACCT_FINISHED, SACCT_UNFINISHED, SACCT_NEVER_RAN };

/* What the row does not say is 0 or "". Texts last until the next row is read. */
struct sacct_job {
	int64_t line;
	enum sacct_outcome outcome;
	enum sacct_state state;
	bool node_failed;
	bool says_ended; /* the file has State or End */
	int64_t job_id;	 /* the raw id; an array's task may have only the next two */
	int64_t array_id, array_task;
	time_t submitted, started, ended;
	int64_t elapsed_s;
	int64_t limit_s; /* the job's last; UNSET if there is none, or it is unknown */

	struct resources held;
	bool has_tres;	    /* the resources are from AllocTRES */
	bool tres_is_whole; /* that goes on to its last part, the nodes */
	bool says_memory, says_reservation;

	/* CLUSTER to QOS, END_STATE and RESERVATION_NAME. The account and QOS are in lower case. */
	const char *names[ENTRY_NAMES];
	char lowered[QOS + 1][SACCT_NAME_MAX + 1];
	unsigned cut_names; /* a bit for each name that a fixed-width table has cut short */
};

/*
 * Makes a row that follows a resize begin at the resize, and a run of no time one that never ran.
 * Call it for each row in turn. `resizes` starts zeroed, and is to be freed after the last.
 */
void sacct_job_settle(struct sacct_job *job, struct id_index *resizes);

/* sacct has only the id for a job that started in its reservation's first second. `id` may be NULL.
 */
void sacct_job_set_reservation(struct sacct_job *job, const char *name, const char *id);

/* The charge for it, but with no price. It borrows the job's names. */
struct entry sacct_job_entry(const struct sacct_job *job);

/* In a federation sacct can list the runs of siblings. `cluster` is ours, or NULL. */
bool sacct_job_is_foreign(const struct sacct_job *job, const char *cluster);

#endif
