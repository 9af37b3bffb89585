#include "tools/simulate/trace.h"

#include <stdio.h>
#include <string.h>

#include "common/base/text.h"
#include "tools/simulate/swf.h"
#include "tools/slurm/sacct/sacct.h"

static uint32_t find_owner(struct trace *trace, const char *account, const char *user)
{
	char key[2 * (SACCT_NAME_MAX + 1)];

	account = *account ? account : "unknown";
	user = *user ? user : "unknown";
	snprintf(key, sizeof(key), "%.255s\n%.255s", account, user);

	uint32_t owner = names_add(&trace->owner_keys, key);

	if (owner == trace->owners.count)
		VEC_PUSH(trace->owners, (struct owner){ text_copy(account), text_copy(user) });
	return owner;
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
	if (record->cores > TRACE_CORES_MAX)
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
		.submit = record->submit,
		.recorded_start = record->start,
		.cores = (uint32_t)record->cores,
		.run_s = (uint32_t)record->run_s,
		.limit_s = (uint32_t)LESSER(GREATER(record->limit_s, 0), TRACE_RUN_MAX),
		.owner = find_owner(trace, record->account, record->user),
		.serial = (uint32_t)trace->jobs.count,
	};

	VEC_PUSH(trace->jobs, job);
	return true;
}

static bool take_sacct_job(const struct sacct_job *job, void *context, struct fault *fault)
{
	bool task = !job->job_id && job->array_id;
	struct trace_record record = {
		.id = task	    ? job->array_id
		      : job->job_id ? job->job_id
				    : job->line,
		.array_task = task ? job->array_task : -1,
		.submit = job->submitted ? job->submitted : -1,
		.start = job->started ? job->started : -1,
		.cores = job->held.cpus,
		.run_s = job->outcome == SACCT_FINISHED ? job->elapsed_s : 0,
		.limit_s = job->limit_s,
		.account = job->names[ACCOUNT],
		.user = job->names[USER],
	};

	if (job->outcome == SACCT_UNFINISHED)
		return leave_out(context, UNFINISHED);
	if (job->cut_names & (1U << ACCOUNT | 1U << USER))
		return FAIL(fault, "sacct has cut a name short; run it with -P");
	return trace_add(context, &record, fault);
}

/* Ids break ties, so that the order of a file's lines does not matter. */
static int by_submission(const void *left, const void *right)
{
	const struct trace_job *a = left;
	const struct trace_job *b = right;
	int order = COMPARE(a->submit, b->submit);

	order = order ? order : COMPARE(a->id, b->id);
	order = order ? order : COMPARE(a->array_task, b->array_task);
	order = order ? order : COMPARE(a->recorded_start, b->recorded_start);
	return order ? order : COMPARE(a->serial, b->serial);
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
		trace->dated = true;
		drop_duplicates(trace);
	}
	return done;
}

struct step {
	int64_t when, cores;
};

static int ends_first(const void *left, const void *right)
{
	const struct step *a = left;
	const struct step *b = right;

	return a->when != b->when ? COMPARE(a->when, b->when) : COMPARE(a->cores, b->cores);
}

int64_t trace_peak_cores(const struct trace *trace)
{
	VEC(struct step) steps = { 0 };
	int64_t busy = 0;
	int64_t peak = 0;

	VEC_EACH (job, trace->jobs) {
		if (job->recorded_start < 0)
			continue;
		VEC_PUSH(steps, (struct step){ job->recorded_start, job->cores });
		VEC_PUSH(steps,
			 (struct step){ job->recorded_start + job->run_s, -(int64_t)job->cores });
	}
	VEC_SORT(steps, ends_first);
	VEC_EACH (step, steps) {
		busy += step->cores;
		peak = GREATER(peak, busy);
	}
	free(steps.items);
	return peak;
}

void trace_finish(struct trace *trace, int64_t cores)
{
	size_t kept = 0;

	trace->cores = cores;
	VEC_EACH (job, trace->jobs) {
		if (job->cores > cores) {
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
	names_free(&trace->owner_keys);
	*trace = (struct trace){ 0 };
}
