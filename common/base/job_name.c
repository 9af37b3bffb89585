#include "common/base/job_name.h"

#include <stdio.h>
#include <string.h>

#include "common/base/index.h"
#include "common/base/text.h"

bool job_name_parse(const char *text, struct job_name *name, struct fault *fault)
{
	size_t length = strcspn(text, "_+");
	char *id = strndup(text, length);
	int64_t part = 0;
	bool sound = parse_count(id, &name->id) && name->id &&
		     (!text[length] || parse_count(text + length + 1, &part));

	free(id);
	name->task = text[length] == '_' ? part : -1;
	if (sound && text[length] == '+')
		name->id += part;
	return sound || FAIL(fault, "\"%s\" is not a job; write 123, 123_4 or 123+1", text);
}

bool job_name_matches(struct job_name name, int64_t job_id, int64_t array_id, int64_t array_task)
{
	return name.task < 0 ? job_id == name.id || array_id == name.id
			     : array_id == name.id && array_task == name.task;
}

struct short_text job_name_text(int64_t job_id, int64_t array_id, int64_t array_task)
{
	struct short_text out = { "" };

	if (array_id && array_task != NOWHERE)
		snprintf(out.text, sizeof(out.text), "%ld_%ld", (long)array_id, (long)array_task);
	else if (job_id)
		snprintf(out.text, sizeof(out.text), "%ld", (long)job_id);
	return out;
}
