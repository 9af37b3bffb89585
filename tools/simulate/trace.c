#include "tools/simulate/trace.h"

#include <stdio.h>
#include <string.h>

#include "common/base/text.h"
#include "tools/simulate/swf.h"
#include "tools/slurm/sacct/sacct.h"

/* More than any machine has, and little enough for the sum over all jobs to fit. */
#define JOB_MEMORY_MAX_MIB (INT64_MAX / 2 / TRACE_JOBS_MAX)

static uint32_t find_owner(struct trace *trace, const char *account, const char *user)
{
	char key[2 * (SACCT_NAME_MAX + 1)];

	account = *account ? account : "unknown";
	user = *user ? user : "unknown";
	snprintf(key, sizeof(key), "%.255s\n%.255s", account, user);

	uint32_t owner = names_add(&trace->owner_keys, key);

	if (owner == trace->owners.count)
		VEC_PUSH(trace->owners,
			 (struct owner){ .account = text_copy(account), .user = text_copy(user) });
	return owner;
}

static uint32_t find_shape(struct trace *trace, const struct trace_record *record)
{
	const char *qos = record->qos ? record->qos : "";
	struct shape shape = {
		.partition =
			names_add(&trace->partitions, record->partition ? record->partition : ""),
		.amounts.of[CPUS] = record->cores,
	};
	uint32_t qos_position = names_add(&trace->qos_names, qos);
	struct tres_text tres;
	char key[sizeof(tres.text) + 64];

	*tres.text = '\0';
	if (record->resources)
		resources_write(record->resources, &tres);
	int length = snprintf(key, sizeof(key), "%u %u %ld %s", shape.partition, qos_position,
			      (long)record->cores, tres.text);
	uint32_t position = names_add(&trace->shape_keys, key);

	if (position < trace->shapes.count)
		return position;
	shape.qos = trace->qos_names.list.items[qos_position];
	if (record->resources) {
		shape.tres = trace->shape_keys.list.items[position] + length - strlen(tres.text);
		shape.nodes = record->resources->nodes;
		shape.amounts = amounts_of(record->resources);
	}
	VEC_PUSH(trace->shapes, shape);
	return position;
}

void trace_resources(const struct trace *trace, const struct trace_job *job,
		     struct resources *resources)
{
	const struct shape *shape = &trace->shapes.items[job->shape];

	*resources = (struct resources){ .cpus = job->cores };
	if (shape->tres)
		resources_parse(shape->tres, resources);
	if (job->node_list != NOWHERE)
		resources->node_list = trace->node_lists.list.items[job->node_list];
}

static bool leave_out(struct trace *trace, enum omission why)
{
	trace->left_out[why]++;
	return true;
}

bool trace_add(struct trace *trace, const struct trace_record *record, struct fault *fault)
{
	if (record->run_s <= 0)
		return leave_out(trace, NO_RUN_TIME);
	if (record->cores <= 0)
		return leave_out(trace, NO_CORES);
	if (record->submit < 0)
		return leave_out(trace, NO_SUBMIT_TIME);
	if (record->cores > TRACE_CORES_MAX ||
	    (record->resources && (record->resources->memory_mib > JOB_MEMORY_MAX_MIB ||
				   record->resources->gpus > TRACE_CORES_MAX)))
		return leave_out(trace, TOO_WIDE);
	if (record->run_s > TRACE_RUN_MAX)
		return FAIL(fault, "the run time is over the limit of ten years");
	if (record->submit > TRACE_TIME_MAX)
		return FAIL(fault, "the submit time is too large to be in seconds");
	if (trace->jobs.count == TRACE_JOBS_MAX)
		return FAIL(fault, "a trace may hold at most %d jobs", TRACE_JOBS_MAX);

	struct trace_job job = {
		.id = record->id,
		.array_task = record->array_task,
		.array_id = record->array_id,
		.submit = record->submit,
		.recorded_start = record->start,
		.cores = (uint32_t)record->cores,
		.run_s = (uint32_t)record->run_s,
		.limit_s = (uint32_t)LESSER(GREATER(record->limit_s, 0), TRACE_RUN_MAX),
		.owner = find_owner(trace, record->account, record->user),
		.shape = find_shape(trace, record),
		.node_list = NOWHERE,
		.serial = (uint32_t)trace->jobs.count,
		.node_failed = record->node_failed,
	};

	if (record->resources && record->resources->node_list)
		job.node_list = names_add(&trace->node_lists, record->resources->node_list);
	VEC_PUSH(trace->jobs, job);
	return true;
}

static bool take_sacct_job(const struct sacct_job *job, void *context, struct fault *fault)
{
	struct trace_record record = {
		.id = job->job_id ? job->job_id : job->line,
		.array_task = -1,
		.submit = job->submitted ? job->submitted : -1,
		.start = job->started ? job->started : -1,
		.cores = job->held.cpus,
		.run_s = job->outcome == SACCT_FINISHED ? job->elapsed_s : 0,
		.limit_s = job->limit_s,
		.account = job->names[ACCOUNT],
		.user = job->names[USER],
		.array_id = job->array_id,
		.partition = job->names[PARTITION],
		.qos = job->names[QOS],
		.resources = &job->held,
		.node_failed = job->node_failed,
	};

	if (job->array_id && !job->job_id) {
		record.id = job->array_id;
		record.array_task = job->array_task;
	}
	if (job->outcome == SACCT_UNFINISHED)
		return leave_out(context, UNFINISHED);
	if (job->cut_names & (1U << ACCOUNT | 1U << USER | 1U << PARTITION | 1U << QOS))
		return FAIL(fault, "sacct has cut a name short; run it with -P");
	return trace_add(context, &record, fault);
}

