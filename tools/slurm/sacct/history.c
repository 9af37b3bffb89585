#include "tools/slurm/sacct/history.h"

#include <stdio.h>
#include <string.h>

#include "common/base/moment.h"
#include "tools/output/progress.h"
#include "tools/slurm/program.h"

/* slurmdbd builds each answer in memory, and may refuse a long range. */
static const time_t STRETCH_S = 7 * DAY;

struct relay {
	struct sacct_reading *target;
	struct sacct_reading reading;
	time_t start, end; /* of the stretch; 0 for a file */
	bool is_last;
	int64_t jobs;
};

/* A run belongs to the stretch in which it ended, though sacct lists it in each that it touches. */
static bool pass_on(const struct sacct_job *job, void *context, struct fault *fault)
{
	struct relay *relay = context;

	if (++relay->jobs % PROGRESS_STEP == 0)
		progress_show("reading", relay->jobs, input_progress(relay->reading.input));
	if (relay->end &&
	    (job->ended ? job->ended < relay->start || job->ended >= relay->end : !relay->is_last))
		return true;
	return relay->target->visit(job, relay->target->context, fault);
}

/*
 * An account's name may have a bar in it, so the fields get a separator that nobody types. The
 * state asks for all that ran in the range; without it, runs with no eligible time are left out.
 */
static bool read_stretch(struct relay *relay, struct fault *fault)
{
	struct short_text start = moment_text(relay->start - HOUR);
	struct short_text end = moment_text(relay->end + HOUR);
	const char *arguments[] = {
		"sacct",	"-a",	     "-X", "-D",       "-P", "--local", "--delimiter=\x1f",
		"--noconvert",	"--state=R", "-S", start.text, "-E", end.text,	"-o",
		(SACCT_FORMAT), NULL
	};
	struct program sacct;
	size_t size;

	setenv("SLURM_TIME_FORMAT", "%s", 1);
	if (!program_start(&sacct, arguments, false, fault))
		return false;
	relay->reading.input = sacct.output;
	relay->reading.delimiter = strchr(input_peek(sacct.output, &size), '\x1f') ? "\x1f" : NULL;
	return program_end(&sacct, sacct_read(&relay->reading, fault), "is slurmdbd running?",
			   fault);
}

bool history_read(const struct request *request, time_t start, time_t end,
		  struct sacct_reading *reading, struct fault *fault)
{
	const char *file = request_text(request, "file");
	struct relay relay = { reading,
			       { .needs = reading->needs, .visit = pass_on, .context = &relay },
			       .jobs = 0 };
	bool done = true;

	if (file) {
		relay.reading.columns = request_text(request, "columns");
		relay.reading.delimiter = request_text(request, "delimiter");
		done = (relay.reading.input = input_open(file, fault)) &&
		       sacct_read(&relay.reading, fault);
		input_close(relay.reading.input);
	} else if (start >= end) {
		return FAIL(fault, "the start is not before the end");
	}
	for (relay.start = start; !file && done && relay.start < end; relay.start = relay.end) {
		relay.end = LESSER(relay.start + STRETCH_S, end);
		relay.is_last = relay.end == end;
		done = read_stretch(&relay, fault);
	}
	progress_end();
	reading->steps = relay.reading.steps;
	return done;
}

struct entry history_run(const struct sacct_job *job)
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
		run.names[ACCOUNT] = HISTORY_NO_ACCOUNT;
	return run;
}

bool history_is_foreign(const struct sacct_job *job, const char *cluster)
{
	return cluster && *job->names[CLUSTER] && strcmp(cluster, job->names[CLUSTER]) != 0;
}

enum basis history_charge(const struct sacct_job *job, const struct prices *prices,
			  struct entry *charge, struct entry_detail *detail)
{
	time_t started = job->started ? job->started
			 : job->ended ? job->ended - job->elapsed_s
				      : time(NULL);
	struct pricing pricing = pricing_for(prices_of_run(prices, started, job->job_id),
					     job->names[PARTITION], job->names[QOS]);

	*charge = history_run(job);
	charge->refund_due =
		job->node_failed && prices_latest(prices)->settings->policy.refund_node_failure;
	return entry_price(charge, &pricing, &job->held, job->limit_s, detail).basis;
}
