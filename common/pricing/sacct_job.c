#include "common/pricing/sacct_job.h"

#include <string.h>

/* Such a row is submitted at the resize, but may keep the first Start and count Elapsed from it. */
static void start_at_resize(struct sacct_job *job, uint32_t last_resize)
{
	time_t resized = job->submitted;

	if (last_resize != NOWHERE && last_resize < job->ended)
		resized = GREATER(resized, (time_t)last_resize);
	if (!job->started || resized <= job->started)
		return;
	if (resized > job->ended && job->outcome != SACCT_UNFINISHED)
		return;
	job->elapsed_s -= LESSER(job->elapsed_s, resized - job->started);
	job->started = resized;
}

void sacct_job_settle(struct sacct_job *job, struct id_index *resizes)
{
	uint32_t id = (uint32_t)(job->job_id ? job->job_id : job->array_id + job->array_task);

	job->node_failed = job->state == STATE_NODE_FAIL;
	start_at_resize(job, id_index_find(resizes, id));
	if (job->state == STATE_RESIZED)
		id_index_set(resizes, id, (uint32_t)job->ended);
	if (job->outcome == SACCT_FINISHED &&
	    (!job->elapsed_s || (job->started && job->started == job->ended)))
		job->outcome = SACCT_NEVER_RAN;
}

void sacct_job_set_reservation(struct sacct_job *job, const char *name, const char *id)
{
	bool has_id = id && *id && strcmp(id, "0") != 0;

	job->names[RESERVATION_NAME] = name;
	job->says_reservation = *name || !has_id;
}

struct entry sacct_job_entry(const struct sacct_job *job)
{
	struct entry run = {
		.kind = ENTRY_CHARGE,
		.source = FROM_IMPORT,
		.at = job->ended,
		.job_id = job->job_id,
		.array_id = job->array_id,
		.array_task = job->array_task,
		.started = job->started,
		.ended = job->ended,
		.elapsed_s = job->elapsed_s,
		.charged_s = job->elapsed_s,
	};

	memcpy(run.names, job->names, sizeof(run.names));
	if (!*run.names[ACCOUNT])
		run.names[ACCOUNT] = SACCT_NO_ACCOUNT;
	return run;
}

bool sacct_job_is_foreign(const struct sacct_job *job, const char *cluster)
{
	return cluster && *job->names[CLUSTER] && strcmp(cluster, job->names[CLUSTER]) != 0;
}
