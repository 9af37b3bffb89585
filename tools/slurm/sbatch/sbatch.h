/*
 * A job as sbatch would send it: from its command line, its environment and its script.
 *
 * The options that change a price go in the request's values, which is what sledgerd is sent. Those
 * of a heterogeneous job's later parts have the part's number in front, as in "1.nodes".
 */
#ifndef SLEDGER_SBATCH_SBATCH_H
#define SLEDGER_SBATCH_SBATCH_H

#include "common/pricing/estimate.h"
#include "tools/commands/support/request.h"
#include "tools/input/input.h"

enum { SBATCH_PARTS_MAX = 128 };

extern const struct flag sbatch_flags[];

extern const struct sbatch_variable {
	const char *name, *option;
} sbatch_variables[];

/* The first argument is not an option. It also takes the options that all commands have. */
bool sbatch_read(int count, char **arguments, struct request *request, struct fault *fault);

/* Adds an object of options to `parts` for each part of the job that the script describes. Closes
 * the input, and fails if that is NULL. */
bool sbatch_read_script(struct input *input, json_object *parts, struct fault *fault);

/*
 * Adds the options of a script that somebody else has sent, under those that the request has. It
 * reads no file and no variable of ours, and any thread may call it.
 */
bool sbatch_read_text(const char *text, struct request *request, struct fault *fault);

/* The options of that part, to be put; NULL if the job has no such part. */
json_object *sbatch_part(const struct request *request, size_t part);

struct sbatch_job {
	struct job_request request; /* its texts are the options' */
	int64_t tasks;
	int64_t last_task; /* the highest of an array; otherwise -1 */
	time_t earliest;   /* 0 for now; negative if we cannot tell */
};

/* Works out from one part's options what sbatch does. */
bool sbatch_job(const struct request *options, struct sbatch_job *job, struct fault *fault);

/* The part of that which only refuses. */
bool sbatch_takes(const struct request *options, const struct job_request *job,
		  struct fault *fault);

#endif
