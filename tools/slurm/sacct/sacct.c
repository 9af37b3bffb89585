#include "tools/slurm/sacct/forms.h"

#include <string.h>

bool sacct_read(struct sacct_reading *reading, struct fault *fault)
{
	size_t size;
	const char *start = input_peek(reading->input, &size);
	bool is_json = start[strspn(start, " \t\r\n")] == '{';
	bool done = is_json ? sacct_read_json(reading, fault) : sacct_read_text(reading, fault);

	id_index_free(&reading->resized_at);
	if (reading->input->failed)
		return FAIL(fault, "%s", reading->input->fault.text);
	if (done && reading->doubtful_steps && !reading->jobs)
		return FAIL(
			fault,
			"%s: every row has an id such as 123.0, which is a step. If a spreadsheet "
			"made that of job 123, save the column as text, or add the User column",
			reading->input->name);
	return done;
}
