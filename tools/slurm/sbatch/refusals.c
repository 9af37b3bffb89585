/* The values, and the sets of options, that sbatch or slurmctld refuse whatever the cluster. */
#include <string.h>
#include <strings.h>

#include "common/base/text.h"
#include "tools/slurm/sbatch/sbatch.h"

#define DIGITS "0123456789"

static bool is_slurm_size(const char *text)
{
	const char *unit = text + strspn(text, DIGITS);

	if (unit == text)
		return false;
	return !*unit || (strchr("KMGTkmgt", *unit) && (!unit[1] || !strcasecmp(unit + 1, "B")));
}

static bool check_sizes(const struct request *options, struct fault *fault)
{
	static const char *const names[] = { "mem", "mem-per-cpu", "mem-per-gpu" };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const char *text = request_text(options, names[i]);

		if (text && !is_slurm_size(text))
			return FAIL_IN(
				fault, names[i],
				"%s cannot be \"%s\"; sbatch takes a whole number with K, M, G "
				"or T, such as 1536M",
				names[i], text);
	}
	return true;
}

static bool check_counts(const struct request *options, struct fault *fault)
{
	static const char *const names[] = { "ntasks", "cpus-per-task", "ntasks-per-node" };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const char *text = request_text(options, names[i]);

		if (text && (strchr(text, '.') || !text[strspn(text, "0")]))
			return FAIL_IN(fault, names[i],
				       "%s cannot be \"%s\"; write a whole number from 1", names[i],
				       text);
	}
	return true;
}

static bool divides(int64_t part, int64_t whole)
{
	return !part || !whole || whole % part == 0;
}

static bool check_gpus(const struct demand *demand, const struct want *want, struct fault *fault)
{
	const int64_t *per = want->per;

	if (!divides(per[PER_NODE], per[PER_JOB]) || !divides(per[PER_TASK], per[PER_JOB]) ||
	    !divides(per[PER_TASK], per[PER_NODE]))
		return FAIL_IN(
			fault, "gpus",
			"the GPUs of the job, of a node and of a task must divide each other");
	if (per[PER_JOB] && per[PER_TASK] && demand->tasks &&
	    per[PER_JOB] / per[PER_TASK] != demand->tasks)
		return FAIL_IN(fault, "gpus", "--gpus is not --ntasks times --gpus-per-task");
	if (per[PER_SOCKET] && !demand->sockets)
		return FAIL_IN(fault, "gpus-per-socket",
			       "--gpus-per-socket needs --sockets-per-node");
	return true;
}

static bool check_together(const struct demand *demand, struct fault *fault)
{
	if (demand->cpus_per_gpu && demand->cpus_per_task)
		return FAIL_IN(fault, "cpus-per-gpu",
			       "give only one of --cpus-per-gpu and --cpus-per-task");
	for (size_t i = 0; i < demand->wants; i++)
		if (want_is_gpu(&demand->want[i]) && !check_gpus(demand, &demand->want[i], fault))
			return false;
	return true;
}

bool sbatch_takes(const struct request *options, const struct job_request *job, struct fault *fault)
{
	if (job->limit_s && job->least_limit_s > job->limit_s)
		return FAIL_IN(fault, "time-min", "--time-min cannot be longer than --time");
	return check_sizes(options, fault) && check_counts(options, fault) &&
	       check_together(&job->demand, fault);
}
