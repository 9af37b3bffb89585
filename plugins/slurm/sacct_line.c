#include "plugins/slurm/sacct_line.h"

#include <string.h>

#include "common/base/text.h"

/* clang-format off */
enum column { RAW_ID, NAMED_ID, STATE, SUBMIT, START, END, ELAPSED, LIMIT, NODES, TRES, FIRST_NAME,
	      COLUMNS = FIRST_NAME + QOS + 1 };
const char sacct_line_format[] = "--format=JobIDRaw,JobID,State,Submit,Start,End,ElapsedRaw,"
	"TimelimitRaw,NodeList,AllocTRES,Cluster,Account,User,Partition,QOS";
/* clang-format on */

static int64_t number_in(const char *text)
{
	int64_t number;

	return parse_count(text, &number) ? number : 0;
}

bool sacct_line_read(char *line, struct found_run *run)
{
	struct entry *charge = &run->charge;
	char *fields[COLUMNS];

	for (size_t i = 0; i < COLUMNS; i++)
		if (!(fields[i] = strsep(&line, SACCT_LINE_SEPARATOR)))
			return false;
	time_t first_start = number_in(fields[START]);
	/* After a resize, the record may keep the job's first start, and be submitted at the
	 * resize. */
	time_t started = GREATER(first_start, number_in(fields[SUBMIT]));
	time_t ended = number_in(fields[END]);
	int64_t elapsed_s = number_in(fields[ELAPSED]) - (started - first_start);
	char *task = fields[NAMED_ID];
	const char *array = strsep(&task, "_");

	*run = (struct found_run){
		.charge = { .source = FROM_RECOVERY,
			    .job_id = number_in(fields[RAW_ID]),
			    .array_id = task ? number_in(array) : 0,
			    .array_task = task ? number_in(task) : 0,
			    .started = started,
			    .ended = ended,
			    .elapsed_s = LESSER(elapsed_s, ended - started),
			    .names = NO_NAMES },
		.held.node_list = fields[NODES],
		.limit_s = LESSER(number_in(fields[LIMIT]), DURATION_MAX / MINUTE) * MINUTE,
		.has_lost_node = !strcmp(fields[STATE], "NODE_FAIL"),
	};
	for (size_t name = 0; name <= QOS; name++)
		charge->names[name] = fields[FIRST_NAME + name];
	charge->names[AUTHOR] = "slurmdbd";
	return first_start && charge->job_id && charge->elapsed_s > 0 &&
	       resources_parse(fields[TRES], &run->held) && run->held.cpus;
}
