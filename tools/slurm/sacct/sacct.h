/* Reads sacct's output, in any of its forms, as whole-job records. */
#ifndef SLEDGER_SACCT_SACCT_H
#define SLEDGER_SACCT_SACCT_H

#include <time.h>

#include "common/pricing/sacct_job.h"
#include "tools/input/input.h"

/* Asks for all that we use, and nothing that a user can put a delimiter in. */
#define SACCT_FORMAT                                                                               \
	"JobID,JobIDRaw,Cluster,Account,User,Partition,QOS,State,Submit,Start,End,ElapsedRaw,"     \
	"Timelimit,Reservation,ReservationId,NodeList,AllocTRES"
#define SACCT_COMMAND "sacct -a -X -D -P --noconvert -s R -S START -E END -o " SACCT_FORMAT
#define SACCT_EXPORT_UNCUT "export with --parsable2, as in: " SACCT_COMMAND

/* Columns that the caller cannot do without, beyond those that give CPUs and time. */
enum sacct_need { NEEDS_JOB_ID = 1, NEEDS_START = 2, NEEDS_SUBMIT = 4, NEEDS_USER = 8 };

struct sacct_reading {
	struct input *input;
	const char *columns, *delimiter; /* as given by --columns and --delimiter, or NULL */
	unsigned needs;

	/* Returning false stops the reading; the file and line are put in front of the fault. */
	bool (*visit)(const struct sacct_job *job, void *context, struct fault *fault);
	void *context;

	int64_t steps;	       /* counted, and not visited */
	time_t answered_until; /* see history_ask() */

	/* The reader's own. */
	struct id_index resized_at;
	int64_t jobs, doubtful_steps;
};

bool sacct_read(struct sacct_reading *reading, struct fault *fault);

#endif
