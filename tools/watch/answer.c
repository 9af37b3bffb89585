#include "tools/watch/answer.h"

#include <string.h>

#include "common/base/invariant.h"
#include "common/base/memory.h"
#include "tools/slurm/program.h"

bool slurm_ask(struct question question, struct fault *fault)
{
	struct program program;

	INVARIANT(question.fields >= 1 && question.fields <= ANSWER_FIELDS_MAX);
	if (!program_start(&program, question.command, true, fault))
		return false;
	for (char *rest; (rest = input_line(program.output));) {
		char *fields[ANSWER_FIELDS_MAX];
		size_t count = 0;

		while (rest && count + 1 < question.fields)
			fields[count++] = strsep(&rest, question.separator);
		fields[count] = rest;
		if (rest)
			question.take_row(fields, question.context);
	}
	bool was_read = !program.output->failed;

	if (!was_read)
		*fault = program.output->fault;
	if (program_end(&program, was_read, question.advice, fault))
		return true;
	fault->code = FAULT_UNAVAILABLE;
	return false;
}

int64_t answer_number(const char *text)
{
	int64_t number = strtoll(text, NULL, 10);

	return GREATER(LESSER(number, ANSWER_NUMBER_MAX), -ANSWER_NUMBER_MAX);
}
