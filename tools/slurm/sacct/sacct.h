/* Reads sacct's output, in any of its forms, as whole-job records. */
#ifndef SLEDGER_SACCT_SACCT_H
#define SLEDGER_SACCT_SACCT_H

#include <time.h>

#include "common/allocation/entry.h"
#include "tools/input/input.h"

/* Asks for all that we use, and nothing that a user can put a delimiter in. */
#define SACCT_FORMAT                                                                               \
	"JobID,JobIDRaw,Cluster,Account,User,Partition,QOS,State,Submit,Start,End,ElapsedRaw,"     \
	"Timelimit,NodeList,AllocTRES"
#define SACCT_COMMAND "sacct -a -X -D -P -s R -S START -E END -o " SACCT_FORMAT
#define SACCT_EXPORT_UNCUT "export with --parsable2, as in: " SACCT_COMMAND

enum { SACCT_NAME_MAX = 255 };

/* Only a finished run is charged. */
enum sacct_outcome { SACCT_FINISHED, SACCT_UNFINISHED, SACCT_NEVER_RAN };

/* What the file does not say is 0 or "". Texts last until the visit returns. */
struct sacct_job {
	int64_t line;
	enum sacct_outcome outcome;
	bool node_failed, resized;
	bool says_ended; /* the file has State or End */
	int64_t job_id;	 /* the raw id; an array's task may have only the next two */
	int64_t array_id, array_task;
	time_t submitted, started, ended;
	int64_t elapsed_s;
	int64_t limit_s; /* UNSET if there is none, or it is unknown */
	struct resources held;
	bool has_tres;			/* `held` is from AllocTRES, and so complete */
	bool tres_is_whole;		/* it goes on to its last part, the nodes */
	const char *names[ENTRY_NAMES]; /* CLUSTER to QOS; account and QOS in lower case */
	char lowered[ENTRY_NAMES][SACCT_NAME_MAX + 1];
	unsigned cut_names; /* a bit for each name that a fixed-width table has cut short */
};

/* Columns that the caller cannot do without, beyond those that give CPUs and time. */
enum sacct_need { NEEDS_JOB_ID = 1, NEEDS_START = 2, NEEDS_SUBMIT = 4, NEEDS_USER = 8 };

struct sacct_reading {
	struct input *input;
	const char *columns, *delimiter; /* as given by --columns and --delimiter, or NULL */
	unsigned needs;

	/* Returning false stops the reading; the file and line are put in front of the fault. */
	bool (*visit)(const struct sacct_job *job, void *context, struct fault *fault);
	void *context;

	int64_t steps;		    /* counted, and not visited */
	struct id_index resized_at; /* the reader's own */
};

bool sacct_read(struct sacct_reading *reading, struct fault *fault);

#endif
