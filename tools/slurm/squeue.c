#include "tools/slurm/squeue.h"

#include <string.h>

#include "common/base/text.h"
#include "tools/slurm/program.h"

enum field {
	ID,
	ARRAY_ID,
	TASK,
	PRIORITY,
	START,
	PARTITIONS,
	QOS,
	RESERVATION,
	DEPENDENCY,
	ACCOUNT,
	JOB_NAME,
	REASON,
	FIELDS
};

static const char FORMAT[] = "%A|%F|%K|%Q|%S|%P|%q|%v|%E|%a|%i|%r";

/* What Slurm sorts its queue by. */
struct rank {
	int64_t priority, array_id, task;
};

struct line {
	const char *fields[FIELDS];
	int64_t id;
	struct rank rank;
};

bool squeue_reason_is_turn(const char *reason)
{
	return !strcmp(reason, "Priority") || !strcmp(reason, "Resources") ||
	       !strcmp(reason, "None");
}

static bool start(struct program *squeue, bool by_task, const char *option, const char *value)
{
	struct fault ignored;

	return program_start(squeue,
			     (const char *[]){ "timeout",
					       "4",
					       "env",
					       "-uSQUEUE_ACCOUNT",
					       "-uSQUEUE_LICENSES",
					       "-uSQUEUE_NAMES",
					       "-uSQUEUE_PARTITION",
					       "-uSQUEUE_QOS",
					       "-uSQUEUE_USERS",
					       "-uSQUEUE_PRIORITY",
					       "-uSQUEUE_FORMAT2",
					       "SLURM_TIME_FORMAT=%s",
					       "squeue",
					       "-h",
					       "-a",
					       by_task ? "-r" : "-h",
					       "-t",
					       "PENDING",
					       "-o",
					       FORMAT,
					       option,
					       value,
					       NULL },
			     true, &ignored);
}

static bool next_line(struct program *squeue, struct line *line)
{
	for (char *text; (text = input_line(squeue->output));) {
		size_t count = 0;

		for (; text && count < FIELDS; count++)
			line->fields[count] = count == REASON ? text : strsep(&text, "|");
		if (count < FIELDS || !parse_count(line->fields[ID], &line->id) ||
		    !parse_count(line->fields[ARRAY_ID], &line->rank.array_id) ||
		    !parse_count(line->fields[PRIORITY], &line->rank.priority))
			continue;
		if (!parse_count(line->fields[TASK], &line->rank.task))
			line->rank.task = -1;
		return true;
	}
	return false;
}

static bool end(struct program *squeue)
{
	struct fault ignored;

	return program_end(squeue, true, "", &ignored);
}

#define KEEP(text, field) snprintf(text, sizeof(text), "%s", strcmp(field, "(null)") ? (field) : "")

static void take_line(const struct line *line, struct waiting_job *job)
{
	int64_t seconds = 0;

	*job = (struct waiting_job){ .is_waiting = true };
	job->start = parse_count(line->fields[START], &seconds) ? seconds : 0;
	KEEP(job->name, line->fields[JOB_NAME]);
	KEEP(job->account, line->fields[ACCOUNT]);
	KEEP(job->reason, line->fields[REASON]);
	KEEP(job->partitions, line->fields[PARTITIONS]);
	KEEP(job->qos, line->fields[QOS]);
	KEEP(job->reservation, line->fields[RESERVATION]);
	KEEP(job->dependency, line->fields[DEPENDENCY]);
}

static bool describe(struct job_name name, struct waiting_job *job, struct rank *rank)
{
	struct program squeue;
	char id[24];

	snprintf(id, sizeof(id), "%ld", (long)name.id);
	if (!start(&squeue, true, "-j", id))
		return false;
	for (struct line line; next_line(&squeue, &line);) {
		if (job->is_waiting ||
		    (name.task < 0 ? line.id != name.id : line.rank.task != name.task))
			continue;
		take_line(&line, job);
		*rank = line.rank;
	}
	return end(&squeue);
}

int64_t squeue_list(uid_t uid, struct waiting_job *jobs, size_t room)
{
	struct program squeue;
	size_t count = 0;
	char user[24];

	snprintf(user, sizeof(user), "%u", uid);
	if (!start(&squeue, false, "-u", user))
		return -1;
	for (struct line line; next_line(&squeue, &line); count++)
		if (count < room)
			take_line(&line, &jobs[count]);
	return end(&squeue) ? (int64_t)count : -1;
}

static bool precedes(struct rank a, struct rank b)
{
	if (a.priority != b.priority)
		return a.priority > b.priority;
	return a.array_id != b.array_id ? a.array_id < b.array_id : a.task < b.task;
}

/* Jobs that wait for the same thing as it does will be ahead of it too, once that is over. */
static bool count_ahead(struct waiting_job *job, struct rank rank)
{
	struct program squeue;

	if (!start(&squeue, true, "-p", job->partitions))
		return false;
	job->place = 1;
	for (struct line line; next_line(&squeue, &line);)
		job->place +=
			precedes(line.rank, rank) &&
			(line.rank.array_id != rank.array_id || line.rank.task != rank.task) &&
			(squeue_reason_is_turn(line.fields[REASON]) ||
			 text_starts(line.fields[REASON], "Nodes required") ||
			 !strcmp(line.fields[REASON], job->reason));
	return end(&squeue);
}

bool squeue_ask(struct job_name name, struct waiting_job *job)
{
	struct rank rank = { 0 };

	*job = (struct waiting_job){ 0 };
	if (!describe(name, job, &rank))
		return false;
	if (rank.priority && !count_ahead(job, rank))
		job->place = 0;
	return true;
}
