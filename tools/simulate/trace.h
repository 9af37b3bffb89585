/* A cluster's history of jobs, from a Standard Workload Format file or from sacct. */
#ifndef SLEDGER_SIMULATE_TRACE_H
#define SLEDGER_SIMULATE_TRACE_H

#include "common/base/index.h"
#include "common/base/units.h"
#include "tools/input/input.h"
#include "tools/simulate/amounts.h"

enum { TRACE_JOBS_MAX = 20000000, TRACE_CORES_MAX = 100000000, TRACE_RUN_MAX = 3650 * 86400 };
#define TRACE_TIME_MAX INT64_C(99999999999)

struct trace_job {
	int64_t id;
	int64_t array_task; /* negative, unless `id` is that of its array */
	int64_t array_id;   /* 0 outside arrays */
	int64_t submit;
	int64_t recorded_start; /* negative if unknown */
	uint32_t cores, run_s;
	uint32_t limit_s; /* 0 if unknown; trace_finish() raises it to the run time */
	uint32_t owner, shape;
	uint32_t node_list; /* or NOWHERE */
	uint32_t serial;    /* its place in the file */
	bool node_failed;
};

/* Where a job ran, and what it was given. Jobs that are alike share one. */
struct shape {
	uint32_t partition;
	const char *qos, *tres; /* `tres` is NULL if only the CPUs are known */
	int64_t nodes;		/* 0 if unknown */
	struct amounts amounts;
};

struct owner {
	char *account, *user;
};

enum omission {
	NO_RUN_TIME,
	NO_CORES,
	NO_SUBMIT_TIME,
	UNFINISHED,
	PART_OF_A_JOB,
	DUPLICATE,
	TOO_WIDE,
	OMISSIONS
};

/* Starts zeroed. */
struct trace {
	VEC(struct trace_job) jobs; /* by submission, once read */
	VEC(struct owner) owners;
	VEC(struct shape) shapes;
	struct names owner_keys, shape_keys;
	struct names partitions; /* "" stands for one that is not named */
	struct names qos_names, node_lists;
	bool is_sacct;
	int64_t cores; /* of the cluster, if the file says; otherwise 0 */
	int64_t epoch; /* added to its times, gives seconds since 1970 */
	bool dated;    /* `epoch` is known */
	int64_t left_out[OMISSIONS];
	int64_t limits_raised;
};

/* Tells the format from the content. `columns` and `delimiter` are for sacct's, or NULL. */
bool trace_read(struct trace *trace, const char *path, const char *columns, const char *delimiter,
		struct fault *fault);

/* A job as a file has it: anything may be negative for unknown. */
struct trace_record {
	int64_t id, array_task, submit, start, cores, run_s, limit_s;
	const char *account, *user;

	/* Only from sacct. */
	int64_t array_id;
	const char *partition, *qos;
	const struct resources *resources;
	bool node_failed;
};

/* Adds the job, or counts why not. Fails past a limit. */
bool trace_add(struct trace *trace, const struct trace_record *record, struct fault *fault);

/*
 * The most of each resource that was ever in use at once, by the recorded starts. `counts` has a
 * flag for each partition.
 */
struct amounts trace_peak(const struct trace *trace, const bool *counts);

/*
 * Leaves out the jobs whose shape has NOWHERE in `fits`, and makes every limit at least the run
 * time.
 */
void trace_finish(struct trace *trace, const uint32_t *fits);

/* They borrow the trace's node list. */
void trace_resources(const struct trace *trace, const struct trace_job *job,
		     struct resources *resources);

void trace_free(struct trace *trace);

static inline double core_seconds(const struct trace_job *job)
{
	return (double)job->cores * job->run_s;
}

#endif
