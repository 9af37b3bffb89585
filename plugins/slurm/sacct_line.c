#include "plugins/slurm/sacct_line.h"

#include <string.h>

/* clang-format off */
enum column { RAW_ID, NAMED_ID, STATE, SUBMIT, START, END, ELAPSED, LIMIT, NODES, TRES, RESERVATION,
	      RESERVATION_ID, FIRST_NAME, COLUMNS = FIRST_NAME + QOS + 1 };
const char sacct_line_format[] = "--format=JobIDRaw,JobID,State,Submit,Start,End,ElapsedRaw,"
	"TimelimitRaw,NodeList,AllocTRES,Reservation,ReservationId,Cluster,Account,User,Partition,QOS";
/* clang-format on */

/* 0 for a word such as Unknown. */
static int64_t number_in(const char *text)
{
	int64_t number;

	return parse_count(text, &number) ? number : 0;
}

bool sacct_line_read(char *line, struct sacct_job *job)
{
	char *fields[COLUMNS];
	struct job_id id;

	for (size_t i = 0; i < COLUMNS; i++) {
		fields[i] = strsep(&line, SACCT_LINE_SEPARATOR);
		if (!fields[i])
			return false;
	}
	int64_t limit_minutes = number_in(fields[LIMIT]);

	*job = (struct sacct_job){ .says_ended = true,
				   .job_id = number_in(fields[RAW_ID]),
				   .submitted = number_in(fields[SUBMIT]),
				   .started = number_in(fields[START]),
				   .ended = number_in(fields[END]),
				   .elapsed_s = number_in(fields[ELAPSED]),
				   .limit_s = UNSET,
				   .held.node_list = fields[NODES],
				   .has_tres = true,
				   .says_memory = true,
				   .names = NO_NAMES };
	if (!job->job_id || !parse_job_id(fields[NAMED_ID], &id) ||
	    !parse_state(fields[STATE], &job->state, &job->names[END_STATE]) ||
	    !resources_parse(fields[TRES], &job->held))
		return false;
	job->array_id = id.array;
	job->array_task = id.task;
	if (limit_minutes && limit_minutes <= DURATION_MAX / MINUTE)
		job->limit_s = limit_minutes * MINUTE;
	for (size_t name = 0; name <= QOS; name++)
		job->names[name] = fields[FIRST_NAME + name];
	sacct_job_set_reservation(job, fields[RESERVATION], fields[RESERVATION_ID]);

	if (sacct_state_is_live(job->state) || !job->ended)
		job->outcome = SACCT_UNFINISHED;
	else if (!job->started || job->ended <= job->started || !job->held.cpus ||
		 says_no_nodes(fields[NODES]))
		job->outcome = SACCT_NEVER_RAN;
	return true;
}