/* Ids break ties, so that the order of a file's lines does not matter. */
static int by_submission(const void *left, const void *right)
{
	const struct trace_job *a = left;
	const struct trace_job *b = right;

	if (a->submit != b->submit)
		return COMPARE(a->submit, b->submit);
	if (a->id != b->id)
		return COMPARE(a->id, b->id);
	if (a->array_task != b->array_task)
		return COMPARE(a->array_task, b->array_task);
	if (a->recorded_start != b->recorded_start)
		return COMPARE(a->recorded_start, b->recorded_start);
	return COMPARE(a->serial, b->serial);
}

static bool is_same_run(const struct trace_job *a, const struct trace_job *b)
{
	return a->id == b->id && a->array_task == b->array_task && a->submit == b->submit &&
	       a->recorded_start == b->recorded_start && a->owner == b->owner;
}

/* Where dumps of several months are joined, a job that spans two of them comes twice. */
static void drop_duplicates(struct trace *trace)
{
	size_t kept = 0;

	VEC_EACH (job, trace->jobs) {
		if (kept && is_same_run(&trace->jobs.items[kept - 1], job))
			leave_out(trace, DUPLICATE);
		else
			trace->jobs.items[kept++] = *job;
	}
	trace->jobs.count = kept;
}

bool trace_read(struct trace *trace, const char *path, const char *columns, const char *delimiter,
		struct fault *fault)
{
	struct input *input = input_open(path, fault);
	struct sacct_reading reading = { .input = input,
					 .columns = columns,
					 .delimiter = delimiter,
					 .needs = NEEDS_SUBMIT,
					 .visit = take_sacct_job,
					 .context = trace };
	size_t size;

	if (!input)
		return false;

	bool is_swf = !columns && !delimiter && swf_recognize(input_peek(input, &size));
	bool done = is_swf ? swf_read(input, trace, fault) : sacct_read(&reading, fault);

	if (input->failed)
		done = FAIL(fault, "%s", input->fault.text);
	else if (done && reading.steps && !trace->jobs.count && !trace->left_out[UNFINISHED] &&
		 !trace->left_out[NO_RUN_TIME])
		done = FAIL(fault,
			    "%s has only steps, with ids such as 7.0, and no whole job; run sacct "
			    "with -X",
			    input->name);
	input_close(input);
	VEC_SORT(trace->jobs, by_submission);
	if (!is_swf) {
		trace->is_sacct = true;
		trace->dated = true;
		drop_duplicates(trace);
	}
	return done;
}

/* A job starts, with a sign of 1, or ends, with -1. */
struct step {
	int64_t when;
	uint32_t shape;
	int32_t sign;
};

static int ends_first(const void *left, const void *right)
{
	const struct step *a = left;
	const struct step *b = right;

	return a->when != b->when ? COMPARE(a->when, b->when) : COMPARE(a->sign, b->sign);
}

struct amounts trace_peak(const struct trace *trace, const bool *counts)
{
	VEC(struct step) steps = { 0 };
	struct amounts busy = { 0 };
	struct amounts peak = { 0 };

	VEC_EACH (job, trace->jobs) {
		struct step start = { .when = job->recorded_start, .shape = job->shape, .sign = 1 };
		struct step end = { .when = start.when + job->run_s,
				    .shape = job->shape,
				    .sign = -1 };

		if (start.when >= 0 && counts[trace->shapes.items[job->shape].partition]) {
			VEC_PUSH(steps, start);
			VEC_PUSH(steps, end);
		}
	}
	VEC_SORT(steps, ends_first);
	VEC_EACH (step, steps) {
		amounts_add(&busy, &trace->shapes.items[step->shape].amounts, step->sign);
		for (int resource = 0; resource < RESOURCES; resource++)
			peak.of[resource] = GREATER(peak.of[resource], busy.of[resource]);
	}
	free(steps.items);
	return peak;
}

void trace_finish(struct trace *trace, const uint32_t *fits)
{
	size_t kept = 0;

	VEC_EACH (job, trace->jobs) {
		if (fits[job->shape] == NOWHERE) {
			leave_out(trace, TOO_WIDE);
			continue;
		}
		trace->limits_raised += job->limit_s < job->run_s;
		job->limit_s = GREATER(job->limit_s, job->run_s);
		trace->jobs.items[kept++] = *job;
	}
	trace->jobs.count = kept;
}

void trace_free(struct trace *trace)
{
	VEC_EACH (owner, trace->owners) {
		free(owner->account);
		free(owner->user);
	}
	free(trace->owners.items);
	free(trace->jobs.items);
	free(trace->shapes.items);
	names_free(&trace->owner_keys);
	names_free(&trace->shape_keys);
	names_free(&trace->partitions);
	names_free(&trace->qos_names);
	names_free(&trace->node_lists);
	*trace = (struct trace){ 0 };
}
