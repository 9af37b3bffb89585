#include "tools/slurm/sacct/forms.h"

#include <string.h>

bool sacct_read(struct sacct_reading *reading, struct fault *fault)
{
	size_t size;
	const char *start = input_peek(reading->input, &size);
	bool done = (start[strspn(start, " \t\r\n")] == '{' ? sacct_read_json
							    : sacct_read_text)(reading, fault);

	id_index_free(&reading->resized_at);
	return reading->input->failed ? FAIL(fault, "%s", reading->input->fault.text) : done;
}
