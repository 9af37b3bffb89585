/* The sacct history that a request names: a file, or sacct itself for a range of dates. */
#ifndef SLEDGER_SACCT_HISTORY_H
#define SLEDGER_SACCT_HISTORY_H

#include "common/pricing/prices.h"
#include "tools/commands/support/request.h"
#include "tools/slurm/sacct/sacct.h"

#define HISTORY_NO_ACCOUNT "unknown"

#define HISTORY_FLAGS                                                                              \
	{ "start", 'S', "TIME", "with no file, ask sacct for runs from this time" },               \
		{ "end", 'E', "TIME", "and until this one (now)" },                                \
		{ "columns", 0, "LIST", "the file's columns, if it has no header" },               \
		{ "delimiter", 0, "TEXT", "what separates them, if it is unusual" },               \
	{                                                                                          \
		"timezone", 0, "ZONE", "that of the file's times, if it is not this host's"        \
	}

/* Fills in the input, columns and delimiter. Shows progress on a terminal. */
bool history_read(const struct request *request, time_t start, time_t end,
		  struct sacct_reading *reading, struct fault *fault);

/* In a federation sacct can list the runs of siblings. `cluster` is ours, or NULL. */
bool history_is_foreign(const struct sacct_job *job, const char *cluster);

/* The charge for a finished run at the prices of its start, which borrows its names. Returns what
 * set the price. */
enum basis history_charge(const struct sacct_job *job, const struct prices *prices,
			  struct entry *charge, struct entry_detail *detail);

/* Enough of it to find the run in the journal. */
struct entry history_run(const struct sacct_job *job);

#endif
