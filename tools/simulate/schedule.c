#include "tools/simulate/schedule.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/text.h"
#include "tools/output/output_file.h"

static void write_rows(FILE *file, const struct workload *workload, const int64_t *starts)
{
	fputs("job,user,cores,submit,start,end\n", file);
	for (uint32_t i = 0; i < workload->count; i++) {
		const struct trace_job *job = &workload->jobs[i];

		if (starts[i] == NEVER)
			continue;
		fprintf(file, "%" PRId64, job->id);
		if (job->array_task >= 0)
			fprintf(file, "_%" PRId64, job->array_task);
		fputc(',', file);
		output_csv_text(file, workload->trace->owners.items[job->owner].user);
		fprintf(file, ",%" PRIu32 ",%" PRId64 ",%" PRId64 ",%" PRId64 "\n", job->cores,
			job->submit, starts[i], starts[i] + job->run_s);
	}
}

bool schedule_write(const char *folder, const struct workload *workload,
		    const struct outcome *outcome, struct fault *fault)
{
	if (mkdir(folder, 0777) && errno != EEXIST)
		return FAIL(fault, "cannot make the folder %s: %s", folder, strerror(errno));

	char *path = text_format("%s/%s.csv", folder, outcome->name);
	FILE *file = output_open(path, fault);

	if (file)
		write_rows(file, workload, outcome->starts);

	bool done = file && output_close(file, path, fault);

	free(path);
	return done;
}
